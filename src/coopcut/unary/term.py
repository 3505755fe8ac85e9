"""The protocol of a unary term, what it predicts, and its evaluation in parts of bounded size."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.grid import Grid, Triple, Window, seen_from, shape_of, unpool
from coopcut._shared.progress import Monitor

STRIP_PIXELS = 1_000_000
SURE = 8.0  # Log-odds are clipped here.

# Gives the (color, depth, rows, columns) of a window of the image.
ColorReader = Callable[[Window], np.ndarray]


@dataclass(frozen=True, eq=False)
class Prediction:
    """What a term says of each pixel in a window. Only the networks know more than the log-odds.

    Attributes
    ----------
    odds : (object, depth, rows, columns) float32
        Each object's log-odds against the background.
    relief : (3, depth, rows, columns) uint8, or None
        The probability that a pixel lies between two touching objects; its distance from its own
        object's edge, over that object's greatest; and the same from the coarse network, which
        sees large objects whole. 255 stands for 1.
    """

    odds: np.ndarray
    relief: np.ndarray | None = None

    def within(self, window: Window) -> Self:
        relief = None if self.relief is None else self.relief[:, *window]
        return type(self)(self.odds[:, *window], relief)

    @classmethod
    def joined(cls, window: Window, parts: Iterable[tuple[Window, Self]]) -> Self:
        """Put parts of a window together. What no part covers is surely background."""
        whole = None
        for place, part in parts:
            if place == window:
                return replace(part, odds=np.ascontiguousarray(part.odds))
            if whole is None:
                shape, relief = shape_of(window), part.relief
                relief = None if relief is None else np.zeros((len(relief), *shape), np.uint8)
                whole = cls(np.full((len(part.odds), *shape), -SURE, np.float32), relief)
            here, part = seen_from(window, place), part.within(seen_from(place, window))
            whole.odds[:, *here] = part.odds
            if whole.relief is not None:
                whole.relief[:, *here] = part.relief
        assert whole is not None
        return whole


class UnaryTerm(Protocol):
    def predict(
        self, read: ColorReader, grid: Grid, window: Window, monitor: Monitor
    ) -> Prediction:
        """Return the prediction for a window. It reads as much round the window as it needs."""


@dataclass(frozen=True, eq=False)
class Adjusted:
    """A term plus each object's log-odds on the overview."""

    term: UnaryTerm
    changes: np.ndarray
    factors: Triple

    def predict(
        self, read: ColorReader, grid: Grid, window: Window, monitor: Monitor
    ) -> Prediction:
        prediction = self.term.predict(read, grid, window, monitor)
        changes = np.array([unpool(change, self.factors, window) for change in self.changes])
        return replace(prediction, odds=prediction.odds.clip(-SURE, SURE) + changes)


@dataclass(frozen=True, eq=False)
class Boxed:
    """A prediction for one window. All else is surely background."""

    known: Prediction
    window: Window

    def predict(
        self, read: ColorReader, grid: Grid, window: Window, monitor: Monitor
    ) -> Prediction:
        return Prediction.joined(window, [(self.window, self.known)])


def object_first(odds: np.ndarray) -> np.ndarray:
    """Turn each object's log-odds against all the rest into log-odds against the background.

    Objects that look alike share their probability. The sum decides between object and
    background, and only then do the objects compete.
    """
    if len(odds) == 1:
        return odds
    best, likely = odds.max(axis=0), np.minimum(sigmoid(odds).sum(axis=0), np.float32(0.99))
    return odds + np.maximum(np.log(likely / (1 - likely)) - best, 0)


def predict_in_strips(
    predict: Callable[[Window], Prediction],
    reach: Triple,
    grid: Grid,
    window: Window,
    monitor: Monitor,
) -> Prediction:
    """Evaluate a function whose answer is off within `reach` of its window's rim."""
    shape = shape_of(window)
    # Cut across the axis on which the margins waste least.
    axis = int(np.argmax(np.subtract(shape, 1) / np.add(reach, 1) * [1, 1, 0.25]))
    thickness = max(STRIP_PIXELS * shape[axis] // Grid(shape).size, 4 * reach[axis], 1)

    def parts() -> Iterator[tuple[Window, Prediction]]:
        for start in range(window[axis].start, window[axis].stop, thickness):
            monitor.check()
            spans = list(window)
            spans[axis] = slice(start, min(start + thickness, window[axis].stop))
            strip = spans[0], spans[1], spans[2]
            padded, inner = grid.with_margin(strip, reach)
            yield strip, predict(padded).within(inner)

    return Prediction.joined(window, parts())
