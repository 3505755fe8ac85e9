"""Connected components of a plane, found by joining the runs along its rows."""

import numpy as np

from coopcut._numerics.grid import Window
from coopcut._numerics.kernels import inlined, kernel
from coopcut._shared.label_values import starts_run


def label_components(plane: np.ndarray, corners: bool = True) -> tuple[np.ndarray, int]:
    """Return the number of each pixel's component, in raster order, and their count.

    The plane is boolean or uint8. Neighbours with one value are joined, and 0 stays 0.
    """
    flat, columns = plane.reshape(-1).view(np.uint8), plane.shape[2]
    is_start = starts_run(flat)
    is_start[::columns] = True
    starts = np.append(np.flatnonzero(is_start), flat.size)
    first_runs = np.searchsorted(starts, np.arange(0, flat.size + 1, columns))
    values, parents = flat[starts[:-1]], np.arange(len(starts) - 1)
    _join_runs(parents, starts, values, first_runs, plane.shape[1], columns, int(corners))
    numbers = np.cumsum((parents == np.arange(len(parents))) & (values > 0), dtype=np.int32)
    own = np.repeat(numbers[parents] * (values > 0), np.diff(starts))
    return own.reshape(plane.shape), int(numbers[-1])


def bounding_window(mask: np.ndarray) -> Window:
    """Return the least window that holds a mask, which must not be empty."""
    rows = np.asarray(mask.any(axis=2))
    z, y, x = map(np.flatnonzero, (rows.any(axis=1), rows.any(axis=0), mask.any(axis=(0, 1))))
    return slice(z[0], z[-1] + 1), slice(y[0], y[-1] + 1), slice(x[0], x[-1] + 1)


@inlined
def root(parents: np.ndarray, member: int) -> int:
    """Return the root of a member's tree in a union-find forest."""
    while parents[member] != member:
        parents[member] = parents[parents[member]]
        member = parents[member]
    return member


@kernel
def _join_runs(
    parents: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    first_runs: np.ndarray,
    rows: int,
    columns: int,
    reach: int,
) -> None:
    """Point each run at the first run of its component."""
    for row in range(len(first_runs) - 1):
        for dz in range(2 if row >= rows else 1):
            for dy in range(-reach, reach + 1) if dz else range(-1, 0):
                if not 0 <= row % rows + dy < rows:
                    continue
                other = row - dz * rows + dy
                first, shift = first_runs[other], (row - other) * columns
                for run in range(first_runs[row], first_runs[row + 1]):
                    while starts[first + 1] + shift + reach <= starts[run]:
                        first += 1
                    for near in range(first, first_runs[other + 1]):
                        if values[run] == 0 or starts[near] + shift - reach >= starts[run + 1]:
                            break
                        if values[near] == values[run]:
                            a, b = root(parents, run), root(parents, near)
                            parents[max(a, b)] = min(a, b)
    for run in range(len(parents)):
        parents[run] = parents[parents[run]]
