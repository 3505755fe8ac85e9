"""Correcting a locked mask: a stroke changes the region of disagreement that it touches.

Each correction segments a window round its stroke, so its cost does not grow with the image.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import prod

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from skimage.measure import label as label_regions

from coopcut._shared.cache import Cache
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout, LazyArray
from coopcut.inputs.prompts import Prompts, whole_numbers
from coopcut.inputs.raw_image import RawImage
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.segmentation.local_seeds import seeds_round
from coopcut.segmentation.pipeline import run_pipeline
from coopcut.settings import Settings

CELL = 16  # Strokes in neighbouring cells of this side, in pixels, are one correction.
# The window's margin, in the finest pixels. It is widened while the change runs into its edge.
MARGINS = {2: (64, 192), 3: (24, 64)}
MOST_PIXELS = 2_000_000  # in a window that is widened
RIM = 2  # Two masks of one object seldom agree within this many pixels of its outline.


def correct_locked(
    image: LazyArray,
    layout: Layout,
    scribbles: ArrayLike | None,
    locked: ArrayLike,
    settings: Settings,
    monitor: Monitor,
) -> np.ndarray:
    """Return the locked mask, changed only where it is connected to a stroke that it disobeys."""
    locked = whole_numbers("locked mask", locked)
    if scribbles is None:
        return locked.copy()
    strokes = whole_numbers("scribbles", scribbles)
    painted = np.flatnonzero(strokes != 0)
    labels = strokes.reshape(-1)[painted]
    wanted, held = _mask_values(labels, locked, settings), locked.reshape(-1)[painted]
    # Where each object has a number of its own, an object stroke fits any of them.
    is_wrong = (held > 0) != (wanted > 0) if settings.split else held != wanted
    points = np.transpose(np.unravel_index(painted[is_wrong], layout.shape))
    labels, wanted = labels[is_wrong], wanted[is_wrong]
    groups, mask = list(_groups(points, labels)), locked.copy()
    corrector = _Corrector(image, layout, strokes, settings)
    for done, group in enumerate(groups):
        value, part = (
            int(wanted[group[0]]),
            monitor.part(done / len(groups), (done + 1) / len(groups)),
        )
        window, change = corrector.change(mask, points[group], value, part)
        if settings.split and value:
            value = number_at(mask, points[group])
        cut = np.unique(mask[window][change]).tolist() if settings.split and not value else []
        mask = _wide_enough(mask, value)
        mask[window][change] = value
        for number in cut:
            mask = _with_pieces_numbered(mask, number)
    return mask


def number_at(objects: np.ndarray, points: np.ndarray) -> int:
    """Return the number of the object that points (point, axis) touch most, or else a new one."""
    offsets = np.argwhere(_neighbours(objects)) - 1
    beside = (points[:, None] + offsets).clip(0, np.subtract(objects.shape, 1))
    touched = objects[tuple(beside.T)]
    numbers, counts = np.unique(touched[touched > 0], return_counts=True)
    return int(numbers[counts.argmax()]) if len(numbers) else int(objects.max()) + 1


def _with_pieces_numbered(objects: np.ndarray, number: int) -> np.ndarray:
    """Give new numbers to all but the largest piece of an object that a stroke has cut."""
    (window,) = ndimage.find_objects((objects == number).view(np.uint8), 1)
    if window is None or number == 0:
        return objects
    pieces, _ = ndimage.label(objects[window] == number, _neighbours(objects))
    for piece in 1 + np.argsort(-np.bincount(pieces.ravel())[1:], kind="stable")[1:]:
        new = int(objects.max()) + 1
        objects = _wide_enough(objects, new)
        objects[window][pieces == piece] = new
    return objects


def _wide_enough(mask: np.ndarray, value: int) -> np.ndarray:
    if value <= np.iinfo(mask.dtype).max:
        return mask
    return mask.astype(np.promote_types(mask.dtype, np.min_scalar_type(value)))


def _mask_values(labels: np.ndarray, locked: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the value that each stroke's label has in the mask."""
    is_object, top = labels != settings.background, locked.max()
    # Other programs' masks are 0/1 or 0/255, whatever label the strokes have.
    if top in (1, 255) and len(np.unique(labels[is_object])) == 1:
        is_black_and_white = np.count_nonzero(locked == top) == np.count_nonzero(locked)
        if is_black_and_white and settings.background is not None:
            return np.where(is_object, top, 0)
    return np.where(is_object, labels, 0)


