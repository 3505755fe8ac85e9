"""Filling the holes of many objects at once."""

from itertools import combinations

import numpy as np
import scipy
from scipy import ndimage

from coopcut.measure.neighbors import flat_steps

MIN_PINHOLE = 4  # In pixels. A hole this small is filled in the thinnest of objects too.
MIN_OPENNESS = 0.08  # The share of a net that is holes.


def fill_holes(
    padded: np.ndarray, axes: tuple[int, ...] | None = None, largest: np.ndarray | None = None
) -> np.ndarray:
    """Fill the background that one label encloses, in labels with a rim of zeros.

    With `axes`, a hole need only be enclosed within its slice along them. With `largest`, only
    holes of up to `largest[label]` pixels are filled, and not the meshes of a net.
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
        sizes = np.bincount(hole, minlength=count + 1)
        is_mesh = _are_meshes(np.unravel_index(places, padded.shape), hole, sizes, axes)
        is_filled &= (sizes <= largest[highest]) & ~is_mesh
    filled = padded.copy()
    filled.reshape(-1)[places] = (highest * is_filled)[hole]
    return filled


def _are_meshes(
    places: tuple[np.ndarray, ...], hole: np.ndarray, sizes: np.ndarray, axes: tuple[int, ...]
) -> np.ndarray:
    """Return whether each hole has others so close that they are the meshes of a net.

    That is so where it and its eight nearest holes open up enough of the disc that they lie in.
    A larger neighbour counts as of its own size, so a pinhole between wide meshes is none.
    """
    present, is_mesh = np.flatnonzero(sizes > MIN_PINHOLE), np.zeros(len(sizes), bool)
    centers = np.column_stack([np.bincount(hole, along)[present] for along in places])
    centers = centers / sizes[present, None]
    centers[:, [axis not in axes for axis in range(len(places))]] *= 1e6  # Slices lie far apart.
    distances, nearest = scipy.spatial.KDTree(centers).query(centers, 9)
    open_area = np.minimum(np.append(sizes[present], 0)[nearest], sizes[present, None]).sum(axis=1)
    is_mesh[present] = open_area > MIN_OPENNESS * np.pi * distances[:, -1] ** 2
    return is_mesh


def _close_slits(padded: np.ndarray, widths: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Fill gaps of one voxel, where that is less than the object's width.

    They make tunnels in a ragged surface, which run at a slant and so are holes in no slice.
    """
    closed = padded.copy()
    for axis, step in enumerate(steps):
        lines = np.moveaxis(closed, axis, 0)
        before, gap, after = lines[:-2], lines[1:-1], lines[2:]
        is_slit = (gap == 0) & (before == after) & (before != 0)
        gap[is_slit] = before[is_slit] * (widths[before[is_slit]] > step)
    return closed


def fill_pinholes(padded: np.ndarray, widths: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Fill holes and tunnels that are narrower than `widths[label]`, and every cavity in 3-D."""
    if padded.ndim == 3:
        padded = _close_slits(padded, widths, steps)
    for axes in combinations(range(padded.ndim), 2):
        largest = np.maximum(widths**2 / steps[list(axes)].prod(), MIN_PINHOLE)
        padded = fill_holes(padded, axes, largest)
    return fill_holes(padded) if padded.ndim == 3 else padded
