"""Leaving out the pieces with no stroke, where a piece may wind through many tiles."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from coopcut._numerics.grid import Grid, Window
from coopcut._shared.progress import Monitor
from coopcut.runs.tiles.sharing import Marks
from coopcut.runs.tiles.tiling import corner_of
from coopcut.segmentation.components import bridged_pieces, bridging_reach


class Pieces:
    """The pieces of every object in a stored plane of object indices, numbered tile by tile."""

    def __init__(self, indices: Any, grid: Grid, windows: list[Window], monitor: Monitor) -> None:
        self._indices, self._grid, self._windows, self._monitor = indices, grid, windows, monitor
        self.left_out = 0

    def _numbered(self, step: str) -> Iterator[tuple[Window, np.ndarray, int, np.ndarray, int]]:
        """Yield a tile, its indices, one object's index, that object's pieces, and the last number.

        The pieces reach one pixel into the next tiles, so that neighbours share some pixels.
        """
        reach, last = bridging_reach(self._grid), 0
        for done, window in enumerate(self._windows):
            self._monitor.report(step, done / len(self._windows))
            read, core = self._grid.with_margin(window, max(reach) + 1)
            stored = np.asarray(self._indices[read])
            shared = tuple(slice(part.start, part.stop + 1) for part in core)
            indices = stored[core].copy()
            for index in np.flatnonzero(np.bincount(stored.reshape(-1))[1:]) + 1:
                pieces, count = bridged_pieces(stored == index, reach)
                pieces = np.where(pieces[shared] > 0, pieces[shared] + np.int64(last), 0)
                last += count
                yield window, indices, int(index), pieces, last

    def pointed_at(self, marks: Marks) -> Iterator[tuple[Window, np.ndarray]]:
        """Yield each tile that holds an object, with only the pieces that a stroke touches."""
        is_kept, step = self._kept(marks), "Leaving out pieces"
        pending = None
        for window, indices, index, pieces, _ in self._numbered(step):
            if pending and pending[0] != window:
                yield pending
            indices[(indices == index) & ~is_kept[pieces[*map(slice, indices.shape)]]] = 0
            pending = window, indices
        if pending:
            yield pending

    def _kept(self, marks: Marks) -> np.ndarray:
        nothing = np.zeros(0, np.int64)
        places, owners, pointed, present, count = [nothing], [nothing], [nothing], [nothing], 0
        for window, indices, index, pieces, last in self._numbered("Joining pieces"):
            inside, count = pieces[*map(slice, indices.shape)], last
            pointed.append(np.unique(inside[marks(window) == index + 1]))
            present.append(np.unique(inside[indices == index]))
            on_rim = np.ones(pieces.shape, bool)
            inner = [slice(1, -1) if side > 1 else slice(None) for side in self._grid.shape]
            on_rim[*inner] = False
            on_rim &= pieces > 0
            at = np.array(np.nonzero(on_rim)) + corner_of(window)[:, None]
            places.append(256 * np.ravel_multi_index(tuple(at), self._grid.shape) + index)
            owners.append(pieces[on_rim])
        # Two pieces that hold the same pixel of the same object are one.
        place = np.concatenate(places)
        order = np.argsort(place)
        owner, same = np.concatenate(owners)[order], np.diff(place[order]) == 0
        links = np.ones(same.sum(), bool), (owner[:-1][same], owner[1:][same])
        _, whole = connected_components(coo_array(links, (count + 1,) * 2), directed=False)
        is_kept = np.isin(whole, whole[np.concatenate(pointed)])
        seen = np.concatenate(present)
        self.left_out = np.unique(whole[seen[~is_kept[seen]]]).size
        return is_kept
