"""Filling the holes of many objects at once."""

from itertools import combinations

import numpy as np
from scipy import ndimage

from coopcut.measure.neighbors import flat_steps

LEAST_PINHOLE = 4  # In pixels. A hole this small is filled in the thinnest of objects too.


def fill_holes(
    padded: np.ndarray, axes: tuple[int, ...] | None = None, largest: np.ndarray | None = None
) -> np.ndarray:
    """Fill the background that one label encloses, in labels with a rim of zeros.

    With `axes`, a hole need only be enclosed within its slice along them. With `largest`, only
    holes of up to `largest[label]` pixels are filled.
    """
    axes = axes or tuple(range(padded.ndim))
    offsets = np.eye(padded.ndim, dtype=int)[list(axes)]
    structure = np.zeros((3,) * padded.ndim, bool)
    structure[tuple((1 + np.concatenate([offsets, -offsets])).T)] = True
    holes, count = ndimage.label(padded == 0, structure)
    is_hole = np.arange(count + 1) > 0
    is_hole[holes.take(0, axis=axes[0])] = False
    if not is_hole.any():
        return padded
    flat, places = padded.reshape(-1), np.flatnonzero(is_hole[holes])
    hole = holes.reshape(-1)[places]
    lowest = np.full(count + 1, flat.max())
    highest = np.zeros_like(lowest)
    for step in flat_steps(np.concatenate([offsets, -offsets]), padded.shape):
        beside = flat[places + step]
        np.minimum.at(lowest, hole[beside != 0], beside[beside != 0])
        np.maximum.at(highest, hole, beside)
    is_filled = lowest == highest
    if largest is not None:
        is_filled &= np.bincount(hole, minlength=count + 1) <= largest[highest]
    filled = padded.copy()
    filled.reshape(-1)[places] = (highest * is_filled)[hole]
    return filled


def fill_pinholes(padded: np.ndarray, widths: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Fill holes and tunnels that are narrower than `widths[label]`, and every cavity in 3-D."""
    for axes in combinations(range(padded.ndim), 2):
        largest = np.maximum(widths**2 / steps[list(axes)].prod(), LEAST_PINHOLE)
        padded = fill_holes(padded, axes, largest)
    return fill_holes(padded) if padded.ndim == 3 else padded
