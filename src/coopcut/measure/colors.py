"""The colour of each label, the same in napari, reports and exports."""

from collections import deque

import numpy as np
import skimage
from numpy.typing import ArrayLike

from coopcut.measure.neighbors import contacts, dilated

# From label 1 on, and then round again. The first eight are the colours of strokes in files.
LABEL_COLORS = (
    "#2f7bff",
    "#ff3b30",
    "#30d158",
    "#ffd60a",
    "#00e1eb",
    "#ff3cff",
    "#ff8200",
    "#8f45e6",
    "#ffb3cf",
    "#0b8a72",
    "#d4f7a1",
    "#9c5a2b",
)
NEAR = 5  # Objects with a smaller gap, in pixels, count as neighbours.
NEAR_HUE = 0.11  # of the colour circle
MAX_CLASHING = 0.1  # A colour is hard to see where more of the image than this has its hue.


def label_colors(labels: ArrayLike) -> np.ndarray:
    """Return the colour of each label.

    Parameters
    ----------
    labels : integers of any shape

    Returns
    -------
    colors : uint8, with a last axis of red, green and blue
        Black for 0.

    Examples
    --------
    >>> label_colors([0, 2]).tolist()
    [[0, 0, 0], [255, 59, 48]]
    """
    palette = np.array([list(bytes.fromhex(color[1:])) for color in LABEL_COLORS], np.uint8)
    values = np.asarray(labels, np.int64)
    return palette[(values - 1) % len(palette)] * (values != 0)[..., None]


def colors_against(picture: np.ndarray) -> list[str]:
    """Return `LABEL_COLORS`, with those that an 8-bit RGB picture would hide moved further on."""
    hue, saturation, value = skimage.color.rgb2hsv(
        picture.reshape(-1, 3)[:: picture.size // 30_000 + 1]
    ).T
    hues = skimage.color.rgb2hsv(label_colors(np.arange(len(LABEL_COLORS)) + 1))[:, 0]
    is_near = np.abs((hue[:, None] - hues + 0.5) % 1 - 0.5) < NEAR_HUE
    shares = (is_near & ((saturation > 0.3) & (value > 0.2))[:, None]).mean(axis=0)
    order = list(range(len(LABEL_COLORS)))
    for place in range(1, len(order)):  # Label 1 is the background's.
        if clear := [
            other for other in range(place, len(order)) if shares[order[other]] <= MAX_CLASHING
        ]:
            order[place], order[clear[0]] = order[clear[0]], order[place]
    return [LABEL_COLORS[index] for index in order]


def number_apart(objects: np.ndarray) -> np.ndarray:
    """Number objects from 1, roughly in reading order, so that neighbours differ in colour."""
    present, first_pixels = np.unique(objects[objects != 0], return_index=True)
    grown = np.where(objects, objects, dilated(objects, [NEAR // 2] * objects.ndim))
    near: dict[int, set[int]] = {value: set() for value in present.tolist()}
    for plane in (objects, grown):
        for a, b in set(zip(*plane.take(contacts(plane)).tolist(), strict=True)):
            near[a].add(b)
            near[b].add(a)

    numbers, order = dict.fromkeys(near, 0), []

    def suits(value: int, number: int) -> bool:
        taken = (numbers[other] for other in near[value] if numbers[other])
        return all((number - other) % len(LABEL_COLORS) for other in taken)

    waiting = deque(present[np.argsort(first_pixels)].tolist())
    for number in range(1, len(present) + 1):
        value = next((value for value in waiting if suits(value, number)), waiting[0])
        waiting.remove(value)
        numbers[value] = number
        order.append(value)
        if not suits(value, number):  # Among the last few there is no choice, but for a swap.
            for other in reversed(order[:-1]):
                if (
                    other not in near[value]
                    and suits(other, number)
                    and suits(value, numbers[other])
                ):
                    numbers[value], numbers[other] = numbers[other], number
                    break
    table = np.zeros(int(objects.max(initial=0)) + 1, np.min_scalar_type(len(present)))
    table[list(numbers)] = list(numbers.values())
    return table[objects]
