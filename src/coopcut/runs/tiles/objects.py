"""Separating objects in tiles. Each tile splits a wider view, and the views are joined."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np
import zarr

from coopcut._numerics.grid import Grid, Window
from coopcut.inputs.intensity import IntensityScale
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import BACKGROUND
from coopcut.measure.splitting.automatic import split_objects, usual_size
from coopcut.runs.tiles.components import Tile, joined_by, on_border
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.tiling import LazyImage
from coopcut.runs.tiles.work import Answer
from coopcut.settings import Settings

MARGIN = {2: 128, 3: 24}  # An object up to this wide is seen whole from both sides of a seam.
SIZING_TILES = 8
SIZING, SPLITTING = "Sizing objects", "Separating objects"


@dataclass(frozen=True, eq=False)
class TiledSplitter:
    """Does what `change_objects` does with `split`, for a stored plane of object indices."""

    passes: Passes
    image: LazyImage
    scale: IntensityScale
    indices: zarr.Array
    prompts_at: Callable[[Window], Prompts]
    settings: Settings

    def split(self, usual_pixels: float | None, store: zarr.Array) -> tuple[Iterator[Tile], int]:
        """Return the tiles of objects numbered from 1, and their count. `store` is for int64."""
        self.passes.run(SPLITTING, partial(self._work_for, usual_pixels or self._usual_pixels()))
        grid, firsts, pixels = self.image.grid, [], [np.zeros(1)]
        for window, answer in self.passes.answers(SPLITTING):
            numbers = answer["numbers"][grid.with_margin(window, 1)[1]]
            firsts.append(sum(map(len, pixels)) - 1)
            store[window] = np.where(numbers > 0, numbers + np.int64(firsts[-1]), 0)
            sizes = np.bincount(numbers.reshape(-1), minlength=answer["numbers"].max() + 1)
            is_cut_off = self.settings.drop_border & on_border(numbers, len(sizes), window, grid)
            pixels.append(np.where(is_cut_off, -np.inf, sizes)[1:])
        part_pixels = np.concatenate(pixels)
        joined = joined_by(self._agreed_links(store, firsts), len(part_pixels))
        least = (self.settings.min_size or 0) / prod(grid.spacing[-grid.ndim :])
        is_kept = np.bincount(joined, part_pixels) >= max(least, 1)
        table = (np.cumsum(is_kept) * is_kept)[joined]
        tiles = ((window, table[np.asarray(store[window])]) for window in self.passes.windows)
        return tiles, int(table.max())

    def _work_for(self, usual_pixels: float | None, window: Window) -> partial:
        grid = self.image.grid
        view = grid.with_margin(window, MARGIN[grid.ndim])[0]
        keep = self.prompts_at(view).seeds > BACKGROUND if self.settings.min_size is None else True
        given = self.image, self.scale, np.asarray(self.indices[view]), usual_pixels, keep
        return partial(_split_view, window, *given)

    def _usual_pixels(self) -> float | None:
        """Return the usual object's size in the fullest tiles, which all then go by."""
        windows = self.passes.windows
        counts = np.array([np.count_nonzero(np.asarray(self.indices[it])) for it in windows])
        fullest = [windows[it] for it in np.argsort(-counts, kind="stable")[:SIZING_TILES]]
        few = self.passes.over(fullest)
        few.run(SIZING, partial(self._work_for, None))
        sizes = np.concatenate([answer["sizes"] for _, answer in few.answers(SIZING, "sizes")])
        return usual_size(sizes) if sizes.size else None

    def _agreed_links(self, store: zarr.Array, firsts: list[int]) -> np.ndarray:
        """Return the (end, link) of parts in two tiles that both tiles take for one object."""
        claims = set[tuple[int, int]]()
        for first, (window, answer) in zip(firsts, self.passes.answers(SPLITTING), strict=True):
            grown, core = self.image.grid.with_margin(window, 1)
            stored, seen = np.array(store[grown]), answer["numbers"].astype(np.int64)
            stored[core] = 0
            is_shared = (stored > 0) & (seen > 0)
            pairs = np.stack([stored[is_shared], seen[is_shared] + first])
            pairs, counts = np.unique(pairs, axis=1, return_counts=True)
            # Two views may differ by a pixel, so a part goes to the object that has most of it.
            claims.update(dict(pairs[:, np.argsort(counts, kind="stable")].T.tolist()).items())
        links = sorted(claim for claim in claims if claim[::-1] in claims)
        return np.array(links, np.int64).reshape(-1, 2).T


def _split_view(
    window: Window,
    image: LazyImage,
    scale: IntensityScale,
    indices: np.ndarray,
    usual_pixels: float | None,
    keep: np.ndarray | bool,
) -> Answer:
    """Return the objects of a tile and one pixel round it, and the sizes of all in its view."""
    grid = image.grid
    view, core = grid.with_margin(window, MARGIN[grid.ndim])
    numbers, shape = np.zeros(indices.shape, np.uint8), indices.shape[-grid.ndim :]
    if indices.any():
        numbers = split_objects(
            indices.reshape(shape),
            np.moveaxis(scale.apply(image.raw(view)), 0, -1).reshape(*shape, -1),
            spacing=grid.spacing[-grid.ndim :],
            usual_pixels=usual_pixels,
            keep=keep if isinstance(keep, bool) else keep.reshape(shape),
        ).reshape(indices.shape)
    sizes = np.bincount(numbers.reshape(-1))[1:]
    ringed = numbers[Grid(indices.shape).with_margin(core, 1)[0]]
    return {"numbers": ringed, "sizes": sizes[sizes > 0]}
