"""An image made ready to segment: everything that strokes do not change, computed when needed."""

import numpy as np

from coopcut.boundary import EdgeModel
from coopcut.cut import Edges
from coopcut.numerics.grid import Grid
from coopcut.pipeline.intensity import IntensityScale, robust_range, sample_edges
from coopcut.settings import Settings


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


class Canvas:
    """The colours (colour, depth, rows, columns) of an image, and its edges."""

    def __init__(self, raw: np.ndarray, grid: Grid, scale: IntensityScale | None = None) -> None:
        self.grid = grid
        self.colours = (scale or fit_scale([raw], [grid])).apply(raw)
        self.ends = self.colours[(slice(None), *sample_edges(grid))]
        self._edges: tuple[object, Edges] | None = None

    def edges(self, settings: Settings, model: EdgeModel | None = None) -> Edges:
        key = model or (settings.groups, settings.grouping)
        if self._edges is None or self._edges[0] != key:
            self._edges = None
            model = model or fit_edge_model(self.ends, settings)
            self._edges = key, Edges(*model.edges(self.colours, self.grid))
        return self._edges[1]
