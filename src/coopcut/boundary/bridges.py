"""Bridges over the faint gaps in thin parts, so that a broken vessel lies on one contour.

Fronts grow from the lines through the background, and a pixel costs the log-odds against it.
Where one meets another piece, or its front, is the cheapest path between them. The paths are taken
cheapest first, as in Kruskal's spanning tree, if each side has more evidence than they cost.
"""

from typing import NamedTuple

import numpy as np

from coopcut._numerics.components import root
from coopcut._numerics.grid import Grid, Triple
from coopcut._numerics.kernels import kernel, pointer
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
    if len(pieces.evidence) < 3:
        return indices
    offsets = np.concatenate([grid.neighbour_offsets, -grid.neighbour_offsets])
    fronts = _Fronts(*(np.zeros(indices.size, kind) for kind in (np.float32, np.int32, np.int32)))
    spacing = grid.unit_spacing[-grid.ndim :]
    most_pixels = WIDEST_LINE[grid.ndim] * (LINE_LENGTH + 1) / (spacing / spacing.min()).prod()
    numbers, flat_odds = pieces.numbers, odds.reshape(len(odds), -1)
    _, rows, columns = numbers.shape
    steps = offsets @ (rows * columns, columns, 1)
    rim = _rim(indices.ravel(), steps)
    fronts.origin[rim] = rim + 1
    starts = rim[_are_on_lines(numbers, rim, grid.gaps(LINE_LENGTH), most_pixels)]
    # A weak piece's front goes no farther than it could pay for.
    budgets = np.minimum(pieces.evidence, DEAREST_BRIDGE)
    costs, ends = _grow_fronts(
        fronts, starts, numbers, indices.ravel(), flat_odds, fixed.ravel(), offsets, steps, budgets
    )
    joined, order = indices.copy(), np.argsort(costs, kind="stable")
    parents = np.arange(len(pieces.evidence))
    _join(joined.ravel(), fronts, numbers, parents, pieces.evidence, costs[order], ends[order])
    return joined


@kernel
def _are_on_lines(
    numbers: np.ndarray, pixels: np.ndarray, reach: Triple, most_pixels: float
) -> np.ndarray:
    depth, rows, columns = numbers.shape
    answers = np.zeros(pixels.size, np.bool_)
    for n, p in enumerate(pixels):
        z, y, x = p // (rows * columns), p // columns % rows, p % columns
        own, count, runs_on = numbers[z, y, x], 0, False
        left, right = max(x - reach[2], 0), min(x + reach[2], columns - 1)
        # The nearest slices come first, since those soonest show a part to be thick.
        for turn in range(2 * reach[0] + 1):
            k = z + (turn + 1) // 2 * (1 if turn % 2 else -1)
            for j in range(max(y - reach[1], 0), min(y + reach[1] + 1, rows)):
                if not 0 <= k < depth or count > most_pixels:
                    break
                row, found = pointer(numbers, (k * rows + j) * columns), 0
                for i in range(left, right + 1):
                    found += row[i] == own
                count += found
                runs_on |= found > 0 and (0 < abs(k - z) == reach[0] or 0 < abs(j - y) == reach[1])
                runs_on |= 0 < x - left == reach[2] and row[left] == own
                runs_on |= 0 < right - x == reach[2] and row[right] == own
        answers[n] = runs_on and count <= most_pixels
    return answers


