"""Bridging the gaps where a neurite is too faint for its mask, so that what lies beyond counts."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree
from scipy.spatial import KDTree
from skimage.measure import label as connected_pieces

from coopcut.measure.neighbors import dilated
from coopcut.measure.regions import perimeters
from coopcut.measure.skeleton.centerlines import Skeleton, find_skeleton, pixels_under
from coopcut.measure.skeleton.courses import HEADING_REACH, headings
from coopcut.measure.skeleton.rays import unit

# These are in widths of the class.
MAX_GAP = 8
MAX_COST = 20  # A bridge costs its length, and more if it turns.
SURE_COST = 3  # Tips that face each other this well are joined even if both reach an object.
MIN_LENGTH = 10  # Of the usual piece. Rods and puncta are shorter, and are objects of their own.
MAX_TURN, TURN = 0.7, 0.3  # In radians. A turn by the second doubles a bridge's cost.


def find_bridges(inside: np.ndarray, distances: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Return the pixels that join a class's loose lines, along their course, to the objects.

    `distances` is the length of the path from an object: 0 within one, and infinite with no path.
    """
    bridges, away = np.zeros_like(inside), distances[inside]
    if not away.size:
        return bridges
    padded = np.pad(inside, 1).astype(np.int32)
    # A band is 2 area / perimeter wide, and a tube 4 volume / surface.
    width = 2 * (inside.ndim - 1) * len(away) * spacing.prod() / perimeters(padded, 1, spacing)[0]
    if np.median(away) <= 2 * width:  # It lies in or round the objects, as myelin does.
        return bridges
    skeleton, _ = find_skeleton(padded, spacing, np.array([0, width / spacing.min()]))
    pieces = connected_pieces(inside)[pixels_under(skeleton, inside.shape)]
    lengths = np.bincount(pieces, skeleton.point_lengths)
    if lengths @ lengths <= MIN_LENGTH * width * lengths.sum():
        return bridges

    is_object = distances == 0
    outlines = np.argwhere(is_object & dilated(~is_object, [1] * inside.ndim))
    points = np.vstack([skeleton.points, outlines]) * spacing
    # All that reaches an object is group 0.
    groups = pieces * np.isinf(distances[pixels_under(skeleton, inside.shape)])
    starts, ends = _spans(skeleton, points, np.pad(groups, (0, len(outlines))), width)
    radii = skeleton.diameters[starts] / 2
    for start, end, radius in zip(points[starts], points[ends], radii, strict=True):
        _draw(bridges, start, end, max(radius, np.linalg.norm(spacing) / 2), spacing)
    return bridges & ~inside & ~is_object


def _spans(skeleton: Skeleton, points: np.ndarray, groups: np.ndarray, width: float) -> np.ndarray:
    """Return the (tip, point) pairs to join. The points are the skeleton's, and then others."""
    runs, is_tip = skeleton.runs, skeleton.is_tip.reshape(-1)
    lengths = runs.reduce(np.add, skeleton.point_lengths)
    tips = np.concatenate([runs.first, runs.last])[is_tip]
    ahead = np.zeros_like(points)
    ahead[tips] = -headings(skeleton, lengths, HEADING_REACH * width)[is_tip]
    near = KDTree(points[tips]).sparse_distance_matrix(
        KDTree(points), MAX_GAP * width, output_type="ndarray"
    )
    tip, point, gap = tips[near["i"]], near["j"], near["v"]
    way = unit(points[point] - points[tip])
    turn, turn_back = (
        np.arccos((sign * way * ahead[at]).sum(axis=1).clip(-1, 1))
        for sign, at in ((1, tip), (-1, point))
    )
    faces = turn_back < MAX_TURN
    costs = (gap + width) * (1 + np.where(faces, (turn**2 + turn_back**2) / 2, turn**2) / TURN**2)
    is_usable = (gap > 0) & (turn < MAX_TURN) & (costs < MAX_COST * width)
    # Two tips that face each other are far likelier one line than a tip and a side are.
    costs /= np.where(faces, 4, 1)
    usable = np.flatnonzero(is_usable & (faces | (groups[tip] != groups[point])))
    usable = usable[np.argsort(costs[usable], kind="stable")]
    best = usable[np.sort(np.unique(tip[usable], return_index=True)[1])]
    spans, target = np.stack([tip[best], point[best]]), np.full(len(points), -1)
    target[spans[0]] = spans[1]
    is_mutual = target[spans[1]] == spans[0]

    # Spans are used as far as they are needed to reach an object: mutual ones first, then by cost.
    count, pairs = groups.max() + 1, np.sort(groups[spans], axis=0)
    ranked = np.argsort(~is_mutual, kind="stable")
    pairs, ranks = np.unique(pairs[:, ranked], axis=1, return_index=True)
    tree = minimum_spanning_tree(sparse.csr_matrix((ranks + 1, tuple(pairs)), (count, count)))
    is_used = is_mutual & (spans[0] < spans[1]) & (costs[best] < SURE_COST * width)
    is_used[ranked[tree.data.astype(int) - 1]] = True
    wholes = connected_components(tree, directed=False)[1]
    return spans[:, is_used & (wholes[groups[spans[0]]] == wholes[0])]


def _draw(
    mask: np.ndarray, start: np.ndarray, end: np.ndarray, radius: float, spacing: np.ndarray
) -> None:
    """Set the pixels within a radius of a straight line."""
    low = ((np.minimum(start, end) - radius) / spacing).astype(int).clip(min=0)
    high = np.minimum((np.maximum(start, end) + radius) / spacing + 2, mask.shape).astype(int)
    box = tuple(map(slice, low, high))
    places, span = np.moveaxis(np.mgrid[box], 0, -1) * spacing - start, end - start
    along = (places @ span / (span @ span)).clip(0, 1)
    mask[box] |= np.linalg.norm(places - along[..., None] * span, axis=-1) <= radius
