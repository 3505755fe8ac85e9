"""Bridges over the faint gaps in thin parts, so that a broken vessel lies on one contour.

Fronts grow from the pieces through the background, and a pixel costs the log-odds against it.
Where a front meets another, or another piece, is the cheapest path between the two. The paths are
taken cheapest first, as in Kruskal's spanning tree, if each side has more evidence than they cost.
"""

import heapq
from typing import NamedTuple

import numpy as np

from coopcut._numerics.grid import Grid, Triple
from coopcut._numerics.kernels import inlined, kernel
from coopcut.boundary.regions import Regions

DEAREST_BRIDGE = 12.0  # In log-odds.
STEP_COST = 0.3  # Added at each pixel, which bounds a bridge's length.
# A bridge starts at a line: a part that runs on for LINE_LENGTH pixels, with at most this
# cross-section. So cells, or spots, that nearly touch stay apart.
LINE_LENGTH = 6
WIDEST_LINE = {2: 4.0, 3: 20.0}


class _Fronts(NamedTuple):
    """For each pixel reached: the path's cost, the pixel before it, and the one that it left."""

    cost: np.ndarray
    previous: np.ndarray
    origin: np.ndarray  # plus 1, so that 0 is not reached


def bridged(indices: np.ndarray, odds: np.ndarray, fixed: np.ndarray, grid: Grid) -> np.ndarray:
    """Return object indices with a path one pixel wide across each gap that is worth it.

    Parameters
    ----------
    indices
        0 is background, and i + 1 is object i. It covers the grid, or a window of it.
    odds : (object, *shape)
    fixed
        The seeds, which no bridge crosses.
    grid
    """
    pieces = Regions.of_objects(indices, odds, fixed)
    if len(pieces.evidence) < 3 or indices.all():
        return indices
    offsets = np.concatenate([grid.neighbour_offsets, -grid.neighbour_offsets])
    fronts = _Fronts(*(np.zeros(indices.size, kind) for kind in (np.float32, np.int32, np.int32)))
    spacing = grid.unit_spacing[-grid.ndim :]
    most_pixels = WIDEST_LINE[grid.ndim] * (LINE_LENGTH + 1) / (spacing / spacing.min()).prod()
    numbers, flat_odds = pieces.numbers, odds.reshape(len(odds), -1)
    budgets = np.minimum(pieces.evidence, DEAREST_BRIDGE)
    costs, ends = _grow_fronts(
        fronts, numbers, indices.ravel(), flat_odds, fixed.ravel(), offsets, budgets
    )
    joined, order, reach = indices.copy(), np.argsort(costs, kind="stable"), grid.gaps(LINE_LENGTH)
    _join(
        joined.ravel(),
        fronts,
        numbers,
        pieces.evidence,
        costs[order],
        ends[order],
        reach,
        most_pixels,
    )
    return joined


@kernel
def _is_on_line(numbers: np.ndarray, p: int, reach: Triple, most_pixels: float) -> bool:
    depth, rows, columns = numbers.shape
    z, y, x = p // (rows * columns), p // columns % rows, p % columns
    count, runs_on = 0, False
    for k in range(max(z - reach[0], 0), min(z + reach[0] + 1, depth)):
        for j in range(max(y - reach[1], 0), min(y + reach[1] + 1, rows)):
            for i in range(max(x - reach[2], 0), min(x + reach[2] + 1, columns)):
                if numbers[k, j, i] == numbers[z, y, x]:
                    count += 1
                    runs_on |= 0 < abs(k - z) == reach[0]
                    runs_on |= 0 < abs(j - y) == reach[1] or 0 < abs(i - x) == reach[2]
    return runs_on and count <= most_pixels


@inlined
def _price(odds: np.ndarray, row: int, p: int, is_background: bool) -> float:
    return max(-odds[row, p], 0.0) + STEP_COST if is_background else 0.0


