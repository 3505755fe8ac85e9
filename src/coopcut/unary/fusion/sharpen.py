"""Evidence that carries log-odds to a finer grid, pixel by pixel, so that any window will do."""

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.filters import scales
from coopcut._numerics.grid import Grid, Triple, Window, unpool
from coopcut.unary.fusion.evidence import Coloring, Evidence, LocalColors


class Sharpener:
    """Holds a guess on a pooled grid, with the colours that it implies."""

    def __init__(
        self, guess: np.ndarray, colors: np.ndarray, grid: Grid, factors: Triple, look: Coloring
    ) -> None:
        self.factors, self.look = factors, look
        likely = sigmoid(guess)
        fine, _, wide = scales(likely, grid, 3)
        self.local = LocalColors.fit(colors, likely, grid)
        self.pooled = {
            "guess": guess,
            "guess fine": fine,
            "guess wide": wide,
            "pooled refit": look.evidence("refit", colors)["refit"],
            "pooled blend": self.local.evidence(colors)["local blend"],
        }

    def evidence(self, colors: np.ndarray, window: Window) -> Evidence:
        def enlarge(plane: np.ndarray) -> np.ndarray:
            return unpool(plane, self.factors, window)

        return {
            **{name: enlarge(plane) for name, plane in self.pooled.items()},
            **self.look.evidence("refit", colors),
            **self.local.resampled(enlarge).evidence(colors),
        }
