"""The networks' answers for every object, as a unary term."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coopcut._numerics.grid import Grid, Triple, Window, unpool
from coopcut.unary.network.runtime import FINE_REACH, shipped_networks
from coopcut.unary.network.stages import Enlargement
from coopcut.unary.overview import slice_axis
from coopcut.unary.term import SURE, object_first

SURELY_NOT, SURELY = -4, 2  # Log-odds beyond these overrule the overview: at an edge, or on a hair.


def fine_reach(grid: Grid) -> Triple:
    """Return how far the fine network looks: widely in a slice, and to the slices beside it."""
    z, y, x = (1 if axis == slice_axis(grid) else FINE_REACH for axis in range(3))
    return z, y, x


@dataclass(frozen=True, eq=False)
class NetworkTerm:
    """Each object's log-odds on the overview, looked at again where the image is larger."""

    overview_odds: Sequence[np.ndarray]
    enlargements: Sequence[Enlargement]
    has_background: bool

    def reach(self, grid: Grid) -> Triple:
        return fine_reach(grid) if self.enlargements else (0, 0, 0)

    def odds(self, colors: np.ndarray, grid: Grid, window: Window) -> np.ndarray:
        if self.enlargements:
            planes = [self._enlarged(stage, colors, window) for stage in self.enlargements]
        else:
            planes = [odds[window] for odds in self.overview_odds]
        odds = np.array(planes)
        return object_first(odds) if self.has_background else odds

    @staticmethod
    def _enlarged(stage: Enlargement, colors: np.ndarray, window: Window) -> np.ndarray:
        sharp = stage.odds(shipped_networks(), colors, window).clip(-SURE, SURE)
        # The overview saw more of the surroundings, so it stands unless full size is sure.
        guess = unpool(stage.guess.odds, stage.factors, window)
        return np.maximum(guess + 2 * np.minimum(sharp - SURELY_NOT, 0), sharp - SURELY)
