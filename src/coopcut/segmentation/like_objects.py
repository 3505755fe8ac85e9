"""From a mask of kinds to the user's labels, where like objects have a label each."""

import numpy as np
from scipy import ndimage

from coopcut._numerics.components import bounding_window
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
        window, _ = grid.with_margin(bounding_window(kinds == kind), MARGIN)
        mask = kinds[window] == kind
        own = dabs[window] * mask
        if 2 * np.count_nonzero(own) > np.count_nonzero(mask):
            # Whole objects, from a first mask or the frame before, keep the borders between them.
            divided = nearest_labels(own, grid)
        else:
            plane = slice(None) if grid.ndim == 3 else 0
            divided = divide_objects(
                mask[plane],
                own[plane],
                np.moveaxis(colors[:, *window][:, plane], 0, -1),
                spacing=grid.spacing[-grid.ndim :],
                borders=None if borders is None else borders[window][plane],
            )
        np.copyto(labels[window], divided, where=mask)
    return labels


def nearest_labels(labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Return a plane in which each pixel has the nearest label that is not 0."""
    nearest = ndimage.distance_transform_edt(
        labels == 0, sampling=grid.unit_spacing, return_distances=False, return_indices=True
    )
    return labels[tuple(nearest)]
