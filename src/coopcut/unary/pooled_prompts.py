"""Strokes in a form whose size does not grow with the image's."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.grid import Triple, pool
from coopcut.inputs.prepared_image import PreparedImage
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import Samples, joined_samples, sample_under
from coopcut.unary.appearance.base import sample_of


@dataclass(frozen=True, eq=False)
class PooledSeeds:
    """For each label that is painted, the pooled cells that it touches and its colours."""

    cells: dict[int, np.ndarray]
    colors: Samples

    @classmethod
    def of(cls, plane: np.ndarray, colors: np.ndarray, factors: Triple) -> Self:
        samples = sample_under(plane, colors)
        return cls({label: pool(plane == label, factors) > 0 for label in samples}, samples)

    def merged(self, grouping: np.ndarray) -> Self:
        """Return the seeds of each group of look-alikes, given the table from labels to groups."""
        cells: dict[int, np.ndarray] = {}
        groups = grouping.tolist()
        for label, painted in self.cells.items():
            cells[groups[label]] = cells.get(groups[label], False) | painted
        colors = joined_samples({groups[label]: sample} for label, sample in self.colors.items())
        return type(self)(cells, colors)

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
        return np.logical_or.reduce(
            [cells for other, cells in self.cells.items() if other != label]
        )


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