def _rim(indices: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return the objects' pixels that are a step from the background."""
    reach = steps.max()
    is_background, is_near = np.pad(indices == 0, reach), np.zeros(indices.size, bool)
    for step in steps:
        is_near |= is_background[reach + step :][: indices.size]
    return np.flatnonzero(is_near & (indices != 0))


def _grow_fronts(
    fronts: _Fronts,
    starts: np.ndarray,
    numbers: np.ndarray,
    indices: np.ndarray,
    odds: np.ndarray,
    fixed: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    budgets: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Run Dijkstra's search from some pixels of the rim, as far as each piece's budget reaches.

    Return, for each meeting of two pieces, the path's cost and the two pixels that met.
    """
    neighbours = offsets, steps, np.linalg.norm(offsets, axis=1) / 2
    waiting, settled = starts, 0.0
    costs, ends = [np.empty(0)], [np.empty((0, 2), np.int64)]
    while waiting.size:
        # A step beyond the rim costs STEP_COST or more, so nothing can undercut these pixels.
        is_ready, settled = fronts.cost[waiting] <= np.float64(settled), settled + STEP_COST
        ready = waiting[is_ready]
        most = ready.size * len(steps)
        found = np.empty(most, np.int64), np.empty(most), np.empty((most, 2), np.int64)
        planes = numbers, indices, odds, fixed
        reached, met = _advance(fronts, ready, *planes, *neighbours, budgets, *found)
        waiting = np.concatenate([waiting[~is_ready], found[0][:reached]])
        costs.append(found[1][:met].copy())
        ends.append(found[2][:met].copy())
    return np.concatenate(costs), np.concatenate(ends)


@kernel
def _advance(
    fronts: _Fronts,
    ready: np.ndarray,
    numbers: np.ndarray,
    indices: np.ndarray,
    odds: np.ndarray,
    fixed: np.ndarray,
    offsets: np.ndarray,
    steps: np.ndarray,
    half_lengths: np.ndarray,
    budgets: np.ndarray,
    newly_reached: np.ndarray,
    meeting_costs: np.ndarray,
    meeting_ends: np.ndarray,
) -> tuple[int, int]:
    """Step on from some pixels. Return how many new pixels and meetings the last arrays hold."""
    (depth, rows, columns), piece = numbers.shape, pointer(numbers, 0)
    costs, previous, origins = fronts
    reached = met = 0
    for p in ready:
        so_far, origin = costs[p], origins[p] - 1
        row, own = indices[origin] - 1, piece[origin]
        z, y, x = p // (rows * columns), p // columns % rows, p % columns
        price = 0.0 if indices[p] else max(-odds[row, p], 0.0) + STEP_COST
        for d in range(len(steps)):
            k, j, i, q = z + offsets[d, 0], y + offsets[d, 1], x + offsets[d, 2], p + steps[d]
            if not (0 <= k < depth and 0 <= j < rows and 0 <= i < columns) or piece[q] == own:
                continue
            next_price = 0.0 if indices[q] else max(-odds[row, q], 0.0) + STEP_COST
            cost, other = so_far + half_lengths[d] * (price + next_price), origins[q] - 1
            if other >= 0 and costs[q] <= so_far:
                is_same_object = indices[other] == indices[origin]
                if piece[other] != own and is_same_object and cost + costs[q] < DEAREST_BRIDGE:
                    meeting_costs[met] = cost + costs[q]
                    meeting_ends[met, 0], meeting_ends[met, 1] = p, q
                    met += 1
            elif cost < budgets[own] and indices[q] == 0 and fixed[q] == 0:
                if other < 0:
                    newly_reached[reached], reached = q, reached + 1
                if other < 0 or cost < costs[q]:
                    costs[q], previous[q], origins[q] = cost, p, origin + 1
    return reached, met


@kernel
def _join(
    indices: np.ndarray,
    fronts: _Fronts,
    numbers: np.ndarray,
    parents: np.ndarray,
    evidence: np.ndarray,
    costs: np.ndarray,
    ends: np.ndarray,
) -> None:
    """Draw, in order, each path that joins two trees of pieces which can both afford it."""
    piece = pointer(numbers, 0)
    for n in range(costs.size):
        first, last = fronts.origin[ends[n, 0]] - 1, fronts.origin[ends[n, 1]] - 1
        a, b = root(parents, piece[first]), root(parents, piece[last])
        if a == b or costs[n] > min(evidence[a], evidence[b]):
            continue
        parents[b] = a
        evidence[a] += evidence[b] - costs[n]
        for p in ends[n]:
            while indices[p] == 0:
                indices[p], p = indices[first], fronts.previous[p]
