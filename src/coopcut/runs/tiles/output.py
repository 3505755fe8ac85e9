"""A mask that arrives in tiles, written as OME-Zarr."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import dask.array
import numpy as np
import zarr
from numpy.typing import DTypeLike

from coopcut import io
from coopcut._numerics.grid import Window
from coopcut.inputs.layout import Layout
from coopcut.io.encoders.ome_zarr import label_attributes

CHUNKS = {2: (1024, 1024), 3: (32, 256, 256)}
SMALLEST_LEVEL = 1024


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

    group.attrs.update(label_attributes(like.geometry, len(levels)))
    return levels[0]
