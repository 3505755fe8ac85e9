"""Several labels under one cooperative energy, by expansion moves (Boykov, Veksler and Zabih)."""

from dataclasses import dataclass
from itertools import cycle

import numpy as np

from coopcut._numerics.kernels import inlined, kernel
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.cut.energy import Bound, BoundaryCost
from coopcut.cut.maxflow.network import Quantiser
from coopcut.cut.maxflow.solvers import Solver, make_solver
from coopcut.cut.search import Descent, Result

NO_BACKGROUND = -1


@dataclass(frozen=True, eq=False)
class LabelEnergy:
    """The energy in which p→q is cut when p is an object and q has another label.

    `costs[l][p]` is what node p pays for label l. Every label but `background` is an object.
    """

    costs: np.ndarray
    boundary: BoundaryCost
    background: int = 0

    def unary_cost(self, labels: np.ndarray) -> float:
        return float(np.take_along_axis(self.costs, labels[None], axis=0).sum(dtype=float))

    def __call__(self, labels: np.ndarray) -> float:
        cut = self.boundary.edges.cut_weights(labels, self.background)
        return self.unary_cost(labels) + self.boundary(cut)


class _Expansions(Descent):
    def __init__(
        self, energy: LabelEnergy, start: np.ndarray, solver: Solver, monitor: Monitor
    ) -> None:
        super().__init__(energy.boundary, start, energy.background, monitor)
        self._energy, self._solver = energy, solver

    def unary_cost(self, labels: np.ndarray) -> float:
        return self._energy.unary_cost(labels)

    def minimize_bound(self, bound: Bound) -> np.ndarray:
        labels, count = self.labels.copy(), len(self._energy.costs)
        settled = 0
        for label in cycle(range(count)):
            settled = 1 if self._expand(labels, label, bound) else settled + 1
            if settled == count:
                break
        return labels

    def _expand(self, labels: np.ndarray, label: int, bound: Bound) -> bool:
        """Let the best set of nodes switch to this label, and return whether any did."""
        edges, smoothness = self.boundary.edges, self.boundary.smoothness
        count = len(edges.steps)
        unary, costs = _move_terms(
            labels.reshape(-1),
            label,
            self.background,
            self._energy.costs.reshape(-1, edges.size),
            edges.steps,
            bound.forward.reshape(count, -1),
            bound.backward.reshape(count, -1),
            edges.groups.reshape(2, count, -1),
            bound.rates * smoothness,
        )
        move = Bound(costs[0], costs[1], np.ones(edges.group_count), 2 * smoothness * bound.dearest)
        network = Quantiser(unary, edges, 1.0).network(move)
        switch = self._solver.solve(network, self.monitor).reshape(edges.shape) & (labels != label)
        # Rounding could let moves undo each other for ever, so only a real gain counts.
        gain = -_move_cost(switch.reshape(-1), unary, edges.steps, costs)
        if gain <= 1e-4 * move.dearest:
            return False
        labels[switch] = label
        return True


def expand(
    energy: LabelEnergy,
    search: str = "tangent",
    solver: str | Solver = "grid",
    *,
    start: np.ndarray | None = None,
    monitor: Monitor | None = None,
) -> Result:
    """Minimise as `minimize` does, with expansion moves for each bound.

    Parameters
    ----------
    energy, search, solver, monitor
        As for `minimize`.
    start
        The index of each node's first label. By default it is the cheapest.

    Returns
    -------
    Result
    """
    if search == "exact":
        raise InputError("--search exact is for one object at a time. Give --search flips.")
    start = energy.costs.argmin(axis=0) if start is None else start
    labels = start.astype(np.min_scalar_type(len(energy.costs)))
    return _Expansions(energy, labels, make_solver(solver), monitor or Monitor()).run(search)


@inlined
def _pair_cost(a: int, b: int, background: int, there: float, back: float) -> float:
    return 0.0 if a == b else there * (a != background) + back * (b != background)


@kernel
def _move_terms(
    labels: np.ndarray,
    label: int,
    background: int,
    label_costs: np.ndarray,
    steps: np.ndarray,
    forward: np.ndarray,
    backward: np.ndarray,
    groups: np.ndarray,
    rates: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the two-label problem in which "object" means switching to `label`."""
    size = labels.size
    unary = np.empty(size)
    costs = np.zeros((2, len(steps), size), np.float32)
    for p in range(size):
        unary[p] = np.float64(label_costs[label, p]) - label_costs[labels[p], p]
    for d, step in enumerate(steps):
        for p in range(max(-step, 0), size - max(step, 0)):
            a, b = labels[p], labels[p + step]
            there = forward[d, p] * rates[groups[0, d, p]]
            back = backward[d, p] * rates[groups[1, d, p]]
            neither = _pair_cost(a, b, background, there, back)
            only_p = _pair_cost(label, b, background, there, back)
            only_q = _pair_cost(a, label, background, there, back)
            # The pair costs `neither` less each end's share of it that a switch saves. The
            # triangle inequality leaves both edges a capacity that is not negative.
            share = min(neither, only_p)
            unary[p] -= neither - share
            unary[p + step] -= share
            costs[0, d, p] = max(only_p - share, 0.0)
            costs[1, d, p] = max(only_q - neither + share, 0.0)
    return unary, costs


@kernel
def _move_cost(
    switch: np.ndarray, unary: np.ndarray, steps: np.ndarray, costs: np.ndarray
) -> float:
    total = 0.0
    for p in np.flatnonzero(switch):
        total += unary[p]
        for d, step in enumerate(steps):
            if 0 <= p + step < switch.size and not switch[p + step]:
                total += costs[0, d, p]
            if 0 <= p - step < switch.size and not switch[p - step]:
                total += costs[1, d, p - step]
    return total
