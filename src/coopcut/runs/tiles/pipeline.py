"""From a lazy image to object indices in tiles: the steps of `run_pipeline`, pass by pass."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from coopcut._numerics.grid import Window
from coopcut._shared import limits
from coopcut._shared.archive import folder
from coopcut._shared.cache import Cache
from coopcut._shared.progress import Monitor
from coopcut.boundary import BoundaryParameters
from coopcut.inputs.intensity import IntensityScale
from coopcut.inputs.layout import Layout
from coopcut.inputs.prepared_image import PooledImage, brightness_axis, pooling_factors
from coopcut.inputs.prompts import Prompts, mask_values
from coopcut.inputs.raw_image import light_on, make_correction
from coopcut.learning.applying import taught_scale
from coopcut.learning.model import Model
from coopcut.runs.job import Job
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.planes import Tiles, held
from coopcut.runs.tiles.prompts import TiledPrompts
from coopcut.runs.tiles.shared_terms import pooled_planes, sample_intensities
from coopcut.runs.tiles.tiling import LazyImage
from coopcut.runs.tiles.values import Values
from coopcut.runs.tiles.work import TileCutter
from coopcut.segmentation.lock.on_models import corrected_by_strokes
from coopcut.segmentation.minimization import obeying
from coopcut.segmentation.pipeline import edge_model_for
from coopcut.segmentation.width import Widening
from coopcut.unary.choose import Scene, UnaryRecipe, choose_unary
from coopcut.unary.pooled_prompts import PooledPrompts, PooledSeeds
from coopcut.unary.term import UnaryTerm

# A cut feels a tile's rim for a distance that grows with λ. These bound the overlap, in pixels.
OVERLAP = {2: (48, 384), 3: (12, 48)}


@dataclass(frozen=True, eq=False)
class TiledCut:
    """The tiles of object indices, their prompts and labels, and the colors that were cut."""

    tiles: Tiles
    prompts: TiledPrompts
    values: Values
    colors: Tiles
    levels: Tiles | None  # The networks' depth, if the mask is to be split by it.
    has_small_objects: bool


def cut_tiles(
    passes: Passes, image: LazyImage, prompts: TiledPrompts, job: Job, monitor: Monitor
) -> TiledCut:
    """Run every pass, up to the cut."""
    settings, model, grid = job.full_settings(), job.model, image.grid
    if model and model.term and prompts.strokes is not None:
        return _cut_and_corrected(passes, image, prompts, job, model, monitor)
    image = _corrected(passes, image, prompts, job)
    raw_ends, extremes, pointed_at = sample_intensities(
        "Sampling intensities", passes, image, prompts, with_initial=True
    )
    samples = pointed_at
    if prompts.initial is not None:
        samples = sample_intensities("Sampling under the strokes", passes, image, prompts)[2]
    scale = taught_scale(model, raw_ends) or IntensityScale.fit(raw_ends, extremes, pointed_at)
    ends = scale.apply(raw_ends)
    edge_model = edge_model_for(ends, settings, model, Cache())

    term: UnaryTerm | None = model.term if model else None
    are_small, recipe = False, UnaryRecipe.of(settings, model)
    values = Values(mask_values(prompts.objects))
    if prompts.points_at_objects or not term or (model and model.shapes):
        planes, factors = (
            pooled_planes("Making an overview", passes, image, scale, prompts),
            pooling_factors(grid),
        )
        pooled = PooledImage(planes["colors"], grid.pooled(factors), factors, brightness_axis(ends))
        cells = dict(
            sorted((int(label), marked) for label, marked in folder(planes, "cells").items())
        )
        seeds = PooledSeeds(cells, scale.apply_to_samples(samples))
        if not term:
            prompts = prompts.interpreted(seeds, settings.labels_are, recipe.is_painted)
        if prompts.grouping is not None:
            seeds = seeds.merged(prompts.grouping)
        given = PooledPrompts(seeds, prompts.objects, planes.get("inside"), planes.get("initial"))

        def read(window: Window) -> tuple[np.ndarray, Prompts]:
            return image.colors(scale, window), prompts.reader(window)()

        unary = choose_unary(Scene(pooled, given, grid, read), recipe, monitor)
        term, are_small = unary.term, unary.has_small_objects
        if recipe.is_painted:
            overview = unary.painted.term.overview if unary.painted else None
            values = Values.of(prompts.on_overview(cells, pooled.grid), pooled, overview)
    assert term

    prices = BoundaryParameters.of(settings, grid, model.side if model else None)
    overlap = int(np.clip(2 * prices.smoothness, *OVERLAP[grid.ndim]))
    widening, splits = Widening.of(settings, model), settings.split and recipe.uses_networks
    cutter = TileCutter(image, scale, edge_model, term, settings, prices, overlap, widening, splits)

    def work_for(window: Window) -> partial:
        read = prompts.reader(grid.with_margin(window, overlap)[0])
        return partial(TileCutter.cut, window=window, read_prompts=read)

    # A contour that crosses the overlap is long in both tiles, so each is cut once.
    cut = passes.run("Cutting", work_for, shared=[cutter])
    colors, levels = (
        partial(partial, image.colors, scale),
        cut.plane("levels").at if splits else None,
    )
    return TiledCut(cut.plane("indices").at, prompts, values, colors, levels, are_small)


def _cut_and_corrected(
    passes: Passes,
    image: LazyImage,
    prompts: TiledPrompts,
    job: Job,
    model: Model,
    monitor: Monitor,
) -> TiledCut:
    """Cut with a model alone, and let the strokes correct that mask, which is held whole."""
    grid = image.grid
    limits.check_labels_fit(grid.shape, 4)
    unpainted = prompts.without_strokes(model.objects, model.has_background)
    cut, indices = cut_tiles(passes, image, unpainted, job, monitor), np.empty(grid.shape, np.uint8)
    for window in passes.windows:
        indices[window] = cut.tiles(window)()
    picture, strokes = image.opened(), replace(prompts, box=None, initial=None).reader(grid.whole)()
    layout = Layout.of(picture.data, picture.channel_axis, picture.spacing)
    given = model.objects, strokes, picture.data, layout, job.full_settings(), monitor
    indices = corrected_by_strokes(indices, *given)
    for window in passes.windows:
        obeying(indices[window], prompts.reader(window)())
    values = Values(mask_values(prompts.objects))
    return replace(cut, tiles=held(indices), prompts=prompts, values=values)


def _corrected(passes: Passes, image: LazyImage, prompts: TiledPrompts, job: Job) -> LazyImage:
    """Return the image with its colors corrected, and with the light of its overview taken out."""
    taught = job.model.correction if job.model else None
    if correction := make_correction(job.color_map, job.reference, taught):
        ends = sample_intensities("Sampling colours", passes, image, prompts)
        image = replace(image, correct=correction.fitted_to(ends[0][0]))
    if job.full_settings().shading:
        planes = pooled_planes("Finding the light", passes, image, None, prompts)
        seeds = np.zeros(planes["colors"].shape[1:], np.uint8)
        for label, cells in sorted(folder(planes, "cells").items()):
            seeds[cells] = int(label)
        light = light_on(np.moveaxis(planes["colors"], 0, -1), seeds, Monitor())
        image = replace(image, light=light)
    return image
