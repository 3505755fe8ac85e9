"""Connected components of a plane."""

import numpy as np
from scipy import ndimage


def label_components(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the number of each pixel's component, and their count. Corners join pixels."""
    squeezed = mask[0] if len(mask) == 1 else mask
    numbers, count = ndimage.label(squeezed, np.ones((3,) * squeezed.ndim))
    return numbers.reshape(mask.shape), count
