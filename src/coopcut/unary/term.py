"""The protocol of a unary term, and its evaluation in strips of bounded size."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.grid import Grid, Triple, Window, seen_from, unpool
from coopcut._shared.progress import Monitor

STRIP_PIXELS = 1_000_000
SURE = 8.0  # Log-odds are clipped here.
UNKNOWN_OBJECT = np.float32(-4)


class UnaryTerm(Protocol):
    """Each object's log-odds against the background, at any window of one image."""

    def reach(self, grid: Grid) -> Triple:
        """Return how far from a pixel its odds look. Nearer a window's rim they are off."""

    def odds(self, colors: np.ndarray, grid: Grid, window: Window) -> np.ndarray:
        """Return (object, *shape) log-odds, given the colours of this window of the grid."""


@dataclass(frozen=True, eq=False)
class Adjusted:
    """A term plus log-odds given on the overview. `rows` says which of its objects each is.

    An object that the term does not know has the row None.
    """

    term: UnaryTerm
    rows: Sequence[int | None]
    changes: Sequence[np.ndarray]
    factors: Triple

    def reach(self, grid: Grid) -> Triple:
        return self.term.reach(grid)

    def odds(self, colors: np.ndarray, grid: Grid, window: Window) -> np.ndarray:
        odds = self.term.odds(colors, grid, window)
        return np.array(
            [
                (UNKNOWN_OBJECT if row is None else odds[row])
                + unpool(change, self.factors, window)
                for row, change in zip(self.rows, self.changes, strict=True)
            ]
        )


@dataclass(frozen=True, eq=False)
class Boxed:
    """Log-odds that are known in one window. All else is surely background."""

    known: np.ndarray
    window: Window

    def reach(self, grid: Grid) -> Triple:
        return 0, 0, 0

    def odds(self, colors: np.ndarray, grid: Grid, window: Window) -> np.ndarray:
        odds = np.full((len(self.known), *colors.shape[1:]), -SURE, np.float32)
        here, there = seen_from(window, self.window), seen_from(self.window, window)
        odds[:, *here] = self.known[:, *there]
        return odds


def object_first(odds: np.ndarray) -> np.ndarray:
    """Turn each object's log-odds against all the rest into log-odds against the background.

    Objects that look alike share their probability. The sum decides between object and
    background, and only then do the objects compete.
    """
    if len(odds) == 1:
        return odds
    best, likely = odds.max(axis=0), np.minimum(sigmoid(odds).sum(axis=0), np.float32(0.99))
    return odds + np.maximum(np.log(likely / (1 - likely)) - best, 0)


def strips(grid: Grid, reach: Triple) -> Iterator[tuple[Window, Window, Window]]:
    """Yield each strip, the strip with a margin, and the strip's place within the latter."""
    # Cut across the axis on which the margins waste least.
    axis = int(np.argmax(np.subtract(grid.shape, 1) / np.add(reach, 1) * [1, 1, 0.25]))
    length = grid.shape[axis]
    thickness = max(STRIP_PIXELS * length // grid.size, 4 * reach[axis], 1)
    for start in range(0, length, thickness):
        strip = list(grid.whole)
        strip[axis] = slice(start, min(start + thickness, length))
        window = strip[0], strip[1], strip[2]
        yield window, *grid.with_margin(window, reach)


def whole_odds(term: UnaryTerm, colors: np.ndarray, grid: Grid, monitor: Monitor) -> np.ndarray:
    out = np.empty(0)
    for strip, padded, inner in strips(grid, term.reach(grid)):
        monitor.check()
        odds = term.odds(colors[:, *padded], grid, padded)
        if strip == grid.whole:
            return odds
        out = out if out.size else np.empty((len(odds), *grid.shape), np.float32)
        out[:, *strip] = odds[:, *inner]
    return out
