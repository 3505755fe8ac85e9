"""Whose each branch is, where the neurites of several cells touch or cross.

The nearest cell body is often the wrong one. A neurite keeps its course, so a path pays for each
turn at a junction as well as for its length.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra

from coopcut.measure.skeleton.centerlines import Skeleton
from coopcut.measure.skeleton.graph import Runs
from coopcut.measure.skeleton.rays import unit

# These are in diameters of the neurites.
TURN_COST = 60  # Of a turn by one radian. It grows with the square of the angle.
SHARED_STRETCH = 3  # Junctions this close are one crossing, as at a shallow angle.
HEADING_REACH = 2.5  # A branch's direction is taken over this length.


def cut_at_objects(skeleton: Skeleton, objects: np.ndarray) -> tuple[Skeleton, np.ndarray]:
    """Remove the points that are in an object, given each one's or 0. A root keeps its last.

    Return the skeleton, and the object at each (2, branch) end.
    """
    runs = skeleton.runs
    is_outside = objects == 0
    is_step = (runs.run_of[1:] == runs.run_of[:-1]) & (is_outside[1:] | is_outside[:-1])
    changes = np.diff(is_step.astype(int), prepend=0, append=0)
    ends = np.stack([np.flatnonzero(changes > 0), np.flatnonzero(changes < 0)])
    is_kept, branch = np.append(is_step, False) | np.append(False, is_step), runs.run_of[ends[0]]
    roots, new_nodes = objects[ends], skeleton.ends.max(initial=0) + 1 + ends
    cut = Skeleton(
        skeleton.points[is_kept],
        skeleton.diameters[is_kept],
        Runs.of_lengths(ends[1] - ends[0] + 1),
        skeleton.labels[branch],
        np.where(roots, new_nodes, skeleton.ends[:, branch]),
        skeleton.is_tip[:, branch] & (roots == 0),
        skeleton.is_junction[:, branch] & (roots == 0),
        skeleton.spacing,
    )
    return cut, roots


def follow_courses(skeleton: Skeleton, root_owners: np.ndarray) -> np.ndarray:
    """Return the owner of each point, or 0, given that of each (2, branch) end that is a root.

    Way `side × branches + branch` runs along a branch from that side.
    """
    runs, count = skeleton.runs, len(skeleton.labels)
    lengths = runs.reduce(np.add, skeleton.point_lengths)
    width = np.median(skeleton.diameters)
    is_link = skeleton.is_junction.all(axis=0) & (lengths < SHARED_STRETCH * width)
    nodes = skeleton.ends.max() + 1
    links = sparse.csr_array(
        (np.ones(is_link.sum()), tuple(skeleton.ends[:, is_link])), (nodes, nodes)
    )
    crossings = connected_components(links, directed=False)[1][skeleton.ends.reshape(-1)]

    ways = np.flatnonzero(~np.tile(is_link, 2))
    meets = sparse.csr_array((np.ones(len(ways)), (ways, crossings[ways])), (2 * count, nodes))
    back, onward = (meets @ meets.T).nonzero()
    back, onward = back[back != onward], onward[back != onward]
    ahead = headings(skeleton, lengths, HEADING_REACH * width)
    turns = np.arccos(np.clip(-(ahead[back] * ahead[onward]).sum(axis=1), -1, 1))
    costs = lengths[back % count] + TURN_COST * width * turns**2
    arriving = (back + count) % (2 * count)
    graph = sparse.csr_array((costs, (arriving, onward)), (2 * count, 2 * count))
    roots = np.flatnonzero(root_owners)
    cost, _, source = dijkstra(graph, indices=roots, min_only=True, return_predecessors=True)
    owners = np.where(source >= 0, root_owners.reshape(-1)[source.clip(min=0)], 0)

    along = np.cumsum(skeleton.point_lengths)
    branch = runs.run_of
    along -= along[runs.first][branch]
    is_from_start = cost[branch] + along <= cost[branch + count] + lengths[branch] - along
    return np.where(is_from_start, owners[branch], owners[branch + count])


def headings(skeleton: Skeleton, lengths: np.ndarray, reach: float) -> np.ndarray:
    """Return the direction in which each way sets out. Right at a junction, lines bend."""
    runs, positions = skeleton.runs, skeleton.points * skeleton.spacing
    far = np.ceil((runs.lengths - 1) * (reach / lengths.clip(min=reach))).astype(int)
    near = far // 4
    from_first = positions[runs.first + far] - positions[runs.first + near]
    from_last = positions[runs.last - far] - positions[runs.last - near]
    return unit(np.concatenate([from_first, from_last]))
