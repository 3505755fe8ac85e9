"""Match the colours of an image to those of a reference that shows other things."""

import numpy as np

from coopcut.color.curves import Curves
from coopcut.color.mesh import Mesh
from coopcut.color.pixels import sample
from coopcut.errors import InputError

_LEVELS = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])


def summarize(reference: np.ndarray) -> np.ndarray:
    pixels = sample(reference)
    if len(pixels) == 0 or not np.ptp(pixels, axis=0).any():
        raise InputError("The reference image is blank. Choose one that shows a typical specimen.")
    return np.quantile(pixels, _LEVELS, axis=0).T


def match(image: np.ndarray, summary: np.ndarray) -> list[Curves | Mesh]:
    own = np.quantile(sample(image), _LEVELS, axis=0).T
    return [Curves.from_arrays(own + 1e-3 * _LEVELS, summary + 1e-3 * _LEVELS)]
