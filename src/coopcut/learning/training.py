"""Teaching a model, from strokes on a few images or from their full masks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from coopcut._numerics.grid import Grid
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.inputs.color_correction import corrected, make_correction, unshaded
from coopcut.inputs.intensity import SAMPLED_EDGES, sample_edges
from coopcut.inputs.layout import Layout, as_array
from coopcut.inputs.prepared_image import PreparedImage, brightness_axis, fit_edge_model, fit_scale
from coopcut.inputs.prompts import (
    Prompts,
    check_enough_labels,
    index_seeds,
    labels_in,
    whole_numbers,
)
from coopcut.learning.model import Model
from coopcut.learning.novelty_detector import NoveltyDetector, describe_patches
from coopcut.learning.shape_masks import MOST_KINDS, NamedMask, shapes_in
from coopcut.settings import Settings
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.pixel_classifier import MOST_POINTS, PixelClassifier, TrainingSet
from coopcut.unary.priors import Priors
from coopcut.unary.reading import Reading
from coopcut.unary.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.unary.shape.prior import ShapePrior

if TYPE_CHECKING:
    from coopcut.color import Correction

MOST_SPAN_RATIO = 50


def train(
    images: Sequence[ArrayLike] | None = None,
    scribbles: Sequence[ArrayLike] | None = None,
    *,
    masks: Sequence[ArrayLike] | None = None,
    shapes: Iterable[ArrayLike] | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    color_map: Any = None,
    reference: ArrayLike | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> Model:
    """Learn what the objects in a few images look like, to find their like in others.

    Parameters
    ----------
    images
        A list of images with the same channels and intensity units. Sizes may differ.
    scribbles
        Strokes for each image, as for `segment`.
    masks
        In place of strokes, each image's full mask, with 0 for background. Each other value is
        a kind of object. Boolean masks, and those with more than 16 values, give the label 2.
    shapes
        Five or more masks of the object, 2-D or 3-D, from any images. All that is not 0 in a mask
        is one shape, unless it numbers more than 16 objects. With shapes and no images, the model
        needs strokes or a box wherever it is applied.
    channel_axis, spacing, color_map, reference, monitor, **settings
        As for `segment`. The model keeps the settings, the colour map and the reference.
    """
    monitor, correction = monitor or Monitor(), make_correction(color_map, reference)
    if images is None:
        if shapes is None or scribbles is not None or masks is not None:
            raise InputError("Give images with their scribbles or masks, or shapes, or both.")
        chosen = Settings.of(**settings)
        prior = learn_shapes(_named(shapes, spacing), chosen, monitor)
        return Model(chosen, (), False, prior.ndim, correction=correction, shapes=prior)
    chosen = Settings.of(**{"find": "alike"} | settings)
    if (scribbles is None) == (masks is None):
        raise InputError("Give either scribbles or masks to learn from.")
    layout = channel_axis, spacing
    if shapes is None:
        return _learn_looks(images, scribbles, masks, *layout, correction, chosen, monitor)
    prior = learn_shapes(_named(shapes, spacing), chosen, monitor.part(0, 0.3))
    rest = monitor.part(0.3, 1)
    return with_shapes(
        _learn_looks(images, scribbles, masks, *layout, correction, chosen, rest), prior
    )


def _named(shapes: Iterable[ArrayLike], spacing: Sequence[float] | None) -> Iterator[NamedMask]:
    return ((f"Shape {number}", mask, spacing) for number, mask in enumerate(shapes, 1))


def learn_shapes(masks: Iterable[NamedMask], settings: Settings, monitor: Monitor) -> ShapePrior:
    """Learn from masks, holding one at a time."""
    return ShapePrior.fit(shapes_in(masks, monitor), settings.shape_model, monitor)


def with_shapes(model: Model, prior: ShapePrior) -> Model:
    if prior.ndim != model.ndim:
        raise InputError(
            f"The shapes are {prior.ndim}-D, but the images are {model.ndim}-D. They must agree."
        )
    return replace(model, shapes=prior)


def _learn_looks(
    images: Sequence[ArrayLike],
    scribbles: Sequence[ArrayLike] | None,
    masks: Sequence[ArrayLike] | None,
    channel_axis: int | None,
    spacing: Sequence[float] | None,
    correction: "Correction | None",
    chosen: Settings,
    monitor: Monitor,
) -> Model:
    name, drawn = ("scribbles", scribbles) if masks is None else ("masks", masks)
    assert drawn is not None
    layouts = _checked_layouts(images, name, drawn, channel_axis, spacing)
    planes = [
        whole_numbers(name, labels).reshape(layout.grid.shape)
        for labels, layout in zip(drawn, layouts, strict=True)
    ]
    if masks is None:
        objects, marks = _marks_of_strokes(planes, chosen.background)
    else:
        objects, marks = _marks_of_masks(planes, np.asarray(masks[0]).dtype == bool)

    raws = [corrected(it, layout, correction) for it, layout in zip(images, layouts, strict=True)]
    if chosen.shading:
        raws = [unshaded(raw, plane, monitor) for raw, plane in zip(raws, marks, strict=True)]
    grids = [layout.grid for layout in layouts]
    scale = fit_scale(raws, grids)
    _check_same_units(raws, grids, marks)
    share = slice(max(2 * SAMPLED_EDGES // len(raws), 64))
    sampled = [
        raw[tuple(sample_edges(it)[..., share])] for raw, it in zip(raws, grids, strict=True)
    ]
    ends = scale.apply(np.concatenate(sampled, axis=1))
    axis, training_sets, patches = brightness_axis(ends), [], []
    for index, (raw, grid, known) in enumerate(zip(raws, grids, marks, strict=True)):
        part = monitor.part(index / (len(raws) + 1), (index + 1) / (len(raws) + 1))
        part.report("Learning", 0)
        image = PreparedImage(raw, grid, scale)
        patches.append(describe_patches(image.colors))
        if not known.any():
            continue
        if masks is None and chosen.preset != "paper":
            prompts = Prompts(known, objects, True, None, None, None)
            known = Reading(image, prompts, Priors.of(chosen)).grown_marks(part)
        training_sets.append(
            TrainingSet.of(image.colors, grid, axis, known, 2 * MOST_POINTS // len(raws))
        )

    training_set, look = TrainingSet.joined(training_sets), appearance_model(chosen.unary)
    term: PixelClassifier | ColorTerm
    if chosen.preset == "paper":
        term = ColorTerm.fit(look, training_set.color_samples())
    else:
        term = PixelClassifier.fit(training_set, axis, look, monitor, patience=6)
    side = float(np.median([grid.side for grid in grids]))
    edge_model, has_background = fit_edge_model(ends, chosen), BACKGROUND in training_set.marks
    learned = side, scale, edge_model, term, correction, NoveltyDetector.fit(patches)
    return Model(chosen, objects, has_background, grids[0].ndim, *learned)


def _checked_layouts(
    images: Sequence[ArrayLike],
    name: str,
    drawn: Sequence[ArrayLike],
    channel_axis: int | None,
    spacing: Sequence[float] | None,
) -> list[Layout]:
    if not len(images) == len(drawn) > 0 or np.ndim(drawn[0]) < 2:
        raise InputError(
            f"Give a list of images and an equally long list of {name}, as in train([a], [b])."
        )
    layouts: list[Layout] = []
    for image, labels in zip(map(as_array, images), map(as_array, drawn), strict=True):
        layout = Layout.of(image, channel_axis, spacing, len(labels.shape))
        layout.check_fits(name, labels)
        limits.check_size(layout.shape, layout.channels, 2)
        layouts.append(layout)
        if (layout.grid.ndim, layout.channels) != (layouts[0].grid.ndim, layouts[0].channels):
            raise InputError(
                f"Image {len(layouts)} has shape {image.shape}, but the first has "
                f"{np.shape(images[0])}. Train on images with the same axes and channels."
            )
    return layouts


def _check_same_units(raws: list[np.ndarray], grids: list[Grid], marks: list[np.ndarray]) -> None:
    """Refuse images whose objects one shared intensity scale would flatten."""
    spans = {
        number: fit_scale([raw], [grid]).span.max()
        for number, (raw, grid, known) in enumerate(zip(raws, grids, marks, strict=True), 1)
        if known.max() > BACKGROUND
    }
    least, most = min(spans, key=spans.__getitem__), max(spans, key=spans.__getitem__)
    if spans[most] > MOST_SPAN_RATIO * spans[least]:
        raise InputError(
            f"The intensities of training image {least} span {spans[least]:.3g}, but those of "
            f"image {most} span {spans[most]:.3g}. A model keeps one intensity scale, so bring "
            "them to the same units first, or match them to one image with `reference`."
        )


def _marks_of_strokes(
    planes: list[np.ndarray], background: int | None
) -> tuple[tuple[int, ...], list[np.ndarray]]:
    painted = sorted({label for plane in planes for label in labels_in(plane)})
    check_enough_labels(painted, background)
    objects = [label for label in painted if label != background]
    return tuple(objects), [index_seeds(plane, objects, background) for plane in planes]


def _marks_of_masks(
    planes: list[np.ndarray], is_boolean: bool
) -> tuple[tuple[int, ...], list[np.ndarray]]:
    objects = sorted({label for plane in planes for label in labels_in(plane)})
    if not objects or (len(objects) == 1 and all(plane.all() for plane in planes)):
        raise InputError(
            f"The masks are all {'object' if objects else 'empty'}. Give some that hold both an "
            "object and background (0)."
        )
    if is_boolean or len(objects) > MOST_KINDS:
        return (FIRST_OBJECT,), [(plane > 0) + np.uint8(BACKGROUND) for plane in planes]
    return tuple(objects), [index_seeds(plane, objects, 0) for plane in planes]
