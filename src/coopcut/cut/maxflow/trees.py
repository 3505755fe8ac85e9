"""Boykov and Kolmogorov's max-flow (PAMI 2004) on a flat grid, as compiled loops.

A tree grows from the source and one from the sink. Where they touch, flow is pushed, and the
nodes that this cuts off (orphans) look for a new parent. Node p's neighbour in direction d is
p + steps[d], and d ^ 1 is the way back. Every loop stays inside one block of nodes, so threads
can work on different blocks at once.

When no node is active, the source's tree is the smallest optimal object.
"""

from typing import Any, NamedTuple

import numpy as np

from coopcut._numerics.kernels import inlined, kernel, pointer

# Typed like the arrays that hold them, or numba compiles a step again for each constant.
FREE, SOURCE, SINK = np.arange(3, dtype=np.int8)
ROOT, ORPHAN = -1, -2
ACTIVE, TOUCHED = 1, 2
FAR = 2**30

# Places in a block's cursor: its nodes, its two ring buffers, and the count of pushes.
START, STOP, ACTIVE_HEAD, ACTIVE_COUNT, ORPHAN_HEAD, ORPHAN_COUNT, CLOCK = np.arange(7)


class Nodes(NamedTuple):
    """The solver's state, as arrays, or inside a loop as pointers to them."""

    residual: Any  # what each edge can still carry, side by side for each node
    excess: Any  # what the source can still give a node, or minus what the sink can take
    tree: Any
    parent: Any  # a direction, ROOT or ORPHAN
    flags: Any
    depth: Any  # steps to the root, when last known
    stamp: Any  # the clock when depth was last known
    active: Any
    orphans: Any
    steps: Any


def allocate_nodes(size: int, steps: np.ndarray) -> Nodes:
    both_ways = np.stack([steps, -steps], axis=1).reshape(-1)
    small = (np.zeros(size, np.int8) for _ in range(3))
    large = (np.zeros(size, np.int32) for _ in range(4))
    residual = np.empty(size * len(both_ways), np.int32)
    return Nodes(residual, np.empty(size, np.int32), *small, *large, both_ways)  # type: ignore[call-arg]


def new_cursor(start: int, stop: int, clock: int) -> np.ndarray:
    cursor = np.zeros(16, np.int64)  # Two cache lines, so that threads do not share one.
    cursor[[START, STOP, CLOCK]] = start, stop, clock
    return cursor


@inlined
def pointers(n: Nodes) -> Nodes:
    return Nodes(
        pointer(n.residual, 0),
        pointer(n.excess, 0),
        pointer(n.tree, 0),
        pointer(n.parent, 0),
        pointer(n.flags, 0),
        pointer(n.depth, 0),
        pointer(n.stamp, 0),
        pointer(n.active, 0),
        pointer(n.orphans, 0),
        pointer(n.steps, 0),
    )


@inlined
def _enqueue(ring: Any, cursor: Any, head: int, p: int) -> None:
    place = cursor[START] + cursor[head] + cursor[head + 1]
    ring[place if place < cursor[STOP] else place - cursor[STOP] + cursor[START]] = p
    cursor[head + 1] += 1


@inlined
def _dequeue(cursor: Any, head: int) -> None:
    cursor[head + 1] -= 1
    cursor[head] += 1
    if cursor[head + 1] == 0 or cursor[head] == cursor[STOP] - cursor[START]:
        cursor[head] = 0


@inlined
def activate(n: Nodes, cursor: Any, p: int) -> None:
    if not n.flags[p] & ACTIVE:
        n.flags[p] |= ACTIVE
        _enqueue(n.active, cursor, ACTIVE_HEAD, p)


@inlined
def make_orphan(n: Nodes, cursor: Any, p: int) -> None:
    n.parent[p] = ORPHAN
    _enqueue(n.orphans, cursor, ORPHAN_HEAD, p)


@inlined
def room(n: Nodes, degree: int, side: int, parent: int, child: int, d: int) -> int:
    """Return the residual that joins a parent to its child in direction d, in either tree."""
    return n.residual[parent * degree + d if side == SOURCE else child * degree + (d ^ 1)]


@inlined
def leave_tree(n: Nodes, cursor: Any, degree: int, p: int) -> None:
    """Free p: its children are orphaned, and the neighbours that could take it back wake up."""
    side = n.tree[p]
    n.tree[p] = FREE
    for d in range(degree):
        q = p + n.steps[d]
        if cursor[START] <= q < cursor[STOP] and n.tree[q] == side:
            if room(n, degree, side, q, p, d ^ 1) > 0:
                activate(n, cursor, q)
            if n.parent[q] == d ^ 1:
                make_orphan(n, cursor, q)


