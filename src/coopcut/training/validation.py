"""Holding a part of each lesson back from the training, and judging a model on those parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

import numpy as np

from coopcut._numerics.grid import Window, seen_from
from coopcut._shared.progress import Monitor
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED
from coopcut.unary.appearance.base import spread_evenly
from coopcut.unary.overview import slice_axis
from coopcut.unary.taught import TaughtTerm, block_shape
from coopcut.unary.teaching import Lesson

HELD_SIDE = 0.3  # Of a slice's sides, so that about a tenth is held back.
MAX_HELD_SIDE = 400  # In pixels.
MAX_JUDGED = 6
PANEL_SIDE = 256
# Found, missed and wrongly added, in colours that stay apart for the colour-blind.
VERDICT_COLORS = np.array([(0, 200, 130), (230, 60, 230), (255, 160, 0)], np.uint8)


@dataclass(frozen=True, eq=False)
class HeldBack:
    """A lesson, and the window of it that is held back."""

    lesson: Lesson
    window: Window

    @classmethod
    def of(cls, lesson: Lesson) -> Self:
        """Choose the window whose share of each label is most like its share of the image."""
        grid = lesson.grid
        is_across = np.arange(3) == slice_axis(grid)
        sides = np.minimum(np.ceil(HELD_SIDE * np.array(grid.shape)), MAX_HELD_SIDE).astype(int)
        sides = np.where(is_across, grid.shape, sides)
        starts = (np.unique(np.linspace(0, room, 9).astype(int)) for room in grid.shape - sides)
        windows = [tuple(map(slice, corner, corner + sides)) for corner in product(*starts)]
        totals = np.bincount(lesson.labels.reshape(-1))[BACKGROUND:]

        def mismatch(window: tuple[slice, ...]) -> float:
            counts = np.bincount(lesson.labels[window].reshape(-1), minlength=len(totals) + 1)
            shares = counts[BACKGROUND:][totals > 0] / totals[totals > 0]
            return np.abs(shares - sides.prod() / grid.size).sum()

        z, y, x = min(windows, key=mismatch)
        return cls(lesson, (z, y, x))

    def without(self) -> Lesson:
        """Return the lesson with the window unknown."""
        labels = self.lesson.labels.copy()
        labels[self.window] = UNSEEDED
        return replace(self.lesson, labels=labels)

    def found_by(self, term: TaughtTerm, monitor: Monitor) -> "Judged":
        lesson = self.lesson
        around = lesson.grid.whole
        if block_shape(lesson.grid, term.pooling) != lesson.grid.shape:
            around = lesson.grid.with_margin(self.window, MAX_HELD_SIDE)[0]
        odds = term.predict(
            lambda window: lesson.colors[:, *window], lesson.grid, around, monitor
        ).odds
        labels = (odds.argmax(axis=0) + FIRST_OBJECT).astype(np.uint8)
        if term.has_background:
            labels[odds.max(axis=0) <= 0] = BACKGROUND
        return Judged(lesson.within(around), labels, seen_from(around, self.window))


@dataclass(frozen=True, eq=False)
class Judged:
    """A part of a lesson, the labels that a term finds in it, and the window that was held back."""

    lesson: Lesson
    found: np.ndarray
    window: Window

    def overlaps(self) -> np.ndarray:
        """Return the (taught or held back, intersection or union, label) counts of pixels."""
        truth, is_held = self.lesson.labels, np.zeros(self.found.shape, bool)
        is_held[self.window] = True
        counts = []
        for where in (~is_held & (truth != UNSEEDED), is_held & (truth != UNSEEDED)):
            wanted, found = truth[where], self.found[where]
            both, *each = (
                np.bincount(labels, minlength=256)
                for labels in (wanted[wanted == found], wanted, found)
            )
            counts.append([both, sum(each) - both])
        return np.array(counts)

    def panel(self) -> np.ndarray:
        """Return the window's fullest slice in RGB, above the same with the verdicts."""
        lesson, normal = self.lesson.within(self.window), slice_axis(self.lesson.grid)
        truths = np.moveaxis(lesson.labels, normal, 0)
        fullest = int((truths > BACKGROUND).sum(axis=(1, 2)).argmax())
        truth, found = truths[fullest], self.found[self.window].take(fullest, normal)
        colors = lesson.colors.take(fullest, 1 + normal)
        colors = colors if len(colors) == 3 else colors.mean(axis=0, keepdims=True).repeat(3, 0)
        plain = (255 * np.moveaxis(colors, 0, -1).clip(0, 1)).astype(np.uint8)
        marked, is_object = plain // 2, truth > BACKGROUND
        verdicts = is_object, is_object & (found != truth), (truth == BACKGROUND) & (found != truth)
        for where, color in zip(verdicts, VERDICT_COLORS, strict=True):
            marked[where] = color
        places = (np.arange(PANEL_SIDE) + 0.5) * max(truth.shape) / PANEL_SIDE
        rows, columns = (places[places < side].astype(int) for side in truth.shape)
        padding = [(0, PANEL_SIDE + 4 - len(kept)) for kept in (rows, columns)]
        return np.vstack(
            [np.pad(picture[rows][:, columns], [*padding, (0, 0)]) for picture in (plain, marked)]
        )


@dataclass(frozen=True, eq=False)
class Verdict:
    """A term, what it finds in the held-back parts, and its `mean_ious`, or 0 for no parts."""

    term: TaughtTerm
    parts: list[Judged]
    taught_iou: float
    held_iou: float

    @classmethod
    def of(cls, term: TaughtTerm, held: Sequence[HeldBack]) -> Self:
        parts = [part.found_by(term, Monitor()) for part in held]
        return cls(term, parts, *(mean_ious(parts) if parts else (0, 0)))


def hold_back(lessons: Sequence[Lesson]) -> tuple[list[Lesson], list[HeldBack]]:
    """Return the lessons to learn from, and what was held back of a few.

    Masks that a person made or checked are the better judges, if there are any.
    """
    has_objects = [
        index for index, lesson in enumerate(lessons) if lesson.labels.max() > BACKGROUND
    ]
    judges = [index for index in has_objects if lessons[index].has_checked_objects] or has_objects
    remaining, held = list(lessons), []
    for index in spread_evenly(np.array(judges), MAX_JUDGED):
        part = HeldBack.of(lessons[index])
        rest = part.without()
        before, after = (
            np.bincount(version.labels.reshape(-1), minlength=256)
            for version in (part.lesson, rest)
        )
        if (2 * after >= before).all():
            remaining[index] = rest
            held.append(part)
    return remaining, held


def mean_ious(judged: Sequence[Judged]) -> tuple[float, float]:
    """Return the mean IoU over the classes, on the taught parts and on those held back."""
    both, either = np.sum([part.overlaps() for part in judged], axis=0)[
        ..., FIRST_OBJECT:
    ].swapaxes(0, 1)
    taught, held = (
        float(np.mean(shared[union > 0] / union[union > 0])) if union.any() else 1.0
        for shared, union in zip(both, either, strict=True)
    )
    return taught, held
