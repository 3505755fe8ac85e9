"""Searches that minimise a cooperative energy through a series of modular bounds."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.cut.discounts import NO_DISCOUNT, Truncated
from coopcut.cut.energy import Bound, BoundaryCost, Energy
from coopcut.cut.maxflow.network import Quantiser
from coopcut.cut.maxflow.solvers import Solver, make_solver

MAX_EXACT_GROUPS = 16
# The square-root discount has a continuum of slopes, and creeps on for ever below this gain.
MIN_GAIN = 1e-9


@dataclass(frozen=True, eq=False)
class Result:
    """The best labelling found.

    Attributes
    ----------
    labels
        True is object. From `expand`, the index of each node's label.
    energy
    trace
        The best energy after each cut. It never rises, and ends at `energy`.
    rates
        What each group pays for a further unit of boundary: 1 is full price.
    """

    labels: np.ndarray
    energy: float
    trace: tuple[float, ...]
    rates: np.ndarray


class Descent(ABC):
    """Minimises one bound after another, and remembers the best `labels` and their `cut` weights.

    The first bound is taken at `start`, which does not count as found, or else at the empty cut.
    """

    def __init__(
        self, boundary: BoundaryCost, start: np.ndarray | None, background: int, monitor: Monitor
    ) -> None:
        self.boundary, self.background, self.monitor = boundary, background, monitor
        self.labels = np.zeros(boundary.edges.shape, np.uint8) if start is None else start
        self.cut, self.energy = np.zeros(boundary.edges.group_count), np.inf
        if start is not None and boundary.discount is not NO_DISCOUNT:
            self.cut = boundary.edges.cut_weights(start, background)
        self.trace: list[float] = []
        self._tried: dict[bytes, float] = {}

    @abstractmethod
    def minimize_bound(self, bound: Bound) -> np.ndarray: ...

    @abstractmethod
    def unary_cost(self, labels: np.ndarray) -> float: ...

    def try_bound(self, bound: Bound) -> tuple[float, np.ndarray]:
        """Keep a bound's minimiser if it is the best yet. Return its unary cost and cut weights."""
        labels = self.minimize_bound(bound)
        self.monitor.report("Cutting", 1 - 0.7 ** (len(self.trace) + 1))
        unary, cut = (
            self.unary_cost(labels),
            self.boundary.edges.cut_weights(labels, self.background),
        )
        energy = unary + self.boundary(cut)
        if energy + MIN_GAIN * abs(energy) < self.energy:
            self.labels, self.cut, self.energy = labels, cut, energy
        self.trace.append(self.energy)
        return unary, cut

    def try_rates(self, rates: np.ndarray) -> float:
        """Try the bound with these slopes, once, and return its minimum without its constant."""
        key = rates.tobytes()
        if key not in self._tried:
            unary, cut = self.try_bound(self.boundary.scaled_bound(rates))
            self._tried[key] = unary + self.boundary.smoothness * float(rates @ cut)
        return self._tried[key]

    def while_falling(self, step: Callable[[], object]) -> None:
        """Repeat a step until it no longer lowers the energy."""
        while True:
            before = self.energy
            step()
            if self.energy >= before:
                return

    def rates(self) -> np.ndarray:
        """Return each group's slope at the best labelling."""
        return self.boundary.rates(self.cut)

    def follow_tangents(self) -> None:
        """Run the tangent search."""
        self.while_falling(lambda: self.try_rates(self.rates()))

    def run(self, search: str) -> Result:
        """Run the search of this name."""
        if search not in SEARCHES:
            raise InputError(f"There is no search {search!r}. Choose from {', '.join(SEARCHES)}.")
        SEARCHES[search](self)
        return Result(self.labels, self.energy, tuple(self.trace), self.rates())


def _bounds(descent: Descent) -> None:
    def try_marginal_bound() -> None:
        descent.try_bound(descent.boundary.marginal_bound(descent.labels, descent.background))

    descent.while_falling(try_marginal_bound)


def _rate_range(boundary: BoundaryCost) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each group's full rate, its lowest rate, and the groups in which they differ."""
    if boundary.edges.group_count == 1:
        return np.ones(1), np.ones(1), np.empty(0, int)
    totals = boundary.edges.totals
    full, lowest = boundary.rates(np.zeros_like(totals)), boundary.rates(totals)
    return full, lowest, np.flatnonzero(lowest < full)


