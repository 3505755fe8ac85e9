"""Writing the mask and what other tools take, always on the grid of the whole image."""

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image

from coopcut import io
from coopcut._shared.progress import Monitor
from coopcut.io.units import length_unit
from coopcut.measure.classes import write_classes
from coopcut.measure.export import writer
from coopcut.measure.export.names import EXPORTS, MEASURED_KINDS, export_name
from coopcut.plugin.state.actions import measuring
from coopcut.plugin.state.actions.renewing import settle_all_frames
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.source import MAX_PIXELS_IN_ALL_FRAMES, LayerSource
from coopcut.plugin.state.project.image_work import OBJECTS, renumbered
from coopcut.plugin.state.session import Session

MASK = "mask"
TITLES = {MASK: "Mask"} | {kind: title for kind, (title, *_) in EXPORTS.items()}


def check_not_an_input(session: Session, path: Path) -> None:
    """The dialog has asked before replacing a file, but an image is never replaced."""
    opened = [origin.path_of(layer) for layer in session.images.pictures]
    closed = [work.facts.path for work in session.study.closed]
    io.check_output(path, [file for file in opened + closed if file and file.exists()], True)


def usual_ending(session: Session, kind: str) -> str:
    ndim = len(session.need_space().source.plain_shape)
    return "-mask.tif" if kind == MASK else export_name("", kind, ndim)


def export(session: Session, path: Path, kind: str = MASK) -> None:
    """Write the settled mask in one of the forms in `TITLES`, with any kept objects."""
    session.need_space()
    session.check_free()
    if kind == MASK:
        io.writing.check_mask_name(path)
    check_not_an_input(session, path)

    def start() -> None:
        source, plain = whole_mask(session)
        labels, geometry = in_file_order(source, plain), geometry_of(source, plain.ndim)
        read = source.reader(None)
        classes = measuring.classes_of(session.study, session.need_space().work)
        measure = measuring.measurer(session, source)

        def job(monitor: Monitor) -> str:
            if kind == MASK:
                io.write_mask(path, labels, geometry)
                if classes is not None:
                    write_classes(path, classes)
            else:
                image, measured = as_image(source, geometry, read()), None
                if kind in MEASURED_KINDS:
                    measured = measure(labels, image, image.path.name, monitor)
                writer.export_mask(path, labels, image, kind, classes, measured)
            return f"Wrote {path.name}.{_where(source)}"

        session.start_task("Exporting", job, session.tell)

    settle_all_frames(session, start)


def as_image(source: LayerSource, geometry: io.Geometry, pixels: np.ndarray) -> io.Image:
    path = origin.path_of(source.image) or Path(source.image.name)
    is_rgb = source.image.rgb and source.channels == 3
    return io.Image(pixels, geometry, path, rgb=is_rgb, channel_names=source.channel_names)


def _where(source: LayerSource) -> str:
    corner = tuple(source.region[axis][0] for axis in source.along("ZYX"))
    return (
        "" if source.is_whole else f" The image is too large, so it holds the region at {corner}."
    )


def whole_mask(session: Session) -> tuple[LayerSource, np.ndarray]:
    """Return all objects on the whole image, with those that were kept in its other regions."""
    space = session.need_space()
    source, labels = _on_whole_image(space.source, space.work.all_objects())
    if source == space.source:
        return source, labels
    for other in session.study.works:
        is_same_image = origin.is_image_of(other.facts, source.image)
        if is_same_image and other.facts.axes == source.axes and other.has(OBJECTS):
            kept = np.zeros(labels.shape, other.array(OBJECTS).dtype)
            kept[other.facts.window] = other.array(OBJECTS)
            kept[space.source.window] = 0
            labels = np.where(labels > 0, labels, renumbered(kept, labels))
    return source, labels


def _on_whole_image(source: LayerSource, labels: np.ndarray) -> tuple[LayerSource, np.ndarray]:
    """Set a region's labels in an array of the whole image, if that can be held."""
    if source.is_whole or prod(source.whole_shape) > MAX_PIXELS_IN_ALL_FRAMES:
        return source, labels
    padded = np.zeros(source.whole_shape, np.min_scalar_type(labels.max()))
    padded[source.window] = labels
    return source.whole(), padded


def write_layer(
    session: Session | None, path: Path, data: np.ndarray, attributes: dict[str, Any]
) -> None:
    """Write what napari gives of a Labels layer."""
    if session is not None:
        check_not_an_input(session, path)
        for space in session.images.spaces:
            for role, layer in space.own.items():
                if layer.name == attributes["name"]:
                    source, labels = _on_whole_image(space.source, space.array(role))
                    write_labels(source, path, labels)
                    return
    placement = {name: attributes[name] for name in (*origin.GEOMETRY, "metadata")}
    # Only its axes and pixel size are wanted, which are guessed as an image's are.
    image = Image(data, rgb=False, visible=False, contrast_limits=(0, 1), **placement)
    source = LayerSource.guess(image, [image])
    axes = source.axes if "C" not in source.axes else "TZYX"[-data.ndim :]
    write_labels(replace(source, axes=axes), path, np.asarray(data))


def in_file_order(source: LayerSource, labels: np.ndarray) -> np.ndarray:
    """Return a plain array with time first. A frame is returned as it is."""
    is_frame = labels.ndim < len(source.plain_shape)
    return labels if is_frame else np.moveaxis(labels, source.time_axis or 0, 0)


def write_labels(source: LayerSource, path: Path, labels: np.ndarray) -> None:
    """Write a plain array or a frame, with the image's geometry."""
    io.write_mask(path, in_file_order(source, labels), geometry_of(source, labels.ndim))


def geometry_of(source: LayerSource, ndim: int) -> io.Geometry:
    """Return the geometry of a region's labels, which have time first if `ndim` allows."""
    spatial = "ZYX"[-len(source.frame_shape) :]
    axes = spatial if ndim == len(spatial) else f"T{spatial}"
    geometry = origin.notes(source.image).get("geometry")
    if geometry is None or geometry.spatial_axes != spatial:
        geometry = io.Geometry(axes)
    is_sized = source.unit != "px" or set(source.spacing) != {1}
    spacing = source.spacing if is_sized else None
    if spacing != geometry.spacing or source.unit != (geometry.unit or "px"):
        unit = length_unit(source.unit)
        geometry = replace(geometry.in_unit(unit), spacing=spacing, unit=unit)
        geometry = replace(geometry, is_depth_assumed=False)
    if not source.is_whole:
        corner = [0, *(source.region[axis][0] for axis in source.along("ZYX"))][-3:]
        place = tuple((geometry.index_to_world() @ [*corner, 1])[:3].tolist())
        geometry = replace(geometry, origin=place, nifti_header=None, orientation=1)
    return replace(geometry, axes=axes)
