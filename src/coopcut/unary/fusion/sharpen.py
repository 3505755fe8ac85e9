"""Evidence that carries log-odds to a finer grid, pixel by pixel, so that any window will do."""

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.filters import scales
from coopcut._numerics.grid import Grid, Triple, Window, unpool
from coopcut.unary.fusion.evidence import Colouring, Evidence, LocalColours


class Sharpener:
    """Holds a guess on a pooled grid, with the colours that it implies."""

    def __init__(
        self, guess: np.ndarray, colours: np.ndarray, grid: Grid, factors: Triple, look: Colouring
    ) -> None:
        self.factors, self.look = factors, look
        likely = sigmoid(guess)
        fine, _, wide = scales(likely, grid, 3)
        self.local = LocalColours.fit(colours, likely, grid)
        self.pooled = {
            "guess": guess,
            "guess fine": fine,
            "guess wide": wide,
            "pooled refit": look.evidence("refit", colours)["refit"],
            "pooled blend": self.local.evidence(colours)["local blend"],
        }

    def evidence(self, colours: np.ndarray, window: Window) -> Evidence:
        def enlarge(plane: np.ndarray) -> np.ndarray:
            return unpool(plane, self.factors, window)

        return {
            **{name: enlarge(plane) for name, plane in self.pooled.items()},
            **self.look.evidence("refit", colours),
            **self.local.resampled(enlarge).evidence(colours),
        }
