"""Strokes in a form whose size does not grow with the image's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.grid import Triple, pool
from coopcut.inputs.prepared_image import PreparedImage
from coopcut.inputs.prompts import Prompts
from coopcut.unary.appearance.base import MOST_SAMPLES, points_at, sample_of


def drawn(pixels: np.ndarray) -> np.ndarray:
    """Return, in order, the flat indices with the lowest hashes.

    Drawing from each tile's draw gives what drawing from the whole image does.
    """
    if pixels.size > MOST_SAMPLES:
        hashes = pixels.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)  # 2⁶⁴ / golden ratio
        pixels = pixels[hashes <= np.partition(hashes, MOST_SAMPLES - 1)[MOST_SAMPLES - 1]]
    return np.sort(pixels)


@dataclass(frozen=True, eq=False)
class PooledSeeds:
    """For each label that is painted, the pooled cells that it touches and its colours."""

    cells: dict[int, np.ndarray]
    colors: dict[int, np.ndarray]

    @classmethod
    def of(cls, plane: np.ndarray, colors: np.ndarray, factors: Triple) -> Self:
        seeds = cls({}, {})
        for label in range(1, int(plane.max()) + 1):
            if (painted := plane == label).any():
                seeds.cells[label] = pool(painted, factors) > 0
                seeds.colors[label] = points_at(colors, drawn(np.flatnonzero(painted)))
        return seeds

    def with_more(self, label: int, cells: np.ndarray, overview_colors: np.ndarray) -> Self:
        """Return the seeds with these cells added."""
        if not cells.any():
            return self
        colors = sample_of(overview_colors, cells)
        if label in self.cells:
            cells = cells | self.cells[label]
            colors = np.concatenate([self.colors[label], colors], axis=1)[:, ::2]
        return type(self)(self.cells | {label: cells}, self.colors | {label: colors})

    def rest(self, label: int) -> np.ndarray:
        """Return the cells of all the other labels."""
        return np.logical_or.reduce([it for other, it in self.cells.items() if other != label])


@dataclass(frozen=True, eq=False)
class PooledPrompts:
    """`Prompts` on a `PooledImage`'s grid."""

    strokes: PooledSeeds
    objects: tuple[int, ...]
    inside: np.ndarray | None = None
    initial: np.ndarray | None = None

    @classmethod
    def of(cls, prompts: Prompts, image: PreparedImage) -> Self:
        factors = image.pooled.factors
        return cls(
            PooledSeeds.of(prompts.seeds, image.colors, factors),
            prompts.objects,
            None if prompts.inside is None else pool(prompts.inside, factors) > 0,
            None if prompts.initial is None else pool(prompts.initial, factors),
        )
