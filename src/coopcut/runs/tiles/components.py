"""Changing whole components of a mask, where one may wind through many tiles.

Each tile numbers its own components, which are its parts. The parts that meet at a seam are joined.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy import ndimage

from coopcut._numerics.grid import FACES, Grid, Triple, Window
from coopcut.cut.edges import neighbour_regions
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import BACKGROUND
from coopcut.measure.numbered import find_pieces
from coopcut.measure.splitting.hills import joined_by
from coopcut.runs.tiles.passes import Answer, Pass, Passes
from coopcut.runs.tiles.planes import Reader, StoredPlane, Tiles, changed
from coopcut.runs.tiles.tiling import corner_of
from coopcut.segmentation.components import Components, unseeded

PromptsFor = Callable[[Window], Callable[[], Prompts]]
Find = Callable[[np.ndarray], Components]
Describe = Callable[[Components], np.ndarray]
JOINING = "Joining pieces"


def of_any_labels(plane: np.ndarray, connectivity: int | None = None) -> Components:
    """Find the connected pieces of each label, which here may be any whole number."""
    numbers, owners = find_pieces(plane, connectivity)
    return Components(numbers, owners.astype(plane.dtype))


@dataclass(frozen=True, eq=False)
class TiledParts:
    """Each part's value, its description and the whole that it belongs to. Row 0 is background."""

    plane: StoredPlane
    owners: np.ndarray
    facts: np.ndarray
    joined: np.ndarray

    @classmethod
    def of(
        cls,
        passes: Passes,
        tiles: Tiles,
        describe_for: Callable[[Window], Describe],
        find: Find = of_any_labels,
        margin: int = 1,
    ) -> Self:
        """Find the parts. `find` joins no pixels that are further apart than `margin`."""
        found = passes.run(
            JOINING, lambda window: partial(_number, tiles(window), find, describe_for(window))
        )
        plane, owners = found.plane("parts", "owners"), found.rows("owners")
        seams = _with_margins(passes, partial(_links, find, margin), plane, owners, margin)
        return cls(
            plane, owners, found.rows("facts"), joined_by(seams.joined("links", 1), len(owners))
        )


def drop_unseeded(
    passes: Passes, tiles: Tiles, prompts_for: PromptsFor, reach: Triple
) -> tuple[Tiles, int]:
    """Keep only the components that the user pointed at, and count the others."""
    find, margin = partial(Components.of, reach=reach), 2 * max(reach) + 1
    parts = TiledParts.of(
        passes, tiles, lambda window: partial(_are_seeded, prompts_for(window)), find, margin
    )
    is_dropped = unseeded(parts.owners, np.isin(parts.joined, parts.joined[parts.facts]))
    return parts.plane.painted(parts.owners * ~is_dropped), np.unique(parts.joined[is_dropped]).size


def fill_holes(passes: Passes, tiles: Tiles, prompts_for: PromptsFor) -> Tiles:
    """Fill the background that one object encloses, unless it has a background stroke."""
    # With 1 added, the background has parts too.
    parts = TiledParts.of(
        passes,
        changed(tiles, lambda _: partial(np.add, 1, dtype=np.int64)),
        lambda window: partial(_are_open, prompts_for(window), window, passes.grid),
        partial(of_any_labels, connectivity=1),
    )
    joined = parts.joined
    labels = (parts.owners - 1).clip(0).astype(np.min_scalar_type(parts.owners.max() - 1))
    holes, walls = _with_margins(passes, _walls, parts.plane, labels, 1).joined("pairs", 1)
    lowest, highest = np.full_like(labels, labels.max()), np.zeros_like(labels)
    np.minimum.at(lowest, joined[holes], labels[walls])
    np.maximum.at(highest, joined[holes], labels[walls])
    is_filled = (labels == 0) & (lowest == highest)[joined] & ~np.isin(joined, joined[parts.facts])
    return parts.plane.painted(np.where(is_filled, highest[joined], labels))


