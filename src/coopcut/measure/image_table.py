"""An image's measures as people receive them: every frame with its name and unit, and totals."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from math import prod
from typing import Any, Literal, Unpack

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.io.geometry import Geometry
from coopcut.io.images import Image
from coopcut.measure.border import is_cut_off
from coopcut.measure.classes import Classes, renamed
from coopcut.measure.lit_field import LitField, find_lit_field, sampling_step
from coopcut.measure.masks import Mask, find_class
from coopcut.measure.neighbors import pixel_size
from coopcut.measure.numbered import Numbered
from coopcut.measure.options import REGION_KINDS, MeasureOptions, MeasureValues
from coopcut.measure.per_object import measure_per_object
from coopcut.measure.regions import Channels, Columns, channels_of
from coopcut.measure.skeleton.centerlines import join_skeletons
from coopcut.measure.spreadsheet import stacked
from coopcut.measure.table import Measurements, measure_numbered
from coopcut.measure.totals import DRAWN, LIT, WHOLE, Summary, summarize, unit_of

RegionKind = Literal["auto", "lit", "whole"]


@dataclass(frozen=True, eq=False)
class ImageMeasurements:
    """The tables of all of an image's frames.

    Attributes
    ----------
    objects, branches
        As in `Measurements`, with the columns `image`, `frame` and `unit` too.
    frames
        Each frame's own measurements.
    summary
        The image's one row: totals and densities, within its region and for each class.
    sholl
        With `sholl_step`, the crossings of each circle round each object.
    region
        Shaped as the mask: where it was measured. None is everywhere.
    """

    objects: Columns
    branches: Columns
    frames: list[Measurements]
    summary: Summary
    sholl: Columns
    region: np.ndarray | None


def measure_image(
    labels: np.ndarray | Mapping[str, np.ndarray],
    like: Image | Geometry,
    name: str = "",
    *,
    classes: Classes | None = None,
    intensities: Mapping[str, np.ndarray] | None = None,
    region: np.ndarray | RegionKind = "auto",
    monitor: Monitor | None = None,
    **options: Unpack[MeasureValues],
) -> ImageMeasurements:
    """Measure each object in each frame of a mask, and the image as a whole, in its unit.

    Parameters
    ----------
    labels
        Shaped as the image without its channels. Or several such masks, which may overlap, by
        the name of the class that each holds.
    like
        The image or, for a table with no intensities, its geometry.
    name
        For the column `image`.
    classes
        What the labels of the mask, or of the first one, stand for.
    intensities
        Further images to measure in the objects, by the name that their columns end in.
    region
        Only what lies in it is measured. It is an array, of which one plane serves every plane
        and frame; "whole"; or "lit" for the part of the image that is not black. "auto" is the
        lit field if a camera's round field stop bounds it, and otherwise the whole image.
    monitor
        Receives progress, and can cancel between frames.
    **options
        The fields of `MeasureOptions`.

    Returns
    -------
    ImageMeasurements

    Examples
    --------
    >>> radius = np.hypot(*np.ogrid[-40:41, -40:41])
    >>> fibre = 2 * (radius < 21) + 1 * ((radius >= 21) & (radius < 30))
    >>> found = measure_image(fibre, Geometry("YX"), per="axon", class_names="1=myelin,2=axon")
    >>> found.objects["g_ratio_myelin"].round(2).tolist()
    [0.7]
    """
    monitor, geometry = monitor or Monitor(), like.geometry if isinstance(like, Image) else like
    chosen = MeasureOptions.of(**options)
    masks = _masks(labels, classes, chosen)
    shape = masks[0].labels.shape
    channels = _channels(like, intensities or {}, shape, chosen)
    inside, region_name = _region(region, like, masks[0].labels)
    if inside is not None:
        masks = [replace(mask, labels=mask.labels * inside) for mask in masks]

    indices: Sequence[Any] = range(shape[0]) if "T" in geometry.axes else [...]
    frames, profiles, unassigned = list[Measurements](), [], Counter[str]()
    for index in indices:
        monitor.report("Measuring", len(frames) / len(indices))
        own = [replace(mask, labels=mask.labels[index]) for mask in masks]
        spacing = pixel_size(own[0].labels.shape, geometry.spacing)
        pixels = {suffix: image[index] for suffix, image in channels.items()}
        arguments = own, spacing, pixels, None if inside is None else inside[index], chosen
        if chosen.per is None:
            frames.append(_measure_each_object(*arguments))
        else:
            found = measure_per_object(*arguments)
            frames.append(found.measurements)
            profiles.append(found.sholl)
            unassigned.update(found.unassigned)

    objects = named_rows([frame.objects for frame in frames], name, geometry)
    pixels_inside = prod(shape) if inside is None else int(np.count_nonzero(inside))
    per = None if chosen.per is None else find_class(masks, chosen.per)[1]
    return ImageMeasurements(
        objects,
        named_rows([frame.branches for frame in frames], name, geometry),
        frames,
        summarize(name, objects, geometry, region_name, pixels_inside, masks, per, unassigned),
        named_rows(profiles, name, geometry) if any(profiles) else {},
        inside,
    )


def _masks(
    labels: np.ndarray | Mapping[str, np.ndarray], classes: Classes | None, options: MeasureOptions
) -> list[Mask]:
    given: dict[Any, Any] = dict(labels) if isinstance(labels, Mapping) else {None: labels}
    if len(shapes := {np.shape(mask) for mask in given.values()}) != 1:
        raise InputError(f"The masks must have one shape, and not {sorted(shapes)}.")
    classes = renamed(classes, options.class_names)
    if options.per is not None and (len(given) == 1 or options.per.isdecimal()):
        classes = classes or Classes()
    return [
        Mask.of(np.asarray(mask), None if index else classes, name if len(given) > 1 else None)
        for index, (name, mask) in enumerate(given.items())
    ]


def _channels(
    like: Image | Geometry,
    intensities: Mapping[str, np.ndarray],
    shape: tuple[int, ...],
    options: MeasureOptions,
) -> Channels:
    """Return what intensities are taken from, by the endings of their columns."""
    channels: Channels = {}
    if isinstance(like, Image):
        names = like.channel_names
        if (
            options.per is not None
            and like.channel_axis
            and len({*names} - {""}) < like.data.shape[-1]
        ):
            # `mean_intensity_2` is then that of class 2.
            names = tuple(f"channel_{index}" for index in range(like.data.shape[-1]))
        channels = channels_of(like.data, shape, "", names)
    for name, image in intensities.items():
        if f"_{name}" in channels:
            raise InputError(f"The image has a channel {name!r} already. Choose another name.")
        channels |= channels_of(image, shape, f"_{name}")
    return channels


def lit_field_for(
    kind: str, like: Image | Geometry, sample: Callable[[int], np.ndarray] | None = None
) -> LitField | None:
    """Return the lit field that a kind of region asks for, or None for the whole image.

    `sample` reads every so many rows and columns of an image that others must read.
    """
    if kind not in REGION_KINDS:
        raise InputError(f"The region cannot be {kind!r}. Give auto, lit, whole or a mask.")
    if kind == "lit" and not isinstance(like, Image):
        raise InputError("The lit field is found in the image. Give --images too.")
    if kind == "whole" or not isinstance(like, Image) or (kind == "auto" and "Z" in like.axes):
        return None
    pixels = like.channels_last
    step = sampling_step(*pixels.shape[-3:-1])
    small = sample(step) if sample else np.asarray(pixels[..., ::step, ::step, :])
    return find_lit_field(small, step, must_be_round=kind == "auto")


def _region(
    region: np.ndarray | RegionKind, like: Image | Geometry, labels: np.ndarray
) -> tuple[np.ndarray | None, str]:
    if not isinstance(region, str):
        inside = np.asarray(region) != 0
        if inside.shape != labels.shape[-inside.ndim :] or inside.ndim < 2:
            raise InputError(
                f"The region has shape {inside.shape} and the mask {labels.shape}. They must be "
                "the same, or the region one plane of it."
            )
        if not inside.any():
            raise InputError("The region is empty. Mark the part of the image to measure.")
        return np.broadcast_to(inside, labels.shape), DRAWN
    if (field := lit_field_for(region, like)) is None:
        return None, WHOLE
    inside = np.broadcast_to(field.at(*map(range, labels.shape[-2:])), labels.shape)
    if region == "auto" and 2 * np.count_nonzero(labels[inside]) > inside.sum():
        return None, WHOLE  # The round, lit thing is the object itself.
    return inside, LIT


def _measure_each_object(
    masks: Sequence[Mask],
    spacing: np.ndarray,
    channels: Channels,
    region: np.ndarray | None,
    options: MeasureOptions,
) -> Measurements:
    """Measure one frame. Of masks that overlap, the later shows in `rows`."""
    found: list[Measurements] = []
    for mask in masks:
        each_piece = options.each_piece
        if each_piece is None:
            are_classes = mask.classes is not None and not mask.is_numbered
            has_one_label = len(mask.values) < 2 and not mask.is_numbered
            each_piece = has_one_label or (are_classes and options.drop_border)
        objects = Numbered.of(mask.labels, each_piece)
        objects = objects.with_names(mask.class_column(objects.names["label"]))
        if options.drop_border:
            objects = objects.select(~is_cut_off(objects.numbers, len(objects), region))
        found.append(measure_numbered(objects, spacing, channels, options.diameter_classes, region))
    if len(found) == 1:
        return found[0]
    rows, before = np.zeros(masks[0].labels.shape, np.int32), 0
    for part in found:
        rows = np.where(part.rows != 0, part.rows.astype(np.int32) + before, rows)
        before += len(part)
    return Measurements(
        stacked([part.objects for part in found]),
        stacked([part.branches for part in found]),
        join_skeletons([part.skeleton for part in found]),
        rows,
    )


def named_rows(tables: list[Columns], name: str, geometry: Geometry) -> Columns:
    """Return a table for each frame as one, with the image's name, the frame and the unit."""
    frame = np.repeat(np.arange(len(tables)), [len(table["label"]) for table in tables])
    columns = {"image": np.full(len(frame), name, object), "frame": frame}
    if "T" in geometry.axes and geometry.frame_interval:
        columns["seconds"] = frame * geometry.frame_interval
    return columns | stacked(tables) | {"unit": np.full(len(frame), unit_of(geometry), object)}
