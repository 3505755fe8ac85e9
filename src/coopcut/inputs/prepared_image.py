"""An image made ready to segment: everything that strokes do not change, computed when needed."""

from functools import cached_property

import numpy as np

from coopcut._numerics.grid import Grid, Triple, pool
from coopcut.boundary import EdgeModel
from coopcut.cut import Edges
from coopcut.inputs.intensity import IntensityScale, robust_range, sample_edges, shared_axes
from coopcut.settings import Settings
from coopcut.unary.fusion.overview import Overview, overview_factors


def fit_edge_model(ends: np.ndarray, settings: Settings) -> EdgeModel:
    """Learn from the colours (colour, end, edge) of sampled edges."""
    log_ratio = settings.grouping == "log-ratio"
    return EdgeModel.fit(ends[:, 0], ends[:, 1], settings.groups, log_ratio)


def fit_scale(raws: list[np.ndarray], grids: list[Grid]) -> IntensityScale:
    """Learn one scale for several (depth, rows, columns, channel) images."""
    samples = [raw[tuple(sample_edges(grid))] for raw, grid in zip(raws, grids, strict=True)]
    ends = np.concatenate(samples, axis=1)
    if robust_range(ends)[1].all():
        return IntensityScale.fit(ends)
    channels = [np.moveaxis(raw, -1, 0) for raw in raws]
    extremes = [[end(plane) for plane in raw] for raw in channels for end in (np.min, np.max)]
    return IntensityScale.fit(ends, np.array(extremes))


def make_overview(colors: np.ndarray, grid: Grid, factors: Triple, ends: np.ndarray) -> Overview:
    pooled = colors if max(factors) == 1 else np.array([pool(plane, factors) for plane in colors])
    return Overview(pooled, grid.pooled(factors), brightness_axis(ends))


def brightness_axis(ends: np.ndarray) -> np.ndarray:
    return shared_axes(ends[:, 0], ends[:, 1])[0]


class PreparedImage:
    """The colours (colour, depth, rows, columns) of an image, and its edges."""

    def __init__(self, raw: np.ndarray, grid: Grid, scale: IntensityScale | None = None) -> None:
        self.grid, self.factors = grid, overview_factors(grid)
        self.colors = (scale or fit_scale([raw], [grid])).apply(raw)
        self.ends = self.colors[(slice(None), *sample_edges(grid))]
        self._edges: tuple[object, Edges] | None = None

    @cached_property
    def overview(self) -> Overview:
        return make_overview(self.colors, self.grid, self.factors, self.ends)

    def edges(self, settings: Settings, model: EdgeModel | None = None) -> Edges:
        key = model or (settings.groups, settings.grouping)
        if self._edges is None or self._edges[0] != key:
            self._edges = None
            model = model or fit_edge_model(self.ends, settings)
            self._edges = key, Edges(*model.edges(self.colors, self.grid))
        return self._edges[1]
