"""From a lazy image to object indices in tiles: the steps of `run_pipeline`, pass by pass."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from coopcut._numerics.grid import Window
from coopcut._shared.archive import folder
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.boundary import EdgeModel, Prices
from coopcut.cut.energy import GroupCost
from coopcut.cut.search import Candidate, Descent
from coopcut.inputs.intensity import IntensityScale
from coopcut.inputs.kinds import kinds_of
from coopcut.inputs.prepared_image import PooledImage, brightness_axis, pooling_factors
from coopcut.inputs.raw_image import make_correction
from coopcut.runs.job import Job
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.prompts import TiledPrompts
from coopcut.runs.tiles.shared_terms import pooled_planes, sample_intensities
from coopcut.runs.tiles.tiling import LazyImage
from coopcut.runs.tiles.values import Values
from coopcut.runs.tiles.work import TileCutter
from coopcut.unary.builder import UnaryBuilder, UnaryRecipe
from coopcut.unary.seeds import PooledPrompts, PooledSeeds
from coopcut.unary.term import UnaryTerm

# A cut feels a tile's rim for a distance that grows with λ. These bound the overlap, in pixels.
OVERLAP = {2: (48, 384), 3: (12, 48)}
WEIGHING = "Weighing edges"


def check_tileable(job: Job) -> None:
    """Refuse what needs the whole image at once."""
    settings, model = job.full_settings(), job.model
    for is_asked, what, advice in (
        (settings.shading, "shading", "Correct the illumination first."),
        (settings.split, "--split", "Give --no-split, or crop the image."),
        (settings.search != "tangent", f"search={settings.search!r}", "Give --search tangent."),
        (model and model.shapes, "a shape prior", "Train the model without --shapes."),
    ):
        if is_asked:
            raise InputError(f"An image that is cut in tiles cannot use {what}. {advice}")


def cut_tiles(
    passes: Passes, image: LazyImage, prompts: TiledPrompts, job: Job, monitor: Monitor
) -> tuple[Iterator[tuple[Window, np.ndarray]], TiledPrompts, Values]:
    """Run every pass. Return the tiles of object indices, their prompts, and their labels."""
    settings, model, grid = job.full_settings(), job.model, image.grid
    raw_ends, extremes, pointed_at = sample_intensities(
        "Sampling intensities", passes, image, lambda it: prompts.at(it).pointed_at()
    )
    samples = pointed_at
    if prompts.initial is not None:
        name = "Sampling under the strokes"
        samples = sample_intensities(name, passes, image, lambda it: prompts.at(it).seeds)[2]
    correction = make_correction(job.color_map, job.reference, model.correction if model else None)
    if correction:
        correct = correction.fitted_to(raw_ends[0])
        image = replace(image, correct=correct)
        raw_ends, extremes = correct(raw_ends), correct(extremes)
        samples, pointed_at = (
            {label: correct(values.T).T for label, values in it.items()}
            for it in (samples, pointed_at)
        )
    if model and model.scale:
        model.check_intensities(raw_ends)
    scale = (
        model.scale if model and model.scale else IntensityScale.fit(raw_ends, extremes, pointed_at)
    )
    ends, edge_model = scale.apply(raw_ends), model.edge_model_for(settings) if model else None
    edge_model = edge_model or EdgeModel.fit(ends, settings.groups, settings.grouping)

    term: UnaryTerm | None = model.term if model else None
    values = Values(np.arange(len(prompts.objects) + 1, dtype=np.uint8), {})
    if prompts.points_at_objects or not term:
        planes, factors = pooled_planes(passes, image, scale, prompts), pooling_factors(grid)
        pooled = PooledImage(planes["colors"], grid.pooled(factors), factors, brightness_axis(ends))
        cells = dict(sorted((int(label), it) for label, it in folder(planes, "cells").items()))
        seeds = PooledSeeds(cells, scale.apply_to_samples(samples))
        recipe = UnaryRecipe.of(settings, model)
        if recipe.uses_networks:
            prompts = replace(prompts, kinds=(kinds := kinds_of(seeds.colors)))
            seeds = seeds.merged(kinds)
        given = PooledPrompts(seeds, prompts.objects, planes.get("inside"), planes.get("initial"))
        unary = UnaryBuilder(pooled, given, recipe)
        term = unary.term(monitor)
        if recipe.uses_networks:
            values = Values.of_kinds(prompts, cells, pooled, unary.pooled_odds(monitor))
    assert term

    prices = Prices.of(settings, grid, model.side if model else None)
    overlap = int(np.clip(2 * prices.smoothness, *OVERLAP[grid.ndim]))
    cutter = TileCutter(image, scale, edge_model, term, settings, prices, overlap)
    last_pass = (_cut_together if prices.are_shared else _cut_apart)(passes, cutter, prompts)
    answers = passes.answers(last_pass, "indices")
    return ((window, answer["indices"]) for window, answer in answers), prompts, values


def _cut_apart(passes: Passes, cutter: TileCutter, prompts: TiledPrompts) -> str:
    """Cut each tile once. A contour that crosses the overlap is long in both tiles."""

    def work_for(window: Window) -> partial:
        return partial(cutter.cut_alone, window, prompts.at(cutter.solved_window(window)))

    passes.run("Cutting", work_for)
    return "Cutting"


def _cut_together(passes: Passes, cutter: TileCutter, prompts: TiledPrompts) -> str:
    """Cut all tiles in rounds that share each group's rate. Return the best round's pass."""

    def work_for(window: Window) -> partial:
        return partial(cutter.start, window, prompts.at(cutter.solved_window(window)))

    passes.run(WEIGHING, work_for)
    start, totals = _summed(WEIGHING, passes)
    cost = GroupCost(totals, cutter.prices.smoothness, cutter.prices.discount)
    descent = _TiledDescent(cost, start, passes, cutter, prompts)
    descent.follow_tangents()
    return descent.best.labels


def _summed(name: str, passes: Passes) -> tuple[Candidate[str], np.ndarray]:
    """Return the tiles' labelling, named after its pass, and each group's total weight."""
    answers = [answer for _, answer in passes.answers(name, "sum")]
    unary, cut, totals = (
        np.sum([answer[f"sum/{part}"] for answer in answers], axis=0)
        for part in ("unary", "cut", "totals")
    )
    return Candidate(name, float(unary), cut), totals


class _TiledDescent(Descent[str]):
    """The tangent search on the sums over all tiles, with one pass for each bound."""

    def __init__(
        self,
        cost: GroupCost,
        start: Candidate[str],
        passes: Passes,
        cutter: TileCutter,
        prompts: TiledPrompts,
    ) -> None:
        super().__init__(cost, start)
        self._passes, self._cutter, self._prompts = passes, cutter, prompts

    def minimize_at(self, rates: np.ndarray) -> Candidate[str]:
        name = f"Cutting, round {len(self.trace) + 1}"

        def work_for(window: Window) -> partial:
            prompts = self._prompts.at(self._cutter.solved_window(window))
            odds = self._passes.answer(WEIGHING, window, "odds")["odds"]
            return partial(self._cutter.cut_at, window, prompts, odds, rates)

        self._passes.run(name, work_for)
        return _summed(name, self._passes)[0]
