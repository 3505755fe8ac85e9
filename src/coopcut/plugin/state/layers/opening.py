"""Files and samples as napari layers, with their axes, pixel size and units."""

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pint
from napari.components import ViewerModel
from napari.layers import Image, Layer

from coopcut import io
from coopcut._shared import limits
from coopcut.io.axes import ChannelAxis
from coopcut.io.cases import Orientation
from coopcut.io.units import Spacing
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.origin import NOTES
from coopcut.plugin.state.layers.roles import SCRIBBLES, style
from coopcut.plugin.state.loop.work import Facts
from coopcut.samples import SAMPLES

LayerData = tuple[Any, dict[str, Any], str]
# More channels than this stay in one layer, with a slider.
MOST_CHANNEL_LAYERS = 6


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
    strokes = None
    if scribbles is not None:
        case = io.read_case(path, scribbles, orientation=orientation, **reading)
        image, strokes = case.image, case.scribbles
    else:
        image = io.open_image(path, **reading)
        if prod(image.mask_shape) <= limits.MOST_PIXELS:
            with io.formats.explained(path):
                image = replace(image, data=np.asarray(image.data))
        image = image.upright() if orientation == "upright" else image
    is_upright = image.orientation != io.formats.open_source(path).orientation
    axes = image.axes.removesuffix("C")
    placed = _placement(image, axes)
    notes = {
        "path": str(path.absolute()),
        # Where the file does not say, the widget shows its own guess.
        "axes": "" if image.guessed else axes,
        "channel_axis": channel_axis,
        "is_upright": is_upright,
        "geometry": image.geometry,
    }
    data, name = image.data, io.split_name(path)[0]
    arguments = placed | {"name": name, "rgb": image.rgb, "metadata": {NOTES: notes}}
    if image.channel_axis is not None and not image.rgb:
        count = notes["channels"] = data.shape[-1]
        if count <= MOST_CHANNEL_LAYERS:
            arguments |= {
                "channel_axis": -1,
                "name": [f"{name} {index + 1}" for index in range(count)],
            }
        else:
            data, notes["axes"], notes["channels"] = np.moveaxis(data, -1, 0), "C" + axes, 1
            arguments |= _placement(image, "C" + axes)
    layers: list[LayerData] = [(data, arguments, "image")]
    if strokes is not None:
        strokes = strokes.astype(np.promote_types(strokes.dtype, np.uint16))
        layers.append((strokes, style(SCRIBBLES) | placed, "labels"))
    return layers


def _placement(image: io.Image, axes: str) -> dict[str, Any]:
    extra = len(axes) - len(image.axes.strip("TC"))
    placed: dict[str, Any] = {"axis_labels": tuple(axes.lower())}
    if image.spacing:
        placed["scale"] = (*[1.0] * extra, *image.spacing)
        if image.unit and image.unit.isalpha() and image.unit in pint.get_application_registry():
            placed["units"] = (*["pixel"] * extra, *[image.unit] * len(image.spacing))
    return placed


def add(viewer: ViewerModel, layers: list[LayerData]) -> list[Any]:
    added: list[Layer] = []
    for data, arguments, kind in layers:
        made = getattr(viewer, f"add_{kind}")(data, **arguments)
        added += made if isinstance(made, list) else [made]
    return added


def reopen(viewer: ViewerModel, path: Path, facts: Facts) -> Image:
    """Open saved work's image in the shape that it had, whichever reader gave it that."""
    layers = file_layers(path, orientation="upright" if facts.is_upright else None)
    data, arguments, _ = layers[0]
    has_channels = arguments["rgb"] or "channel_axis" in arguments
    if tuple(data.shape[: -1 if has_channels else None]) == facts.shape:
        added = add(viewer, layers)
    else:
        added = viewer.open(path, plugin="napari", layer_type="image")
    return next(
        (layer for layer in added if layer.name == facts.name),
        next(filter(origin.is_picture, added)),
    )
