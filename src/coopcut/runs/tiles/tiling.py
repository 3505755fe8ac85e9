"""How an image is divided into tiles, and how a worker reads one."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from coopcut import io
from coopcut._numerics.grid import Grid, Triple, Window, unpool
from coopcut.inputs.intensity import check_finite
from coopcut.inputs.prepared_image import pooling_factors
from coopcut.io.axes import ChannelAxis
from coopcut.io.formats import explained
from coopcut.io.units import Spacing

TILE_SIDE = {2: 2048, 3: 160}


def tile_windows(grid: Grid, side: int, multiples: Triple) -> list[Window]:
    """Return nearly equal tiles, whose sides are whole numbers of the overview's cells."""
    along = []
    for length, multiple in zip(grid.shape, multiples, strict=True):
        count = -(-length // side)
        step = -(-length // (count * multiple)) * multiple
        along.append([slice(start, min(start + step, length)) for start in range(0, length, step)])
    return [(z, y, x) for z, y, x in product(*along)]


def corner_of(window: Window) -> np.ndarray:
    return np.array([part.start for part in window])


def read_window(array: Any, grid: Grid, window: Window) -> np.ndarray:
    """Return a (depth, rows, columns, channel) window of a channels-last array, lazy or not."""
    part = array.reshape(*grid.shape, -1)[window]
    return part if isinstance(part, np.ndarray) else part.compute(scheduler="synchronous")


@dataclass(frozen=True, eq=False)
class LazyImage:
    """An image file that each worker opens for itself, and its corrections.

    `light` is the shading to divide out, on the overview.
    """

    path: Path
    channel_axis: ChannelAxis
    spacing: Spacing | None
    grid: Grid
    correct: Callable[[np.ndarray], np.ndarray] | None = None
    light: np.ndarray | None = None

    def raw(self, window: Window) -> np.ndarray:
        image = io.open_image(self.path, channel_axis=self.channel_axis, spacing=self.spacing)
        with explained(self.path):
            raw = read_window(image.data, self.grid, window)
        check_finite(raw)
        raw = raw if self.correct is None else self.correct(raw)
        if self.light is None:
            return raw
        light = unpool(self.light, pooling_factors(self.grid), window)
        return np.divide(raw, light[..., None], dtype=np.float32)
