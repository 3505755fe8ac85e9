"""Where an image is unlike anything scribbled, and where a stroke would help most."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.filters import blurred, curvatures, smooth
from coopcut._numerics.grid import Triple, pool, unpool
from coopcut.density.kernel_sums import potential
from coopcut.inputs.frame import Frame
from coopcut.inputs.prepared_image import PooledImage, pool_colors
from coopcut.learning.applying import own_scale
from coopcut.learning.model import Model
from coopcut.learning.novelty_detector import TEXTURE_UNIT, fit_potential
from coopcut.segmentation.pipeline import Segmentation

MAX_CELLS = {2: 32_000, 3: 100_000}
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
    def of(cls, result: Segmentation, model: Model | None, shape: tuple[int, ...]) -> Self:
        """Judge a segmentation's strokes, and the colours that any model was taught."""
        image, pooled = result.image, result.image.pooled
        factors = pooled.grid.factors_for(MAX_CELLS[pooled.grid.ndim])

        def coarse(plane: np.ndarray) -> np.ndarray:
            return pool(pool(plane, pooled.factors), factors)

        def enlarged(plane: np.ndarray) -> np.ndarray:
            plane = unpool(plane, factors, pooled.grid.whole)
            return unpool(plane, pooled.factors, image.grid.whole).reshape(shape)

        planes = [*pool_colors(pooled.colors, factors), TEXTURE_UNIT * _roughness(pooled, factors)]
        rows = np.reshape(planes, (len(planes), -1)).T
        seeded = coarse(result.prompts.seeds) > 0
        novel: np.ndarray = np.ones(len(rows))
        if seeded.any():
            novel = np.minimum(novel, potential(fit_potential(rows[seeded.ravel()], SIGMA), rows))
        if model and model.novelty_detector:
            colors, scale = rows[:, :-1], own_scale(model, image)
            colors = scale.unstretched(colors.T).T if scale else colors
            novel = np.minimum(novel, potential(model.novelty_detector.color, colors))
        novel = novel.reshape(seeded.shape).astype(np.float32)

        doubt = sigmoid(-coarse(np.abs(result.odds).min(axis=0)))
        need = (novel + FLOOR) * (doubt + FLOOR / 2) * ~seeded
        need = blurred(need, pooled.grid.pooled(factors), 2)
        need[seeded] = 0
        if need.max() < WORTH_A_STROKE:
            return cls(enlarged(novel), None)
        place = np.unravel_index(enlarged(need).argmax(), shape)
        return cls(enlarged(novel), tuple(map(int, place)))

    def framed(self, frame: Frame) -> Self:
        """Return it for the picture with its frame."""
        place = self.suggestion
        if frame and place:
            place = place[0] + frame.rows[0], place[1] + frame.columns[0]
        return type(self)(frame.pad(self.map), place)


def _roughness(image: PooledImage, factors: Triple) -> np.ndarray:
    """Return the logarithm of the mean slope of brightness in each cell."""
    brightness = np.einsum("c,c...->...", image.axis.astype(np.float32), image.colors)
    gaps = image.grid.gaps(1)
    *_, slope = curvatures(smooth(brightness, gaps), gaps)
    return np.log(pool(slope, factors) + np.float32(2e-3))
