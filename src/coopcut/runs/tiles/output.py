"""A mask that arrives in tiles, written as OME-Zarr or as a tiled TIFF."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import dask.array
import numpy as np
import tifffile
import zarr
from numpy.typing import DTypeLike

from coopcut import io
from coopcut._numerics.grid import Window
from coopcut.inputs.layout import Layout
from coopcut.io.formats.source import MICRONS_IN

CHUNKS = {2: (1024, 1024), 3: (32, 256, 256)}
TIFF_TILE = 512
SMALLEST_LEVEL = 1024


def _spacing(image: io.Image, ndim: int) -> tuple[list[float], bool]:
    """Return the pixel size, and whether it is in micrometres."""
    microns = MICRONS_IN.get(image.unit or "")
    sizes = [float(size) * (microns or 1) for size in image.spacing or [1] * ndim]
    return sizes, bool(microns and image.spacing)


def write_zarr(
    path: Path,
    tiles: Iterable[tuple[Window, np.ndarray]],
    layout: Layout,
    dtype: DTypeLike,
    like: io.Image,
) -> Any:
    """Write an OME-Zarr 0.4 label pyramid, and return its finest level. Missing tiles are 0."""
    group, ndim = zarr.open_group(path, mode="w", zarr_format=2), len(layout.shape)

    def new_level(shape: tuple[int, ...]) -> Any:
        return group.create_array(
            str(len(levels)),
            shape=shape,
            dtype=dtype,
            chunks=tuple(map(min, CHUNKS[ndim], shape)),
            fill_value=0,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )

    levels: list[Any] = []
    levels.append(new_level(layout.shape))
    for window, labels in tiles:
        region = layout.users_window(window)
        levels[0][region] = labels.reshape([part.stop - part.start for part in region])
    while max(levels[-1].shape[-2:]) > SMALLEST_LEVEL:
        halved = dask.array.from_zarr(levels[-1])[..., ::2, ::2]
        levels.append(new_level(halved.shape))
        halved.rechunk(levels[-1].chunks).store(levels[-1], lock=False, scheduler="threads")

    sizes, in_microns = _spacing(like, ndim)
    unit = {"unit": "micrometer"} if in_microns else {}
    datasets = [
        {
            "path": str(level),
            "coordinateTransformations": [
                {"type": "scale", "scale": [*sizes[:-2], *(size * 2**level for size in sizes[-2:])]}
            ],
        }
        for level in range(len(levels))
    ]
    axes = [{"name": name, "type": "space", **unit} for name in "zyx"[-ndim:]]
    multiscale: Any = {"version": "0.4", "name": "mask", "axes": axes, "datasets": datasets}
    group.attrs.update({"multiscales": [multiscale], "image-label": {"version": "0.4"}})
    return levels[0]


def write_tiff(path: Path, mask: Any, like: io.Image) -> None:
    """Copy a stored mask into a tiled OME-TIFF, a strip at a time."""

    def tiles() -> Iterator[np.ndarray]:
        for plane in np.ndindex(mask.shape[:-2]):
            for top in range(0, mask.shape[-2], TIFF_TILE):
                strip = mask[*plane, top : top + TIFF_TILE]
                yield from np.split(strip, range(TIFF_TILE, strip.shape[1], TIFF_TILE), axis=1)

    axes, (sizes, in_microns) = "ZYX"[-mask.ndim :], _spacing(like, mask.ndim)
    physical = {f"PhysicalSize{axis}": size for axis, size in zip(axes, sizes, strict=True)}
    tifffile.imwrite(
        path,
        tiles(),
        shape=mask.shape,
        dtype=mask.dtype,
        tile=(TIFF_TILE, TIFF_TILE),
        photometric="minisblack",
        compression="zlib",
        bigtiff=True,
        ome=True,
        metadata={"axes": axes, **(physical if in_microns else {})},
    )
