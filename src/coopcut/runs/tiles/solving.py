"""From a lazy image to object indices in tiles: the pipeline of `Segmenter`, pass by pass."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coopcut._numerics.grid import Grid, Window
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.boundary import EdgeModel
from coopcut.inputs.color_correction import make_correction
from coopcut.inputs.intensity import IntensityScale
from coopcut.inputs.layout import Layout
from coopcut.inputs.prepared_image import brightness_axis, fit_edge_model
from coopcut.inputs.prompts import Prompts, index_seeds, labels_in, whole_numbers
from coopcut.runs.job import Job
from coopcut.runs.tiles import sharing
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.tiling import LazyImage, read_window
from coopcut.runs.tiles.work import Cutter
from coopcut.segmentation.labels import discount_at, smoothness_at
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.finding import Finding
from coopcut.unary.fusion.overview import Overview, overview_factors
from coopcut.unary.priors import Priors
from coopcut.unary.term import UnaryTerm

# A cut feels a tile's rim for a distance that grows with λ. These bound the overlap, in pixels.
OVERLAP = {2: (48, 384), 3: (12, 48)}


def check_tileable(job: Job, has_initial: bool) -> None:
    settings, model = job.full_settings(), job.model
    learns_alike = model is None and settings.find == "alike" and settings.preset != "paper"
    for is_asked, what, advice in (
        (has_initial, "--initial", "Paint strokes, or give a --model."),
        (job.box is not None, "a box", "Crop the image to it, or paint strokes."),
        (settings.shading, "shading", "Correct the illumination first."),
        (settings.search != "tangent", f"search={settings.search!r}", "Give --search tangent."),
        (model and model.shapes, "a shape prior", "Train the model without --shapes."),
        (learns_alike, "--find alike", "Run `coopcut train` on a crop, and give that --model."),
    ):
        if is_asked:
            raise InputError(f"An image that is cut in tiles cannot use {what}. {advice}")


@dataclass(frozen=True)
class Strokes:
    """A stored label image, or None, with the objects that it and any model name."""

    array: Any
    grid: Grid
    background: int | None
    objects: tuple[int, ...]
    has_background: bool
    are_painted: bool

    @classmethod
    def of(cls, array: Any, grid: Grid, windows: list[Window], job: Job, monitor: Monitor) -> Self:
        painted: set[int] = set()
        for done, window in enumerate(windows if array is not None else []):
            monitor.report("Reading the strokes", done / len(windows))
            painted.update(labels_in(whole_numbers("scribbles", read_window(array, grid, window))))
        # One pixel of each label says all that the rules for labels need to know.
        legend, background = np.array([[0, *painted]]), job.full_settings().background
        taught = (job.model.objects, job.model.has_background) if job.model else ((), False)
        prompts = Prompts.of(Layout.of(legend, None, None), legend, None, None, background, *taught)
        return cls(array, grid, background, prompts.objects, prompts.has_background, bool(painted))

    def marks(self, window: Window) -> np.ndarray:
        if not self.are_painted:
            return np.zeros([part.stop - part.start for part in window], np.uint8)
        values = read_window(self.array, self.grid, window)[..., 0]
        return index_seeds(values, list(self.objects), self.background)


def solve(
    passes: Passes, source: LazyImage, strokes: Strokes, job: Job, monitor: Monitor
) -> Iterator[tuple[Window, np.ndarray]]:
    """Run every pass, and return the tiles of object indices."""
    settings, model, grid = job.full_settings(), job.model, source.grid
    correction = make_correction(job.color_map, job.reference) or (model and model.correction)
    term: UnaryTerm = model and model.term
    scale: IntensityScale = model and model.scale
    edge_model: EdgeModel = model and model.edge_model
    if strokes.are_painted or correction:
        source, raw_ends, extremes = sharing.survey(passes, source, correction)
        scale = scale or IntensityScale.fit(raw_ends, extremes)
        ends = scale.apply(raw_ends)
        edge_model = edge_model or fit_edge_model(ends, settings)
    if strokes.are_painted:
        factors = overview_factors(grid)
        colors, sketch = sharing.overview_and_sketch(passes, source, scale, factors, strokes.marks)
        overview = Overview(colors, grid.pooled(factors), brightness_axis(ends))
        look, priors = appearance_model(settings.unary), Priors.of(settings)
        finding = Finding(overview, factors, sketch, look, priors=priors)
        if model:
            term = finding.correcting(term, model.rows_of(strokes.objects))
        else:
            term = (
                finding.paper_term(monitor)
                if settings.preset == "paper"
                else finding.fused_term(monitor)
            )

    side = model.side if model else grid.side
    smoothness = smoothness_at(settings, side)
    overlap = int(np.clip(2 * smoothness, *OVERLAP[grid.ndim]))
    cutter = Cutter(
        source, scale, edge_model, term, strokes.has_background, settings, smoothness, overlap
    )
    from_empty_cut = (
        settings.preset == "paper" and strokes.has_background and len(strokes.objects) == 1
    )
    discount = discount_at(settings, side)
    last = sharing.cut_in_rounds(passes, cutter, discount, from_empty_cut, strokes.marks)
    return ((window, answer["indices"]) for window, answer in passes.answers(last, "indices"))