@inlined
def _depth_if_rooted(n: Nodes, q: int, clock: int) -> int:
    """Return q's distance from its root, or FAR if an orphan is in the way."""
    depth, node = 0, q
    while n.stamp[node] != clock and n.parent[node] >= 0:
        depth += 1
        node += n.steps[n.parent[node]]
    if n.parent[node] == ORPHAN:
        return FAR
    depth += n.depth[node]
    remaining = depth
    while q != node:
        n.stamp[q] = clock
        n.depth[q] = remaining
        remaining -= 1
        q += n.steps[n.parent[q]]
    n.stamp[node] = clock
    return depth


@inlined
def _adopt(n: Nodes, cursor: Any, degree: int, p: int) -> None:
    side, clock = n.tree[p], cursor[CLOCK]
    start, stop = cursor[START], cursor[STOP]
    best, best_depth = -1, FAR
    for d in range(degree):
        q = p + n.steps[d]
        if start <= q < stop and n.tree[q] == side and room(n, degree, side, q, p, d ^ 1) > 0:
            depth = _depth_if_rooted(n, q, clock)
            if depth < best_depth:
                best, best_depth = d, depth
                if depth == 0:
                    break
    if best < 0:
        leave_tree(n, cursor, degree, p)
    else:
        n.parent[p] = best
        n.depth[p] = best_depth + 1
        n.stamp[p] = clock


@inlined
def _bottleneck(n: Nodes, degree: int, side: int, p: int, flow: int) -> int:
    while n.parent[p] != ROOT:
        d = n.parent[p]
        q = p + n.steps[d]
        flow = min(flow, room(n, degree, side, q, p, d ^ 1))
        p = q
    return min(flow, abs(n.excess[p]))


@inlined
def _push_to_root(n: Nodes, cursor: Any, degree: int, side: int, p: int, flow: int) -> int:
    """Push along p's path to its terminal, and return the path's length."""
    length = 0
    while n.parent[p] != ROOT:
        d = n.parent[p]
        q = p + n.steps[d]
        up, down = p * degree + d, q * degree + (d ^ 1)
        used, freed = (down, up) if side == SOURCE else (up, down)
        n.residual[freed] += flow
        n.residual[used] -= flow
        if n.residual[used] == 0:
            make_orphan(n, cursor, p)
        p = q
        length += 1
    n.excess[p] += -flow if side == SOURCE else flow
    if n.excess[p] == 0:
        make_orphan(n, cursor, p)
    return length


@inlined
def _augment(n: Nodes, cursor: Any, degree: int, p: int, d: int) -> int:
    """Push all that fits from the source's tree at p to the sink's in direction d."""
    q = p + n.steps[d]
    flow = np.int64(n.residual[p * degree + d])
    flow = _bottleneck(n, degree, SINK, q, _bottleneck(n, degree, SOURCE, p, flow))
    n.residual[p * degree + d] -= flow
    n.residual[q * degree + (d ^ 1)] += flow
    cursor[CLOCK] += 1
    return _push_to_root(n, cursor, degree, SOURCE, p, flow) + _push_to_root(
        n, cursor, degree, SINK, q, flow
    )


@inlined
def _grow(n: Nodes, cursor: Any, degree: int, p: int) -> int:
    """Claim p's free neighbours. Return the direction in which it meets the other tree, or -1."""
    side = n.tree[p]
    start, stop = cursor[START], cursor[STOP]
    for d in range(degree):
        q = p + n.steps[d]
        if not start <= q < stop:
            continue
        other = n.tree[q]
        # A node of the same tree is taken over only if that shortens its path.
        if other == side and (n.depth[q] <= n.depth[p] + 1 or n.stamp[q] > n.stamp[p]):
            continue
        if room(n, degree, side, p, q, d) == 0:
            continue
        if other == FREE:
            n.tree[q] = side
            activate(n, cursor, q)
        elif other != side:
            return d
        n.parent[q] = d ^ 1
        n.depth[q] = n.depth[p] + 1
        n.stamp[q] = n.stamp[p]
    return -1


@kernel
def push_flow(nodes: Nodes, block: np.ndarray, directions: tuple[int, ...], budget: int) -> bool:
    """Work for about `budget` steps, and return whether the block's flow is at its maximum.

    Only the length of `directions` counts: as part of the type, it lets the loops unroll.
    """
    n, cursor, degree = pointers(nodes), pointer(block, 0), len(directions)
    while budget > 0:
        budget -= 4
        if cursor[ORPHAN_COUNT]:
            p = np.int64(n.orphans[cursor[START] + cursor[ORPHAN_HEAD]])
            _dequeue(cursor, ORPHAN_HEAD)
            if n.parent[p] == ORPHAN:
                _adopt(n, cursor, degree, p)
        elif cursor[ACTIVE_COUNT]:
            p = np.int64(n.active[cursor[START] + cursor[ACTIVE_HEAD]])
            d = -1 if n.tree[p] == FREE else _grow(n, cursor, degree, p)
            if d < 0:
                n.flags[p] = 0
                _dequeue(cursor, ACTIVE_HEAD)
            else:
                if n.tree[p] == SINK:
                    p, d = p + n.steps[d], d ^ 1
                budget -= _augment(n, cursor, degree, p, d)
        else:
            return True
    return False
