"""Filling holes, and dropping objects that are too small or cut off."""

from collections.abc import Sequence

import numpy as np

from coopcut.measure import holes
from coopcut.measure.neighbors import pixel_size, without_rim
from coopcut.measure.numbered import find_pieces


def clean_objects(
    labels: np.ndarray,
    *,
    spacing: Sequence[float] | None = None,
    min_size: float = 0,
    fill_holes: bool = False,
    drop_border: bool = False,
) -> np.ndarray:
    """Tidy each connected piece of each label.

    Parameters
    ----------
    labels : ([planes,] rows, columns) integers or booleans
        0 is background.
    spacing
        The size of a pixel along each axis.
    min_size
        Pieces with a smaller area or volume, in the spacing's unit, are dropped.
    fill_holes
        Whether background that one label encloses joins it.
    drop_border
        Whether pieces that touch the image's edge are dropped.

    Returns
    -------
    labels : shaped and typed as given
        What remains keeps its value.
    """
    if not (min_size or fill_holes or drop_border):
        return labels
    pixel = pixel_size(labels.shape, spacing).prod()
    axes = tuple(axis for axis, side in enumerate(labels.shape) if side > 1)
    pieces, values = find_pieces(labels)

    def filled(pieces: np.ndarray) -> np.ndarray:
        return without_rim(holes.fill_holes(np.pad(pieces, 1), axes)) if fill_holes else pieces

    values[np.bincount(filled(pieces).reshape(-1)) * pixel < min_size] = 0
    for axis in axes if drop_border else ():
        values[pieces.take([0, -1], axis)] = 0
    # Holes are filled again, since a speck within one kept it open.
    values = values.astype(np.promote_types(labels.dtype, np.uint8))
    return filled(values[pieces]).astype(labels.dtype)