def _flips(descent: Descent) -> None:
    full, lowest, groups = _rate_range(descent.boundary)

    def flip_each_group() -> None:
        for group in groups:
            rates = descent.rates()
            rates[group] = lowest[group] if rates[group] == full[group] else full[group]
            descent.try_rates(rates)
            descent.follow_tangents()

    descent.follow_tangents()
    descent.while_falling(flip_each_group)


def _exact(descent: Descent) -> None:
    boundary = descent.boundary
    if not isinstance(discount := boundary.discount, Truncated):
        raise InputError(
            "--search exact needs the Truncated discount, whose two slopes it can enumerate. "
            "Use that discount, or give --search flips."
        )
    full, lowest, groups = _rate_range(boundary)
    if len(groups) > MAX_EXACT_GROUPS:
        raise InputError(
            f"--search exact takes up to 2^groups cuts, so it allows {MAX_EXACT_GROUPS} groups, "
            f"not {len(groups)}. Use fewer groups by look, or give --search flips."
        )
    # g(t) = min(t, αt + (1−α)T), so a group buys its lower slope for a fee.
    fees = boundary.smoothness * (full - lowest) * discount.full_price_weight(boundary.totals)

    def branch(rates: np.ndarray, paid: float, undecided: list[int]) -> None:
        # Undecided groups have the lower slope for free, which makes this a lower bound.
        if descent.try_rates(rates) + paid >= descent.energy or not undecided:
            return
        group, *rest = undecided
        branch(rates, paid + fees[group], rest)
        if paid < descent.energy:
            branch(np.where(np.arange(len(rates)) == group, full, rates), paid, rest)

    _flips(descent)
    branch(lowest, 0.0, sorted(groups, key=lambda group: -fees[group]))


SEARCHES: dict[str, Callable[[Descent], None]] = {
    "bounds": _bounds,
    "tangent": Descent.follow_tangents,
    "flips": _flips,
    "exact": _exact,
}


class _TwoLabels(Descent):
    def __init__(
        self, energy: Energy, start: np.ndarray | None, solver: Solver, monitor: Monitor
    ) -> None:
        super().__init__(energy.boundary, start, 0, monitor)
        self._energy, self._solver = energy, solver
        self._quantiser = Quantiser(energy.unary, energy.boundary.edges, energy.boundary.smoothness)

    def minimize_bound(self, bound: Bound) -> np.ndarray:
        flat = self._solver.solve(self._quantiser.network(bound), self.monitor)
        return flat.reshape(self.boundary.edges.shape)

    def unary_cost(self, labels: np.ndarray) -> float:
        return self._energy.unary_cost(labels)


def minimize(
    energy: Energy,
    search: str = "tangent",
    solver: str | Solver = "grid",
    *,
    start: ArrayLike | None = None,
    monitor: Monitor | None = None,
) -> Result:
    """Minimise a cooperative energy by repeated max-flow on modular upper bounds.

    Parameters
    ----------
    energy
    search : {"tangent", "flips", "bounds", "exact"}
        "tangent" scales each group by the discount's slope at the present cut. "flips" then
        tries the other slope in each group. "bounds" is Jegelka and Bilmes's iteration (2011).
        "exact" finds the global optimum, for `Truncated` with at most 16 groups.
    solver : {"grid", "pymaxflow"}
        Both give the same labels. A solver from `make_solver` keeps its flow between calls.
    start
        The labels at which the first bound is taken. By default it is the empty cut.
    monitor
        Receives progress, and can cancel.

    Returns
    -------
    Result
        The labels, their energy, and the energy after each cut.

    Notes
    -----
    The problem is NP-hard. A concave g lies below its tangents, so at the present cut C

        g(w(Γ∩Sₖ)) ≤ g(w(C∩Sₖ)) + g′(w(C∩Sₖ)) · [w(Γ∩Sₖ) − w(C∩Sₖ)].

    The right side is a sum over edges, which one max-flow minimises. It is tight at C, so the
    energy never rises.

    References
    ----------
    .. [1] S. Jegelka and J. Bilmes, "Submodularity beyond submodular energies: coupling edges in
       graph cuts", CVPR 2011.
    .. [2] P. Kohli, A. Osokin and S. Jegelka, "A principled deep random field model for image
       segmentation", CVPR 2013.

    Examples
    --------
    >>> energy = Energy([-3.0, 0.5, -3.0, 2.0], offsets=[[1]], weights=[[1, 1, 1, 0]])
    >>> minimize(energy).labels
    array([ True,  True,  True, False])
    """
    labels = None if start is None else energy.as_labels(start)
    return _TwoLabels(energy, labels, make_solver(solver), monitor or Monitor()).run(search)
