"""An image at a bounded size, whatever its own, with the features that strokes do not change."""

from functools import cached_property

import numpy as np

from coopcut._numerics.filters import blurred, curvatures, diffuse, scales
from coopcut._numerics.geodesic import Paths
from coopcut._numerics.grid import Grid, pool, unpool
from coopcut._numerics.kernels import in_parallel

f32 = np.float32
COARSE_SLICE_CELLS = 12_000
COARSE_SIDE = 100  # Distances on the coarse grid are in units of this many cells.
SCALES = 5  # σ ≈ 1, 2.2, 4.6, 9.2 and 18 pixels


def slice_axis(grid: Grid) -> int:
    """Return the axis across which a volume is read as slices: the coarsest, or else the first."""
    spacing = grid.unit_spacing
    return int(np.argmax(spacing > 0.8 * spacing.max())) if grid.ndim == 3 else 0


def usual_cell(grid: Grid) -> tuple[int, int]:
    """Return the rows and columns of a cell that make a slice about 100 by 100 cells."""
    rows, columns = np.delete(grid.shape, slice_axis(grid)).tolist()
    dy, dx = np.delete(grid.unit_spacing, slice_axis(grid)).tolist()
    return Grid((1, rows, columns), (dy, dy, dx)).factors_for(COARSE_SLICE_CELLS)[1:]


def project(axis: np.ndarray, colors: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
    """Return the component of (color, ...) values along one axis of color space."""
    if len(colors) == 1:  # `einsum` would take three times as long.
        return np.multiply(colors[0], f32(axis[0]), out=out)
    return np.einsum("c,c...->...", axis.astype(f32), colors, out=out)


class CoarseImage:
    """The image in about 100 by 100 cells a slice, with the costs of paths through it."""

    def __init__(self, colors: np.ndarray, grid: Grid, normal: int) -> None:
        self.colors, self.grid, self.paths = colors, grid, Paths(grid)
        cell = np.delete(grid.unit_spacing, normal).prod() ** 0.5
        self.unit = f32(cell * COARSE_SIDE)
        lengths = self.paths.lengths / self.unit
        differences = self.paths.differences(colors)
        edges = differences / f32(differences.mean(dtype=float) + 2e-3)
        self._fading = lengths * (20 + 30 * edges)
        self.costs = {
            "straight": np.ascontiguousarray(np.broadcast_to(lengths, edges.shape)),
            "edges": lengths * (f32(0.05) + edges),
            "strong edges": lengths * (f32(0.02) + np.minimum(edges * edges, f32(100))),
        }

    def distance(self, seeds: np.ndarray, cost: str = "straight") -> np.ndarray:
        """Return each cell's least cost from the seeds."""
        return self.paths.distance(seeds, self.costs[cost])

    def diffused(self, plane: np.ndarray) -> np.ndarray:
        """Return a plane smoothed over a few cells, but not across edges."""
        along_axes = [4, 1, 0] if self.grid.ndim == 3 else [0, 1, 0]  # among the steps of `Paths`
        return diffuse(plane, np.exp(-np.minimum(self._fading[along_axes], f32(12))))


class Overview:
    """The image itself or, if it is large, a pooled copy.

    Attributes
    ----------
    colors : (color, depth, rows, columns)
    axis : (color,)
        The direction of brightness in color space.
    normal : int
        The axis across the slices that the networks read.
    factors
        The pooling that makes the coarse image. Unless `cell` gives it, it suits the image's size.
    """

    def __init__(
        self, colors: np.ndarray, grid: Grid, axis: np.ndarray, cell: int | None = None
    ) -> None:
        self.colors, self.grid, self.axis, self.normal = colors, grid, axis, slice_axis(grid)
        rows, columns = usual_cell(grid) if cell is None else (cell, cell)
        self.factors = grid.factors_in_slices(rows, columns, self.normal)

    def pooled(self, plane: np.ndarray) -> np.ndarray:
        """Return a plane of the overview on the coarse grid."""
        return pool(plane, self.factors)

    def unpooled(self, plane: np.ndarray) -> np.ndarray:
        """Return a coarse plane on the overview's grid."""
        return unpool(plane, self.factors, self.grid.whole)

    @cached_property
    def coarse(self) -> CoarseImage:
        colors = np.array([self.pooled(color) for color in self.colors])
        return CoarseImage(colors, self.grid.pooled(self.factors), self.normal)

    @cached_property
    def smoothed(self) -> np.ndarray:
        """The colors at doubling scales: (scale, color, depth, rows, columns)."""
        out = np.empty((SCALES, *self.colors.shape), f32)

        def smooth_one(color: int) -> None:
            list(scales(self.colors[color], self.grid, SCALES, list(out[:, color])))

        in_parallel(smooth_one, range(len(self.colors)))
        return out

    @cached_property
    def texture(self) -> list[np.ndarray]:
        """Brightness's curvatures and slope at three scales, and two measures of its roughness."""

        def at_scale(scale: int) -> list[np.ndarray]:
            brightness = project(self.axis, smoothed[scale])
            return [brightness, *curvatures(brightness, self.grid.gaps(2**scale))]

        def roughness(plane: np.ndarray) -> np.ndarray:
            mean = blurred(plane, self.grid, 3)
            mean += f32(2e-3)
            return np.log(mean, out=mean)

        smoothed = self.smoothed
        parts = in_parallel(at_scale, range(3))
        grain = project(self.axis, self.colors)
        grain -= parts[0][0]
        rough = in_parallel(roughness, (np.abs(grain, out=grain), parts[0][-1]))
        return [*(plane for part in parts for plane in part[1:]), *rough]

    @property
    def roughness(self) -> np.ndarray:
        """The logarithm of the mean slope of brightness nearby."""
        return self.texture[-1]
