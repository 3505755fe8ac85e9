"""A mask with a number for each object, which knows where each lies, and a change to it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import starts_run
from coopcut.inputs.prompts import Box, whole_numbers
from coopcut.measure.classes import Classes
from coopcut.measure.neighbors import pixel_size
from coopcut.measure.numbered import find_pieces


@dataclass(frozen=True, eq=False)
class Edit:
    """A change to a `NumberedMask`. It holds only the pixels that change.

    Attributes
    ----------
    pixels : (pixel, axis) integers
    before, after : (pixel,) integers
        The number at each of those pixels.
    classes_before, classes_after
        The classes of all objects.
    summary
        What the edit does, as a sentence.
    """

    pixels: np.ndarray
    before: np.ndarray
    after: np.ndarray
    classes_before: Classes | None
    classes_after: Classes | None
    summary: str

    def reversed(self) -> Self:
        """Return the edit that undoes this one."""
        classes = {"classes_before": self.classes_after, "classes_after": self.classes_before}
        return replace(self, before=self.after, after=self.before, **classes)  # type: ignore[arg-type]


class NumberedMask:
    """A mask to edit. It is read once here, and an edit then reads only the objects it changes.

    Parameters
    ----------
    labels : ([planes,] rows, columns) integers
        0 is background. `apply` changes this array in place, and nothing else may.
    classes
        Each object's class, if there are several.
    spacing
        The size of a pixel along each axis.
    highest
        New objects get numbers above this too. For a frame, give the whole series' highest.

    Attributes
    ----------
    labels
        It is replaced by a wider array when a new number does not fit its type.

    Examples
    --------
    >>> from coopcut.objects import merge_objects
    >>> mask = NumberedMask(np.array([[4, 4, 7, 7, 0, 9]]))
    >>> edit = merge_objects(mask, [4, 7])
    >>> mask.apply(edit)
    >>> mask.labels
    array([[4, 4, 4, 4, 0, 9]])
    >>> mask.apply(edit.reversed())
    >>> mask.labels
    array([[4, 4, 7, 7, 0, 9]])
    """

    def __init__(
        self,
        labels: ArrayLike,
        classes: Classes | None = None,
        *,
        spacing: Sequence[float] | None = None,
        highest: int = 0,
    ) -> None:
        self.labels, self.classes, self.highest = whole_numbers("mask", labels), classes, highest
        self.spacing = pixel_size(self.labels.shape, spacing)
        self._corners: dict[int, np.ndarray] = {}  # The first and last pixel of each one's box.
        flat = self.labels.reshape(-1)
        is_start = starts_run(flat)
        is_start[:: self.labels.shape[-1]] = True
        starts = np.flatnonzero(is_start)
        ends = np.concatenate([starts, starts[1:] - 1, [flat.size - 1]])
        self._note(np.transpose(np.unravel_index(ends, self.labels.shape)), flat[ends])

    @property
    def numbers(self) -> list[int]:
        """Every number that an object has or has had."""
        return sorted(self._corners)

    def apply(self, edit: Edit) -> None:
        """Make an edit, in place.

        Parameters
        ----------
        edit
            One that was worked out for the mask as it is now.
        """
        pixels = tuple(edit.pixels.T)
        if not np.array_equal(self.labels[pixels], edit.before):
            raise InputError("The mask has changed since this edit was made. Make it again.")
        self.labels = wide_enough(self.labels, int(edit.after.max(initial=0)))
        self.labels[pixels], self.classes = edit.after, edit.classes_after
        self._note(edit.pixels, edit.after)

    def pixels_of(self, numbers: Iterable[int]) -> np.ndarray:
        """Return where some objects lie.

        Parameters
        ----------
        numbers
            Those that no object has are passed over.

        Returns
        -------
        pixels : (pixel, axis) integers
        """
        found = [np.zeros((0, self.labels.ndim), int)]
        for number in filter(self._corners.__contains__, numbers):
            corners = self._corners[number]
            found.append(np.argwhere(self.labels[box_round(corners)] == number) + corners[0])
        return np.concatenate(found)

    def _note(self, pixels: np.ndarray, values: np.ndarray) -> None:
        """Grow each object's box to hold its pixels among these."""
        order = np.flatnonzero(values)[np.argsort(values[values > 0], kind="stable")]
        if not order.size:
            return
        numbers, firsts = np.unique(values[order], return_index=True)
        lows, highs = (end.reduceat(pixels[order], firsts) for end in (np.minimum, np.maximum))
        for number, low, high in zip(numbers.tolist(), lows, highs, strict=True):
            first, last = self._corners.get(number, (low, high))
            self._corners[number] = np.array([np.minimum(first, low), np.maximum(last, high)])
        self.highest = max(self.highest, int(numbers[-1]))


def number_pieces(labels: ArrayLike) -> tuple[np.ndarray, Classes | None]:
    """Number the connected pieces of a mask whose values are classes, so that it can be edited.

    Parameters
    ----------
    labels : ([planes,] rows, columns) integers or booleans

    Returns
    -------
    numbers : unsigned integers, shaped as `labels`
    classes
        Each piece's former value, or None if all had the same.
    """
    pieces, values = find_pieces(whole_numbers("mask", labels))
    of_label = dict(enumerate(values[1:].tolist(), 1))
    classes = Classes(of_label) if len(set(of_label.values())) > 1 else None
    return pieces.astype(np.min_scalar_type(len(of_label))), classes


def box_round(pixels: np.ndarray, margin: int = 0) -> Box:
    """Return the least box that holds (pixel, axis) places, with a margin. It may overhang."""
    spans = zip(pixels.min(axis=0).tolist(), pixels.max(axis=0).tolist(), strict=True)
    return tuple(slice(max(first - margin, 0), last + margin + 1) for first, last in spans)


def wide_enough(labels: np.ndarray, number: int) -> np.ndarray:
    """Return the labels, in a wider type if theirs cannot hold a number."""
    if number <= np.iinfo(labels.dtype).max:
        return labels
    return labels.astype(np.promote_types(labels.dtype, np.min_scalar_type(number)))
