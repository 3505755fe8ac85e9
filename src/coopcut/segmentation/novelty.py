"""Where an image is unlike anything scribbled, and where a stroke would help most."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.grid import pool, unpool
from coopcut.density import KernelPCAPotential
from coopcut.inputs.prepared_image import PreparedImage
from coopcut.learning.novelty_detector import TEXTURE_UNIT, fit_potential
from coopcut.unary.fusion.evidence import widened

SIGMA = 0.15
# The least mean of novelty times doubt, round a place, that is worth a stroke.
WORTH_A_STROKE = 0.006
FLOOR = 0.05  # An answer that is only novel, or only in doubt, may still be wrong.


@dataclass(frozen=True, eq=False)
class Novelty:
    """What the strokes, and any model, have not seen.

    Attributes
    ----------
    map : the mask's shape, float32
        From 0, for a colour and texture that were scribbled on, to 1, for one unlike them all.
    suggestion : pixel indices, or None
        Where to paint next: the middle of a region that is both novel and in doubt.
    """

    map: np.ndarray
    suggestion: tuple[int, ...] | None

    @classmethod
    def of(
        cls,
        image: PreparedImage,
        marks: np.ndarray,
        taught: KernelPCAPotential | None,
        odds: np.ndarray,
        shape: tuple[int, ...],
    ) -> Self:
        """`marks` are the strokes, `taught` a model's colours, and `odds` each object's."""
        overview, coarse = image.overview, image.overview.coarse
        planes = [*coarse.colors, TEXTURE_UNIT * overview.roughness]
        rows = np.reshape(planes, (len(planes), -1)).T
        cells = overview.pooled(pool(marks, image.factors)) > 0
        novel: np.ndarray = np.ones(len(rows))
        if cells.any():
            novel = np.minimum(novel, fit_potential(rows[cells.ravel()], SIGMA).potential(rows))
        if taught is not None:
            novel = np.minimum(novel, taught.potential(rows[:, :-1]))
        novel = novel.reshape(cells.shape).astype(np.float32)

        def enlarged(plane: np.ndarray) -> np.ndarray:
            fine = unpool(overview.unpooled(plane), image.factors, image.grid.whole)
            return fine.reshape(shape)

        least_sure = overview.pooled(pool(np.abs(odds).min(axis=0), image.factors))
        need = (
            widened((novel + FLOOR) * (sigmoid(-least_sure) + FLOOR / 2) * ~cells, coarse.grid, 2)
            * ~cells
        )
        if need.max() < WORTH_A_STROKE:
            return cls(enlarged(novel), None)
        place = np.unravel_index(enlarged(need).argmax(), shape)
        return cls(enlarged(novel), tuple(map(int, place)))
