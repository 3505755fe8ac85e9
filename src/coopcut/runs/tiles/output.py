"""A mask written as an OME-Zarr 0.4 label pyramid."""

from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import DTypeLike

from coopcut import io
from coopcut._numerics.grid import Grid, Window, shape_of, windows_of
from coopcut._shared.label_values import labels_in
from coopcut.inputs.layout import Layout
from coopcut.io.encoders.ome_zarr import label_attributes
from coopcut.runs.tiles.passes import Answer, Passes
from coopcut.runs.tiles.planes import Reader, Tiles

CHUNKS = {2: (1024, 1024), 3: (32, 256, 256)}
# What a worker writes at once. It is of whole chunks, so that no two workers share one.
BLOCKS = {2: (1, 2048, 2048), 3: (64, 256, 256)}
SMALLEST_LEVEL = 1024


def new_pyramid(path: Path, shape: tuple[int, ...], dtype: DTypeLike, like: io.Image) -> list[Any]:
    """Return empty levels, each with every second row and column of the one before."""
    group, shapes = zarr.open_group(path, mode="w", zarr_format=2), [shape]
    while max(shapes[-1][-2:]) > SMALLEST_LEVEL:
        shapes.append((*shape[:-2], *((side + 1) // 2 for side in shapes[-1][-2:])))
    group.attrs.update(label_attributes(like.geometry, len(shapes)))
    return [
        group.create_array(
            str(level),
            shape=sides,
            dtype=dtype,
            chunks=tuple(map(min, CHUNKS[len(shape)], sides)),
            fill_value=0,
            chunk_key_encoding={"name": "v2", "separator": "/"},
        )
        for level, sides in enumerate(shapes)
    ]


def fill_pyramid(levels: list[Any], tiles: Tiles, layout: Layout, passes: Passes) -> np.ndarray:
    """Have the workers write every level, and return the values that the mask holds."""

    def fill(level: Any, source: Tiles) -> np.ndarray:
        depth, rows, columns = (1, *level.shape)[-3:]
        windows = windows_of(Grid((depth, rows, columns)), BLOCKS[level.ndim])
        return passes.run(
            "Writing",
            lambda window: partial(_write, level, window, source(window)),
            windows,
            resumes=False,
        ).joined("values")

    values = fill(levels[0], lambda window: tiles(layout.on_grid(window[-len(layout.shape) :])))
    for finer, level in pairwise(levels):
        fill(level, partial(partial, _halved, finer))
    return np.unique(values)


def _write(level: Any, window: Window, read: Reader) -> Answer:
    labels = read()
    level[window[-level.ndim :]] = labels.reshape(shape_of(window)[-level.ndim :])
    return {"values": np.array([labels.min(), *labels_in(labels)], np.int64)}


def _halved(finer: Any, window: Window) -> np.ndarray:
    doubled = (slice(2 * span.start, 2 * span.stop, 2) for span in window[1:])
    return finer[(window[0], *doubled)[-finer.ndim :]]
