"""How an image is divided into tiles, and how a worker reads one."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from coopcut import io
from coopcut._numerics.grid import Grid, Triple, Window, unpool, windows_of
from coopcut.inputs.intensity import IntensityScale, check_finite
from coopcut.inputs.prepared_image import pooling_factors
from coopcut.io.axes import ChannelAxis
from coopcut.io.formats import explained
from coopcut.io.units import Spacing

TILE_SIDE = {2: 2048, 3: 160}


def tile_windows(grid: Grid, side: int, blocks: Triple) -> list[Window]:
    """Return tiles made of whole blocks or, in an image of one block, of whole overview cells."""
    shape = np.array(grid.shape)
    if blocks == grid.shape:
        cells = np.array(pooling_factors(grid))
        steps = -(-shape // (-(-shape // side) * cells)) * cells
    else:
        steps = np.maximum(np.rint(side / np.array(blocks)), 1).astype(int) * blocks
    depth, rows, columns = steps.tolist()
    return windows_of(grid, (depth, rows, columns))


def corner_of(window: Window) -> Triple:
    return window[0].start, window[1].start, window[2].start


def read_window(array: Any, grid: Grid, window: Window) -> np.ndarray:
    """Return a (depth, rows, columns, channel) window of a channels-last array, lazy or not."""
    part = array.reshape(*grid.shape, -1)[window]
    return part if isinstance(part, np.ndarray) else part.compute(scheduler="synchronous")


@dataclass(frozen=True, eq=False)
class LazyImage:
    """An image file that each worker opens for itself, and its corrections.

    `channels` picks and orders its channels, and `light` is the shading to divide out, on the
    overview.
    """

    path: Path
    channel_axis: ChannelAxis
    spacing: Spacing | None
    grid: Grid
    channels: tuple[int, ...] | None = None
    correct: Callable[[np.ndarray], np.ndarray] | None = None
    light: np.ndarray | None = None

    def opened(self) -> io.Image:
        return io.open_image(self.path, channel_axis=self.channel_axis, spacing=self.spacing)

    def colors(self, scale: IntensityScale, window: Window) -> np.ndarray:
        return scale.apply(self.raw(window))

    def raw(self, window: Window) -> np.ndarray:
        image = self.opened()
        with explained(self.path):
            raw = read_window(image.data, self.grid, window)
        raw = raw if self.channels is None else raw[..., self.channels]
        check_finite(raw)
        raw = raw if self.correct is None else self.correct(raw)
        if self.light is None:
            return raw
        light = unpool(self.light, pooling_factors(self.grid), window)
        return np.divide(raw, light[..., None], dtype=np.float32)
