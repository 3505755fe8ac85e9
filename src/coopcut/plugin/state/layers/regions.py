"""Boxes and views, from world coordinates to an image's pixels, and labels between regions."""

from collections.abc import Sequence
from itertools import product
from math import prod

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Shapes

from coopcut._shared.errors import InputError
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.project.extent import Outline, Region

# A view says nothing of depth, so it takes the nearest slices that make up this many voxels.
MAX_VIEWED_VOXELS = 16_000_000


def outlines_of(shapes: Shapes, source: LayerSource) -> list[Outline]:
    """Return each shape's corners in the image's pixels. One with no time is on every frame."""
    outlines = [
        [source.image.world_to_data(shapes.data_to_world(point)).tolist() for point in outline]
        for outline in shapes.data
    ]
    if (time := source.axes.find("T")) < 0 or shapes.ndim >= len(source.axes) - time:
        return outlines
    return [
        [[*point[:time], frame, *point[time + 1 :]] for point in outline]
        for frame in range(source.frames)
        for outline in outlines[-2:]
    ]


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
    region = list(source.bounds(pixels, shown))
    area = prod(region[axis][1] - region[axis][0] for axis in shown)
    for axis in set(space) - set(shown):
        count = min(max(MAX_VIEWED_VOXELS // max(area, 1), 1), source.shape[axis])
        start = int(np.clip(round(pixels[0, axis]) - count // 2, 0, source.shape[axis] - count))
        region[axis] = start, start + count
    return tuple(region)


def viewed_plane(source: LayerSource, viewer: ViewerModel) -> tuple[int, int] | None:
    """Return the axis of a volume that the slider moves along, and the slice in view."""
    dims, space = viewer.dims, source.along("ZYX")
    hidden = [axis for axis in space if axis + dims.ndim - len(source.axes) not in dims.displayed]
    if len(space) != 3 or len(hidden) != 1:
        return None
    start, stop = source.region[hidden[0]]
    index = round(source.image.world_to_data(dims.point)[hidden[0]])
    return (space.index(hidden[0]), index - start) if start <= index < stop else None


def pixel_under(
    source: LayerSource, position: Sequence[float], view_direction: np.ndarray | None
) -> tuple[int, ...] | None:
    """Return the pixel of a frame under the pointer. In the 3-D view it is the one that shows."""
    image = source.image
    point = np.array(image.world_to_data(position))
    if view_direction is not None:
        shown = source.along("ZYX")
        beyond = np.array(image.world_to_data(np.add(position, view_direction)))
        point = _brightest_on_ray(source, point, beyond - point) if len(shown) == 3 else point
    corner = np.array([start for start, _ in source.region])
    pixel = (np.rint(point) - corner).astype(int)[source.along("ZYX")]
    return tuple(pixel.tolist()) if ((pixel >= 0) & (pixel < source.frame_shape)).all() else None


def _brightest_on_ray(source: LayerSource, point: np.ndarray, way: np.ndarray) -> np.ndarray:
    starts, stops = np.transpose(source.region)
    way = way / np.linalg.norm(way)
    reach = np.linalg.norm(stops - starts) / 2
    nearest = ((starts + stops) / 2 - point) @ way
    ray = np.rint(point + np.arange(nearest - reach, nearest + reach)[:, None] * way).astype(int)
    ray = ray[((ray >= starts) & (ray < stops)).all(axis=1)]
    if not len(ray):
        return np.full(len(point), -1)
    data = origin.finest(source.image)
    values = np.asarray(getattr(data, "vindex", data)[tuple(ray.T)]).reshape(len(ray), -1).sum(1)
    return ray[values.argmin() if source.image.rendering == "minip" else values.argmax()]


def layer_points(source: LayerSource, pixels: np.ndarray, viewed: Sequence[float]) -> np.ndarray:
    """Return pixels of the viewed frame as the coordinates of a layer that lies on the region."""
    points = np.tile(np.rint(source.image.world_to_data(viewed)), (len(pixels), 1))
    points[:, source.along("ZYX")] = pixels
    return points[:, 1:] if source.axes.startswith("C") else points


def look_at(image: Image, viewer: ViewerModel) -> None:
    """Fit one image to the canvas. napari's `fit_to_view` fails if others have more axes."""
    shown = np.subtract(viewer.dims.displayed, viewer.dims.ndim)
    if len(shown) == 2 and shown.min() >= -image.ndim:
        low, high = image.extent.world[:, shown]
        sides = high - low + image.extent.step[shown]
        viewer.scene.camera.center = tuple((low + high) / 2)
        viewer.scene.camera.zoom = 0.95 * np.divide(viewer.canvas.size, sides).min()


def look_at_part(source: LayerSource, viewer: ViewerModel, centre: np.ndarray, size: float) -> None:
    """Bring a place in the viewed frame to the middle, with something of this size in view.

    `centre` is in the region's pixels, and `size` in pixels along the rows.
    """
    pixel = np.rint(source.image.world_to_data(viewer.dims.point))
    space = source.along("ZYX")
    pixel[space] = centre + np.array([source.region[axis][0] for axis in space])
    first = viewer.dims.ndim - len(pixel)
    point = np.array(viewer.dims.point, float)
    point[first:] = source.image.data_to_world(pixel)
    viewer.dims.point = tuple(point)
    viewer.scene.camera.center = tuple(point[list(viewer.dims.displayed)])
    viewer.scene.camera.zoom = min(viewer.canvas.size) / (size * source.image.extent.step[-1])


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
