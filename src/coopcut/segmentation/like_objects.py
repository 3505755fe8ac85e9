"""From a mask of kinds to the user's labels, where like objects have a label each."""

import numpy as np
from scipy import ndimage

from coopcut._numerics.grid import Grid
from coopcut.measure.splitting.dabs import divide_objects

MARGIN = 4  # The divider looks at what surrounds the objects.


def divide_kinds(
    kinds: np.ndarray,
    dabs: np.ndarray,
    colors: np.ndarray,
    grid: Grid,
    borders: np.ndarray | None = None,
) -> np.ndarray:
    """Return labels in which each kind's mask is shared among the dabs that lie on it.

    A kind with no dab keeps its own value. `borders` is the probability of a border between two.
    """
    labels = kinds.astype(np.result_type(kinds, dabs))
    for kind in np.unique(kinds[(dabs > 0) & (kinds > 0)]):
        (box,) = ndimage.find_objects((kinds == kind).view(np.uint8))
        window, _ = grid.with_margin(box, MARGIN)
        part = window if grid.ndim == 3 else (0, *window[1:])
        mask = kinds[part] == kind
        divided = divide_objects(
            mask,
            dabs[part] * mask,
            np.moveaxis(colors[:, *part], 0, -1),
            spacing=grid.spacing[-grid.ndim :],
            borders=None if borders is None else borders[part],
        )
        labels[part][mask] = divided[mask]
    return labels
