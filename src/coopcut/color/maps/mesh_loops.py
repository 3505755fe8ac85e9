"""The compiled loops of fitting a mesh.

Row i of a design matrix B holds `weights[i]` in the columns `corners[i]`.
"""

import numpy as np

from coopcut._numerics.kernels import kernel


@kernel
def sums(groups: np.ndarray, matrices: np.ndarray, count: int) -> np.ndarray:
    """Return the sum of the matrices in each group."""
    _, rows, columns = matrices.shape
    totals = np.zeros((count, rows, columns))
    for i in range(len(groups)):
        for row in range(rows):
            for column in range(columns):
                totals[groups[i], row, column] += matrices[i, row, column]
    return totals


@kernel
def interpolated(corners: np.ndarray, weights: np.ndarray, q: np.ndarray) -> np.ndarray:
    """Return Bq."""
    values = np.zeros((len(corners), q.shape[1]))
    for i in range(len(corners)):
        for k in range(corners.shape[1]):
            for axis in range(q.shape[1]):
                values[i, axis] += weights[i, k] * q[corners[i, k], axis]
    return values


@kernel
def normal_equations(
    corners: np.ndarray, weights: np.ndarray, Y: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return BᵀB and BᵀY."""
    normal, pull = np.zeros((count, count)), np.zeros((count, Y.shape[1]))
    for i in range(len(corners)):
        for k in range(corners.shape[1]):
            for other in range(corners.shape[1]):
                normal[corners[i, k], corners[i, other]] += weights[i, k] * weights[i, other]
            for axis in range(Y.shape[1]):
                pull[corners[i, k], axis] += weights[i, k] * Y[i, axis]
    return normal, pull


@kernel
def _volume(vertices: np.ndarray, cell: np.ndarray, edges: np.ndarray) -> float:
    d = len(edges)
    for row in range(d):
        for axis in range(d):
            edges[row, axis] = vertices[cell[row + 1], axis] - vertices[cell[0], axis]
    volume = 1.0
    for axis in range(d):
        pivot = axis
        for row in range(axis + 1, d):
            if abs(edges[row, axis]) > abs(edges[pivot, axis]):
                pivot = row
        if edges[pivot, axis] == 0:
            return 0.0
        if pivot != axis:
            volume = -volume
            for k in range(d):
                edges[axis, k], edges[pivot, k] = edges[pivot, k], edges[axis, k]
        volume *= edges[axis, axis]
        for row in range(axis + 1, d):
            factor = edges[row, axis] / edges[axis, axis]
            for k in range(axis, d):
                edges[row, k] -= factor * edges[axis, k]
    return volume


@kernel
def guarded_move(
    vertices: np.ndarray,
    goal: np.ndarray,
    cells: np.ndarray,
    stars: np.ndarray,
    star_starts: np.ndarray,
    first_volumes: np.ndarray,
    least_volume: float,
) -> None:
    """Move each vertex in turn towards its goal, as far as leaves its cells half their volume.

    A volume is linear in one vertex, so no cell is flat on the way, and the map stays a bijection.
    """
    d = vertices.shape[1]
    edges, start = np.empty((d, d)), np.empty(d)
    for vertex in range(len(vertices)):
        share = 1.0
        for cell in stars[star_starts[vertex] : star_starts[vertex + 1]]:
            now = _volume(vertices, cells[cell], edges) / first_volumes[cell]
            for axis in range(d):
                start[axis], vertices[vertex, axis] = vertices[vertex, axis], goal[vertex, axis]
            then = _volume(vertices, cells[cell], edges) / first_volumes[cell]
            for axis in range(d):
                vertices[vertex, axis] = start[axis]
            least = min(now, max(now / 2, least_volume))
            if then < least:
                share = min(share, (now - least) / (now - then))
        for axis in range(d):
            vertices[vertex, axis] += share * (goal[vertex, axis] - vertices[vertex, axis])
