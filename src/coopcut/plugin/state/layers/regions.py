"""Boxes and views, from world coordinates to an image's pixels, and labels between regions."""

from dataclasses import replace
from itertools import product
from math import prod

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Shapes

from coopcut._shared.errors import InputError
from coopcut.plugin.state.layers.source import LayerSource, Region

# A view says nothing of depth, so it takes the nearest slices that make up this many voxels.
MOST_VIEWED_VOXELS = 16_000_000


def _bounds(source: LayerSource, pixels: np.ndarray, axes: list[int]) -> Region:
    """Return the pixels whose centres the points (point, axis) span, and all of the other axes."""
    starts = np.ceil(pixels.min(axis=0) - 1e-3).clip(0, source.shape)
    stops = (np.floor(pixels.max(axis=0) + 1e-3) + 1).clip(0, source.shape)
    return tuple(
        (int(starts[axis]), int(stops[axis])) if axis in axes else (0, size)
        for axis, size in enumerate(source.shape)
    )


def boxed_region(source: LayerSource, shapes: Shapes, frame: int | None = None) -> Region | None:
    """Return the bounds of the newest shape, if there is one on this frame.

    In a volume, a flat shape reaches through every slice, unless the shape before it lies on
    another slice: then the box spans the two.
    """
    outlines = [
        np.array([source.image.world_to_data(shapes.data_to_world(point)) for point in outline])
        for outline in shapes.data
    ]
    time = source.axes.find("T")
    if frame is not None and time >= 0 and shapes.ndim >= len(source.axes) - time:
        outlines = [outline for outline in outlines if round(outline[0, time]) == frame]
    if not outlines:
        return None
    pixels, space = outlines[-1], source.along("ZYX")
    flat = [axis for axis in space if np.ptp(pixels[:, axis]) < 1e-3]
    pair = np.concatenate(outlines[-2:])
    if len(space) == 3 and flat and np.ptp(pair[:, flat[0]]) > 0.5:
        pair[:, flat] = pair[:, flat].round()
        return _bounds(source, pair, space)
    spanned = [axis for axis in space if axis not in flat]
    return _bounds(source, pixels, spanned) if len(spanned) >= 2 else None


def box_in(source: LayerSource, shapes: Shapes, frame: int) -> tuple[slice, ...] | None:
    """Return the newest shape as a box in a frame."""
    if (region := boxed_region(source, shapes, frame)) is None:
        return None
    spans = [np.subtract(region[axis], source.region[axis][0]) for axis in source.along("ZYX")]
    return tuple(
        slice(*span.clip(0, size).tolist())
        for span, size in zip(spans, source.frame_shape, strict=True)
    )


def viewed_region(source: LayerSource, viewer: ViewerModel) -> Region:
    dims, camera = viewer.dims, viewer.scene.camera
    if dims.ndisplay == 3:
        raise InputError("Switch to the 2-D view to choose a region.")
    reach = np.divide(viewer.canvas.size, 2 * camera.zoom)
    corners = np.tile(np.array(dims.point, float), (4, 1))
    corners[:, dims.displayed] = camera.center[-2:] + reach * list(product((-1, 1), repeat=2))
    pixels = np.array([source.image.world_to_data(corner) for corner in corners])
    space = source.along("ZYX")
    shown = [axis for axis in space if axis + dims.ndim - len(source.axes) in dims.displayed]
    region = list(_bounds(source, pixels, shown))
    area = prod(region[axis][1] - region[axis][0] for axis in shown)
    for axis in set(space) - set(shown):
        count = min(max(MOST_VIEWED_VOXELS // max(area, 1), 1), source.shape[axis])
        start = int(np.clip(round(pixels[0, axis]) - count // 2, 0, source.shape[axis] - count))
        region[axis] = start, start + count
    return tuple(region)


def look_at(image: Image, viewer: ViewerModel) -> None:
    """Fit one image to the canvas. napari's `fit_to_view` fails if others have more axes."""
    shown = np.subtract(viewer.dims.displayed, viewer.dims.ndim)
    if len(shown) == 2 and shown.min() >= -image.ndim:
        low, high = image.extent.world[:, shown]
        sides = high - low + image.extent.step[shown]
        viewer.scene.camera.center = tuple((low + high) / 2)
        viewer.scene.camera.zoom = 0.95 * np.divide(viewer.canvas.size, sides).min()


def within(source: LayerSource, region: Region | None) -> LayerSource:
    if region is None or any(start >= stop for start, stop in region):
        raise InputError(f"That region holds no pixel of {source.image.name}.")
    return replace(source, region=region)


def move_labels(
    labels: np.ndarray, old: LayerSource, new: LayerSource, point: tuple[float, ...]
) -> np.ndarray:
    """Return the plain labels of one source as far as they lie in another of the same image.

    An axis that becomes channels is merged. One that no longer is has them on the slice at `point`.
    """
    moved = np.zeros(new.plain_shape, labels.dtype)
    here = np.round(old.image.world_to_data(point)).astype(int).clip(0, np.array(old.shape) - 1)
    taken, given = [], []
    for axis, (was, now) in enumerate(zip(old.region, new.region, strict=True)):
        start, stop = max(was[0], now[0]), min(was[1], now[1])
        if start >= stop:
            return moved
        if old.axes[axis] == "C":
            labels, (start, stop) = np.expand_dims(labels, axis), (here[axis], here[axis] + 1)
            was = start, stop
        taken.append(slice(start - was[0], stop - was[0]))
        if new.axes[axis] != "C":
            given.append(slice(start - now[0], stop - now[0]))
    moved[tuple(given)] = labels[tuple(taken)].max(axis=tuple(new.along("C")))
    return moved
