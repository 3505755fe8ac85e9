"""The two phases of a piecewise-affine fit: find the functions, then the guards between them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from coopcut.color.shading.guards import Guard, learn_guard

_STARTS = 10


@dataclass(frozen=True, eq=False)
class Branches:
    """An if/elif/else list: functions[k] applies where guards[k] is the first to hold."""

    functions: np.ndarray
    guards: tuple[Guard, ...]

    def piece(self, X: np.ndarray) -> np.ndarray:
        chosen = np.full(len(X), len(self.guards))
        for index, guard in reversed(list(enumerate(self.guards))):
            chosen[guard(X)] = index
        return chosen

    def __call__(self, X: np.ndarray) -> np.ndarray:
        rows = self.functions[self.piece(X)]
        return np.einsum("nd,nd->n", rows[:, :-1], X) + rows[:, -1]


def find_functions(
    X: np.ndarray,
    y: np.ndarray,
    tolerance: np.ndarray,
    most_pieces: int,
    least_support: int,
    random: np.random.Generator,
    out_of_time: Callable[[], bool],
) -> np.ndarray:
    """Return affine functions (w, b), each grown to cover many of the points still uncovered."""
    terms = np.c_[X, np.ones(len(X))]
    functions: list[np.ndarray] = []
    while len(y) and len(functions) < most_pieces and not (functions and out_of_time()):
        starts = random.choice(len(y), min(_STARTS, len(y)), replace=False)
        grown = (_grow(terms, y, start, tolerance) for start in starts)
        function, covered = max(grown, key=lambda trial: trial[1].sum())
        if functions and covered.sum() < least_support:
            break
        functions.append(function)
        terms, y, tolerance = terms[~covered], y[~covered], tolerance[~covered]
    return np.array(functions)


def _grow(
    terms: np.ndarray, y: np.ndarray, start: int, tolerance: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit the start's neighbours, then all that the fit covers, for as long as that set grows."""
    best = np.r_[np.zeros(terms.shape[1] - 1), y[start]]
    covered = np.zeros(len(y), bool)
    count = min(2 * terms.shape[1], len(y))
    chosen = np.argpartition(np.square(terms - terms[start]).sum(axis=1), count - 1)[:count]
    while True:
        function = np.linalg.lstsq(terms[chosen], y[chosen])[0]
        chosen = np.abs(terms @ function - y) <= tolerance
        if chosen.sum() < max(covered.sum(), 1):
            break
        grew = chosen.sum() > covered.sum()
        best, covered = function, chosen
        if not grew:
            break
    return best, np.abs(terms @ best - y) <= tolerance


def find_guards(
    X: np.ndarray,
    covers: np.ndarray,
    random: np.random.Generator,
    most_counterexamples: int | None,
    out_of_time: Callable[[], bool],
) -> tuple[list[int], tuple[Guard, ...]]:
    """Return the functions to use, in order, and a guard for all but the last.

    `covers[k, i]` says that function k is within tolerance at point i.
    """
    left, order, guards = list(range(len(covers))), [], []
    X, covers = X[covers.any(axis=0)], covers[:, covers.any(axis=0)]
    while len(left) > 1:
        function = min(left, key=lambda index: covers[index].sum())
        left.remove(function)
        positive = covers[function] & ~covers[left].any(axis=0)
        if not positive.any():
            continue
        decided = positive | ~covers[function]
        guard = learn_guard(
            X[decided], positive[decided], random, most_counterexamples, out_of_time
        )
        order.append(function)
        guards.append(guard)
        passed_on = ~guard(X) & ~positive
        X, covers = X[passed_on], covers[:, passed_on]
    return order + left, tuple(guards)
