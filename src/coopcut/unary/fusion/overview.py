"""An image at the two bounded sizes on which evidence is gathered, whatever its own size."""

from functools import cached_property

import numpy as np

from coopcut._numerics.elementary import squash
from coopcut._numerics.filters import line_extremes, smooth
from coopcut._numerics.geodesic import Paths
from coopcut._numerics.grid import Grid, pool, unpool
from coopcut.unary.appearance.base import sample_of
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.fusion.evidence import widened
from coopcut.unary.texture import RIDGE_SCALES, brightness, filter_bank

f32 = np.float32
COARSE_CELLS = {2: 32_000, 3: 100_000}
KEPT_DISTANCES = 6
ALONG_AXES = {2: [0, 1, 0], 3: [4, 1, 0]}  # The steps of `Paths` along depth, rows and columns.


def log_distance(distance: np.ndarray) -> np.ndarray:
    return np.log(distance + f32(0.004))


def relative(differences: np.ndarray) -> np.ndarray:
    return differences / f32(differences.mean(dtype=float) + 2e-3)


def links(distances: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the links with which `diffuse` fades by 1/e over a unit of these step distances."""
    return np.exp(-np.minimum(distances[ALONG_AXES[grid.ndim]], f32(12)))


class Coarse:
    """The image in some tens of thousands of cells. Its side is the unit of length."""

    def __init__(self, colors: np.ndarray, grid: Grid) -> None:
        self.colors, self.grid, self.paths = colors, grid, Paths(grid)
        lengths = self.paths.lengths / f32(grid.side)
        edges = relative(self.paths.differences(colors))
        blurred = np.array([smooth(color, grid.gaps(1)) for color in colors])
        self.soft_edges = relative(self.paths.differences(blurred) / self.paths.lengths)
        strong = np.minimum(edges * edges, f32(100))
        self.lengths = lengths
        self.costs = {
            "straight": np.ascontiguousarray(np.broadcast_to(lengths, edges.shape)),
            "edges": lengths * (f32(0.05) + edges),
            "strong edges": lengths * (f32(0.02) + strong),
        }
        self.links = {
            "far": links(lengths * (2 + 4 * strong), grid),
            "near": links(lengths * (20 + 30 * edges), grid),
        }
        axes = [(np.arange(side, dtype=f32) + 0.5) for side in grid.shape]
        steps = (grid.unit_spacing / grid.side).astype(f32)
        self.places = np.array(np.meshgrid(*axes, indexing="ij")) * steps[:, None, None, None]
        self.places = self.places[-grid.ndim :]
        extents = (np.array(grid.shape, f32) * steps)[-2:, None, None, None]
        self.to_border = np.minimum(self.places[-2:], extents - self.places[-2:]).min(axis=0)
        self.border = self.to_border <= max(0.02, self.to_border.min())
        self._distances: dict[bytes, dict[str, np.ndarray]] = {}

    @cached_property
    def from_border(self) -> np.ndarray:
        return log_distance(self.paths.distance(self.border, self.costs["strong edges"], rounds=1))

    @cached_property
    def like_border(self) -> np.ndarray:
        look = Mixture.fit(sample_of(self.colors, self.border, 800))
        return smooth(
            squash(look.log_density(self.colors) - 2 * len(self.colors)), self.grid.gaps(1)
        )

    def distances(self, seeds: np.ndarray) -> dict[str, np.ndarray]:
        """Return log distances from seeds. The latest are kept: a stroke changes only one side."""
        if (found := self._distances.pop(key := seeds.tobytes(), None)) is None:
            reach = self.paths.distance
            found = {name: log_distance(reach(seeds, costs)) for name, costs in self.costs.items()}
            found["barrier"] = np.log(reach(seeds, self.soft_edges, highest_step=True) + f32(0.1))
        self._distances = dict([*self._distances.items(), (key, found)][-KEPT_DISTANCES:])
        return found


class Overview:
    """The image itself or, if it is large, a pooled copy, with what strokes do not change."""

    def __init__(self, colors: np.ndarray, grid: Grid, axis: np.ndarray) -> None:
        self.colors, self.grid, self.axis = colors, grid, axis
        self.factors = grid.factors_for(COARSE_CELLS[grid.ndim])
        self.paths = Paths(grid)

    def pooled(self, plane: np.ndarray) -> np.ndarray:
        return pool(plane, self.factors)

    def unpooled(self, plane: np.ndarray) -> np.ndarray:
        return unpool(plane, self.factors, self.grid.whole)

    @cached_property
    def coarse(self) -> Coarse:
        return Coarse(np.array(list(map(self.pooled, self.colors))), self.grid.pooled(self.factors))

    @cached_property
    def bank(self) -> list[np.ndarray]:
        return filter_bank(self.colors, self.grid, self.axis)

    @cached_property
    def roughness(self) -> np.ndarray:
        """The logarithm of the mean gradient in each coarse cell."""
        return np.log(self.pooled(self.bank[2]) + f32(2e-3))

    @cached_property
    def noise(self) -> float:
        """The logarithm of the usual difference between a pixel and its smoothed value."""
        grain = self.bank[3 * RIDGE_SCALES + 1].reshape(-1)[::7]
        return float(np.log(np.median(np.abs(grain)) + 1e-3))

    def _against_usual(self, strength: np.ndarray) -> np.ndarray:
        usual = widened(self.pooled(strength), self.coarse.grid, 3)
        return self.unpooled(1 / (usual + f32(0.3 * usual.mean(dtype=float) + 1e-3)))

    @cached_property
    def ridges(self) -> dict[int, list[np.ndarray]]:
        """For bright (1) and dark (−1) lines, their strength by four filters, over that nearby."""
        ridges: dict[int, list[np.ndarray]] = {1: [], -1: []}
        for least, greatest in zip(self.bank[0:9:3], self.bank[1:9:3], strict=True):
            gain = self._against_usual(greatest - least)
            ridges[1].append(-least * gain)
            ridges[-1].append(greatest * gain)
        least, greatest = line_extremes(brightness(self.colors, self.axis))
        gain = self._against_usual(greatest - least)
        ridges[1].append(greatest * gain)
        ridges[-1].append(-least * gain)
        return ridges

    @cached_property
    def links(self) -> np.ndarray:
        squares = np.zeros((3, *self.grid.shape), f32)
        for axis in range(3 - self.grid.ndim, 3):
            before = (slice(None),) * axis + (slice(-1),)
            for color in self.colors:
                squares[axis][before] += np.square(np.diff(color, axis=axis))
        edges = np.sqrt(squares) / f32(np.sqrt(squares[1:]).mean(dtype=float) + 2e-3)
        lengths = self.grid.unit_spacing.astype(f32)[:, None, None, None]
        return np.exp(-np.minimum(lengths * f32(0.04) + edges * f32(0.12), f32(12)))
