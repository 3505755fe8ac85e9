"""The size and skeleton length of the objects in a mask."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from skimage.measure import label as connected_pieces
from skimage.morphology import skeletonize

from coopcut._shared.errors import InputError

SMOOTHING_ROUNDS = 3


@dataclass(frozen=True)
class Measurement:
    """One object. `size` is its area or volume, and with `length` is in the spacing's unit."""

    label: int
    pieces: int
    pixels: int
    size: float
    length: float


def measure_objects(
    labels: np.ndarray, spacing: Sequence[float] | None = None, *, each_piece: bool = False
) -> list[Measurement]:
    """Measure each non-zero label of a 2-D or 3-D mask, or each connected piece of each.

    The length is that of the whole skeleton, with all its branches.
    """
    steps = np.ones(labels.ndim) if spacing is None else np.asarray(spacing, float)
    if labels.ndim not in (2, 3) or steps.shape != (labels.ndim,):
        raise InputError(f"Cannot measure a mask of shape {labels.shape} with spacing {spacing}.")
    pieces, count = connected_pieces(labels, return_num=True)
    values, pixels = np.zeros(count, np.int64), np.zeros(count, np.int64)
    points = [np.empty((0, 1 + labels.ndim), np.intp)]
    for index, box in enumerate(ndimage.find_objects(pieces) if count else []):
        piece = pieces[box] == index + 1
        values[index], pixels[index] = labels[box].flat[piece.argmax()], np.count_nonzero(piece)
        if pixels[index] > 1:
            points.append(np.insert(_skeleton(piece), 0, index, axis=1))
    lengths = _lengths(np.concatenate(points), steps, count)

    order = np.argsort(values, kind="stable")
    breaks = np.arange(1, count) if each_piece else np.flatnonzero(np.diff(values[order])) + 1
    groups = np.split(order, breaks) if count else []
    return [
        Measurement(
            label=int(values[group[0]]),
            pieces=len(group),
            pixels=int(pixels[group].sum()),
            size=float(pixels[group].sum() * math.prod(steps)),
            length=float(lengths[group].sum()),
        )
        for group in groups
    ]


def _skeleton(piece: np.ndarray) -> np.ndarray:
    """Return the indices of a piece's skeleton."""
    if piece.ndim == 2:
        return np.argwhere(skeletonize(piece))
    # Lee's thinning erases a tube whose widths are both even. Grown by a voxel, they are odd.
    grown = ndimage.maximum_filter(np.pad(piece, (0, 1)), 2, mode="constant")
    plain, regrown = np.argwhere(skeletonize(piece)), np.argwhere(skeletonize(grown))
    return regrown if len(regrown) > 1.2 * len(plain) + 2 else plain


def _lengths(points: np.ndarray, steps: np.ndarray, count: int) -> np.ndarray:
    """Return the length of each piece's skeleton, from rows of (piece, *position)."""
    if not len(points):
        return np.zeros(count)
    padded = tuple(points.max(axis=0) + 3)
    places = np.ravel_multi_index(tuple(points.T + 1), padded)  # The rows are already in order.
    starts, ends = [], []
    for offset in product((-1, 0, 1), repeat=len(steps)):
        if offset > (0,) * len(steps):
            wanted = np.ravel_multi_index(tuple((points + 1 + (0, *offset)).T), padded)
            found = np.searchsorted(places, wanted) % len(places)
            starts.append(np.flatnonzero(places[found] == wanted))
            ends.append(found[starts[-1]])
    start, end = np.concatenate(starts), np.concatenate(ends)
    positions = points[:, 1:] * steps
    weights = np.linalg.norm(positions[start] - positions[end], axis=1)
    # The tree drops the diagonals that cut corners, and one step from each loop.
    graph = sparse.csr_array(
        (weights, (start.astype(np.int32), end.astype(np.int32))), (len(points),) * 2
    )
    tree = minimum_spanning_tree(graph).tocoo()

    # A staircase is up to 8% longer than the line that it follows, so it is smoothed first.
    links = ((tree + tree.T) > 0).astype(float)
    inner = np.asarray(links.sum(axis=1)).ravel() == 2
    for _ in range(SMOOTHING_ROUNDS):
        positions[inner] = (positions[inner] + (links @ positions)[inner]) / 3
    edges = np.linalg.norm(positions[tree.row] - positions[tree.col], axis=1)
    return np.bincount(points[tree.row, 0], edges, minlength=count)
