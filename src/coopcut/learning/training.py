"""Teaching a model, from strokes on a few images or from their full masks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from skimage.measure import label as label_regions

from coopcut._numerics.grid import Grid
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import MOST_KINDS, is_soft_mask, labels_in
from coopcut._shared.progress import Monitor
from coopcut.boundary import EdgeModel
from coopcut.inputs.intensity import SAMPLED_EDGES, IntensityScale, sample_edges
from coopcut.inputs.kinds import are_arbitrary, kinds_of
from coopcut.inputs.layout import Layout, as_array
from coopcut.inputs.prepared_image import (
    PreparedImage,
    brightness_axis,
    fit_scale,
    raw_ends,
    raw_samples,
)
from coopcut.inputs.prompts import (
    Box,
    Prompts,
    check_enough_labels,
    index_seeds,
    inside_box,
    whole_numbers,
)
from coopcut.inputs.raw_image import RawImage, make_correction
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED, joined_samples
from coopcut.learning.acquisition import Acquisition
from coopcut.learning.model import Model
from coopcut.learning.novelty_detector import NoveltyDetector, describe_patches
from coopcut.learning.object_size import usual_pixels
from coopcut.learning.shape_masks import NamedMask, shapes_in
from coopcut.settings import Settings
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.builder import UnaryBuilder, UnaryRecipe
from coopcut.unary.pixel_classifier import MOST_POINTS, PixelClassifier, TrainingSet
from coopcut.unary.shape.prior import ShapePrior

if TYPE_CHECKING:
    from coopcut.color import ColorMap, Correction

MOST_SPAN_RATIO = 50
UNKNOWN, WHITE = 128, 255  # In a binary mask.


@dataclass(frozen=True, eq=False)
class Example:
    """An image with its strokes or its full mask, and perhaps a box round the strokes' object."""

    image: ArrayLike
    labels: ArrayLike
    channel_axis: int | None
    spacing: Sequence[float] | None
    box: Box | None = None


