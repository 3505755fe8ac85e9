"""How far SAM's logits overrule the default term: much on thick parts, and little on thin."""

import numpy as np
import scipy  # Its ndimage loads on first use.

from coopcut._numerics.filters import widened
from coopcut._numerics.grid import Grid

# SAM's masks have 256 cells a side, and lack what is narrower than a few of them.
THIN = 6 / 256
FOR, AGAINST, LEAST = 0.8, 2.0, 0.07
# Between these IoUs of the default's answer with SAM's, the default loses its say.
AGREED, DISPUTED = 0.8, 0.6
DISPUTE_GAIN = 12.0


def overruled(odds: np.ndarray, logits: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the default's log-odds with SAM's added."""
    inside, guessed = logits > 0, odds > 0
    agreement = (inside & guessed).sum() / max((inside | guessed).sum(), 1)
    dispute = float(np.clip((AGREED - agreement) / (AGREED - DISPUTED), 0, 1))
    width = 2 * round(THIN * grid.side / 2) + 1
    cores = scipy.ndimage.minimum_filter(guessed, (1, width, width))
    is_thick = scipy.ndimage.maximum_filter(cores, (1, width + 4, width + 4))
    # SAM's outline is coarse, and thin parts join the body just outside it.
    away = np.square(2 * widened(inside.astype(np.float32), grid, 3) - 1)
    gains = (LEAST + away * np.where(inside, FOR, AGAINST * is_thick)) * (
        1 + DISPUTE_GAIN * dispute
    )
    return odds + (gains * logits).astype(np.float32)