def _groups(points: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the indices of points (point, axis) that have one label and lie together."""
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        cells = (points[members] - points[members].min(axis=0)) // CELL
        occupied = np.zeros(cells.max(axis=0) + 1, bool)
        occupied[tuple(cells.T)] = True
        numbers = ndimage.label(occupied, _neighbours(occupied))[0][tuple(cells.T)]
        yield from (members[numbers == number] for number in np.unique(numbers))


@dataclass(frozen=True, eq=False)
class _Corrector:
    """What the corrections of one image share."""

    image: LazyArray
    layout: Layout
    strokes: np.ndarray
    settings: Settings

    def change(
        self, mask: np.ndarray, points: np.ndarray, value: int, monitor: Monitor
    ) -> tuple[tuple[slice, ...], np.ndarray]:
        """Return a window, and the pixels in it that a stroke at `points` gives its value."""
        label = self.strokes[tuple(points[0])]
        for window in self._windows(points):
            stroke, painted = np.zeros(mask[window].shape, bool), self.strokes[window]
            stroke[tuple((points - [span.start for span in window]).T)] = True
            if self.settings.split and not value and _parts_an_object(stroke, mask[window]):
                return window, stroke
            # A label wins its pixels from all the others, and the background from all objects.
            if value and not self.settings.split:
                was_object, is_object_stroke = mask[window] == value, painted == label
            else:
                was_object, is_object_stroke = mask[window] > 0, painted != self.settings.background
            seeds = seeds_round(stroke, was_object, value > 0, self.layout.spacing)
            seeds[painted > 0] = np.where(is_object_stroke[painted > 0], FIRST_OBJECT, BACKGROUND)
            is_object = self._segment(window, seeds, monitor)
            change = _region_of_disagreement(stroke, was_object, is_object, value > 0)
            if not _meets_edge(change, window, self.layout.shape):
                break
        return window, change

    def _windows(self, points: np.ndarray) -> list[tuple[slice, ...]]:
        layout = self.layout
        steps = np.divide(layout.spacing, min(layout.spacing))
        margins = (np.ceil(margin / steps) for margin in MARGINS[layout.grid.ndim])
        first, wider = (layout.window_round(points, margin) for margin in margins)
        is_too_large = prod(span.stop - span.start for span in wider) > MOST_PIXELS
        return [first] if wider == first or is_too_large else [first, wider]

    def _segment(
        self, window: tuple[slice, ...], seeds: np.ndarray, monitor: Monitor
    ) -> np.ndarray:
        if not ((seeds == BACKGROUND).any() and (seeds == FIRST_OBJECT).any()):
            return np.full(seeds.shape, (seeds == FIRST_OBJECT).any())
        pixels = self.layout.crop(self.image, window)
        layout = Layout.of(pixels, self.layout.channel_axis, self.layout.spacing)
        prompts = Prompts(seeds.reshape(layout.grid.shape), (FIRST_OBJECT,))
        settings = self.settings.replace(find="scribbled", shading=False)
        raw = RawImage(pixels, layout, None)
        result = run_pipeline(raw, prompts, settings, None, Cache(), monitor)
        return result.indices.reshape(seeds.shape) > 0


def _parts_an_object(stroke: np.ndarray, objects: np.ndarray) -> bool:
    """Return whether a stroke runs right across an object, which it is then meant to cut in two."""
    crossed = np.isin(objects, objects[stroke]) * objects
    before, after = (label_regions(labels).max() for labels in (crossed, crossed * ~stroke))
    return bool(after > before)


def _region_of_disagreement(
    stroke: np.ndarray, was_object: np.ndarray, is_object: np.ndarray, adds: bool
) -> np.ndarray:
    """Return where two masks differ as the stroke does, and are connected to it.

    A change does not creep along the rim of what both masks hold, to places far from the stroke.
    """
    differs = (is_object & ~was_object if adds else was_object & ~is_object) | stroke
    around = _neighbours(stroke)
    is_rim = ndimage.maximum_filter(was_object & is_object, 2 * RIM + 1)
    start = ndimage.binary_dilation(stroke, around, RIM + 1, mask=differs)
    pieces, _ = ndimage.label((differs & ~is_rim) | start, around)
    core = np.isin(pieces, np.unique(pieces[stroke]))
    return ndimage.binary_dilation(core, around, RIM, mask=differs)


def _meets_edge(change: np.ndarray, window: tuple[slice, ...], shape: tuple[int, ...]) -> bool:
    """Return whether a change reaches a side of the window that is not the image's."""
    return any(
        (span.start > 0 and change.take(0, axis).any())
        or (span.stop < size and change.take(-1, axis).any())
        for axis, (span, size) in enumerate(zip(window, shape, strict=True))
    )


def _neighbours(array: np.ndarray) -> np.ndarray:
    return np.ones((3,) * array.ndim, bool)
