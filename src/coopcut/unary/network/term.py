"""The networks' answers for every object on one overview, as a unary term."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.grid import UNPOOLED, Grid, Triple, Window, unpool
from coopcut._shared.progress import Monitor
from coopcut.unary.network.architecture import BORDER, DEPTH, OBJECT
from coopcut.unary.network.runtime import FINE_REACH
from coopcut.unary.network.stages import Enlargement, Stages
from coopcut.unary.overview import slice_axis
from coopcut.unary.term import ColorReader, Prediction, object_first, predict_in_strips


@dataclass(frozen=True, eq=False)
class NetworkTerm:
    """A prediction on the overview, whose log-odds are looked at again if the image is larger.

    `overview.odds` has each object against all the rest.
    """

    overview: Prediction
    factors: Triple
    enlargements: Sequence[Enlargement]
    has_background: bool

    @classmethod
    def of(
        cls,
        stages: Sequence[Stages],
        answers: Sequence[np.ndarray],
        factors: Triple,
        has_background: bool,
    ) -> Self:
        """Take each object's stages, and the fine network's answer as the priors left it."""
        odds, relief = np.array([answer[OBJECT] for answer in answers]), None
        for index, (stage, answer) in enumerate(zip(stages, answers, strict=True)):
            coarse_depth = stage.overview.unpooled(sigmoid(stage.coarse[DEPTH]))
            own = np.empty((3, *odds.shape[1:]), np.uint8)
            shares = sigmoid(answer[BORDER]), sigmoid(answer[DEPTH]), coarse_depth
            for levels, share in zip(own, shares, strict=True):
                np.multiply(share, 255, out=levels, casting="unsafe")
            if relief is not None:
                own = np.where(odds[index] > odds[:index].max(axis=0), own, relief)
            relief = own
        pairs = zip(stages, odds, strict=True) if factors != UNPOOLED else ()
        enlargements = [stage.enlargement(plane, factors) for stage, plane in pairs]
        return cls(Prediction(odds, relief), factors, enlargements, has_background)

    def predict(
        self, read: ColorReader, grid: Grid, window: Window, monitor: Monitor
    ) -> Prediction:
        def sharpened(strip: Window) -> Prediction:
            odds = [stage.odds(read, grid, strip) for stage in self.enlargements]
            return Prediction(np.array(odds))

        assert self.overview.relief is not None
        if self.enlargements:
            z, y, x = (0 if axis == slice_axis(grid) else FINE_REACH for axis in range(3))
            odds = predict_in_strips(sharpened, (z, y, x), grid, window, monitor).odds
            relief = np.empty((len(self.overview.relief), *odds.shape[1:]), np.uint8)
            for levels, plane in zip(relief, self.overview.relief, strict=True):
                levels[:] = unpool(plane, self.factors, window)
        else:
            odds, relief = self.overview.odds[:, *window], self.overview.relief[:, *window]
        odds = object_first(odds) if self.has_background else odds
        return Prediction(np.ascontiguousarray(odds), relief)
