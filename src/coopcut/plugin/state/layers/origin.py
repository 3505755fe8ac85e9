"""What is known of an image layer beyond its pixels: its file, its axes and its channels."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Any

from napari.layers import Image, Layer

from coopcut._shared.errors import InputError
from coopcut.io.axes import MAX_GUESSED_CHANNELS
from coopcut.io.formats import is_on_disk, open_source
from coopcut.plugin.state.project.facts import Facts

NOTES = "coopcut"
GEOMETRY = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
AXIS_WORDS = {"T": "time", "Z": "depth", "C": "channels", "Y": "rows", "X": "columns"}
_AXIS_NAMES = {"time": "T", "frame": "T", "depth": "Z", "plane": "Z", "channel": "C"}


def notes(layer: Layer) -> dict[str, Any]:
    """Return what this plugin wrote on a layer when it made it."""
    return layer.metadata.get(NOTES, {})


def role_of(layer: Layer | None) -> str | None:
    """Return what one of this plugin's layers is for. The user's own have no role."""
    return None if layer is None else notes(layer).get("role")


def users_layers(layers: Iterable[Layer], kind: Any) -> list[Any]:
    return [layer for layer in layers if isinstance(layer, kind) and role_of(layer) is None]


def placement(layer: Layer) -> dict[str, Any]:
    """Return the arguments that lay a new layer exactly on this one."""
    return {name: getattr(layer, name) for name in GEOMETRY}


def finest(layer: Layer) -> Any:
    """Return the full-resolution array, unread. Converting a pyramid gives its coarsest level."""
    return layer.data[0] if layer.multiscale else layer.data


def shape_of(layer: Layer) -> tuple[int, ...]:
    return tuple(map(int, finest(layer).shape[: layer.ndim]))


def path_of(layer: Layer) -> Path | None:
    path = notes(layer).get("path") or layer.source.path
    return (
        Path(os.path.normpath(Path(path).absolute())) if path and is_on_disk(Path(path)) else None
    )


def is_image_of(facts: Facts, image: Image) -> bool:
    """Return whether a layer shows the work's file or, where that is not there, has its name."""
    if (shape_of(image), notes(image).get("is_upright", False)) != (facts.shape, facts.is_upright):
        return False
    return image.name == facts.name if facts.file is None else path_of(image) == facts.path


@dataclass(frozen=True)
class Header:
    """What a file says that napari's own reader drops. An axis that it does not name is Q."""

    axes: str
    sizes: dict[str, float]
    unit: str | None


def header_of(layer: Image) -> Header | None:
    if "axes" in notes(layer) or (path := path_of(layer)) is None:
        return None
    try:
        file = open_source(path)
    except InputError:  # Another plugin's format.
        return None
    axes = [(name, size) for name, size in zip(file.axes, file.shape, strict=True) if size > 1]
    axes = axes[:-1] if layer.rgb else axes
    if tuple(size for _, size in axes) != shape_of(layer):
        return None
    return Header("".join(name for name, _ in axes), dict(file.sizes), file.unit)


def possible_axes(layer: Image) -> list[str]:
    """Return each way to read a layer's axes, the commonest first."""
    extra = layer.ndim - 2
    ways = ["".join(axes) + "YX" for axes in permutations("TZ" if layer.rgb else "TZC", extra)]
    if extra and not layer.rgb:
        ways += ["".join(axes) + "YXC" for axes in permutations("TZ", extra - 1)]
    if not ways:
        raise InputError(
            f"{layer.name} has shape {finest(layer).shape}, which is more than time, depth, "
            "channels, rows and columns. Split the stack and choose one part."
        )
    return sorted(ways, key=lambda axes: ("T" in axes, not axes.endswith("X")))


def guess_axes(layer: Image, header: Header | None) -> str:
    """Follow the file and the axis labels, and else take a short axis for channels."""
    shape = shape_of(layer)
    labels = [str(label).lower() for label in layer.axis_labels]
    named = notes(layer).get("axes") or (header and header.axes)
    named = named or [_AXIS_NAMES.get(label, label.upper()) for label in labels]

    def merit(axes: str) -> tuple[int, int]:
        agreed = sum(
            mine == theirs for mine, theirs in zip(axes, named, strict=False) if mine in "TZC"
        )
        if "C" not in axes:
            return agreed, 0
        return agreed, 1 if 1 < shape[axes.index("C")] <= MAX_GUESSED_CHANNELS else -1

    return max(possible_axes(layer), key=merit)


def alike_in_shape(layer: Image, layers: Iterable[Layer]) -> list[Image]:
    return [other for other in users_layers(layers, Image) if shape_of(other) == shape_of(layer)]


def possible_channels(layer: Image, layers: Iterable[Layer]) -> list[Image]:
    """Return the layers that may show one scene with this one.

    Those from two files do only if the user has blended them, as channels are.
    """

    def is_related(other: Image) -> bool:
        files = {path_of(layer), path_of(other)} - {None}
        return len(files) < 2 or "additive" in (layer.blending, other.blending)

    return list(filter(is_related, alike_in_shape(layer, layers)))


def guess_channels(layer: Image, layers: Iterable[Layer]) -> tuple[Image, ...]:
    """napari splits channels into neighbouring layers, and adds each to the one below."""
    groups: list[list[Image]] = []
    for other in alike_in_shape(layer, layers):
        first = groups[-1][0] if groups else None
        if (
            first is None
            or other.rgb
            or other.blending != "additive"
            or path_of(other) != path_of(first)
        ):
            groups.append([])
        groups[-1].append(other)
    return next(tuple(group) for group in groups if layer in group)
