"""Dividing a mask among dabs, one on each object."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from coopcut.measure.neighbors import pixel_size
from coopcut.measure.splitting.relief import Relief, find_hills, finest_steps, lines_in

# Where neither shape nor image shows a border, this slope puts it halfway between the dabs.
DISTANCE_SLOPE = 0.002


def divide_objects(
    mask: np.ndarray,
    dabs: np.ndarray,
    image: np.ndarray | None = None,
    *,
    spacing: Sequence[float] | None = None,
    borders: np.ndarray | None = None,
) -> np.ndarray:
    """Give each pixel of a mask the label of the dab that is on the same object.

    Objects are parted at necks of the mask and along lines in the image, by a seeded watershed.

    Parameters
    ----------
    mask : ([planes,] rows, columns)
        Not 0 on the objects.
    dabs : integers, shaped as `mask`
        0 is unmarked. Any other value is an object's label.
    image : shaped as `mask`, with or without a last axis of channels
        Without it, only shape counts.
    spacing
        The size of a pixel along each axis.
    borders : shaped as `mask`
        The probability that a pixel lies between two touching objects.

    Returns
    -------
    labels : shaped and typed as `dabs`
        Dabs keep their labels, and the rest is 0 outside the mask. A piece that holds no dab
        takes the nearest dab's label.
    """
    steps, mask = finest_steps(pixel_size(mask.shape, spacing)), (mask != 0) | (dabs != 0)
    relief = Relief.of_shape(mask, steps, borders, lines_in(image, mask, steps))
    return divide_on(relief, mask, dabs, steps)


def divide_on(relief: Relief, mask: np.ndarray, dabs: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Divide a boolean mask, which holds its dabs, along the valleys of a relief."""
    if not dabs.any():
        return np.zeros_like(dabs)
    distance, nearest = ndimage.distance_transform_edt(dabs == 0, steps, return_indices=True)
    height = relief.height - DISTANCE_SLOPE * distance
    seeds = _claim_hills(dabs, find_hills(mask, height, steps))
    labels = watershed(-height, seeds, mask=mask).astype(dabs.dtype)
    pieces, count = ndimage.label(mask & (labels == 0))
    if count:
        centroids = np.transpose(ndimage.center_of_mass(mask, pieces, range(1, count + 1)))
        labels += np.insert(dabs[*nearest[:, *centroids.astype(int)]], 0, 0)[pieces]
    return labels


def _claim_hills(dabs: np.ndarray, hills: np.ndarray) -> np.ndarray:
    """Give each hill to the only label on it. A dab at its foot would lose it to a neighbour."""
    marked = dabs != 0
    dabbed_hills, labels = np.unique(np.stack([hills[marked], dabs[marked]], dtype=int), axis=1)
    owners = np.zeros(hills.max() + 1, dabs.dtype)
    owners[dabbed_hills] = labels * (np.bincount(dabbed_hills)[dabbed_hills] == 1)
    return np.where(marked, dabs, owners[hills])
