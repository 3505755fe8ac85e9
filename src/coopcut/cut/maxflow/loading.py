"""Loops that put a network into the solver's state, keeping the flow that it already holds."""

from typing import Any

import numpy as np

from coopcut._numerics.kernels import inlined, kernel, pointer
from coopcut.cut.maxflow.network import FULL_SCALE, FlowNetwork, capacity
from coopcut.cut.maxflow.trees import (
    CLOCK,
    FREE,
    ORPHAN,
    ROOT,
    SINK,
    SOURCE,
    START,
    STOP,
    TOUCHED,
    Nodes,
    activate,
    leave_tree,
    make_orphan,
    pointers,
    room,
)

Capacities = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float]


def capacity_arrays(network: FlowNetwork) -> Capacities:
    return network.forward, network.backward, network.groups, network.rates, network.ceiling


@kernel
def load_edges(
    start: int, stop: int, nodes: Nodes, directions: tuple[int, ...], arrays: Capacities
) -> None:
    """Set the residual of every edge that leaves these nodes to its capacity."""
    n, degree, size = pointers(nodes), len(directions), nodes.excess.size
    forward, backward = pointer(arrays[0], 0), pointer(arrays[1], 0)
    out, back = pointer(arrays[2], 0), pointer(arrays[2], arrays[0].size)
    rates, ceiling = pointer(arrays[3], 0), arrays[4]
    for p in range(start, stop):
        for k in range(degree // 2):
            edge = k * size + p
            n.residual[p * degree + 2 * k] = capacity(forward[edge], rates[out[edge]], ceiling)
            edge -= directions[2 * k]
            n.residual[p * degree + 2 * k + 1] = (
                capacity(backward[edge], rates[back[edge]], ceiling)
                if 0 <= p - directions[2 * k] < size
                else 0
            )


@kernel
def sweep_excess(start: int, stop: int, nodes: Nodes, directions: tuple[int, ...]) -> None:
    """Push the source's excess forwards through the block and then back, as far as edges allow.

    Under strong smoothing, the trees would carry each node's small excess to the boundary on a
    long path of its own. A sweep carries them all together.
    """
    n, degree = pointers(nodes), len(directions)
    for way in range(2):
        for count in range(start, stop):
            p = start + stop - 1 - count if way else count
            if not 0 < n.excess[p] <= FULL_SCALE:
                continue
            for d in range(way, degree, 2):
                q = p + n.steps[d]
                if start <= q < stop:
                    flow = min(n.excess[p], n.residual[p * degree + d])
                    n.residual[p * degree + d] -= flow
                    n.residual[q * degree + (d ^ 1)] += flow
                    n.excess[p] -= flow
                    n.excess[q] += flow
                    if n.excess[p] == 0:
                        break


@kernel
def plant_trees(nodes: Nodes, block: np.ndarray) -> None:
    """Make each node that has an excess a root, and activate those whose neighbours differ."""
    n, cursor = pointers(nodes), pointer(block, 0)
    start, stop = cursor[START], cursor[STOP]
    for p in range(start, stop):
        n.tree[p] = SOURCE * (n.excess[p] > 0) + SINK * (n.excess[p] < 0)
        n.parent[p] = ROOT
    for step in nodes.steps:
        for p in range(max(start, start - step), min(stop, stop - step)):
            n.flags[p] |= TOUCHED * (n.tree[p] != n.tree[p + step])
    for p in range(start, stop):
        if n.flags[p]:
            n.flags[p] = 0
            activate(n, cursor, p)


@inlined
def _resize_edge(n: Nodes, p: int, q: int, there: int, back: int, change: Any) -> None:
    was_open = (n.residual[there] > 0, n.residual[back] > 0)
    ahead, behind = n.residual[there] + change[0], n.residual[back] + change[1]
    if ahead < 0 or behind < 0:
        # Flow above the new capacity goes back to the terminals (Kohli and Torr, ICCV 2005).
        surplus = -ahead if ahead < 0 else behind
        ahead, behind = ahead + surplus, behind - surplus
        n.excess[p] += surplus
        n.excess[q] -= surplus
    n.residual[there], n.residual[back] = ahead, behind
    if was_open[0] != (ahead > 0) or was_open[1] != (behind > 0):
        n.flags[p] |= TOUCHED
        n.flags[q] |= TOUCHED


@kernel
def reweigh_edges(
    nodes: Nodes,
    directions: tuple[int, ...],
    span: tuple[int, int],
    block: tuple[int, int],
    crossing: bool,
    changed_groups: np.ndarray,
    old: Capacities,
    new: Capacities,
) -> None:
    """Resize the span's edges that leave its block (if `crossing`), or those that do not."""
    n, degree, size = pointers(nodes), len(directions), nodes.excess.size
    changed, ceiling = pointer(changed_groups, 0), new[4]
    out, back = pointer(new[2], 0), pointer(new[2], new[0].size)
    old_forward, old_backward, old_rates = (
        pointer(old[0], 0),
        pointer(old[1], 0),
        pointer(old[3], 0),
    )
    forward, backward, rates = pointer(new[0], 0), pointer(new[1], 0), pointer(new[3], 0)
    for p in range(span[0], span[1]):
        for k in range(degree // 2):
            edge = k * size + p
            a, b = out[edge], back[edge]
            if not changed[a] | changed[b]:
                continue
            q = p + directions[2 * k]
            if (block[0] <= q < block[1]) == crossing or not 0 <= q < size:
                continue
            change = (
                capacity(forward[edge], rates[a], ceiling)
                - capacity(old_forward[edge], old_rates[a], ceiling),
                capacity(backward[edge], rates[b], ceiling)
                - capacity(old_backward[edge], old_rates[b], ceiling),
            )
            _resize_edge(n, p, q, p * degree + 2 * k, q * degree + 2 * k + 1, change)


@kernel
def repair_trees(nodes: Nodes, block: np.ndarray, degree: int, span: tuple[int, int]) -> None:
    """Make the span's trees agree with its new excesses and TOUCHED edges."""
    n, cursor = pointers(nodes), pointer(block, 0)
    for p in range(span[0], span[1]):
        side = SOURCE * (n.excess[p] > 0) + SINK * (n.excess[p] < 0)
        touched = n.flags[p] & TOUCHED
        if side == n.tree[p] and n.parent[p] == ROOT and not touched:
            continue
        if touched:
            n.flags[p] ^= TOUCHED
            activate(n, cursor, p)
        d = np.int64(n.parent[p])
        if side != FREE:
            if side != n.tree[p]:
                if n.tree[p] != FREE:
                    leave_tree(n, cursor, degree, p)
                n.tree[p] = side
                activate(n, cursor, p)
            n.parent[p], n.depth[p], n.stamp[p] = ROOT, 0, cursor[CLOCK]
        elif n.tree[p] != FREE and d == ROOT:
            make_orphan(n, cursor, p)
        elif n.tree[p] != FREE and d != ORPHAN and touched:
            q = p + n.steps[d]
            inside = cursor[START] <= q < cursor[STOP]
            if not inside or room(n, degree, n.tree[p], q, p, d ^ 1) == 0:
                make_orphan(n, cursor, p)
