"""What a worker does with one tile. Each answer is a few arrays, which are kept for resuming."""

from dataclasses import dataclass

import numpy as np

from coopcut._numerics.grid import Triple, Window, pool
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.boundary import EdgeModel, Prices
from coopcut.cut import BoundaryCost, Discount, Edges, make_solver
from coopcut.inputs.intensity import IntensityScale, sample_edges
from coopcut.inputs.prepared_image import channel_extremes, pool_colors
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import drawn, pixels_by_label
from coopcut.runs.tiles.tiling import LazyImage, corner_of
from coopcut.segmentation.minimization import cut_labels, first_labels, minimize_labels, unary_cost
from coopcut.settings import Settings
from coopcut.unary.term import UnaryTerm

Answer = dict[str, np.ndarray]


def sample_tile(image: LazyImage, window: Window, seeds: np.ndarray) -> Answer:
    """Return the tile's extremes, and its raw values at the sampled edges and under the strokes."""
    raw, corner = image.raw(window), corner_of(window)[:, None]
    places = sample_edges(image.grid).reshape(3, -1) - corner
    here = ((places >= 0) & (places < np.array(raw.shape[:3])[:, None])).all(axis=0)
    answer = {
        "ends": np.flatnonzero(here),
        "values": raw[tuple(places[:, here])],
        "extremes": channel_extremes(raw),
    }
    for label, pixels in pixels_by_label(seeds).items():
        places = np.array(np.unravel_index(pixels, seeds.shape)) + corner
        pixels = drawn(np.ravel_multi_index(tuple(places), image.grid.shape))
        places = np.array(np.unravel_index(pixels, image.grid.shape)) - corner
        answer[f"pixels/{label}"], answer[f"strokes/{label}"] = pixels, raw[*places].T
    return answer


def pool_tile(
    image: LazyImage, scale: IntensityScale, factors: Triple, window: Window, seeds: np.ndarray
) -> Answer:
    """Return the tile's part of the pooled image and of the pooled seeds."""
    cells = {f"cells/{label}": pool(seeds == label, factors) > 0 for label in labels_in(seeds)}
    return cells | {"pooled": pool_colors(scale.apply(image.raw(window)), factors)}


@dataclass(frozen=True, eq=False)
class _Tangent(Discount):
    """The tangent of the whole image's discount: a fixed rate for each group from 1 on."""

    rates: np.ndarray

    @property
    def needs_totals(self) -> bool:
        return False

    def cost(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        return cut * self.rate(cut, total)

    def rate(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        return self.rates[1 : 1 + len(cut)]


@dataclass(frozen=True, eq=False)
class TileCutter:
    """All that the tiles of one image share, apart from the rates of a round."""

    image: LazyImage
    scale: IntensityScale
    edge_model: EdgeModel
    term: UnaryTerm
    settings: Settings
    prices: Prices
    overlap: int

    def solved_window(self, window: Window) -> Window:
        """Return a tile with its overlap."""
        return self.image.grid.with_margin(window, self.overlap)[0]

    def cut_alone(self, window: Window, prompts: Prompts) -> Answer:
        """Cut a tile whose prices no other tile changes. `prompts` covers the `solved_window`."""
        grid, (odds, edges, core) = self.image.grid, self._terms(window)
        solver = make_solver(self.settings.solver)
        cut = cut_labels(odds, edges, self.prices, grid, prompts, self.settings, solver, Monitor())
        return {"indices": cut.indices[core]}

    def cut_at(self, window: Window, prompts: Prompts, rates: np.ndarray | None) -> Answer:
        """Cut a tile under these rates or, with none, take the labels that a search starts at.

        The sums count the edges that start in the tile.
        """
        odds, edges, core = self._terms(window)
        indices = first_labels(odds, prompts, self.settings)
        if rates is not None:
            boundary = BoundaryCost(edges, self.prices.smoothness, _Tangent(rates))
            solver = make_solver(self.settings.solver)
            cut = minimize_labels(odds, boundary, indices, prompts, "tangent", solver, Monitor())
            indices = cut.indices
        weights = np.zeros_like(edges.weights)
        weights[:, *core] = edges.weights[:, *core]
        own = Edges(edges.offsets, weights, edges.groups)
        unused_groups = (0, len(self.edge_model.centres) + 1 - own.group_count)
        return {
            "indices": indices[core],
            "sum/unary": np.array(unary_cost(odds[:, *core], indices[core])),
            "sum/cut": np.pad(own.cut_weights(indices), unused_groups),
            "sum/totals": np.pad(own.totals, unused_groups),
        }

    def _terms(self, window: Window) -> tuple[np.ndarray, Edges, Window]:
        """Return the log-odds and edges of the `solved_window`, and the tile's place in it."""
        grid = self.image.grid
        solved, core = grid.with_margin(window, self.overlap)
        read, inner = grid.with_margin(solved, self.term.reach(grid))
        colors = self.scale.apply(self.image.raw(read))
        odds = np.ascontiguousarray(self.term.odds(colors, grid, read)[:, *inner])
        return odds, Edges(*self.edge_model.edges(colors[:, *inner].copy(), grid)), core
