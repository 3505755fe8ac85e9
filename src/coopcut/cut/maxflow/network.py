"""One min-cut problem in integers, the same for every solver and whatever was solved before."""

from dataclasses import dataclass

import numpy as np

from coopcut._numerics.kernels import inlined, kernel, over_spans, pointer, vector_kernel
from coopcut.cut.edges import Edges
from coopcut.cut.energy import Bound

# The edges of a node add up to FULL_SCALE at most, and its terminal edge to 1.5 times that, so
# that no residual and no difference of two capacities overflows int32.
FULL_SCALE = 2**28


@dataclass(frozen=True, eq=False)
class FlowNetwork:
    """Flat arrays from which `capacity` gives each edge's. The source's side is the object."""

    steps: np.ndarray  # (K,) from a node to its neighbours
    terminal: np.ndarray  # (N,) capacity from the source, or minus that to the sink
    forward: np.ndarray  # (K, N)
    backward: np.ndarray  # (K, N)
    groups: np.ndarray  # (2, K, N)
    rates: np.ndarray  # (groups,)
    ceiling: float

    def capacities(self, way: int, d: int) -> np.ndarray:
        """Return the capacity of the edge from each node at offset d (way 0), or back (way 1)."""
        weights = (self.forward, self.backward)[way][d]
        return _capacities(weights, self.groups[way, d], self.rates, self.ceiling)


class Quantiser:
    """Makes the networks of one unary term under a series of bounds."""

    def __init__(self, unary: np.ndarray, edges: Edges, smoothness: float) -> None:
        self._unary = unary.reshape(-1)
        self._edges = edges
        self._smoothness = smoothness
        # No optimal cut holds an edge that costs more than every unary term together.
        self._never_cut = 2 * float(_absolute_sum(self._unary))
        self._scale = 0.0
        self._terminal = np.empty(0, np.int32)

    def network(self, bound: Bound) -> FlowNetwork:
        edges = self._edges
        count = len(edges.steps)
        ceiling = FULL_SCALE // (2 * count)
        dearest = min(self._smoothness * bound.dearest, self._never_cut)
        scale = ceiling / max(dearest, 1e-150)
        if scale != self._scale:
            self._scale, self._terminal = scale, np.empty(edges.size, np.int32)
            over_spans(_terminal, edges.size, self._unary, scale, self._terminal, smallest=2**19)
        return FlowNetwork(
            edges.steps,
            self._terminal,
            bound.forward.reshape(count, -1),
            bound.backward.reshape(count, -1),
            edges.groups.reshape(2, count, -1),
            bound.rates * (self._smoothness * scale),
            float(ceiling),
        )


@inlined
def capacity(weight: float, rate: float, ceiling: float) -> np.int32:
    exact = np.float64(weight) * rate + 0.5
    return np.int32(exact if exact < ceiling else ceiling)


@kernel
def _capacities(
    weights: np.ndarray, groups: np.ndarray, rates: np.ndarray, ceiling: float
) -> np.ndarray:
    capacities = np.empty(weights.size, np.int32)
    for p in range(weights.size):
        capacities[p] = capacity(weights[p], rates[groups[p]], ceiling)
    return capacities


@kernel
def _terminal(start: int, stop: int, unary: np.ndarray, scale: float, out: np.ndarray) -> None:
    # A terminal edge that outweighs all of a node's other edges decides it, however large.
    limit = 1.5 * FULL_SCALE
    costs, terminal = pointer(unary, 0), pointer(out, 0)
    for p in range(start, stop):
        exact: float = -scale * costs[p]
        exact = limit if exact > limit else exact
        terminal[p] = np.int32(np.rint(-limit if exact < -limit else exact))


@vector_kernel
def _absolute_sum(values: np.ndarray) -> float:
    total = 0.0
    for p in range(values.size):
        total += abs(np.float64(values[p]))
    return total
