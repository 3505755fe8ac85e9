"""Planes that workers write and read, a file for each tile. No pixel goes through the gatherer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import product
from pathlib import Path

import imagecodecs
import numpy as np

from coopcut._numerics.grid import Triple, Window, seen_from, shape_of
from coopcut._shared.files import write_bytes

Reader = Callable[[], np.ndarray]  # It is cheap to make and to send, and a worker calls it.
Tiles = Callable[[Window], Reader]  # For any window of the grid.


@dataclass(frozen=True, eq=False)
class StoredPlane:
    """Where each tile numbers its parts from 1, `rows` has their places among all tiles' parts."""

    folder: Path
    sides: Triple
    rows: Mapping[Path, slice]

    def at(self, window: Window, table: np.ndarray | None = None) -> Reader:
        """Return a reader of the stored values, or of each part's row in a table."""
        spans = zip(window, self.sides, strict=True)
        tiles = {}
        for corner in product(*(range(span.start // by * by, span.stop, by) for span, by in spans)):
            path = tile_path(self.folder, corner)
            own = None if table is None else np.append(table[:1], table[self.rows[path]])
            tiles[corner] = path, own
        return partial(_read, window, tiles)

    def painted(self, table: np.ndarray) -> Tiles:
        """Return the tiles in which each part has its value in a table. The first row is for 0."""
        return partial(self.at, table=table)


def changed(tiles: Tiles, change_for: Callable[[Window], Callable[..., np.ndarray]]) -> Tiles:
    """Return tiles that a worker passes through a function as it reads them."""
    return lambda window: partial(_changed, change_for(window), tiles(window))


def held(plane: np.ndarray) -> Tiles:
    """Return the tiles of a plane that is in memory."""
    return lambda window: partial(np.array, plane[window])


def tile_path(folder: Path, corner: tuple[int, ...]) -> Path:
    return folder / "-".join(map(str, corner))


def save_tile(path: Path, values: np.ndarray) -> None:
    np.save(file := BytesIO(), values, allow_pickle=False)
    write_bytes(path, bytes(imagecodecs.lz4f_encode(file.getvalue())))


def load_tile(path: Path) -> np.ndarray:
    return np.load(BytesIO(imagecodecs.lz4f_decode(path.read_bytes())), allow_pickle=False)


def _changed(change: Callable[..., np.ndarray], read: Reader) -> np.ndarray:
    return change(read())


def _read(
    window: Window, tiles: dict[tuple[int, ...], tuple[Path, np.ndarray | None]]
) -> np.ndarray:
    out = None
    for corner, (path, table) in tiles.items():
        stored = load_tile(path)
        z, y, x = map(slice, corner, np.add(corner, stored.shape[-3:]))
        part = stored[..., *seen_from((z, y, x), window)]
        part = part if table is None else table[part]
        if out is None:
            out = np.empty((*part.shape[:-3], *shape_of(window)), part.dtype)
        out[..., *seen_from(window, (z, y, x))] = part
    assert out is not None
    return out