@kernel
def _grow_fronts(
    fronts: _Fronts,
    numbers: np.ndarray,
    indices: np.ndarray,
    odds: np.ndarray,
    fixed: np.ndarray,
    offsets: np.ndarray,
    budgets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Run Dijkstra's search from all pieces at once, each as far as its budget reaches.

    Return, for each meeting of two pieces' fronts, the path's cost and the two pixels that met.
    """
    (depth, rows, columns), piece = numbers.shape, numbers.ravel()
    steps = (offsets[:, 0] * rows + offsets[:, 1]) * columns + offsets[:, 2]
    half_lengths = np.sqrt((offsets * offsets).sum(axis=1)) / 2
    is_rim = np.zeros(indices.size, np.bool_)
    for step in steps:
        first, last = max(-step, 0), indices.size - max(step, 0)
        here, there, rim = indices[first:last], indices[first + step :], is_rim[first:last]
        for p in range(here.size):
            rim[p] |= (here[p] != 0) & (there[p] == 0)
    starts = np.flatnonzero(is_rim)
    fronts.origin[starts] = starts + 1
    # The others' fronts find the piece with the longest rim, which spares most of the work.
    starts = starts[piece[starts] != np.bincount(piece[starts]).argmax()]
    heap = [(np.float32(0), 0) for _ in range(0)]  # Empty, with a type for numba.
    meetings = []
    started = 0
    while started < starts.size or heap:
        if started < starts.size:
            so_far, p, started = np.float32(0), starts[started], started + 1
        else:
            so_far, p = heapq.heappop(heap)
            if so_far > fronts.cost[p]:
                continue
        origin = fronts.origin[p] - 1
        row = indices[origin] - 1
        z, y, x = p // (rows * columns), p // columns % rows, p % columns
        price = _price(odds, row, p, indices[p] == 0)
        for d in range(len(steps)):
            k, j, i, q = z + offsets[d, 0], y + offsets[d, 1], x + offsets[d, 2], p + steps[d]
            if not (0 <= k < depth and 0 <= j < rows and 0 <= i < columns):
                continue
            is_open = indices[q] == 0 and fixed[q] == 0
            next_price = _price(odds, row, q, is_open)
            cost = np.float32(so_far + half_lengths[d] * (price + next_price))
            other = fronts.origin[q] - 1
            if is_open and cost < budgets[piece[origin]] and (other < 0 or cost < fronts.cost[q]):
                fronts.cost[q], fronts.previous[q], fronts.origin[q] = cost, p, origin + 1
                heapq.heappush(heap, (cost, q))
            elif other >= 0 and piece[other] != piece[origin] and fronts.cost[q] <= so_far:
                total = cost + fronts.cost[q]
                if indices[other] == indices[origin] and total < DEAREST_BRIDGE:
                    meetings.append((total, p, q))
    costs, ends = np.empty(len(meetings)), np.empty((len(meetings), 2), np.int64)
    for n, meeting in enumerate(meetings):
        costs[n], ends[n, 0], ends[n, 1] = meeting
    return costs, ends


@inlined
def _root(parents: np.ndarray, piece: int) -> int:
    while parents[piece] != piece:
        parents[piece] = parents[parents[piece]]
        piece = parents[piece]
    return piece


@kernel
def _join(
    indices: np.ndarray,
    fronts: _Fronts,
    numbers: np.ndarray,
    evidence: np.ndarray,
    costs: np.ndarray,
    ends: np.ndarray,
    reach: Triple,
    most_pixels: float,
) -> None:
    """Draw, in order, each path that joins two trees of pieces which can both afford it."""
    parents, piece = np.arange(evidence.size), numbers.ravel()
    for n in range(costs.size):
        first, last = fronts.origin[ends[n, 0]] - 1, fronts.origin[ends[n, 1]] - 1
        a, b = _root(parents, piece[first]), _root(parents, piece[last])
        if a == b or costs[n] > min(evidence[a], evidence[b]):
            continue
        if not (
            _is_on_line(numbers, first, reach, most_pixels)
            or _is_on_line(numbers, last, reach, most_pixels)
        ):
            continue
        parents[b] = a
        evidence[a] += evidence[b] - costs[n]
        for p in ends[n]:
            while indices[p] == 0:
                indices[p], p = indices[first], fronts.previous[p]
