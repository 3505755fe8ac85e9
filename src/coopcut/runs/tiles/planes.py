"""Planes that workers write and read, a file for each tile. No pixel goes through the gatherer."""

import json
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from itertools import product
from pathlib import Path
from zipfile import ZipFile

import imagecodecs
import numpy as np

from coopcut._numerics.grid import Grid, Triple, Window, seen_from, shape_of, windows_of
from coopcut._shared.files import write_bytes

# A few to each side of a usual tile, so that a neighbour can read its margin without the rest.
CHUNK_SHAPES = {2: (1, 512, 512), 3: (40, 40, 40)}

Reader = Callable[[], np.ndarray]  # It is cheap to make and to send, and a worker calls it.
Corner = tuple[int, ...]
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
        return partial(read_tiles, window, tiles)

    def painted(self, table: np.ndarray) -> Tiles:
        """Return the tiles in which each part has its value in a table. The first row is for 0."""
        return partial(self.at, table=table)


def changed(tiles: Tiles, change_for: Callable[[Window], Callable[..., np.ndarray]]) -> Tiles:
    """Return tiles that a worker passes through a function as it reads them."""
    return lambda window: partial(_changed, change_for(window), tiles(window))


def held(plane: np.ndarray) -> Tiles:
    """Return the tiles of a plane that is in memory."""
    return lambda window: partial(np.array, plane[window])


def tile_path(folder: Path, corner: Corner) -> Path:
    return folder / "-".join(map(str, corner))


def save_tile(path: Path, values: np.ndarray) -> None:
    """Store (..., depth, rows, columns) values as a zip of chunks, each named after its window."""
    *_, depth, rows, columns = values.shape
    grid = Grid((depth, rows, columns))
    with ZipFile(file := BytesIO(), "w") as chunks:
        for window in windows_of(grid, CHUNK_SHAPES[grid.ndim]):
            np.save(chunk := BytesIO(), values[..., *window], allow_pickle=False)
            name = json.dumps([(span.start, span.stop) for span in window])
            chunks.writestr(name, imagecodecs.lz4f_encode(chunk.getvalue()))
    write_bytes(path, file.getvalue())


def read_tiles(
    window: Window, tiles: Mapping[Corner, tuple[Path, np.ndarray | None]]
) -> np.ndarray:
    """Return a window of the tiles at these corners, each looked up in its table if it has one."""
    out = None
    for corner, (path, table) in tiles.items():
        for place, stored in _chunks_in(window, path, corner):
            part = stored[..., *seen_from(place, window)]
            part = part if table is None else table[part]
            if out is None:
                out = np.empty((*part.shape[:-3], *shape_of(window)), part.dtype)
            out[..., *seen_from(window, place)] = part
    assert out is not None
    return out


def _chunks_in(window: Window, path: Path, corner: Corner) -> Iterator[tuple[Window, np.ndarray]]:
    """Yield those of a tile's chunks that meet a window, with their places on the grid."""
    with ZipFile(path) as chunks:
        for name in chunks.namelist():
            spans = zip(corner, json.loads(name), strict=True)
            z, y, x = (slice(first + start, first + stop) for first, (start, stop) in spans)
            pairs = zip((z, y, x), window, strict=True)
            if all(own.start < wanted.stop and wanted.start < own.stop for own, wanted in pairs):
                content = imagecodecs.lz4f_decode(chunks.read(name))
                yield (z, y, x), np.load(BytesIO(content), allow_pickle=False)


def _changed(change: Callable[..., np.ndarray], read: Reader) -> np.ndarray:
    return change(read())
