"""The table of a mask that is too large to hold. Each piece is measured whole, in its own box."""

from dataclasses import dataclass
from functools import partial
from math import prod

import numpy as np

from coopcut._numerics.grid import Window
from coopcut.measure.regions import Columns
from coopcut.measure.table import measure_objects
from coopcut.runs.tiles.components import Pieces
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.tiling import LazyImage, corner_of
from coopcut.runs.tiles.work import Answer

LARGEST_BOX = 16_000_000  # In pixels. A piece that needs more gets only its area.
MEASURING = "Measuring"


def measure_pieces(passes: Passes, image: LazyImage, pieces: Pieces, each_piece: bool) -> Columns:
    """Return `measure_objects`'s table with a row for each piece, in order of label."""
    grid, count = image.grid, len(pieces.labels)
    sides = np.array([part.stop for part in passes.windows[0]])
    extents = pieces.stops - pieces.starts
    is_long = (2 * extents > sides + 1).any(axis=1)
    is_measured = extents.prod(axis=1, dtype=float) <= LARGEST_BOX

    def work_for(window: Window) -> partial:
        # A tile measures the pieces whose boxes start in it: short ones together, long ones alone.
        is_own = is_measured & (pieces.starts // sides * sides == corner_of(window)).all(axis=1)
        groups = [np.flatnonzero(is_own & ~is_long), *np.flatnonzero(is_own & is_long)[:, None]]
        crops = []
        for group in filter(len, groups):
            # With a margin, only the image's edge cuts an object off. Thinning goes by parity.
            starts = np.maximum(pieces.starts[group].min(axis=0) - 2, 0) // 2 * 2
            stops = np.minimum(pieces.stops[group].max(axis=0) + 2, grid.shape)
            z, y, x = map(slice, starts.tolist(), stops.tolist())
            box = z, y, x
            numbers = pieces.numbers_in(box)
            is_wanted = np.isin(numbers, group, kind="table")
            crops.append(_Crop(box, np.packbits(is_wanted), numbers[is_wanted].astype(np.uint32)))
        return partial(_measure_crops, image, crops)

    passes.run(MEASURING, work_for)
    table: Columns = {"area": pieces.pixels * prod(grid.spacing[-grid.ndim :])}
    for _, answer in passes.answers(MEASURING):
        for name in (it for it in answer if it not in ("label", "pixels", "pieces")):
            table.setdefault(name, np.full(count, np.nan))[answer["label"] - 1] = answer[name]
    if is_measured.all():
        table |= {it: table[it].astype(int) for it in ("tips", "branch_points") if it in table}
    table |= {"pixels": pieces.pixels, "pieces": np.ones(count, int)}
    order = np.argsort(pieces.labels, kind="stable")
    names = {"label": (labels := pieces.labels[order].astype(np.int64))}
    if each_piece:
        names["piece"] = np.arange(1, count + 1) - np.searchsorted(labels, labels)
    return names | {name: column[order] for name, column in table.items()}


@dataclass(frozen=True, eq=False)
class _Crop:
    """Some pieces in a box, packed: a bit for each pixel, and the index of each one that is set."""

    box: Window
    bits: np.ndarray
    indices: np.ndarray

    def numbers(self) -> np.ndarray:
        numbers = np.zeros([part.stop - part.start for part in self.box], np.uint32)
        numbers.flat[np.flatnonzero(np.unpackbits(self.bits))] = self.indices + 1
        return numbers


def _measure_crops(image: LazyImage, crops: list[_Crop]) -> Answer:
    """Return the pieces' columns, in which `label` is a piece's index plus 1."""
    ndim, tables = image.grid.ndim, []
    spacing = image.grid.spacing[-ndim:]
    for crop in crops:
        numbers = crop.numbers()
        shape = numbers.shape[-ndim:]
        pixels = image.raw(crop.box).reshape(*shape, -1)
        table = measure_objects(numbers.reshape(shape), spacing, image=pixels).objects
        for axis, start in zip("zyx"[-ndim:], corner_of(crop.box)[-ndim:] * spacing, strict=True):
            table[f"centroid_{axis}"] += start
        tables.append(table)
    return {name: np.concatenate([it[name] for it in tables]) for name in (tables or [{}])[0]}
