"""Concave, rising functions g that turn a group's cut weight into its cost."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from coopcut._shared.errors import InputError


class Discount(ABC):
    """The cost g(t) of cutting weight t from a group whose edges weigh `total` in all."""

    @property
    def needs_totals(self) -> bool:
        """Whether g depends on `total`, which takes a pass over every edge to sum."""
        return True

    @abstractmethod
    def cost(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Return g(cut), element by element.

        Parameters
        ----------
        cut, total
            Each group's cut weight, and the weight of all its edges.

        Returns
        -------
        costs
        """

    @abstractmethod
    def rate(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        """Return the slope of a line that touches g at `cut` and lies nowhere below it.

        Parameters
        ----------
        cut, total
            Each group's cut weight, and the weight of all its edges.

        Returns
        -------
        slopes
        """


def _check_share(name: str, value: float, otherwise: str = "") -> None:
    if not 0 <= value <= 1:
        raise InputError(f"The discount's {name} must be from 0 to 1, not {value}.{otherwise}")


@dataclass(frozen=True)
class _Thresholded(Discount):
    """Full price up to T = threshold · total + stretch."""

    threshold: float
    stretch: float = field(default=0.0, kw_only=True)

    def __post_init__(self) -> None:
        _check_share("threshold", self.threshold)
        if not 0 <= self.stretch < np.inf:
            raise InputError(f"The discount's stretch must be 0 or more, not {self.stretch}.")

    @property
    def needs_totals(self) -> bool:
        return self.threshold > 0

    def full_price_weight(self, total: np.ndarray) -> np.ndarray:
        """Return T.

        Parameters
        ----------
        total
            The weight of all of each group's edges.

        Returns
        -------
        weights
        """
        return self.threshold * total + self.stretch


@dataclass(frozen=True)
class Truncated(_Thresholded):
    """g(t) = t up to T, then T + slope · (t − T). Kohli, Osokin and Jegelka, CVPR 2013.

    Parameters
    ----------
    threshold
        θ, the share of a group's weight that costs full price.
    slope
        α, the share of the full price that further boundary costs.
    stretch
        A further weight that costs full price, whatever the group's: T = θ · total + stretch.
    """

    slope: float

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_share("slope", self.slope, " Above 1 it would be convex, and below 0 falling.")

    def cost(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        return cut - (1 - self.slope) * np.maximum(cut - self.full_price_weight(total), 0)

    def rate(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        return np.where(cut >= self.full_price_weight(total), self.slope, 1.0)


@dataclass(frozen=True)
class SquareRoot(_Thresholded):
    """g(t) = t up to T, then T + √(1+t−T) − 1. Jegelka and Bilmes, CVPR 2011.

    Parameters
    ----------
    threshold, stretch
        As for `Truncated`.
    power
        In place of the root's ½. At 1 there is no discount.
    """

    power: float = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_share("power", self.power)

    def cost(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        beyond = np.maximum(cut - self.full_price_weight(total), 0)
        return cut - beyond + (1 + beyond) ** self.power - 1

    def rate(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        beyond = cut - self.full_price_weight(total)
        slope = self.power / (1 + np.maximum(beyond, 0)) ** (1 - self.power)
        return np.where(beyond >= 0, slope, 1.0)


NO_DISCOUNT = Truncated(threshold=0.0, slope=1.0)


class Concave(Discount):
    """A user's g(t), checked to be concave and rising on the weights that can be cut.

    Parameters
    ----------
    function
        Takes a cut weight, or an array of them, and returns the cost.
    lightest, heaviest
        The least weight above zero and the greatest that a cut can take from one group.
    """

    def __init__(self, function: Callable[[Any], Any], lightest: float, heaviest: float) -> None:
        self._lightest = lightest
        heaviest = max(heaviest, 2 * lightest)
        probes = np.union1d(np.linspace(0, heaviest, 257), np.geomspace(lightest, heaviest, 257))
        try:
            takes_arrays = np.shape(function(probes)) == probes.shape
        except (TypeError, ValueError):
            takes_arrays = False
        self._function = function if takes_arrays else np.vectorize(function, otypes=[float])
        _check_concave_and_rising(probes, np.asarray(self._function(probes), float))

    def cost(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        return np.asarray(self._function(cut), float)

    def rate(self, cut: np.ndarray, total: np.ndarray) -> np.ndarray:
        # No cut weighs between 0 and the lightest edge, so at 0 that chord is a bound, and
        # it is finite where the derivative is not, as for √t.
        low = cut * (1 - 1e-6)
        high = np.where(cut > 0, cut * (1 + 1e-6), self._lightest)
        return np.maximum(self.cost(high, total) - self.cost(low, total), 0) / (high - low)


def _check_concave_and_rising(cuts: np.ndarray, costs: np.ndarray) -> None:
    if not np.isfinite(costs).all():
        place = cuts[~np.isfinite(costs)][0]
        raise InputError(f"The discount must be finite from 0 on, but is not at {place:.4g}.")
    rounding = 1e-12 * np.abs(costs).max()
    share = (cuts[1:-1] - cuts[:-2]) / (cuts[2:] - cuts[:-2])
    chords = costs[:-2] + share * (costs[2:] - costs[:-2])
    for fault, places in (
        ("falls", cuts[1:][np.diff(costs) < -rounding]),
        ("is convex", cuts[1:-1][costs[1:-1] < chords - rounding]),
    ):
        if places.size:
            raise InputError(
                f"The discount must be concave and rising, but it {fault} near {places[0]:.4g}."
            )
