"""An image made ready to segment: its colours on one scale, whole and pooled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coopcut._numerics.grid import Grid, Triple, pool
from coopcut.inputs.intensity import IntensityScale, robust_range, sample_edges, shared_axes
from coopcut.inputs.seeds import BACKGROUND, Samples, sample_under

MAX_POOLED_CELLS = {2: 450_000, 3: 2_200_000}


def pooling_factors(grid: Grid) -> Triple:
    """Return the pooling that makes a `PooledImage` of an image on this grid."""
    return grid.factors_for(MAX_POOLED_CELLS[grid.ndim])


def raw_ends(raw: np.ndarray, grid: Grid) -> np.ndarray:
    """Return the (end, edge, channel) of the sampled edges of raw values."""
    pixels = np.ravel_multi_index(tuple(sample_edges(grid)), grid.shape)
    if raw.flags.c_contiguous:  # Otherwise `take` would copy it all first.
        return raw.reshape(grid.size, -1).take(pixels, axis=0)
    return raw[tuple(sample_edges(grid))]


def fit_scale(raw: np.ndarray, ends: np.ndarray, seeds: np.ndarray) -> IntensityScale:
    """Learn the scale of a raw image, given its `raw_ends` and the seeds on it."""
    extremes = None if robust_range(ends)[1].all() else channel_extremes(raw)
    return IntensityScale.fit(ends, extremes, raw_samples(raw, seeds * (seeds > BACKGROUND)))


def raw_samples(raw: np.ndarray, seeds: np.ndarray) -> Samples:
    """Return a sample of the raw values under each label."""
    return sample_under(seeds, np.moveaxis(raw, -1, 0))


def channel_extremes(raw: np.ndarray) -> np.ndarray:
    """Return the (least or greatest, channel) of raw (..., channel) values."""
    return np.array([[end(plane) for plane in np.moveaxis(raw, -1, 0)] for end in (np.min, np.max)])


def brightness_axis(ends: np.ndarray) -> np.ndarray:
    """Return the direction of brightness, from the (color, end, edge) of sampled edges."""
    return shared_axes(ends[:, 0], ends[:, 1])[0]


def pool_colors(colors: np.ndarray, factors: Triple) -> np.ndarray:
    """Return the mean (color, depth, rows, columns) of each block."""
    return colors if max(factors) == 1 else np.array([pool(plane, factors) for plane in colors])


@dataclass(frozen=True, eq=False)
class PooledImage:
    """An image at a bounded size, whatever its own. Tiles build it without holding the whole.

    Attributes
    ----------
    colors : (color, depth, rows, columns)
    grid
        The pooled grid.
    factors
        The size of a cell, in the image's pixels.
    axis : (color,)
        The direction of brightness.
    """

    colors: np.ndarray
    grid: Grid
    factors: Triple
    axis: np.ndarray


class PreparedImage:
    """An image's colours, which span about 0 to 1.

    Parameters
    ----------
    raw : (depth, rows, columns, channel)
    grid
    scale
        A model's scale. Otherwise one from `fit_scale`.

    Attributes
    ----------
    colors : (color, depth, rows, columns) float32
    ends : (color, end, edge)
        The colours of a sample of edges.
    """

    def __init__(self, raw: np.ndarray, grid: Grid, scale: IntensityScale) -> None:
        self.grid, self.scale = grid, scale
        self.colors = scale.apply(raw)
        pixels = np.ravel_multi_index(tuple(sample_edges(grid)), grid.shape)
        self.ends = self.colors.reshape(len(self.colors), -1).take(pixels, axis=1)

    @cached_property
    def pooled(self) -> PooledImage:
        """The image itself or, if it is large, a pooled copy."""
        factors = pooling_factors(self.grid)
        colors, axis = pool_colors(self.colors, factors), brightness_axis(self.ends)
        return PooledImage(colors, self.grid.pooled(factors), factors, axis)
