"""Growing a path to the full width at half maximum of the part that it follows."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from coopcut._numerics.filters import smooth
from coopcut._numerics.grid import Grid

LARGEST_RADIUS = 24  # in the finest pixels
ALONG = 8.0  # The σ, in steps of the path, over which its cross-sections are averaged.
# A cross-section has reached the ground once it falls by less than this share of its fall so far.
LEVELLED = 0.08
# In multiples of the whole path's radius: how far a section's ground and its own radius may lie.
FURTHEST_GROUND, WIDEST = 4, 1.5


def grow(brightness: np.ndarray, grid: Grid, path: np.ndarray) -> np.ndarray:
    """Return the mask of the bright part round a path (point, axis).

    Each pixel belongs to the cross-section of its nearest point. It is in the mask if it lies
    within that section's radius, and is brighter than halfway between its crest and its ground.
    """
    spacing = grid.unit_spacing / grid.unit_spacing[-grid.ndim :].min()
    mask = np.zeros(grid.shape, bool)
    mask[tuple(path.T)] = True
    box = 2 * np.array(grid.gaps(LARGEST_RADIUS)) + 1
    pixels = np.argwhere(ndimage.maximum_filter(mask, box))
    distances, sections = KDTree(path * spacing).query(
        pixels * spacing, distance_upper_bound=LARGEST_RADIUS
    )
    is_near = np.isfinite(distances)
    pixels, distances, sections = pixels[is_near], distances[is_near], sections[is_near]
    values = brightness[tuple(pixels.T)]
    profiles = _profiles(values, distances, sections, len(path))
    # One section may be lost in noise or beside a blotch, but their median is not.
    (usual,), _ = _half_maxima(np.median(profiles - profiles[:, :1], axis=0, keepdims=True))
    radii, levels = _half_maxima(profiles[:, : int(FURTHEST_GROUND * usual) + 4])
    radii = np.minimum(radii, WIDEST * usual + 0.5)
    # The mean of a pixel and its blur: steadier than the one, and sharper than the other.
    values = (values + smooth(brightness, grid.gaps(1))[tuple(pixels.T)]) / 2
    # The path is seldom quite in the middle, so the radius is only a loose limit.
    is_inside = (distances <= 1.25 * radii[sections] + 0.5) & (values >= levels[sections])
    is_inside |= distances <= radii[sections] / 2
    mask[tuple(pixels[is_inside].T)] = True
    pieces, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    return pieces == pieces[tuple(path[0])]


def _profiles(
    values: np.ndarray, distances: np.ndarray, sections: np.ndarray, count: int
) -> np.ndarray:
    """Return the mean brightness (section, distance from the path)."""
    shape = count, LARGEST_RADIUS + 1
    cells = np.ravel_multi_index((sections, np.rint(distances).astype(int)), shape)
    sums, counts = (
        ndimage.gaussian_filter1d(
            np.bincount(cells, weights, np.prod(shape)).reshape(shape), ALONG, 0
        )
        for weights in (values, np.ones(len(cells)))
    )
    profiles = sums / np.maximum(counts, 1e-9)
    for ring in range(1, shape[1]):  # A ring outside the image takes the value of the one within.
        is_empty = counts[:, ring] < 1e-3
        profiles[is_empty, ring] = profiles[is_empty, ring - 1]
    return profiles


def _half_maxima(profiles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each section's radius, and the brightness there."""
    falls = np.maximum.accumulate(np.maximum.accumulate(profiles, axis=1) - profiles, axis=1)
    # The ground is where the profile levels off, once it has fallen well clear of its noise.
    further = np.pad(falls, ((0, 0), (0, 2)), "edge")[:, 2:] - falls
    is_ground = (further <= LEVELLED * falls) & (falls >= falls[:, -1:] / 3)
    ground = is_ground.argmax(axis=1)[:, None]
    half = np.take_along_axis(falls, ground, 1) / 2
    radii = (falls < half).sum(axis=1) - 0.5
    levels = np.take_along_axis(profiles, ground, 1) + half
    return ndimage.median_filter(radii.clip(0), int(2 * ALONG) + 1), levels[:, 0]
