"""The datasets of an HDF5 file, with the axes and pixel sizes that ilastik and ImageJ add."""

import json
from pathlib import Path

import h5py
import numpy as np

from coopcut.io.formats.source import StoredImage


def open_file(path: Path) -> list[StoredImage]:
    images = []

    def add(name: str, node: h5py.HLObject) -> None:
        if isinstance(node, h5py.Dataset) and node.ndim >= 2 and node.dtype.kind in "buif":
            images.append(_dataset(path, name, node))

    with h5py.File(path, "r") as file:
        file.visititems(add)
    return images


def _dataset(path: Path, name: str, dataset: h5py.Dataset) -> StoredImage:
    def decode() -> np.ndarray:
        with h5py.File(path, "r") as file:
            return file[name][...]

    tags = json.loads(dataset.attrs.get("axistags", "{}")).get("axes", [])
    labels = [tag["key"] for tag in tags] or [dimension.label for dimension in dataset.dims]
    axes = "".join(it.upper() if it.upper() in set("TCZYX") else "Q" for it in labels)
    source = StoredImage(dataset.shape, axes, decode, lambda: h5py.File(path, "r")[name], name)
    if "element_size_um" in dataset.attrs:
        sizes = np.ravel(dataset.attrs["element_size_um"])[::-1]
        source.set_sizes({axis: (it, "um") for axis, it in zip("XYZ", sizes, strict=False)})
        if set(axes) == {"Q"}:
            # ImageJ's HDF5 plugin puts space last.
            source.axes = axes[: -len(source.sizes)] + "ZYX"[-min(len(source.sizes), len(axes)) :]
    return source
