"""What a worker does with one tile. Each answer is a few arrays, which are kept for resuming."""

from dataclasses import dataclass

import numpy as np

from coopcut._numerics.grid import Triple, Window, pool
from coopcut._shared.progress import Monitor
from coopcut.boundary import EdgeModel
from coopcut.cut import BoundaryCost, Discount, Edges, make_solver
from coopcut.inputs.intensity import IntensityScale, sample_edges
from coopcut.runs.tiles.tiling import LazyImage, corner_of
from coopcut.segmentation.labels import cut, likeliest
from coopcut.settings import Settings
from coopcut.unary.seeds import drawn
from coopcut.unary.term import UnaryTerm

Answer = dict[str, np.ndarray]


def survey(source: LazyImage, window: Window) -> Answer:
    """Return the tile's part of the sampled edges' raw values, and each channel's extremes."""
    raw, places = source.raw(window), sample_edges(source.grid).reshape(3, -1)
    places = places - corner_of(window)[:, None]
    here = ((places >= 0) & (places < np.array(raw.shape[:3])[:, None])).all(axis=0)
    planes = np.moveaxis(raw, -1, 0)
    return {
        "ends": np.flatnonzero(here),
        "values": raw[tuple(places[:, here])],
        "extremes": np.array([[end(plane) for plane in planes] for end in (np.min, np.max)]),
    }


def condense(
    source: LazyImage, scale: IntensityScale, factors: Triple, window: Window, marks: np.ndarray
) -> Answer:
    """Return the tile's part of the overview and of the sketch of the strokes."""
    colors = scale.apply(source.raw(window))
    answer = {"overview": np.array([pool(plane, factors) for plane in colors])}
    corner = corner_of(window)[:, None]
    for mark in np.unique(marks[marks > 0]):
        places = np.array(np.nonzero(marks == mark)) + corner
        pixels = drawn(np.ravel_multi_index(tuple(places), source.grid.shape))
        places = np.array(np.unravel_index(pixels, source.grid.shape)) - corner
        answer[f"cells/{mark}"] = pool(marks == mark, factors) > 0
        answer[f"pixels/{mark}"], answer[f"colours/{mark}"] = pixels, colors[:, *places]
    return answer


@dataclass(frozen=True, eq=False)
class _Rates(Discount):
    """The tangent of the whole image's discount: a fixed rate for each group from 1 on."""

    rates: np.ndarray

    def cost(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        return cut * self.rate(cut, total)

    def rate(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        return self.rates[1 : 1 + len(cut)]


@dataclass(frozen=True, eq=False)
class Cutter:
    """All that the tiles of one image share, apart from the rates of a round."""

    source: LazyImage
    scale: IntensityScale
    edge_model: EdgeModel
    term: UnaryTerm
    has_background: bool
    settings: Settings
    smoothness: float
    overlap: int

    def solved_window(self, window: Window) -> Window:
        return self.source.grid.with_margin(window, self.overlap)[0]

    def __call__(self, window: Window, marks: np.ndarray, rates: np.ndarray | None) -> Answer:
        """Cut a tile under these rates or, with none, let each pixel choose alone.

        `marks` covers the `solved_window`. The sums count the edges that start in the tile.
        """
        grid = self.source.grid
        solved, core = grid.with_margin(window, self.overlap)
        read, inner = grid.with_margin(solved, self.term.reach(grid))
        colors = self.scale.apply(self.source.raw(read))
        odds = np.ascontiguousarray(self.term.odds(colors, grid, read)[:, *inner])
        offsets, weights, groups = self.edge_model.edges(colors[:, *inner].copy(), grid)
        del colors
        if rates is None:
            indices = likeliest(odds, marks, self.has_background)
        else:
            boundary = BoundaryCost(Edges(offsets, weights, groups), self.smoothness, _Rates(rates))
            solver = make_solver(self.settings.solver)
            found = cut(
                odds, marks, self.has_background, boundary, self.settings, solver, Monitor()
            )
            indices = found.indices
        is_own = np.zeros(marks.shape, bool)
        is_own[core] = True
        weights *= is_own
        own = Edges(offsets, weights, groups)
        sums = np.zeros((2, len(self.edge_model.centres) + 1))
        sums[:, : own.group_count] = own.cut_weights(indices), own.totals
        return {"sums": sums} if rates is None else {"sums": sums, "indices": indices[core]}
