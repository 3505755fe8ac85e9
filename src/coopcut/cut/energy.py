"""The cooperative energy of a two-label grid, and the modular bounds on its boundary term."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from coopcut._numerics.kernels import vector_kernel
from coopcut._shared.errors import InputError
from coopcut.cut.discounts import NO_DISCOUNT, Concave, Discount
from coopcut.cut.edges import Edges, as_floats

DiscountLike = Discount | Callable[[Any], Any] | None


@dataclass(frozen=True, eq=False)
class Bound:
    """A boundary cost that is a plain sum over the cut edges, before λ and up to a constant.

    The edge from p at offset d costs `forward[d][p] · rates[groups[0, d][p]]`, and the edge
    back costs `backward[d][p] · rates[groups[1, d][p]]`. No edge costs more than `dearest`.
    """

    forward: np.ndarray
    backward: np.ndarray
    rates: np.ndarray
    dearest: float

    @classmethod
    def of_edge_costs(cls, costs: np.ndarray, group_count: int) -> Self:
        return cls(costs[0], costs[1], np.ones(group_count), float(costs.max()))


class BoundaryCost:
    """λ·[ w(Γ∩S₀) + Σₖ g(w(Γ∩Sₖ)) ], as a function of the weight cut from each group.

    `totals` holds each group's w(Sₖ), if the discount needs it.
    """

    def __init__(self, edges: Edges, smoothness: float, discount: DiscountLike) -> None:
        self.edges, self.smoothness = edges, float(smoothness)
        self.discount = _as_discount(discount, edges)
        self.totals = edges.totals if self.discount.needs_totals else np.zeros(edges.group_count)
        if not 0 <= self.smoothness < np.inf:
            raise InputError(f"smoothness must be finite and not negative, not {smoothness}.")

    def __call__(self, cut: np.ndarray) -> float:
        discounted = self.discount.cost(cut[1:], self.totals[1:])
        return self.smoothness * float(cut[0] + discounted.sum())

    def rates(self, cut: np.ndarray) -> np.ndarray:
        """Return the slope g′ of each group at these cut weights."""
        return np.append(1.0, self.discount.rate(cut[1:], self.totals[1:]))

    def scaled_bound(self, rates: np.ndarray) -> Bound:
        """Return the bound that multiplies each group by its rate: with `rates(cut)`, a tangent."""
        weights = self.edges.weights
        return Bound(weights, weights, rates, self.edges.heaviest * float(rates.max()))

    def marginal_bound(self, labels: np.ndarray, background: int = 0) -> Bound:
        """Return the 2011 bound at the cut C: ρₑ(C) outside it, and ρₑ(all other edges) in it."""
        edges = self.edges
        cut = edges.cut_weights(labels, background)
        costs = np.zeros(edges.groups.shape, edges.weights.dtype)
        for d, (here, there) in enumerate(edges.regions()):
            weight = edges.weights[d][here].astype(float)
            differs = labels[here] != labels[there]
            for way, tail in enumerate((labels[here], labels[there])):
                group = edges.groups[way, d][here]
                total = edges.totals[group]
                in_cut = differs & (tail != background)
                before = np.where(in_cut, np.maximum(total - weight, 0), cut[group])
                gain = self.discount.cost(before + weight, total) - self.discount.cost(
                    before, total
                )
                costs[way, d][here] = np.where(group == 0, weight, np.maximum(gain, 0))
        return Bound.of_edge_costs(costs, edges.group_count)


def _as_discount(discount: DiscountLike, edges: Edges) -> Discount:
    if discount is None:
        return NO_DISCOUNT
    if isinstance(discount, Discount):
        return discount
    if not callable(discount):
        raise InputError(
            "discount must be Truncated(threshold, slope), SquareRoot(threshold), None "
            f"or a concave function, not {discount!r}."
        )
    heaviest = edges.heaviest or 1.0
    lightest = float(edges.weights.min(where=edges.weights > 0, initial=heaviest))
    # A chord shorter than this would be lost to rounding.
    lightest = max(lightest, 1e-6 * heaviest)
    return Concave(discount, lightest, float(edges.totals[1:].max(initial=0)))


class Energy:
    """E(x) = Σₚ unaryₚ(xₚ) + λ·[ w(Γ∩S₀) + Σₖ g(w(Γ∩Sₖ)) ], on a grid of any dimension.

    Γ holds the edges that lead from object to background, and Sₖ those of group k.
    Call an energy with a boolean array (True is object) for its value.

    Parameters
    ----------
    unary : (*shape)
        The cost of object minus the cost of background. A node pays max(unary, 0) as object
        and max(−unary, 0) as background.
    offsets, weights, groups
        As for `coopcut.cut.Edges`.
    smoothness
        λ.
    discount
        g: `Truncated`, `SquareRoot`, any concave and rising function of the cut weight, or
        None for a graph cut.
    """

    def __init__(
        self,
        unary: ArrayLike,
        offsets: ArrayLike,
        weights: ArrayLike,
        groups: ArrayLike | None = None,
        smoothness: float = 1.0,
        discount: DiscountLike = None,
    ) -> None:
        self._set_terms(unary, BoundaryCost(Edges(offsets, weights, groups), smoothness, discount))

    @classmethod
    def on(cls, unary: ArrayLike, boundary: BoundaryCost) -> Self:
        """Return an energy on edges that have been checked and summed already.

        Parameters
        ----------
        unary
            As for `Energy`.
        boundary
            The edges, with λ and g.

        Returns
        -------
        Energy
        """
        energy = cls.__new__(cls)
        energy._set_terms(unary, boundary)
        return energy

    def _set_terms(self, unary: ArrayLike, boundary: BoundaryCost) -> None:
        self.boundary = boundary
        self._check_shape("unary", unary)
        self.unary = as_floats(unary, "unary")
        if not np.isfinite([self.unary.min(), self.unary.max()]).all():
            raise InputError("unary holds NaN or infinity. Use a large number to fix a label.")

    def _check_shape(self, name: str, array: ArrayLike) -> None:
        if np.shape(array) != (shape := self.boundary.edges.shape):
            raise InputError(f"{name} has shape {np.shape(array)}, but the grid is {shape}.")

    def unary_cost(self, labels: np.ndarray) -> float:
        """Return Σₚ unaryₚ(xₚ).

        Parameters
        ----------
        labels
            Booleans of the grid's shape. True is object.

        Returns
        -------
        float
        """
        return float(_unary_cost(self.unary.reshape(-1), labels.reshape(-1)))

    def as_labels(self, labels: ArrayLike) -> np.ndarray:
        """Check the shape of some labels, and make them boolean.

        Parameters
        ----------
        labels
            All that is not 0 is object.

        Returns
        -------
        labels
        """
        self._check_shape("labels", labels)
        return np.ascontiguousarray(labels, bool)

    def __call__(self, labels: ArrayLike) -> float:
        mask = self.as_labels(labels)
        return self.unary_cost(mask) + self.boundary(self.boundary.edges.cut_weights(mask))


@vector_kernel
def _unary_cost(unary: np.ndarray, labels: np.ndarray) -> float:
    total = 0.0
    for p in range(unary.size):
        total += max(np.float64(unary[p] if labels[p] else -unary[p]), 0.0)
    return total
