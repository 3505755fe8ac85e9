"""The least-cost path between two pixels, by Dijkstra's search.

scikit-image's `MCP_Geometric` does the same, but holds the GIL, which would stall the window.
"""

import heapq
from itertools import product

import numpy as np

from coopcut._numerics.grid import Grid
from coopcut._numerics.kernels import kernel


def least_cost_path(costs: np.ndarray, grid: Grid, ends: np.ndarray) -> np.ndarray:
    """Return the pixels (point, axis) from the first end to the second.

    A step to any of the 8 or 26 neighbours costs its length times the mean cost of its two pixels.
    """
    rim = np.array([grid.ndim == 3, 1, 1], int)
    walled = np.pad(costs.astype(np.float32), rim[:, None], constant_values=np.inf)
    offsets = np.array([step for step in product(*(range(-n, n + 1) for n in rim)) if any(step)])
    steps = offsets @ (walled[0].size, walled.shape[2], 1)
    lengths = np.linalg.norm(offsets * grid.unit_spacing, axis=1)
    start, stop = np.ravel_multi_index(tuple((ends + rim).T), walled.shape)
    path = _search(walled.reshape(-1), steps, lengths, start, stop)
    return np.transpose(np.unravel_index(path, walled.shape)) - rim


@kernel
def _search(
    costs: np.ndarray, steps: np.ndarray, lengths: np.ndarray, start: int, stop: int
) -> np.ndarray:
    distances, came_by = np.full(costs.size, np.inf), np.zeros(costs.size, np.uint8)
    distances[start] = 0.0
    frontier = [(0.0, start)]
    while frontier[0][1] != stop:
        distance, here = heapq.heappop(frontier)
        if distance > distances[here]:
            continue
        for way in range(len(steps)):
            there = here + steps[way]
            through = distance + lengths[way] * (costs[here] + costs[there])
            if through < distances[there]:
                distances[there], came_by[there] = through, way
                heapq.heappush(frontier, (through, there))
    path = [stop]
    while path[-1] != start:
        path.append(path[-1] - steps[came_by[path[-1]]])
    return np.array(path[::-1])
