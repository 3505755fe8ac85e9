"""Local filters of a plane: smoothing at doubling scales, curvature, and edge-aware diffusion.

Smoothing is about 25 times as fast as SciPy's, on 0.3 MP.
"""

from collections.abc import Iterator

import numpy as np

from coopcut._numerics.grid import Grid, Triple
from coopcut._numerics.kernels import pointer, vector_inlined, vector_kernel

f32 = np.float32


def smooth(plane: np.ndarray, gaps: Triple) -> np.ndarray:
    """Apply [1 4 6 4 1]/16 along each axis, with so many steps between its taps."""
    plane = np.ascontiguousarray(plane, f32)
    if gaps[0]:
        plane = _smooth(plane.reshape(1, len(plane), -1), gaps[0], 0).reshape(plane.shape)
    return _smooth(plane, gaps[1], gaps[2])


def scales(plane: np.ndarray, grid: Grid, count: int) -> Iterator[np.ndarray]:
    """Yield the plane smoothed to σ ≈ 1, 2.2, 4.6, 9.2, ... pixels (the à trous cascade)."""
    for level in range(count):
        plane = smooth(plane, grid.gaps(2**level))
        yield plane


def widened(plane: np.ndarray, grid: Grid, count: int) -> np.ndarray:
    """Return the last of so many `scales`."""
    *_, widest = scales(plane, grid, count)
    return widest


@vector_inlined
def _binomial(a: f32, b: f32, c: f32, d: f32, e: f32) -> f32:
    return (a + e) * f32(1 / 16) + (b + d) * f32(4 / 16) + c * f32(6 / 16)


@vector_kernel
def _smooth(plane: np.ndarray, dy: int, dx: int) -> np.ndarray:
    depth, rows, columns = plane.shape
    out = np.empty_like(plane)
    padded = np.empty(columns + 4 * dx, f32)
    for z in range(depth):
        for y in range(rows):
            a, b, c = plane[z, max(y - 2 * dy, 0)], plane[z, max(y - dy, 0)], plane[z, y]
            d, e = plane[z, min(y + dy, rows - 1)], plane[z, min(y + 2 * dy, rows - 1)]
            inner = padded[2 * dx :]
            for x in range(columns):
                inner[x] = _binomial(a[x], b[x], c[x], d[x], e[x])
            for x in range(2 * dx):
                padded[x], inner[columns + x] = inner[0], inner[columns - 1]
            b, d, e, line = padded[dx:], padded[3 * dx :], padded[4 * dx :], out[z, y]
            for x in range(columns):
                line[x] = _binomial(padded[x], b[x], inner[x], d[x], e[x])
    return out


def curvatures(plane: np.ndarray, gaps: Triple) -> np.ndarray:
    """Return the Hessian's least and greatest eigenvalue, and the gradient's length.

    The eigenvalues are mean ± √((n−1)/n)·‖deviation‖, which is exact in 2-D and bounds them in 3-D.
    """
    padded = np.pad(np.asarray(plane, f32), [(gap, gap) for gap in gaps], mode="edge")
    out = np.empty((3, *plane.shape), f32)
    _curvatures(padded, out, *gaps)
    return out


@vector_kernel
def _curvatures(padded: np.ndarray, out: np.ndarray, dz: int, dy: int, dx: int) -> None:
    _, depth, rows, columns = out.shape
    j, k = dy * padded.shape[2], dz * padded.shape[1] * padded.shape[2]
    share = f32(1 / 3 if dz else 1 / 2)
    for z in range(depth):
        for y in range(rows):
            v = pointer(padded, ((z + dz) * padded.shape[1] + y + dy) * padded.shape[2] + dx)
            mean, spread, slope = out[0, z, y], out[1, z, y], out[2, z, y]
            mean[:], spread[:], slope[:] = 0, 0, 0
            for a, b in ((dx, j), (j, k), (k, dx)):
                if a:
                    for x in range(columns):
                        bend, rise = v[x + a] + v[x - a] - v[x] - v[x], v[x + a] - v[x - a]
                        mean[x] += bend * share
                        spread[x] += bend * bend
                        slope[x] += rise * rise
                if a and b:
                    for x in range(columns):
                        twist = v[x + a + b] + v[x - a - b] - v[x + a - b] - v[x - a + b]
                        spread[x] += twist * twist * f32(1 / 8)
            for x in range(columns):
                reach = np.sqrt(
                    max(spread[x] - mean[x] * mean[x] / share, f32(0)) * (f32(1) - share)
                )
                mean[x], spread[x], slope[x] = mean[x] - reach, mean[x] + reach, np.sqrt(slope[x])


def diffuse(plane: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Smooth a plane without crossing edges, by Gastal and Oliveira's recursive filter (2011).

    `links[axis][p]`, below 1, is how much of p carries over to its next neighbour on that axis.
    """
    out = np.array(plane, f32, order="C")
    depth, rows, columns = out.shape
    for _ in range(2):
        _diffuse_rows(out.reshape(-1, columns), links[2].reshape(-1, columns))
        _diffuse_across(out, links[1])
        if depth > 1:
            _diffuse_across(out.reshape(1, depth, rows * columns), links[0].reshape(1, depth, -1))
    return out


@vector_kernel
def _diffuse_rows(rows: np.ndarray, links: np.ndarray) -> None:
    count, columns = rows.shape
    value, link = pointer(rows, 0), pointer(links, 0)
    # Eight rows advance together, since each step of one row waits for the step before.
    for first in range(0, count * columns, 8 * columns):
        last = min(first + 8 * columns, count * columns)
        for x in range(1, columns):
            for p in range(first + x, last, columns):
                value[p] += link[p - 1] * (value[p - 1] - value[p])
        for x in range(columns - 2, -1, -1):
            for p in range(first + x, last, columns):
                value[p] += link[p] * (value[p + 1] - value[p])


@vector_kernel
def _diffuse_across(plane: np.ndarray, links: np.ndarray) -> None:
    depth, rows, columns = plane.shape
    for z in range(depth):
        for step in range(2 * rows - 2):
            y = step + 1 if step < rows - 1 else 2 * rows - 3 - step
            source = y - 1 if step < rows - 1 else y + 1
            line, other, link = plane[z, y], plane[z, source], links[z, min(y, source)]
            for x in range(columns):
                line[x] += link[x] * (other[x] - line[x])
