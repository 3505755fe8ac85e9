"""From what users give to learn from, to lessons whose labels and intensities agree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.inputs.intensity import IntensityScale, TaughtScale
from coopcut.inputs.labels import LabelEvidence, decide_labels
from coopcut.inputs.layout import Layout, as_array
from coopcut.inputs.prepared_image import PreparedImage, fit_scale, raw_ends
from coopcut.inputs.prompts import Box, check_enough_labels, index_seeds, whole_numbers
from coopcut.inputs.raw_image import RawImage
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED
from coopcut.learning.acquisition import Acquisition, Capture
from coopcut.measure.splitting.automatic import split_objects
from coopcut.settings import Settings
from coopcut.training.masks import TrainingMask
from coopcut.training.painting import Painted, paint
from coopcut.unary.teaching import Lesson

if TYPE_CHECKING:
    from coopcut.color import Correction


@dataclass(frozen=True, eq=False)
class Example:
    """An image with strokes, a mask, or both.

    Attributes
    ----------
    image, scribbles, channel_axis, spacing, unit, channel_names, box
        As for `segment`. Strokes overrule the mask.
    mask
        As for `train`.
    classes
        The class of each number in the mask, if it numbers objects of several classes.
    is_inferred
        Whether the mask is only what the strokes gave, and no person has checked it.
    """

    image: ArrayLike
    scribbles: ArrayLike | None = None
    mask: ArrayLike | None = None
    classes: Mapping[int, int] | None = None
    is_inferred: bool = False
    channel_axis: int | None = None
    spacing: Sequence[float] | None = None
    unit: str | None = None
    channel_names: Sequence[str] = ()
    box: Box | None = None


@dataclass(frozen=True, eq=False)
class Course:
    """The lessons, with what a model must know of them. `are_numbered` is true of any mask."""

    lessons: list[Lesson]
    objects: tuple[int, ...]
    are_numbered: bool
    scale: TaughtScale
    acquisition: Acquisition
    ends: np.ndarray  # The (color, end, edge) of a sample of edges from all the images.
    own_scales: list[IntensityScale]  # Those that gave each lesson's colours.

    @classmethod
    def of(
        cls,
        examples: Sequence[Example],
        correction: "Correction | None",
        settings: Settings,
        find: str | None,
        is_series: bool,
        monitor: Monitor,
    ) -> Self:
        """Read the examples, and segment those that have only strokes, as `find` says."""
        layouts = _checked_layouts(examples)
        captures = [
            Capture.of(layout, example.spacing, example.unit, example.channel_names)
            for example, layout in zip(examples, layouts, strict=True)
        ]
        acquisition, read = Acquisition.of(captures), []
        for done, (example, layout) in enumerate(zip(examples, layouts, strict=True)):
            monitor.report("Reading the examples", 0.3 * done / len(examples))
            channels = acquisition.channel_order(captures[done])
            image = RawImage(as_array(example.image), layout, correction, channels)
            read.append(_Labelled.of(example, image, settings, monitor))
        _check_labels(read, settings.background)
        scale = _taught_scale(read)
        images = [
            PreparedImage(one.raw, one.layout.grid, scale.for_image(one.ends)) for one in read
        ]
        read, are_numbered = _with_classes(read, images, settings)
        objects = sorted({label for one in read for label in one.objects(settings.background)})

        inferred = [one for one in read if one.is_inferred]
        given = [Painted(one.raw, one.layout, one.strokes, one.box, one.mask) for one in inferred]
        painted = paint(given, settings, find, is_series, monitor.part(0.3, 1))
        masks = dict(zip(inferred, painted, strict=True))
        lessons = [
            replace(one, mask=masks.get(one, one.mask)).lesson(image, objects, settings.background)
            for one, image in zip(read, images, strict=True)
        ]
        lessons = [
            lesson.zoomed(acquisition.zoom_for(capture))
            for lesson, capture in zip(lessons, captures, strict=True)
        ]
        edges = max(2 * images[0].ends.shape[-1] // len(images), 64)
        ends = np.concatenate([image.ends[..., :edges] for image in images], axis=-1)
        own_scales = [image.scale for image in images]
        return cls(lessons, tuple(objects), are_numbered, scale, acquisition, ends, own_scales)


@dataclass(frozen=True, eq=False)
class _Labelled:
    """An example as it was read: (depth, rows, columns, channel) values, and planes of labels."""

    raw: np.ndarray
    ends: np.ndarray
    layout: Layout
    strokes: np.ndarray
    mask: TrainingMask | None
    box: Box | None
    is_inferred: bool

    @classmethod
    def of(cls, example: Example, image: RawImage, settings: Settings, monitor: Monitor) -> Self:
        grid, mask = image.layout.grid, None
        strokes = np.zeros(grid.shape, np.uint8)
        if example.scribbles is not None:
            strokes = whole_numbers("scribbles", example.scribbles).reshape(grid.shape)
        if example.mask is not None:
            mask = TrainingMask.of(example.mask, grid, example.classes)
        seeds = _seeds(strokes, mask, settings.background) if settings.shading else None
        raw, is_inferred = image.read(seeds, monitor), example.is_inferred or mask is None
        return cls(raw, raw_ends(raw, grid), image.layout, strokes, mask, example.box, is_inferred)

    def objects(self, background: int | None) -> set[int]:
        painted = set(labels_in(self.strokes)) - {background or 0}
        return painted | set(labels_in(self.mask.labels) if self.mask else ())

    def lesson(self, image: PreparedImage, objects: list[int], background: int | None) -> Lesson:
        labels, instances = index_seeds(self.strokes, objects, background), None
        is_painted = labels != UNSEEDED
        if self.mask:
            from_mask = index_seeds(self.mask.labels, objects, 0) * self.mask.is_known
            labels, instances = np.where(is_painted, labels, from_mask), self.mask.instances
            if instances is None:
                instances = _objects_in(self.mask.labels, image)
        strokes = is_painted if self.is_inferred else None
        return Lesson(image.colors, image.grid, labels, instances, strokes)


def _objects_in(labels: np.ndarray, image: PreparedImage) -> np.ndarray:
    """Guess where objects meet. With no numbers to learn from, the networks would forget how."""
    grid = image.grid
    shape, spacing = grid.shape[-grid.ndim :], grid.spacing[-grid.ndim :]
    colors = np.moveaxis(image.colors, 0, -1).reshape(*shape, -1)
    objects = split_objects(labels.reshape(shape), colors, spacing=spacing, keep=True)
    return objects.reshape(labels.shape)


def _seeds(strokes: np.ndarray, mask: TrainingMask | None, background: int | None) -> np.ndarray:
    """Return seeds in which all objects are one."""
    seeds = np.where(
        strokes == background, np.uint8(BACKGROUND), (strokes > 0) * np.uint8(FIRST_OBJECT)
    )
    if mask is None:
        return seeds
    return np.where(seeds > 0, seeds, ((mask.labels > 0) + np.uint8(BACKGROUND)) * mask.is_known)


def _checked_layouts(examples: Sequence[Example]) -> list[Layout]:
    layouts: list[Layout] = []
    for number, example in enumerate(examples, 1):
        image, given = (
            as_array(example.image),
            {"scribbles": example.scribbles, "masks": example.mask},
        )
        arrays = {name: as_array(array) for name, array in given.items() if array is not None}
        if not arrays:
            raise InputError(f"Image {number} has neither strokes nor a mask to learn from.")
        ndim = len(next(iter(arrays.values())).shape)
        layouts.append(layout := Layout.of(image, example.channel_axis, example.spacing, ndim))
        for name, array in arrays.items():
            layout.check_fits(name, array)
        limits.check_size(layout.shape, layout.channels, 2)
        if (layout.grid.ndim, layout.channels) != (layouts[0].grid.ndim, layouts[0].channels):
            raise InputError(
                f"Image {number} has shape {image.shape}, but the first has "
                f"{np.shape(examples[0].image)}. Train on images with the same axes and channels."
            )
    return layouts


def _check_labels(read: Sequence[_Labelled], background: int | None) -> None:
    """Refuse labels that leave nothing to tell apart."""
    objects, masks = (
        {label for one in read for label in one.objects(background)},
        [one.mask for one in read if one.mask],
    )
    painted = sorted({label for one in read for label in labels_in(one.strokes)})
    if not masks:
        if not objects or all(one.box is None for one in read):
            check_enough_labels(painted, background)
        return
    has_rest = background in painted or any(
        (mask.is_known & (mask.labels == 0)).any() for mask in masks
    )
    if not objects or (len(objects) == 1 and not has_rest):
        raise InputError(
            f"The masks are all {'object' if objects else 'empty'}. Give some that hold both an "
            "object and background (0)."
        )


def _taught_scale(read: Sequence[_Labelled]) -> TaughtScale:
    """Learn from the images that hold an object. A blank one says nothing of the contrast."""
    seeds = [_seeds(one.strokes, one.mask, BACKGROUND) for one in read]
    pairs = [
        (one, plane) for one, plane in zip(read, seeds, strict=True) if plane.max() > BACKGROUND
    ]
    pairs = pairs or list(zip(read, seeds, strict=True))
    scales = [fit_scale(one.raw, one.ends, plane) for one, plane in pairs]
    return TaughtScale.of(scales, [one.ends for one, _ in pairs])


def _with_classes(
    read: list[_Labelled], images: Sequence[PreparedImage], settings: Settings
) -> tuple[list[_Labelled], bool]:
    """Return the examples with a label for each class, and whether the masks number objects."""
    background, of_strokes, of_masks = settings.background, [], []
    for one, image in zip(read, images, strict=True):
        is_background = one.strokes == background
        of_strokes.append(
            LabelEvidence.of(one.strokes * ~is_background, is_background, image.colors)
        )
        if one.mask and not (one.mask.is_binary or one.mask.instances is not None):
            of_masks.append(LabelEvidence.of(one.mask.labels, one.mask.labels == 0, image.colors))
    strokes_mean = decide_labels(of_strokes, settings.labels_are)
    masks_mean = decide_labels(of_masks, settings.labels_are, are_masks=True)
    groups = strokes_mean.groups if strokes_mean.are_instances else {}
    named = {groups.get(label, label) for evidence in of_strokes for label in evidence.labels}
    # The objects of a mask that names no class get the strokes' label.
    unnamed = min(named, default=3 if background == 2 else 2)

    def with_classes(one: _Labelled) -> _Labelled:
        strokes, mask = one.strokes.copy(), one.mask
        for label, leader in groups.items():
            if label != leader:
                strokes[one.strokes == label] = leader
        if mask and mask.instances is None and (mask.is_binary or masks_mean.are_instances):
            mask = mask.as_one_class(unnamed)
        return replace(one, strokes=strokes, mask=mask)

    read = list(map(with_classes, read))
    return read, any(one.mask and one.mask.instances is not None for one in read)
