"""Finishing a mask in tiles. To split it, each tile splits a wider view, and views are joined."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import DTypeLike

from coopcut._numerics.grid import Grid, Window
from coopcut.inputs.prompts import Prompts
from coopcut.measure.splitting.hills import Hills, joined_by
from coopcut.measure.splitting.merging import Merges, rough_sizes, usual_sizes
from coopcut.objects.finish import Parts, describe_parts
from coopcut.objects.view import View
from coopcut.runs.tiles.components import JOINING, PromptsFor, TiledParts, fill_holes
from coopcut.runs.tiles.passes import Answer, Pass, Passes
from coopcut.runs.tiles.planes import Reader, StoredPlane, Tiles, read_tiles, tile_path
from coopcut.runs.tiles.tiling import corner_of
from coopcut.segmentation.components import Components

MARGIN = {2: 128, 3: 24}  # An object up to this wide is seen whole from both sides of a seam.
SIZING_TILES = 16
SIZING, SPLITTING = "Sizing objects", "Separating objects"


@dataclass(frozen=True, eq=False)
class TiledMask:
    """Tiles of the user's labels. Without the networks' `levels`, the `colors` stand in."""

    tiles: Tiles
    dtype: DTypeLike
    passes: Passes
    prompts_for: PromptsFor
    levels: Tiles | None
    colors: Tiles

    def filled(self) -> Self:
        return replace(self, tiles=fill_holes(self.passes, self.tiles, self.prompts_for))

    def pieces(self) -> Parts[Self]:
        parts = TiledParts.of(self.passes, self.tiles, lambda window: self._view(window, 0).facts)
        return self._parts(parts.plane, parts.joined, parts.facts)

    def split(self, level: float) -> Parts[Self]:
        usual = self._usual_pixels()
        found = self.passes.run(
            SPLITTING, lambda tile: partial(self._view(tile).split, usual, level)
        )
        plane, facts = found.plane("parts", "facts"), found.rows("facts")
        links = self._agreed_links(found, plane, np.arange(len(facts)))
        return self._parts(plane, joined_by(links, len(facts)), facts)

    def _view(self, window: Window, margin: int | None = None) -> "_TileView":
        grid = self.passes.grid
        around, core = grid.with_margin(window, MARGIN[grid.ndim] if margin is None else margin)
        readers = self.tiles(around), self.levels and self.levels(around), self.colors(around)
        return _TileView(grid, window, core, self.prompts_for(window), *readers)

    def _parts(self, plane: StoredPlane, joined: np.ndarray, facts: np.ndarray) -> Parts[Self]:
        """Gather the facts of each tile's stored parts, given the whole that each belongs to."""
        wholes = np.zeros((joined.max() + 1, facts.shape[1]), np.int64)
        np.maximum.at(wholes, joined, facts)
        wholes[:, 0] = np.bincount(joined, facts[:, 0])
        return Parts.of(
            wholes,
            self.levels is not None,
            lambda table: replace(self, tiles=plane.painted(table[joined]), dtype=table.dtype),
        )

    def _usual_pixels(self) -> dict[int, float]:
        """Return the usual size of each label's objects in the fullest tiles, which all go by."""
        counts = self.passes.run(SIZING, lambda window: partial(_count, self.tiles(window)))
        fullest = [counts.windows[at] for at in np.argsort(-counts.joined("count"))[:SIZING_TILES]]
        found = self.passes.run(SIZING, lambda window: self._view(window).sizes, fullest)
        return usual_sizes(*found.joined("sizes", 1))

    def _agreed_links(self, split: Pass, plane: StoredPlane, rows: np.ndarray) -> np.ndarray:
        """Return the (end, link) of parts in two tiles that both tiles take for one object."""

        def work_for(window: Window) -> partial:
            grown, core = self.passes.grid.with_margin(window, 1)
            path = tile_path(split.folder / "seen", corner_of(window))
            seen = partial(read_tiles, grown, {corner_of(grown): (path, None)})
            first = plane.rows[tile_path(plane.folder, corner_of(window))].start
            return partial(_claims, plane.at(grown, rows), seen, first, core)

        claims = set(map(tuple, self.passes.run(JOINING, work_for).joined("claims").tolist()))
        links = sorted(claim for claim in claims if claim[::-1] in claims)
        return np.array(links, np.int64).reshape(-1, 2).T


@dataclass(frozen=True, eq=False)
class _TileView:
    """What a worker reads of a tile and its margin. `core` is the tile's place within that."""

    grid: Grid
    window: Window
    core: Window
    prompts: Callable[[], Prompts]
    labels: Reader
    levels: Reader | None
    colors: Reader

    def facts(self, parts: Components) -> np.ndarray:
        return self._described(parts.numbers, parts.owners[parts.numbers], self._levels())

    def sizes(self) -> Answer:
        """Return the (label or pixels, object) of the objects that lie mostly in the tile."""
        hills = self._hills(self.labels(), self._levels())
        inner = np.bincount(hills.numbers[self.core[-hills.numbers.ndim :]].reshape(-1))
        return {"sizes": np.array(rough_sizes(hills, inner), np.int64)}

    def split(self, usual_pixels: dict[int, float], level: float) -> Answer:
        """Number the tile's objects from 1. `seen` has them for one pixel round it too."""
        labels, levels = self.labels(), self._levels()
        objects = Merges.of(self._hills(labels, levels), usual_pixels).objects(level)
        objects = objects.reshape(labels.shape)
        own = 1 + np.flatnonzero(np.bincount(objects[self.core].reshape(-1))[1:])
        table = np.zeros(objects.max() + 1, np.min_scalar_type(len(own)))
        table[own] = 1 + np.arange(len(own))
        grown, core = Grid(labels.shape).with_margin(self.core, 1)
        seen = table[objects[grown]]
        facts = self._described(seen[core], labels[self.core], levels)
        return {"plane/parts": seen[core], "plane/seen": seen, "facts": facts[1:]}

    def _levels(self) -> np.ndarray | None:
        return self.levels() if self.levels else None

    def _hills(self, labels: np.ndarray, levels: np.ndarray | None) -> Hills:
        colors = self.colors() if levels is None and labels.any() else None
        return View(Grid(labels.shape, self.grid.spacing), levels, colors).hills(labels)

    def _described(
        self, numbers: np.ndarray, labels: np.ndarray, levels: np.ndarray | None
    ) -> np.ndarray:
        levels = None if levels is None else levels[:, *self.core]
        return describe_parts(numbers, labels, self.prompts().seeds, levels, self.window, self.grid)


def _count(read: Reader) -> Answer:
    return {"count": np.array([np.count_nonzero(read())])}


def _claims(read_parts: Reader, read_seen: Reader, first: int, core: Window) -> Answer:
    """Pair each part beside a tile with the tile's own part that it is seen to belong to."""
    parts, seen = read_parts(), read_seen()
    parts[core] = 0
    is_shared = (parts > 0) & (seen > 0)
    pairs = np.stack([parts[is_shared], seen[is_shared] + np.int64(first - 1)])
    pairs, counts = np.unique(pairs, axis=1, return_counts=True)
    # Two views may differ by a pixel, so a part goes to the object that has most of it.
    claims = dict(pairs[:, np.argsort(counts, kind="stable")].T.tolist())
    return {"claims": np.array(list(claims.items()), np.int64).reshape(-1, 2)}
