"""Teaching a model, from strokes or masks on a few images. `fit_model` is the only way in."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.boundary import EdgeModel
from coopcut.inputs.prepared_image import brightness_axis
from coopcut.inputs.raw_image import make_correction
from coopcut.inputs.seeds import BACKGROUND, joined_samples, sample_under
from coopcut.learning.model import Model
from coopcut.learning.novelty_detector import NoveltyDetector, describe_patches
from coopcut.learning.report import TrainingReport
from coopcut.settings import Settings
from coopcut.training.examples import Course, Example
from coopcut.training.samples import objects_touch
from coopcut.training.shape_masks import NamedMask, shapes_in
from coopcut.training.tuning import Tuning, tune
from coopcut.training.validation import HeldBack, Verdict, hold_back
from coopcut.unary.appearance.base import appearance_model, spread_evenly
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.shape.prior import ShapePrior
from coopcut.unary.taught import TaughtTerm
from coopcut.unary.teaching import Lesson, calibrated, teach

if TYPE_CHECKING:
    from coopcut.color import ColorMap, Correction

GOOD_ENOUGH = 0.97  # From this IoU on, there is nothing to tune for.
# Masks from strokes are the untuned networks' own, so those have a head start on them.
TOLERATED_LOSS, TOLERATED_LOSS_IF_INFERRED = 0.01, 0.03
ENOUGH_IMAGES = 3  # A threshold that is fitted to fewer would bring back their overfitting.
# Tuning that mends so much of the error on the held-back parts keeps so much of its change.
MENDED_SHARES, KEPT_SHARES = (0.12, 0.4), (0.5, 1)


def train(
    images: Sequence[ArrayLike] | None = None,
    scribbles: Sequence[ArrayLike | None] | None = None,
    *,
    masks: Sequence[ArrayLike | None] | None = None,
    shapes: Iterable[ArrayLike] | None = None,
    start: Model | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    unit: str | None = None,
    channel_names: Sequence[str] = (),
    color_map: "ColorMap | None" = None,
    reference: ArrayLike | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> Model:
    """Learn what the objects in a few images look like, to find their like in others.

    Parameters
    ----------
    images
        A list of images with the same channels. Their sizes and bit depths may differ.
    scribbles
        Strokes for each image, as for `segment`, or None for an image that has a mask.
    masks
        Each image's mask, or None for an image that has strokes. 0 is background, −1 is unknown,
        and other values are classes, or else number the objects: see `labels_are`. Black and
        white masks (0/1 or 0/255, where 128 is unknown) and soft masks give the label 2. Numbered
        masks give a model that has `split=True`.
    shapes
        Five or more masks of the object, 2-D or 3-D, from any images. All that is not 0 in a mask
        is one shape, unless it numbers more than 16 objects. With shapes and no images, the model
        needs strokes or a box wherever it is applied.
    start
        An earlier model, whose tuned networks and shapes to go on from.
    channel_axis, spacing, unit, channel_names, color_map, reference, monitor, **settings
        As for `segment`. The model keeps the settings, the colour map and the reference. `effort`
        trades time for quality, and `find` says what the strokes stand for.

    Returns
    -------
    Model
        For `segment(image, model=model)`, or to `save`.
    """
    check_sources(images, scribbles, masks, shapes)
    examples = []
    if images is not None:
        strokes, full = (
            [None] * len(images) if given is None else given for given in (scribbles, masks)
        )
        drawn = [labels for labels in (*strokes, *full) if labels is not None]
        if (
            not len(images) == len(strokes) == len(full) > 0
            or min(map(np.ndim, drawn), default=0) < 2
        ):
            raise InputError(
                "Give a list of images and an equally long list of scribbles or masks, "
                "as in train([a], [b])."
            )
        axes: dict[str, Any] = {"channel_axis": channel_axis, "spacing": spacing, "unit": unit}
        examples = [
            Example(*arrays, channel_names=channel_names, **axes)
            for arrays in zip(images, strokes, full, strict=True)
        ]
    named = None
    if shapes is not None:
        named = ((f"Shape {number}", mask, spacing) for number, mask in enumerate(shapes, 1))
    correction = make_correction(color_map, reference)
    return fit_model(examples, named, correction, settings, monitor or Monitor(), start)


def check_sources(images: object, scribbles: object, masks: object, shapes: object) -> None:
    """Refuse a choice of things to learn from that does not make a model. None is not given."""
    if images is None:
        if shapes is None or scribbles is not None or masks is not None:
            raise InputError("Give images with their --scribbles or --masks, or --shapes, or both.")
    elif scribbles is None and masks is None:
        alone = "" if shapes is None else " To learn shapes alone, leave out the images."
        raise InputError(f"Give --scribbles, --masks or both to learn from.{alone}")


def fit_model(
    examples: Sequence[Example],
    shapes: Iterable[NamedMask] | None,
    correction: "Correction | None",
    changes: Mapping[str, Any],
    monitor: Monitor,
    start: Model | None = None,
    is_series: bool = False,
) -> Model:
    """Learn appearance from any examples, and shape from any masks, which are held one at a time.

    `changes` are the settings that the user gave, and `start` is a model to go on from. With
    `is_series`, the model is for the other frames of the examples' own time series.
    """
    settings, prior = Settings.of(**changes), None
    if shapes is not None:
        part = monitor.part(0, 0.1) if examples else monitor
        prior = ShapePrior.fit(shapes_in(shapes, part), settings.shape_model, part)
        if not examples:
            return Model(settings, (), False, prior.ndim, correction=correction, shapes=prior)
        monitor = monitor.part(0.1, 1)
    find = changes.get("find")
    course = Course.of(examples, correction, settings, find, is_series, monitor.part(0, 0.08))
    # A model of appearance is for images with no strokes, so it finds all that is alike.
    settings = settings.replace(find="alike", split=changes.get("split", course.are_numbered))
    model = _fit_appearance(course, settings, start, monitor.part(0.08, 1))
    model = replace(model, correction=correction)
    if prior is None and start and start.shapes and start.ndim == model.ndim:
        inherited = model.settings.replace(shape_model=start.settings.shape_model)
        return replace(model, shapes=start.shapes, settings=inherited)
    return model if prior is None else with_shapes(model, prior)


def with_shapes(model: Model, prior: ShapePrior) -> Model:
    """Return a model of appearance with a shape prior added."""
    if prior.ndim != model.ndim:
        raise InputError(
            f"The shapes are {prior.ndim}-D, but the images are {model.ndim}-D. They must agree."
        )
    return replace(model, shapes=prior)


def _fit_appearance(
    course: Course, settings: Settings, start: Model | None, monitor: Monitor
) -> Model:
    lessons, appearance = course.lessons, appearance_model(settings.unary)
    monitor.report("Learning what the objects look like", 0)
    term: TaughtTerm | ColorTerm
    report = None
    if settings.is_published:
        samples = joined_samples(sample_under(lesson.labels, lesson.colors) for lesson in lessons)
        few = {
            label: colors[:, spread_evenly(np.arange(colors.shape[1]))]
            for label, colors in samples.items()
        }
        term = ColorTerm.fit(appearance, few)
    else:
        term, report = _fit_networks(course, settings, start, monitor)
    return Model(
        settings,
        objects=course.objects,
        has_background=any((lesson.labels == BACKGROUND).any() for lesson in lessons),
        ndim=lessons[0].grid.ndim,
        side=float(np.median([lesson.grid.side for lesson in lessons])),
        scale=course.scale,
        edge_model=EdgeModel.fit(course.ends, settings.groups, settings.grouping),
        term=term,
        novelty_detector=NoveltyDetector.fit(
            list(map(describe_patches, (lesson.colors for lesson in lessons), course.own_scales))
        ),
        acquisition=course.acquisition,
        report=report,
    )


def _fit_networks(
    course: Course, settings: Settings, start: Model | None, monitor: Monitor
) -> tuple[TaughtTerm, TrainingReport | None]:
    """Learn the prototypes, and tune the networks unless that is needless or does harm."""
    lessons, held = hold_back(course.lessons)
    term = teach(lessons, brightness_axis(course.ends), appearance_model(settings.unary))
    if start and isinstance(start.term, TaughtTerm):
        term = replace(term, networks=start.term.networks)
    chosen = untuned = Verdict.of(calibrated(term, lessons), held)
    has_borders = any(
        objects_touch(lesson) for lesson in lessons if course.are_numbered or lesson.is_inferred
    )
    is_easy = min(untuned.taught_iou, untuned.held_iou) > GOOD_ENOUGH and not has_borders
    if settings.effort and not is_easy:
        tuning = tune(untuned.term, lessons, settings.effort, monitor.part(0.02, 0.98))
        chosen = _worth_keeping(tuning, untuned, lessons, held)
    if not held:
        return chosen.term, None
    ious = chosen.held_iou, untuned.held_iou, chosen.taught_iou
    picture = np.hstack([part.panel() for part in chosen.parts[:4]])
    return chosen.term, TrainingReport(*ious, len(lessons), held[0].lesson.is_inferred, picture)


def _worth_keeping(
    tuning: Tuning, untuned: Verdict, lessons: Sequence[Lesson], held: Sequence[HeldBack]
) -> Verdict:
    """Return as much of a tuning as the held-back parts bear out, which may be none."""
    # Masks that a person made or checked set the width, if there are any.
    best = [lesson for lesson in lessons if lesson.has_checked_objects] or lessons
    tuned = Verdict.of(calibrated(tuning.term, best), held)
    mended = (tuned.held_iou - untuned.held_iou) / max(1 - untuned.held_iou, TOLERATED_LOSS)
    if (kept := np.interp(mended, MENDED_SHARES, KEPT_SHARES)) < 1:
        tuned = Verdict.of(calibrated(tuning.part_way(kept), best), held)
    tolerated = TOLERATED_LOSS_IF_INFERRED if best[0].is_inferred else TOLERATED_LOSS
    if tuned.held_iou < untuned.held_iou - tolerated:
        return untuned
    if len(best) >= ENOUGH_IMAGES:
        return tuned
    # Caution serves other images. It would have counted against the tuning on these.
    return Verdict.of(calibrated(tuned.term, best, len(best) / ENOUGH_IMAGES), held)