@dataclass(frozen=True, eq=False)
class Pieces:
    """A stored mask's connected pieces, each with its label, its size and its (piece, axis) box."""

    labels: np.ndarray
    pixels: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    parts: TiledParts

    @classmethod
    def of(cls, passes: Passes, tiles: Tiles) -> Self:
        parts = TiledParts.of(passes, tiles, lambda window: partial(_boxes, window))
        count, of_part, facts = parts.joined.max(), parts.joined[1:] - 1, parts.facts[1:]
        starts, stops = np.full((count, 3), max(passes.grid.shape)), np.zeros((count, 3), int)
        np.minimum.at(starts, of_part, facts[:, :3])
        np.maximum.at(stops, of_part, facts[:, 3:6])
        labels = parts.owners[1:][np.unique(of_part, return_index=True)[1]]
        return cls(labels, np.bincount(of_part, facts[:, 6]).astype(int), starts, stops, parts)

    def painted(self, values: np.ndarray) -> Tiles:
        """Return the tiles in which each piece has its value, and the background 0."""
        return self.parts.plane.painted(np.insert(values, 0, 0)[self.parts.joined])


def _with_margins(
    passes: Passes, work: Callable[..., Answer], plane: StoredPlane, owners: np.ndarray, margin: int
) -> Pass:
    """Give each tile's worker readers of the parts in and round it, and of their values."""
    tables = np.arange(len(owners)), owners

    def work_for(window: Window) -> partial:
        grown = passes.grid.with_margin(window, margin)[0]
        return partial(work, *(plane.at(grown, table) for table in tables))

    return passes.run(JOINING, work_for)


def _number(read: Reader, find: Find, describe: Describe) -> Answer:
    parts = find(read())
    numbers = parts.numbers.astype(np.min_scalar_type(len(parts.owners)))
    return {"plane/parts": numbers, "owners": parts.owners[1:], "facts": describe(parts)[1:]}


def _links(find: Find, margin: int, read_parts: Reader, read_owners: Reader) -> Answer:
    """Return the (end, link) of the parts that join across the seams at which a tile starts."""
    parts, owners, links = read_parts(), read_owners(), [np.empty((2, 0), int)]
    for axis in np.flatnonzero(np.array(parts.shape) > 1):
        seam = (*[slice(None)] * axis, slice(2 * margin))
        across, stored = find(owners[seam]), parts[seam]
        member = np.zeros(len(across.owners), int)
        member[across.numbers] = stored
        pairs = np.stack([stored, member[across.numbers]])
        links.append(np.unique(pairs[:, pairs[0] != pairs[1]], axis=1))
    return {"links": np.hstack(links)}


def _walls(read_parts: Reader, read_labels: Reader) -> Answer:
    """Return the (hole or wall, pair) of each part of the background and each object beside it."""
    parts, is_object, pairs = read_parts(), read_labels() > 0, []
    for regions in (neighbour_regions(parts.shape, offset) for offset in FACES):
        for hole, wall in (regions, regions[::-1]):
            meet = ~is_object[hole] & is_object[wall]
            pairs.append(np.stack([parts[hole][meet], parts[wall][meet]]))
    return {"pairs": np.unique(np.hstack(pairs), axis=1)}


def _are_seeded(prompts: Callable[[], Prompts], parts: Components) -> np.ndarray:
    return parts.seeded(prompts())


def _are_open(
    prompts: Callable[[], Prompts], window: Window, grid: Grid, parts: Components
) -> np.ndarray:
    """Return whether each part has a background stroke, or meets the image's edge."""
    is_open = np.zeros(len(parts.owners), bool)
    is_open[parts.numbers[prompts().seeds == BACKGROUND]] = True
    for axis, (span, side) in enumerate(zip(window, grid.shape, strict=True)):
        for end, is_edge in ((0, span.start == 0), (-1, span.stop == side)):
            if is_edge and side > 1:
                is_open[parts.numbers.take(end, axis)] = True
    return is_open


def _boxes(window: Window, parts: Components) -> np.ndarray:
    """Return each part's three starts, its three stops and its size."""
    spans = [
        [part.start for part in box] + [part.stop for part in box]
        for box in ndimage.find_objects(parts.numbers)
    ]
    corners = np.array([[0] * 6, *spans]) + np.tile(corner_of(window), 2)
    return np.column_stack([corners, np.bincount(parts.numbers.reshape(-1))])
