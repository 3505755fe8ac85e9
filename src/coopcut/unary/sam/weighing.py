"""How far SAM's logits overrule the default term: much on thick parts, and little on thin."""

import numpy as np
import scipy

from coopcut._numerics.filters import blurred
from coopcut._numerics.grid import Grid

# SAM's masks have 256 cells a side, and lack what is narrower than a few of them.
THIN = 3 / 256
# The gains on SAM's logits: at its outline, more away from it, and against a thin part.
AT_OUTLINE, FOR, AGAINST, AGAINST_THIN = 1.0, 0.8, 2.0, 0.15
# Between these IoUs of the default's answer with SAM's, the default loses its weight.
AGREED, DISPUTED = 0.85, 0.65
DISPUTE_GAIN = 20.0
# Between these shares of the object that are thick, SAM starts to be able to judge it.
WIRY, SOLID = 0.55, 0.65


def overruled(odds: np.ndarray, logits: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the default's log-odds with SAM's added."""
    inside, guessed = logits > 0, odds > 0
    width = 2 * round(THIN * grid.side / 2) + 1
    cores = scipy.ndimage.minimum_filter(guessed, (1, width, width))
    is_thick = scipy.ndimage.maximum_filter(cores, (1, width + 4, width + 4))
    agreement = (inside & guessed).sum() / max((inside | guessed).sum(), 1)
    solidity = (is_thick & guessed).sum() / max(guessed.sum(), 1)
    dispute = np.interp(agreement, [DISPUTED, AGREED], [1, 0])
    weight = 1 + DISPUTE_GAIN * dispute * np.interp(solidity, [WIRY, SOLID], [0, 1])
    # SAM's outline is coarse, and thin parts join the body just outside it.
    away = np.square(2 * blurred(inside.astype(np.float32), grid, 3) - 1)
    against = AGAINST_THIN + weight * is_thick * (AT_OUTLINE + AGAINST * away)
    gains = np.where(inside, weight * (AT_OUTLINE + FOR * away), against)
    return odds + (gains * logits).astype(np.float32)