def train(
    images: Sequence[ArrayLike] | None = None,
    scribbles: Sequence[ArrayLike] | None = None,
    *,
    masks: Sequence[ArrayLike] | None = None,
    shapes: Iterable[ArrayLike] | None = None,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    color_map: "ColorMap | None" = None,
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
        a kind of object, unless three or more number objects that look alike. Binary
        masks (0/1 or 0/255, where 128 is unknown), soft masks, and
        those with more than 16 values give the label 2. Masks that number each object give a
        model that has `split=True`.
    shapes
        Five or more masks of the object, 2-D or 3-D, from any images. All that is not 0 in a mask
        is one shape, unless it numbers more than 16 objects. With shapes and no images, the model
        needs strokes or a box wherever it is applied.
    channel_axis, spacing, color_map, reference, monitor, **settings
        As for `segment`. The model keeps the settings, the colour map and the reference.

    Returns
    -------
    Model
        For `segment(image, model=model)`, or to `save`.
    """
    check_sources(images, scribbles, masks, shapes)
    examples, drawn = [], scribbles if masks is None else masks
    if images is not None and drawn is not None:
        if not len(images) == len(drawn) > 0 or np.ndim(drawn[0]) < 2:
            raise InputError(
                "Give a list of images and an equally long list of scribbles or masks, "
                "as in train([a], [b])."
            )
        examples = [
            Example(image, labels, channel_axis, spacing)
            for image, labels in zip(images, drawn, strict=True)
        ]
    named = None
    if shapes is not None:
        named = ((f"Shape {number}", mask, spacing) for number, mask in enumerate(shapes, 1))
    correction = make_correction(color_map, reference)
    return fit_model(examples, masks is not None, named, correction, settings, monitor or Monitor())


def check_sources(images: object, scribbles: object, masks: object, shapes: object) -> None:
    """Refuse a choice of things to learn from that does not make a model. None is not given."""
    if images is None:
        if shapes is None or scribbles is not None or masks is not None:
            raise InputError("Give images with their --scribbles or --masks, or --shapes, or both.")
    elif (scribbles is None) == (masks is None):
        alone = "" if shapes is None else " To learn shapes alone, leave out the images."
        raise InputError(f"Give either --scribbles or --masks to learn from.{alone}")


def fit_model(
    examples: Sequence[Example],
    are_masks: bool,
    shapes: Iterable[NamedMask] | None,
    correction: "Correction | None",
    changes: Mapping[str, Any],
    monitor: Monitor,
) -> Model:
    """Learn appearance from any examples, and shape from any masks, which are held one at a time.

    `changes` are the settings that the user gave.
    """
    # A model of appearance is for images with no strokes, so it finds all that is alike.
    settings = Settings.of(**({"find": "alike"} if examples else {}) | dict(changes))

    def appearance(monitor: Monitor) -> Model:
        model = _fit_appearance(examples, are_masks, correction, settings, monitor)
        size = usual_pixels((it.labels for it in examples if are_masks), len(model.objects))
        split = changes.get("split", size is not None)
        return replace(model, usual_pixels=size, settings=model.settings.replace(split=split))

    if shapes is None:
        return appearance(monitor)
    part = monitor.part(0, 0.3) if examples else monitor
    prior = ShapePrior.fit(shapes_in(shapes, part), settings.shape_model, part)
    if not examples:
        return Model(settings, (), False, prior.ndim, correction=correction, shapes=prior)
    return with_shapes(appearance(monitor.part(0.3, 1)), prior)


def with_shapes(model: Model, prior: ShapePrior) -> Model:
    """Return a model of appearance with a shape prior added."""
    if prior.ndim != model.ndim:
        raise InputError(
            f"The shapes are {prior.ndim}-D, but the images are {model.ndim}-D. They must agree."
        )
    return replace(model, shapes=prior)


def _fit_appearance(
    examples: Sequence[Example],
    are_masks: bool,
    correction: "Correction | None",
    settings: Settings,
    monitor: Monitor,
) -> Model:
    layouts = _checked_layouts(examples, "masks" if are_masks else "scribbles")
    prompts = _prompts_of(examples, layouts, are_masks, settings.background)
    grids, raws = [layout.grid for layout in layouts], []
    for example, layout, own in zip(examples, layouts, prompts, strict=True):
        image = RawImage(as_array(example.image), layout, correction)
        raws.append(image.read(own.seeds if settings.shading else None, monitor))
    scale = fit_scale(raws, list(map(raw_ends, raws, grids)), [own.seeds for own in prompts])
    _check_same_units(raws, grids, prompts)
    if len(prompts[0].objects) > (2 if are_masks else 1) and settings.unary_kind != "color":
        kinds = _kinds(raws, prompts, scale)
        prompts = [replace(own.merged(kinds), instances=None) for own in prompts]
        if are_masks and len(prompts[0].objects) == 1:
            prompts = [replace(own, objects=(FIRST_OBJECT,)) for own in prompts]
    ends = scale.apply(_sampled_ends(raws, grids))

    axis, training_sets, patches = brightness_axis(ends), [], []
    for index, (raw, grid, own) in enumerate(zip(raws, grids, prompts, strict=True)):
        part = monitor.part(index / (len(raws) + 1), (index + 1) / (len(raws) + 1))
        part.report("Learning", 0)
        prepared, seeds = PreparedImage(raw, grid, scale), own.seeds
        patches.append(describe_patches(prepared.colors))
        if not seeds.any():
            continue
        if not are_masks:
            # A look-alike with no stroke must not be taught as background.
            recipe = UnaryRecipe.of(settings.replace(find="alike"))
            seeds = UnaryBuilder.of(prepared, own, recipe).training_seeds(part)
        points = 2 * MOST_POINTS // len(raws)
        training_sets.append(TrainingSet.of(prepared.colors, grid, axis, seeds, points))

    training_set, appearance = TrainingSet.joined(training_sets), appearance_model(settings.unary)
    term: PixelClassifier | ColorTerm
    if settings.unary_kind == "color":
        term = ColorTerm.fit(appearance, training_set.color_samples())
    else:
        term = PixelClassifier.fit(training_set, axis, appearance, monitor, patience=6)
    return Model(
        settings,
        objects=prompts[0].objects,
        has_background=BACKGROUND in training_set.labels,
        ndim=grids[0].ndim,
        side=float(np.median([grid.side for grid in grids])),
        scale=scale,
        edge_model=EdgeModel.fit(ends, settings.groups, settings.grouping),
        term=term,
        correction=correction,
        novelty_detector=NoveltyDetector.fit(patches),
        acquisition=Acquisition.of(raws, grids),
    )


def _kinds(raws: list[np.ndarray], prompts: list[Prompts], scale: IntensityScale) -> np.ndarray:
    """Return the table from labels to kinds, for labels that may only number like objects."""
    pairs = list(zip(raws, prompts, strict=True))
    samples = [scale.apply_to_samples(raw_samples(raw, own.fixed())) for raw, own in pairs]
    # A number belongs to one object in each image, while a kind usually has several.
    labels = sum(len(it.keys() - {BACKGROUND}) for it in samples)
    pieces = sum(label_regions(own.seeds * (own.seeds > BACKGROUND)).max() for own in prompts)
    return kinds_of(joined_samples(samples), pieces < 1.5 * labels and are_arbitrary(samples))


def _sampled_ends(raws: list[np.ndarray], grids: list[Grid]) -> np.ndarray:
    """Return the raw (end, edge, channel) values of as many edges from each image."""
    count = max(2 * SAMPLED_EDGES // len(raws), 64)
    pairs = zip(raws, grids, strict=True)
    return np.concatenate([raw[*sample_edges(grid)[..., :count]] for raw, grid in pairs], axis=1)


def _checked_layouts(examples: Sequence[Example], name: str) -> list[Layout]:
    layouts: list[Layout] = []
    for example in examples:
        image, labels = as_array(example.image), as_array(example.labels)
        layout = Layout.of(image, example.channel_axis, example.spacing, len(labels.shape))
        layout.check_fits(name, labels)
        limits.check_size(layout.shape, layout.channels, 2)
        layouts.append(layout)
        if (layout.grid.ndim, layout.channels) != (layouts[0].grid.ndim, layouts[0].channels):
            raise InputError(
                f"Image {len(layouts)} has shape {image.shape}, but the first has "
                f"{np.shape(examples[0].image)}. Train on images with the same axes and channels."
            )
    return layouts


def _check_same_units(raws: list[np.ndarray], grids: list[Grid], prompts: list[Prompts]) -> None:
    """Refuse images whose objects one shared intensity scale would flatten."""
    spans = {
        number: fit_scale([raw], [raw_ends(raw, grid)], [own.seeds]).span.max()
        for number, (raw, grid, own) in enumerate(zip(raws, grids, prompts, strict=True), 1)
        if own.seeds.max() > BACKGROUND
    }
    least, most = min(spans, key=spans.__getitem__), max(spans, key=spans.__getitem__)
    if spans[most] > MOST_SPAN_RATIO * spans[least]:
        raise InputError(
            f"The intensities of training image {least} span {spans[least]:.3g}, but those of "
            f"image {most} span {spans[most]:.3g}. A model keeps one intensity scale, so bring "
            "them to the same units first, or match them to one image with `reference`."
        )


def _prompts_of(
    examples: Sequence[Example], layouts: list[Layout], are_masks: bool, background: int | None
) -> list[Prompts]:
    """Return each example's labels as seeds, numbered alike in all of them."""
    planes = [
        whole_numbers("masks" if are_masks else "scribbles", example.labels).reshape(
            layout.grid.shape
        )
        for example, layout in zip(examples, layouts, strict=True)
    ]
    if are_masks:
        return _prompts_of_masks(planes)
    painted = sorted({label for plane in planes for label in labels_in(plane)})
    objects = [label for label in painted if label != background]
    if not objects or all(example.box is None for example in examples):
        check_enough_labels(painted, background)
    return [
        Prompts(
            index_seeds(plane, objects, background),
            tuple(objects),
            inside=None if example.box is None else inside_box(example.box, layout),
        )
        for plane, example, layout in zip(planes, examples, layouts, strict=True)
    ]


def _prompts_of_masks(planes: list[np.ndarray]) -> list[Prompts]:
    planes = [
        np.where(plane > plane.max() / 2, WHITE, 0) if is_soft_mask(plane) else plane
        for plane in planes
    ]
    values = sorted({label for plane in planes for label in labels_in(plane)})
    if not values or (len(values) == 1 and all(plane.all() for plane in planes)):
        raise InputError(
            f"The masks are all {'object' if values else 'empty'}. Give some that hold both an "
            "object and background (0)."
        )
    is_binary = all(labels_in(plane) in ([], [1], [WHITE], [UNKNOWN, WHITE]) for plane in planes)
    if not is_binary and len(values) <= MOST_KINDS:
        return [Prompts(index_seeds(plane, values, 0), tuple(values)) for plane in planes]
    prompts = []
    for plane in planes:
        seeds = np.where(plane > 0, np.uint8(FIRST_OBJECT), np.uint8(BACKGROUND))
        if is_binary:
            seeds[plane == UNKNOWN] = UNSEEDED
        prompts.append(Prompts(seeds, (FIRST_OBJECT,)))
    return prompts
