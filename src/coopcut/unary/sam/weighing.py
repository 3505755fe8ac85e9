"""How far the network's logits overrule the fusion: much on thick parts, and little on thin."""

import numpy as np
from scipy import ndimage

from coopcut.numerics.grid import Grid
from coopcut.unary.fusion.evidence import widened

# The network's masks have 256 cells a side, and lack what is narrower than a few of them.
THIN = 6 / 256
FOR, AGAINST, AGAINST_THIN = 0.75, 2.0, 0.1
# Between these IoUs of the first answer with the network's, colour loses its say.
AGREED, DISPUTED = 0.85, 0.65
DISPUTE_GAIN = 3.0


def pull_of(logits: np.ndarray) -> np.ndarray:
    """Return the log-odds that steer each stage of the fusion."""
    return logits.clip(-6, 6) / 4


def overruled(odds: np.ndarray, logits: np.ndarray, first: np.ndarray, grid: Grid) -> np.ndarray:
    """Add the logits to the steered fusion's `odds`. `first` is its answer before steering."""
    inside, guessed = logits > 0, first > 0
    agreement = (inside & guessed).sum() / max((inside | guessed).sum(), 1)
    dispute = float(np.clip((AGREED - agreement) / (AGREED - DISPUTED), 0, 1))
    width = 2 * round(THIN * grid.side / 2) + 1
    cores = ndimage.minimum_filter(odds > 0, (1, width, width))
    is_thick = ndimage.maximum_filter(cores, (1, width + 4, width + 4))
    # Thin parts join the body just outside the network's outline.
    away = np.square(2 * widened(inside.astype(np.float32), grid, 3) - 1)
    gains = np.where(inside, FOR, AGAINST_THIN + AGAINST * away * is_thick) * (
        1 + DISPUTE_GAIN * dispute
    )
    return odds + (gains * logits).astype(np.float32)
