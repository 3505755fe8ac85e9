"""Files and samples as napari layers, with their axes, pixel size and units."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pint
from napari.components import ViewerModel
from napari.layers import Image, Layer
from napari_builtins.io import magic_imread

from coopcut import io
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut.io.axes import ChannelAxis
from coopcut.io.cases import Orientation
from coopcut.io.units import Spacing
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.origin import NOTES
from coopcut.plugin.state.layers.roles import style
from coopcut.plugin.state.layers.source import read_frame
from coopcut.plugin.state.project.facts import Facts
from coopcut.plugin.state.project.image_work import SCRIBBLES
from coopcut.samples import SAMPLES

LayerData = tuple[Any, dict[str, Any], str]
# More channels than this stay in one layer, with a slider.
MAX_CHANNEL_LAYERS = 6


def sample_layers(name: str) -> list[LayerData]:
    sample = SAMPLES[name]()
    placed = {"scale": sample.spacing} if sample.spacing else {}
    notes = {"sample": name, "axes": "ZYX"[-sample.scribbles.ndim :]}
    image = {"name": name, "rgb": sample.channel_axis is not None, "metadata": {NOTES: notes}}
    layers: list[LayerData] = [(sample.image, image | placed, "image")]
    if sample.truth is not None:
        truth = {"name": f"{name} truth", "visible": False}
        layers.append((sample.truth.astype(np.uint8), truth | placed, "labels"))
    return [*layers, (sample.scribbles.astype(np.uint16), style(SCRIBBLES) | placed, "labels")]


def file_layers(
    path: Path,
    scribbles: Path | None = None,
    *,
    channel_axis: ChannelAxis = "auto",
    spacing: Spacing | None = None,
    orientation: Orientation = None,
) -> list[LayerData]:
    """Read through the shared reader. An image too large to take whole is opened lazily."""
    reading: dict[str, Any] = {"channel_axis": channel_axis, "spacing": spacing}
    strokes, remarks = None, ""
    if scribbles is not None:
        case = io.read_case(path, scribbles, orientation=orientation, **reading)
        image, strokes = case.image, case.scribbles
        remarks = " ".join(case.notes)
    else:
        image = io.open_image(path, **reading)
        if prod(image.mask_shape) <= limits.MAX_PIXELS:
            with io.formats.explained(path):
                image = replace(image, data=np.asarray(image.data))
        image = image.upright() if orientation == "upright" else image
    is_upright = image.orientation != io.formats.open_source(path).orientation
    axes = image.axes.removesuffix("C")
    placed = _placement(image, axes)
    notes: dict[str, Any] = {
        "path": str(path.absolute()),
        # Where the file does not say, the widget shows its own guess.
        "axes": "" if image.guessed else axes,
        "channel_axis": channel_axis,
        "is_upright": is_upright,
        "is_spacing_typed": spacing is not None,
        "geometry": image.geometry,
        "remarks": remarks,
    }
    data, name = image.data, io.split_name(path)[0]
    arguments = placed | {"name": name, "rgb": image.rgb, "metadata": {NOTES: notes}}
    if image.channel_axis is not None and not image.rgb:
        count = notes["channels"] = data.shape[-1]
        if count <= MAX_CHANNEL_LAYERS:
            names = _channel_names(name, image.channel_names, count)
            notes["channel_names"] = dict(zip(names, image.channel_names, strict=False))
            arguments |= {"channel_axis": -1, "name": names}
        else:
            data, notes["axes"], notes["channels"] = np.moveaxis(data, -1, 0), "C" + axes, 1
            arguments |= _placement(image, "C" + axes)
    layers: list[LayerData] = [(data, arguments, "image")]
    if strokes is not None:
        strokes = strokes.astype(np.promote_types(strokes.dtype, np.uint16))
        layers.append((strokes, style(SCRIBBLES) | placed, "labels"))
    return layers


def _channel_names(name: str, stated: Sequence[str] | None, count: int) -> list[str]:
    is_usable = stated is not None and len(set(stated)) == count
    return [
        f"{name} {channel}" for channel in (stated if stated and is_usable else range(1, count + 1))
    ]


def _placement(image: io.Image, axes: str) -> dict[str, Any]:
    """A scan's direction is left out: napari cannot slice or paint across an oblique volume."""
    geometry, extra = image.geometry, axes.rstrip("ZYX")
    placed: dict[str, Any] = {"axis_labels": tuple(axes.lower())}
    if not image.spacing:
        return placed
    count, interval = len(image.spacing), geometry.frame_interval
    steps = [(interval, "s") if letter == "T" and interval else (1.0, "pixel") for letter in extra]
    placed["scale"] = (*(step for step, _ in steps), *image.spacing)
    if geometry.origin and geometry.direction is None:
        placed["translate"] = (*[0.0] * len(extra), *geometry.origin[-count:])
    if image.unit and image.unit.isalpha() and image.unit in pint.get_application_registry():
        placed["units"] = (*(unit for _, unit in steps), *[image.unit] * count)
    return placed


def scenes(path: Path) -> list[Path]:
    """Return a path for each image in a file."""
    stored = io.formats.list_images(path) if path.exists() else []
    return [path / image.name for image in stored] if len(stored) > 1 else [path]


def read_result(path: Path) -> np.ndarray:
    """Return the numbers in a mask's file as they are."""
    return io.read_mask(path, object_is="all")


def add(viewer: ViewerModel, layers: list[LayerData]) -> list[Any]:
    added: list[Layer] = []
    for data, arguments, kind in layers:
        made = getattr(viewer, f"add_{kind}")(data, **arguments)
        added += made if isinstance(made, list) else [made]
    return added


def _layer_as_it_was(path: Path, facts: Facts) -> LayerData | None:
    """Return our reader's layer, unless the work was done on the shape that napari's gives."""
    orientation: Orientation = "upright" if facts.is_upright else None
    (layer,) = file_layers(path, orientation=orientation, channel_axis=facts.channel_axis)
    data, arguments, _ = layer
    if "channel_axis" in arguments and facts.name not in arguments["name"]:
        # Format 1 numbered the channels, whatever the file called them.
        arguments["name"] = _channel_names(io.split_name(path)[0], None, data.shape[-1])
    has_channels = arguments["rgb"] or "channel_axis" in arguments
    return layer if tuple(data.shape[: -1 if has_channels else None]) == facts.shape else None


def reopen(viewer: ViewerModel, path: Path, facts: Facts) -> Image:
    """Open saved work's image in the shape that it had, whichever reader gave it that."""
    layer = _layer_as_it_was(path, facts)
    added = (
        add(viewer, [layer]) if layer else viewer.open(path, plugin="napari", layer_type="image")
    )
    pictures = origin.users_layers(added, Image)
    return next((picture for picture in pictures if picture.name == facts.name), pictures[0])


def read_closed(path: Path, facts: Facts, frame: int) -> np.ndarray:
    """Return the pixels that work on an image that is not open was done on. Any thread may."""
    data, arguments, _ = _layer_as_it_was(path, facts) or (magic_imread(str(path)), {}, "")
    if tuple(data.shape[: len(facts.shape)]) != facts.shape:
        raise InputError(
            f"{path} has changed since it was painted on: its shape was {facts.shape}."
        )
    if "channel_axis" not in arguments:
        return read_frame([(data, data.ndim > len(facts.shape))], facts.axes, facts.region, frame)
    names = arguments["name"]
    used = [names.index(name) for name in facts.channels if name in names] or range(len(names))
    return read_frame([(data[..., at], False) for at in used], facts.axes, facts.region, frame)
