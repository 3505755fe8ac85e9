"""What a worker does with one tile. Each answer is a few arrays, which are kept for resuming."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coopcut._numerics.grid import Triple, Window, pool, seen_from, shape_of
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.boundary import BoundaryParameters, EdgeModel
from coopcut.cut import Edges, make_solver
from coopcut.inputs.intensity import IntensityScale, sample_edges
from coopcut.inputs.prepared_image import channel_extremes, pool_colors
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import BACKGROUND, drawn, pixels_by_label
from coopcut.objects.view import depth_levels
from coopcut.runs.tiles.passes import Answer
from coopcut.runs.tiles.tiling import LazyImage, corner_of
from coopcut.segmentation.minimization import cut_labels
from coopcut.segmentation.width import Widening
from coopcut.settings import Settings
from coopcut.unary.term import Prediction, UnaryTerm

READ_AHEAD = {2: 48, 3: 20}  # As far round a tile as the unary term usually looks.


def sample_tile(
    image: LazyImage, window: Window, prompts: Callable[[], Prompts], with_initial: bool
) -> Answer:
    """Return the tile's extremes, and its raw values at the sampled edges and under the strokes."""
    raw, corner = image.raw(window), np.array(corner_of(window))[:, None]
    seeds = prompts().pointed_at() if with_initial else prompts().seeds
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
    image: LazyImage,
    scale: IntensityScale | None,
    factors: Triple,
    window: Window,
    read_prompts: Callable[[], Prompts],
) -> Answer:
    """Return the tile's part of the pooled image and of the pooled prompts."""
    prompts = read_prompts()
    seeds = prompts.seeds
    answer = {f"cells/{label}": pool(seeds == label, factors) > 0 for label in labels_in(seeds)}
    if prompts.inside is not None:
        answer["inside"] = pool(prompts.inside, factors) > 0
    if prompts.initial is not None:
        answer["initial"] = pool(prompts.initial, factors)
    raw = image.raw(window)
    colors = scale.apply(raw) if scale else np.moveaxis(raw, -1, 0).astype(np.float32)
    return answer | {"colors": pool_colors(colors, factors)}


@dataclass(frozen=True, eq=False)
class TileCutter:
    """All that the tiles of an image share. `keeps_levels` stores the networks' depth."""

    image: LazyImage
    scale: IntensityScale
    edge_model: EdgeModel
    term: UnaryTerm
    settings: Settings
    prices: BoundaryParameters
    overlap: int
    widening: Widening
    keeps_levels: bool

    def cut(self, window: Window, read_prompts: Callable[[], Prompts]) -> Answer:
        """Cut a tile with its overlap, which the prompts cover too."""
        grid, prompts = self.image.grid, read_prompts()
        solved, core = grid.with_margin(window, self.overlap)
        if prompts.fixed()[core].all():  # As outside a box.
            indices = prompts.fixed() - np.uint8(BACKGROUND)
            levels: np.ndarray | None = np.zeros((4, *shape_of(window)), np.uint8)
        else:
            prediction, colors = self._terms(solved)
            odds, edges = prediction.odds, Edges(*self.edge_model.edges(colors, grid))
            given = self.prices, grid, prompts, self.settings, make_solver(self.settings.solver)
            indices = cut_labels(odds, edges, *given, Monitor()).indices
            indices = self.widening.apply(indices, colors, odds, prompts, grid)
            levels = depth_levels(prediction.within(core)) if self.keeps_levels else None
        answer = {"plane/indices": indices[core]}
        return answer | (
            {"plane/levels": levels} if self.keeps_levels and levels is not None else {}
        )

    def _terms(self, solved: Window) -> tuple[Prediction, np.ndarray]:
        """Return the prediction and the colours of a window."""
        grid = self.image.grid
        around = grid.with_margin(solved, READ_AHEAD[grid.ndim])[0]
        colors = self.image.colors(self.scale, around)

        def read(part: Window) -> np.ndarray:
            known = colors[:, *seen_from(around, part)]
            is_known = known.shape[1:] == shape_of(part)
            return known if is_known else self.image.colors(self.scale, part)

        return self.term.predict(read, grid, solved, Monitor()), read(solved).copy()
