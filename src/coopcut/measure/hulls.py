"""The pixels in each object's convex hull, counted as scikit-image's `convex_hull_image` does.

The hull goes round the middles of the pixels' sides, and holds the pixels whose centres are in it.
"""

import numpy as np
import scipy

from coopcut._numerics.kernels import kernel
from coopcut._shared.label_values import starts_run
from coopcut.measure.regions import Regions


def hull_pixels(regions: Regions, shape: tuple[int, ...]) -> np.ndarray:
    """Return the number of pixels in the hull of each object."""
    objects, lines, firsts, lasts = _line_ends(regions, shape)
    bounds = np.searchsorted(objects, np.arange(len(regions.pixels) + 1))
    if len(shape) == 2:
        # A row holds the pixels from its left bound to its right one, which is found mirrored.
        rows = lines[bounds[1:] - 1] - lines[bounds[:-1]] + 1
        return (
            rows - _sum_left_bounds(bounds, lines, firsts) - _sum_left_bounds(bounds, lines, -lasts)
        )
    ends = np.stack([[*np.divmod(lines, shape[1]), x] for x in (firsts, lasts)], axis=1).T
    return np.array([_hull_voxels(own.reshape(-1, 3)) for own in np.split(ends, bounds[1:])[:-1]])


def _line_ends(regions: Regions, shape: tuple[int, ...]) -> tuple[np.ndarray, ...]:
    """Return each object's first and last column on each line of pixels, in order of object."""
    order = np.argsort(regions.objects, kind="stable")
    objects, (lines, firsts) = regions.objects[order], np.divmod(regions.starts[order], shape[-1])
    is_first = starts_run(objects) | starts_run(lines)
    lasts = (firsts + regions.lengths[order] - 1)[np.roll(is_first, -1)]
    return objects[is_first], lines[is_first], firsts[is_first], lasts


@kernel
def _sum_left_bounds(bounds: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """Sum, over each object's rows, the first column that is in its hull.

    The hull's left side is a monotone chain (Andrew 1979), in coordinates that are doubled.
    """
    sums = np.zeros(len(bounds) - 1, np.int64)
    ys, xs = np.empty(3 * len(rows), np.int64), np.empty(3 * len(rows), np.int64)
    for index in range(len(sums)):
        size = 0
        for point in range(3 * bounds[index], 3 * bounds[index + 1]):
            side = point % 3 - 1  # The middle of the pixel's top, left or bottom side.
            y, x = 2 * rows[point // 3] + side, 2 * columns[point // 3] - (side == 0)
            if size and ys[size - 1] == y and xs[size - 1] <= x:
                continue
            while size > 1 and (xs[size - 1] - xs[size - 2]) * (y - ys[size - 2]) >= (
                x - xs[size - 2]
            ) * (ys[size - 1] - ys[size - 2]):
                size -= 1
            ys[size], xs[size] = y, x
            size += 1
        for side in range(size - 1):
            rise, run = ys[side + 1] - ys[side], xs[side + 1] - xs[side]
            for y in range(ys[side] + ys[side] % 2, ys[side + 1], 2):
                sums[index] -= -(xs[side] * rise + run * (y - ys[side])) // (2 * rise)
    return sums


def _hull_voxels(points: np.ndarray) -> int:
    points = points - points.min(axis=0)
    sides = np.concatenate([np.eye(3), -np.eye(3)]) / 2
    faces = scipy.spatial.ConvexHull((points[:, None] + sides).reshape(-1, 3)).equations
    rows, slopes, total = np.arange(points[:, 1].max() + 1)[:, None], faces[:, 2], 0
    is_left, is_right = slopes < -1e-9, slopes > 1e-9
    for plane in range(points[:, 0].max() + 1):
        # A voxel is inside where slope × column ≤ room, for every face.
        room = 1e-7 - faces[:, 3] - plane * faces[:, 0] - rows * faces[:, 1]
        first = np.ceil((room[:, is_left] / slopes[is_left]).max(axis=1))
        last = np.floor((room[:, is_right] / slopes[is_right]).min(axis=1))
        is_crossed = (room[:, ~is_left & ~is_right] >= 0).all(axis=1)
        total += int((last - first + 1).clip(min=0)[is_crossed].sum())
    return total
