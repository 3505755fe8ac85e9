"""Strokes in a form whose size does not grow with the image's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.grid import Triple, pool
from coopcut.unary.appearance.base import MOST_SAMPLES, points_at, sample_of, spread_evenly

# In a plane of marks, object i is FIRST_OBJECT + i.
UNSEEDED, BACKGROUND, FIRST_OBJECT = 0, 1, 2


def drawn(pixels: np.ndarray) -> np.ndarray:
    """Return, in order, the flat indices with the lowest hashes.

    Drawing from each tile's draw gives what drawing from the whole image does.
    """
    if pixels.size > MOST_SAMPLES:
        hashes = pixels.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / golden ratio
        pixels = pixels[hashes <= np.partition(hashes, MOST_SAMPLES - 1)[MOST_SAMPLES - 1]]
    return np.sort(pixels)


@dataclass(frozen=True, eq=False)
class Seeds:
    """Where, on the overview, an object and the rest are known, and their full-size colours."""

    own: np.ndarray
    rest: np.ndarray
    own_colors: np.ndarray
    rest_colors: np.ndarray


@dataclass(frozen=True, eq=False)
class PooledSeeds:
    """For each mark that is painted, the overview's cells that it touches and its colours."""

    cells: dict[int, np.ndarray]
    colors: dict[int, np.ndarray]

    @classmethod
    def of(cls, marks: np.ndarray, colors: np.ndarray, factors: Triple) -> Self:
        sketch = cls({}, {})
        for mark in range(1, int(marks.max()) + 1):
            if (painted := marks == mark).any():
                sketch.cells[mark] = pool(painted, factors) > 0
                sketch.colors[mark] = points_at(colors, drawn(np.flatnonzero(painted)))
        return sketch

    def with_more(self, mark: int, cells: np.ndarray, overview_colors: np.ndarray) -> Self:
        """Return the sketch with these cells of the overview marked too."""
        if not cells.any():
            return self
        colors = sample_of(overview_colors, cells)
        if mark in self.cells:
            cells = cells | self.cells[mark]
            colors = np.concatenate([self.colors[mark], colors], axis=1)[:, ::2]
        return type(self)(self.cells | {mark: cells}, self.colors | {mark: colors})

    def seeds(self, mark: int) -> Seeds:
        """Return one mark against all the others."""
        others = [other for other in self.cells if other != mark]
        colors = np.concatenate([self.colors[other] for other in others], axis=1)
        colors = colors[:, spread_evenly(np.arange(colors.shape[1]), MOST_SAMPLES)]
        rest = np.logical_or.reduce([self.cells[other] for other in others])
        return Seeds(self.cells[mark], rest, self.colors[mark], colors)
