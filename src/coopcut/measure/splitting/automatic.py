"""Numbering the objects of a mask, with no size given."""

from collections.abc import Sequence

import numpy as np

from coopcut.measure.colors import number_apart
from coopcut.measure.neighbors import pixel_size
from coopcut.measure.splitting.merging import Hills
from coopcut.measure.splitting.relief import build_relief

SPECK = 0.02  # As a share of the usual object.


def split_objects(
    labels: np.ndarray,
    image: np.ndarray | None = None,
    *,
    spacing: Sequence[float] | None = None,
    borders: np.ndarray | None = None,
    usual_pixels: float | None = None,
    keep: np.ndarray | bool = False,
) -> np.ndarray:
    """Give each object of a mask a number of its own, touching ones too.

    Parameters
    ----------
    labels : ([planes,] rows, columns) integers or booleans
        0 is background. No object reaches across two labels.
    image : shaped as `labels`, with or without a last axis of channels
        Without it, only shape counts.
    spacing
        The size of a pixel along each axis.
    borders : shaped as `labels`
        The probability that a pixel lies between two touching objects.
    usual_pixels
        The usual object's size. By default it is found from the mask.
    keep : True, or booleans shaped as `labels`
        Specks far smaller than the usual object are dropped, except where this is true.

    Returns
    -------
    objects : unsigned integers, shaped as `labels`
        Numbered from 1, so that neighbours differ in `label_colors`.

    Notes
    -----
    The mask is cut into the hills of its distance transform, lowered along lines in the image.
    Neighbours then merge, the least separated first. Two regions are separated by
    (neck + 1.5 line) × size / elongation^⅔. The neck is how much narrower their contact is than
    the narrower region. The line is how much nearer the contact looks to the background than they
    do. Size is the smaller region's, in halves of the usual object.

    Examples
    --------
    >>> y, x = np.mgrid[:40, :70]
    >>> pair = (np.hypot(y - 20, x - 22) < 15) | (np.hypot(y - 20, x - 46) < 15)
    >>> split_objects(pair)[20, [22, 46]]
    array([1, 2], dtype=uint8)
    """
    sizes = pixel_size(labels.shape, spacing)
    if not labels.any():
        return np.zeros(labels.shape, np.uint8)
    hills = Hills(labels, build_relief(labels, image, sizes, borders), sizes)
    owners, pixels = hills.merge(usual_pixels or usual_size(hills.merge()[1]))
    is_speck = pixels < SPECK * (usual_pixels or usual_size(pixels))
    is_speck[owners[hills.numbers[keep]]] = False
    owners[is_speck[owners]] = 0
    return number_apart(owners.astype(np.int32)[hills.numbers])


def usual_size(sizes: np.ndarray) -> float:
    """Return a weighted median of sizes, which neither many specks nor one clump can move far."""
    sizes = np.sort(sizes)
    weights = np.cumsum(sizes**0.75)
    return float(sizes[np.searchsorted(weights, weights[-1] / 2)])
