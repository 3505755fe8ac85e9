"""Leaving out the components with no stroke, where one may wind through many tiles."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
import zarr
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from coopcut._numerics.grid import Grid, Window
from coopcut._shared.progress import Monitor
from coopcut.inputs.prompts import Prompts
from coopcut.segmentation.components import Components, bridging_reach, unseeded

Tile = tuple[Window, np.ndarray]


class TiledComponents:
    """Does what `drop_unseeded_components` does, holding one tile at a time.

    `store` is an int64 plane of the whole grid, for the number of each pixel's component.
    """

    def __init__(self, store: zarr.Array | np.ndarray, grid: Grid, monitor: Monitor) -> None:
        self._store, self._grid, self._monitor = store, grid, monitor
        self._reach = bridging_reach(grid)
        self.left_out = 0

    def drop_unseeded(
        self, tiles: Iterable[Tile], prompts_at: Callable[[Window], Prompts]
    ) -> Iterator[Tile]:
        """Yield each tile of object indices again, with only the components to keep."""
        windows, owners, is_seeded = self._number(tiles, prompts_at)
        joined = self._join(windows, owners)
        is_dropped = unseeded(owners, np.isin(joined, joined[is_seeded]))
        self.left_out = np.unique(joined[is_dropped]).size
        owners[is_dropped] = 0
        for done, window in enumerate(windows):
            self._monitor.report("Leaving out pieces", done / len(windows))
            yield window, owners[np.asarray(self._store[window])]

    def _number(
        self, tiles: Iterable[Tile], prompts_at: Callable[[Window], Prompts]
    ) -> tuple[list[Window], np.ndarray, np.ndarray]:
        """Store each tile's own components, and return each one's object and seeding."""
        windows, owners, is_seeded, last = [], [np.zeros(1, np.uint8)], [np.zeros(1, bool)], 0
        for window, indices in tiles:
            components = Components.of(indices, self._reach)
            self._store[window] = np.where(indices > 0, components.numbers + np.int64(last), 0)
            windows.append(window)
            owners.append(components.owners[1:])
            is_seeded.append(components.seeded(prompts_at(window))[1:])
            last += len(owners[-1])
        return windows, np.concatenate(owners), np.concatenate(is_seeded)

    def _join(self, windows: list[Window], owners: np.ndarray) -> np.ndarray:
        """Return, for each tile's component, the component of the whole that it is part of."""
        links = []
        for done, window in enumerate(windows):
            self._monitor.report("Joining pieces", done / len(windows))
            seen, _ = self._grid.with_margin(window, 2 * max(self._reach) + 1)
            stored = np.asarray(self._store[seen])
            across = Components.of(owners[stored], self._reach)
            member = np.zeros(len(across.owners), np.int64)
            member[across.numbers] = stored
            partner = member[across.numbers]
            differs = partner != stored
            links.append(np.unique(stored[differs] * len(owners) + partner[differs]))
        ends = np.divmod(np.concatenate(links), len(owners))
        graph = coo_array((np.ones(len(ends[0]), bool), ends), (len(owners), len(owners)))
        return connected_components(graph, directed=False)[1]
