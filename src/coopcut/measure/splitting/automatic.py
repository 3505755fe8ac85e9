"""Numbering the objects of a mask, with no size given."""

from collections.abc import Sequence

import numpy as np

from coopcut.measure.colors import number_apart
from coopcut.measure.neighbors import pixel_size
from coopcut.measure.splitting.merging import Merges, hills_without_networks
from coopcut.measure.splitting.relief import finest_steps
from coopcut.measure.splitting.specks import are_crumbs


def split_objects(
    labels: np.ndarray,
    image: np.ndarray | None = None,
    *,
    spacing: Sequence[float] | None = None,
    borders: np.ndarray | None = None,
    usual_pixels: float | None = None,
    keep: np.ndarray | bool = False,
    level: float = 0.5,
) -> np.ndarray:
    """Give each object of a mask from any program a number of its own, touching ones too.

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
    level
        From 0 for fewer objects to 1 for more.

    Returns
    -------
    objects : unsigned integers, shaped as `labels`
        Numbered from 1, so that neighbours differ in `label_colors`.

    Notes
    -----
    The splitter is that of `coopcut.segment`. In place of the networks' depth it has the distance
    to the mask's outline, lowered along lines in the image.

    Examples
    --------
    >>> y, x = np.mgrid[:40, :70]
    >>> pair = (np.hypot(y - 20, x - 22) < 15) | (np.hypot(y - 20, x - 46) < 15)
    >>> split_objects(pair)[20, [22, 46]]
    array([1, 2], dtype=uint8)
    """
    steps = finest_steps(pixel_size(labels.shape, spacing))
    hills = hills_without_networks(labels, image, steps, borders)
    given = dict.fromkeys(hills.labels.tolist(), usual_pixels) if usual_pixels else None
    objects = Merges.of(hills, given).objects(level)
    is_speck = np.append(False, are_crumbs(np.bincount(objects.reshape(-1))[1:], usual_pixels))
    is_speck[objects[keep]] = False
    return number_apart(objects * ~is_speck[objects])
