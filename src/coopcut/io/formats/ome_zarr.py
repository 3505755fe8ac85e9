"""OME-Zarr 0.1 to 0.5 at its finest level, and plain Zarr arrays."""

from pathlib import Path
from typing import Any

import numpy as np
import zarr

from coopcut._shared.errors import InputError
from coopcut.io.formats.source import Source


def open_file(path: Path) -> Source:
    node: Any = zarr.open(path, mode="r")
    # bioformats2raw, for one, puts the image a level down.
    while isinstance(node, zarr.Group) and not _multiscales(node):
        members = [name for name in node if name != "OME"]
        if len(members) != 1:
            raise InputError(
                f"{path} is not one image: it holds {len(members)} groups or arrays. "
                "Save the image that you want as a .zarr of its own."
            )
        node = node[members[0]]
    if isinstance(node, zarr.Array):
        return _source(node, "Q" * node.ndim)

    pyramid = _multiscales(node)[0]
    finest = pyramid["datasets"][0]
    # Axes were fixed before version 0.3, and bare names before 0.4.
    axes = [{"name": it} if isinstance(it, str) else it for it in pyramid.get("axes", "tczyx")]
    letters = "".join(map(_letter, axes))
    source = _source(node[finest["path"]], letters)
    steps = [
        step for part in (finest, pyramid) for step in part.get("coordinateTransformations", [])
    ]
    if scales := [step["scale"] for step in steps if "scale" in step]:
        sizes = zip(letters, np.prod(scales, axis=0), axes, strict=True)
        source.set_sizes({it: (size, axis.get("unit")) for it, size, axis in sizes if it in "ZYX"})
    return source


def _multiscales(group: Any) -> list[dict[str, Any]]:
    return group.attrs.get("ome", group.attrs).get("multiscales", [])


def _letter(axis: dict[str, str]) -> str:
    name = axis["name"].upper()
    by_name = name if name in set("TCZYX") else "Q"
    return {"time": "T", "channel": "C"}.get(axis.get("type", ""), by_name)


def _source(array: Any, axes: str) -> Source:
    return Source(array.shape, axes, decode=lambda: np.asarray(array[...]), lazy=lambda: array)
