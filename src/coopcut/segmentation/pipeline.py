"""The way from an image and prompts to a mask. `run_pipeline` shows all of it."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.kernels import together
from coopcut._shared.cache import Cache
from coopcut._shared.progress import Monitor
from coopcut.boundary import BoundaryParameters, EdgeModel
from coopcut.cut import Edges, make_solver
from coopcut.inputs.labels import decide_labels
from coopcut.inputs.prepared_image import PreparedImage, fit_scale, raw_ends
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.raw_image import RawImage
from coopcut.learning.applying import taught_edges, taught_scale
from coopcut.learning.model import Model
from coopcut.segmentation.components import bridging_reach, drop_unseeded_components
from coopcut.segmentation.minimization import Cut, cut_labels
from coopcut.segmentation.width import Widening
from coopcut.settings import Settings
from coopcut.unary.choose import Scene, Unary, UnaryRecipe, choose_unary
from coopcut.unary.term import Prediction

MIN_DOUBT = 0.05


@dataclass(frozen=True, eq=False)
class Segmentation:
    """What each step gave. `indices` is the mask, in which object i is i + 1."""

    image: PreparedImage
    prompts: Prompts
    unary: Unary
    prediction: Prediction
    cut: Cut
    indices: np.ndarray
    dropped: int

    @property
    def odds(self) -> np.ndarray:
        return self.prediction.odds

    @property
    def uncertainty(self) -> float:
        """One less the IoU that the mask would have with a truth drawn from the log-odds."""
        likely, is_object = sigmoid(self.odds.max(axis=0)), self.indices > 0
        # A wide background would otherwise outweigh the objects, however sure it is.
        likely[likely < MIN_DOUBT] = 0
        both, total = likely.sum(where=is_object), likely.sum() + np.count_nonzero(is_object)
        return float(1 - both / (total - both)) if total else 0.0

    @cached_property
    def left_out(self) -> int:
        """How many pieces that look like the objects are not in the mask, for want of a stroke."""
        painted = self.unary.painted
        return self.dropped + (painted.count_look_alikes(self.cut.indices) if painted else 0)


def run_pipeline(
    raw: RawImage,
    prompts: Prompts,
    settings: Settings,
    model: Model | None,
    cache: Cache,
    monitor: Monitor,
) -> Segmentation:
    """Segment an image. A step whose inputs `cache` has just seen is not run again."""
    image = prepare_image(raw, prompts, settings, model, cache, monitor)
    prompts = merge_like_labels(image, prompts, settings, model)
    # The edges fill a core that learning from the strokes often leaves idle.
    unary, edges = together(
        lambda: build_unary(image, prompts, settings, model, cache, monitor.part(0.05, 0.35)),
        lambda: weigh_edges(image, settings, model, cache),
    )
    prediction = cache.call(_predict, unary, image, monitor=monitor.part(0.35, 0.7))
    monitor.report("Cutting", 0.7)
    prices = BoundaryParameters.of(settings, image.grid, model.side if model else None)
    solver = cache.call(make_solver, settings.solver)
    cut = cut_labels(
        prediction.odds, edges, prices, image.grid, prompts, settings, solver, monitor.part(0.7, 1)
    )
    widening = Widening.of(settings, model)
    widened = widening.apply(cut.indices, image.colors, prediction.odds, prompts, image.grid)
    cut = replace(cut, indices=widened)
    reach = bridging_reach(image.grid, unary.has_small_objects)
    indices, dropped = drop_unseeded_components(cut.indices, reach, prompts, settings)
    return Segmentation(image, prompts, unary, prediction, cut, indices, dropped)


def prepare_image(
    raw: RawImage,
    prompts: Prompts,
    settings: Settings,
    model: Model | None,
    cache: Cache,
    monitor: Monitor,
) -> PreparedImage:
    """Correct the colours, divide out any shading, and scale the intensities."""
    shading_seeds = prompts.seeds if settings.shading else None
    values, grid = cache.call(_read, raw, shading_seeds, monitor=monitor), raw.layout.grid
    ends = cache.call(raw_ends, values, grid)
    scale = taught_scale(model, ends) or fit_scale(values, ends, prompts.pointed_at())
    return cache.call(PreparedImage, values, grid, scale)


def edge_model_for(
    ends: np.ndarray, settings: Settings, model: Model | None, cache: Cache
) -> EdgeModel:
    """Return a model's edges if they suit the settings, or else those of these sampled colors."""
    taught = taught_edges(model, settings)
    return taught or cache.call(EdgeModel.fit, ends, settings.groups, settings.grouping)


def merge_like_labels(
    image: PreparedImage, prompts: Prompts, settings: Settings, model: Model | None
) -> Prompts:
    """Decide what the labels stand for, and make those that look alike one object."""
    if (len(prompts.objects) == 1 and prompts.instances is None) or (model and model.term):
        return prompts
    meaning = decide_labels([prompts.evidence(image.colors)], settings.labels_are)
    if UnaryRecipe.of(settings, model).is_painted:
        prompts = prompts.merged(prompts.grouping(meaning))
    return replace(prompts, meaning=meaning)


def build_unary(
    image: PreparedImage,
    prompts: Prompts,
    settings: Settings,
    model: Model | None,
    cache: Cache,
    monitor: Monitor,
) -> Unary:
    """Learn the unary term from the prompts, or take the model's."""
    return cache.call(_unary, image, prompts, UnaryRecipe.of(settings, model), monitor=monitor)


def weigh_edges(
    image: PreparedImage, settings: Settings, model: Model | None, cache: Cache
) -> Edges:
    """Weigh the edges by their contrast, and group them by look if the settings say so."""
    return cache.call(_edges, image, edge_model_for(image.ends, settings, model, cache))


def _read(raw: RawImage, shading_seeds: np.ndarray | None, monitor: Monitor) -> np.ndarray:
    monitor.report("Reading the image", 0)
    return raw.read(shading_seeds, monitor.part(0, 0.05))


def _unary(image: PreparedImage, prompts: Prompts, recipe: UnaryRecipe, monitor: Monitor) -> Unary:
    monitor.report("Learning from the strokes", 0)
    return choose_unary(Scene.of(image, prompts), recipe, monitor)


def _predict(unary: Unary, image: PreparedImage, monitor: Monitor) -> Prediction:
    grid = image.grid
    return unary.term.predict(lambda window: image.colors[:, *window], grid, grid.whole, monitor)


def _edges(image: PreparedImage, edge_model: EdgeModel) -> Edges:
    return Edges(*edge_model.edges(image.colors, image.grid))
