"""Correcting a locked mask: a stroke changes the region of disagreement that it touches.

Each correction segments a window round its stroke, so its cost does not grow with the image.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout, LazyArray
from coopcut.inputs.prompts import whole_numbers
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.objects.numbered import wide_enough
from coopcut.segmentation.lock.extent import (
    crumbs_left,
    neighbours,
    region_of_disagreement,
    stop_at_other_objects,
)
from coopcut.segmentation.lock.numbering import (
    number_at,
    parts_an_object,
    with_pieces_numbered,
)
from coopcut.segmentation.lock.seeds import seeds_round
from coopcut.segmentation.lock.surroundings import Surroundings, drawn
from coopcut.settings import Settings

CELL = 16  # Strokes in neighbouring cells of this side, in pixels, are one correction.
SURE = 1.5  # The log-odds that a pixel needs, besides the cut's word, to overrule the lock.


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
    points, mask = np.transpose(np.unravel_index(painted, layout.shape)), locked.copy()
    if settings.split:
        _merge_along_strokes(mask, points[wanted > 0], labels[wanted > 0])
    points, labels, wanted = points[is_wrong], labels[is_wrong], wanted[is_wrong]
    groups = list(_groups(points, labels))
    corrector = _Corrector(Surroundings(image, layout), strokes, settings)
    for done, group in enumerate(groups):
        value, part = (
            int(wanted[group[0]]),
            monitor.part(done / len(groups), (done + 1) / len(groups)),
        )
        window, change = corrector.change(mask, points[group], value, part)
        if settings.split and value:
            value = number_at(mask, points[group])
        cut = np.unique(mask[window][change]).tolist() if settings.split and not value else []
        mask = wide_enough(mask, value)
        mask[window][change] = value
        for number in cut:
            mask = with_pieces_numbered(mask, number)
    return mask


def _merge_along_strokes(mask: np.ndarray, points: np.ndarray, labels: np.ndarray) -> None:
    """Let each stroke in an object's own number merge the objects that it runs into, in place.

    The usual object label, and one that is also painted away from that object, stand for a class.
    """
    for number in np.setdiff1d(labels, FIRST_OBJECT):
        own = points[labels == number]
        crossings = [mask[*own[group].T] for group in _groups(own, labels[labels == number])]
        if all(number in crossed for crossed in crossings):
            others = np.setdiff1d(np.concatenate(crossings), [0, number])
            if len(others):
                mask[np.isin(mask, others)] = number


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
        numbers = ndimage.label(occupied, neighbours(occupied))[0][tuple(cells.T)]
        yield from (members[numbers == number] for number in np.unique(numbers))


@dataclass(frozen=True, eq=False)
class _Corrector:
    """What the corrections of one image share."""

    near: Surroundings
    strokes: np.ndarray
    settings: Settings

    def change(
        self, mask: np.ndarray, points: np.ndarray, value: int, monitor: Monitor
    ) -> tuple[tuple[slice, ...], np.ndarray]:
        """Return a window, and the pixels in it that a stroke at `points` gives its value."""
        label, spacing = self.strokes[tuple(points[0])], self.near.layout.spacing
        doubted = self.near.plain_object(mask, points) if value else points
        for window in self.near.windows(points, doubted):
            stroke, painted = drawn(points, window), self.strokes[window]
            if self.settings.split and not value and parts_an_object(stroke, mask[window]):
                return window, stroke
            # A label wins its pixels from all the others, and the background from all objects.
            if value and not self.settings.split:
                was_object, is_object_stroke = mask[window] == value, painted == label
            else:
                was_object, is_object_stroke = mask[window] > 0, painted != self.settings.background
            seeds = seeds_round(stroke, drawn(doubted, window), was_object, value > 0, spacing)
            seeds[painted > 0] = np.where(is_object_stroke[painted > 0], FIRST_OBJECT, BACKGROUND)
            is_object, is_sure = self._segment(window, seeds, monitor)
            is_object = np.where(is_sure, is_object, was_object)
            change = region_of_disagreement(stroke, was_object, is_object, value > 0)
            if not value and change.ndim == 3:
                stop_at_other_objects(change, was_object, stroke, spacing)
            if not self.near.is_cut_off(change, window):
                break
        others = (mask[window] > 0) & ~was_object if value else was_object
        change |= crumbs_left(change, others) & (painted == 0)
        return window, change

    def _segment(
        self, window: tuple[slice, ...], seeds: np.ndarray, monitor: Monitor
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return a window's mask, and where the unary term clearly agrees with it."""
        if not ((seeds == BACKGROUND).any() and (seeds == FIRST_OBJECT).any()):
            return seeds == FIRST_OBJECT, seeds > 0
        result = self.near.segment(window, seeds, self.settings.replace(find="scribbled"), monitor)
        is_object, odds = result.indices.reshape(seeds.shape) > 0, result.odds.reshape(seeds.shape)
        return is_object, np.where(is_object, odds, -odds) > SURE
