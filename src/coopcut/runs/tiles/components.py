"""Changing whole components of a mask, where one may wind through many tiles."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import numpy as np
import zarr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from coopcut._numerics.components import label_components
from coopcut._numerics.grid import FACES, Grid, Triple, Window
from coopcut._shared.progress import Monitor
from coopcut.cut.edges import neighbour_regions
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import BACKGROUND
from coopcut.segmentation.components import Components, bridging_reach, unseeded

Tile = tuple[Window, np.ndarray]
NO_REACH = (0, 0, 0)


class TiledComponents:
    """Does what `drop_unseeded_components` and `change_objects` do, holding one tile at a time.

    Each step takes and yields tiles of object indices. `store` is an int64 plane of the whole
    grid, for the number of each pixel's part: a component within its own tile.
    """

    def __init__(self, store: zarr.Array | np.ndarray, grid: Grid, monitor: Monitor) -> None:
        self._store, self._grid, self._monitor = store, grid, monitor
        self.left_out = 0

    def drop_unseeded(
        self, tiles: Iterable[Tile], prompts_at: Callable[[Window], Prompts]
    ) -> Iterator[Tile]:
        """Keep only the components that the user pointed at."""
        reach = bridging_reach(self._grid)
        find = partial(Components.of, reach=reach)
        windows, owners, is_seeded = self._number(
            tiles, find, lambda window, parts: parts.seeded(prompts_at(window))
        )
        joined = self._join(windows, owners, find, reach)
        is_dropped = unseeded(owners, np.isin(joined, joined[is_seeded]))
        self.left_out = np.unique(joined[is_dropped]).size
        yield from self._painted(windows, owners * ~is_dropped)

    def fill_holes(
        self, tiles: Iterable[Tile], prompts_at: Callable[[Window], Prompts]
    ) -> Iterator[Tile]:
        """Fill the background that one object encloses, unless it has a background stroke."""

        def stays_open(window: Window, parts: Components) -> np.ndarray:
            is_open = self._on_border(window, parts)
            is_open[parts.numbers[prompts_at(window).seeds == BACKGROUND]] = True
            return is_open

        # With 1 added, the background has parts too.
        raised = ((window, indices + np.uint8(1)) for window, indices in tiles)
        windows, owners, is_open = self._number(raised, _joined_by_faces, stays_open)
        joined = self._join(windows, owners, _joined_by_faces, NO_REACH)
        indices = owners - np.uint8(1)
        lowest, highest = np.full(len(owners), 255, np.uint8), np.zeros(len(owners), np.uint8)
        for stored in self._with_margins(windows, 1):
            for offset in FACES:
                here, there = (stored[it] for it in neighbour_regions(stored.shape, offset))
                differs = here != there
                for hole, wall in np.stack([here[differs], there[differs]])[[[0, 1], [1, 0]]]:
                    hole, wall = joined[hole[indices[wall] > 0]], indices[wall[indices[wall] > 0]]
                    np.minimum.at(lowest, hole, wall)
                    np.maximum.at(highest, hole, wall)
        is_filled = (indices == 0) & (lowest == highest)[joined] & ~np.isin(joined, joined[is_open])
        yield from self._painted(windows, np.where(is_filled, highest[joined], indices))

    def drop_pieces(
        self, tiles: Iterable[Tile], least_pixels: float, drop_border: bool
    ) -> Iterator[Tile]:
        """Drop the pieces that are too small and, if asked, those at the image's edge."""

        def weigh(window: Window, parts: Components) -> np.ndarray:
            pixels = np.bincount(parts.numbers.reshape(-1), minlength=len(parts.owners))
            return np.where(drop_border & self._on_border(window, parts), -np.inf, pixels)

        find = partial(Components.of, reach=NO_REACH)
        windows, owners, pixels = self._number(tiles, find, weigh)
        joined = self._join(windows, owners, find, NO_REACH)
        is_kept = np.bincount(joined, pixels)[joined] >= least_pixels
        yield from self._painted(windows, owners * is_kept)

    def _number(
        self,
        tiles: Iterable[Tile],
        find: Callable[[np.ndarray], Components],
        describe: Callable[[Window, Components], np.ndarray],
    ) -> tuple[list[Window], np.ndarray, np.ndarray]:
        """Store each tile's parts. Return the windows, and each part's value and description."""
        windows, owners, facts, last = [], [np.zeros(1, np.uint8)], [np.zeros(1, bool)], 0
        for window, plane in tiles:
            parts = find(plane)
            self._store[window] = np.where(plane > 0, parts.numbers + np.int64(last), 0)
            windows.append(window)
            owners.append(parts.owners[1:])
            facts.append(describe(window, parts)[1:])
            last += len(owners[-1])
        return windows, np.concatenate(owners), np.concatenate(facts)

    def _join(
        self,
        windows: list[Window],
        owners: np.ndarray,
        find: Callable[[np.ndarray], Components],
        reach: Triple,
    ) -> np.ndarray:
        """Return, for each part, the component of the whole that it belongs to."""
        links = []
        for stored in self._with_margins(windows, 2 * max(reach) + 1):
            across = find(owners[stored])
            member = np.zeros(len(across.owners), np.int64)
            member[across.numbers] = stored
            partner = member[across.numbers]
            differs = partner != stored
            links.append(np.unique(stored[differs] * len(owners) + partner[differs]))
        ends = np.divmod(np.concatenate(links), len(owners))
        graph = coo_array((np.ones(len(ends[0]), bool), ends), (len(owners), len(owners)))
        return connected_components(graph, directed=False)[1]

    def _with_margins(self, windows: list[Window], margin: int) -> Iterator[np.ndarray]:
        for done, window in enumerate(windows):
            self._monitor.report("Joining pieces", done / len(windows))
            yield np.asarray(self._store[self._grid.with_margin(window, margin)[0]])

    def _painted(self, windows: list[Window], indices: np.ndarray) -> Iterator[Tile]:
        for done, window in enumerate(windows):
            self._monitor.report("Changing pieces", done / len(windows))
            yield window, indices[np.asarray(self._store[window])]

    def _on_border(self, window: Window, parts: Components) -> np.ndarray:
        touches = np.zeros(len(parts.owners), bool)
        for axis, (span, side) in enumerate(zip(window, self._grid.shape, strict=True)):
            for end, is_edge in ((0, span.start == 0), (-1, span.stop == side)):
                if is_edge and side > 1:
                    touches[parts.numbers.take(end, axis)] = True
        return touches


def _joined_by_faces(plane: np.ndarray) -> Components:
    numbers, count = label_components(plane, corners=False)
    owners = np.zeros(count + 1, np.uint8)
    owners[numbers] = plane
    return Components(numbers, owners)
