"""From settings and the log-odds of each object to an energy and its minimum."""

from dataclasses import dataclass

import numpy as np

from coopcut._shared.progress import Monitor
from coopcut.cut import (
    BoundaryCost,
    Discount,
    Edges,
    Energy,
    LabelEnergy,
    Solver,
    SquareRoot,
    Truncated,
    expand,
    minimize,
)
from coopcut.cut.discounts import NO_DISCOUNT
from coopcut.cut.expansion import NO_BACKGROUND
from coopcut.settings import Settings
from coopcut.unary.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED

# λ and θ hold as given for an image of this side. Enlarging it s times multiplies sums over
# pixels s times more than sums over boundaries, so λ grows with the side and θ falls.
USUAL_SIDE = 500
LOWEST_SLOPE = 0.003
FIXED = np.float32(1e12)  # More than any pixel's edges can cost.


def smoothness_at(settings: Settings, side: float) -> float:
    return settings.smoothness * side / USUAL_SIDE


def discount_at(settings: Settings, side: float) -> Discount:
    threshold = min(settings.threshold * USUAL_SIDE / side, 1.0)
    if settings.method == "graphcut" or settings.thin_parts == 0:
        return NO_DISCOUNT
    if settings.discount == "square-root":
        return SquareRoot(threshold)
    return Truncated(threshold, LOWEST_SLOPE**settings.thin_parts)


def boundary_cost(edges: Edges, settings: Settings, side: float) -> BoundaryCost:
    return BoundaryCost(edges, smoothness_at(settings, side), discount_at(settings, side))


def likeliest(odds: np.ndarray, fixed: np.ndarray, has_background: bool) -> np.ndarray:
    """Return the object index, or 0 for background, that each pixel would take on its own."""
    if len(odds) == 1:
        indices = (odds[0] > 0).view(np.uint8)
    else:
        indices = (odds.argmax(axis=0) + 1).astype(np.uint8)
        indices *= odds.max(axis=0) > (0 if has_background else -np.inf)
    np.copyto(indices, fixed - np.uint8(1), where=fixed != UNSEEDED)
    return indices


@dataclass(frozen=True, eq=False)
class Cut:
    """0 is background and i + 1 is object i. `rates` is each edge group's share of full price."""

    indices: np.ndarray
    energy: float
    rates: np.ndarray


def cut(
    odds: np.ndarray,
    fixed: np.ndarray,
    has_background: bool,
    boundary: BoundaryCost,
    settings: Settings,
    solver: Solver,
    monitor: Monitor,
) -> Cut:
    """Find the labels, given each object's log-odds (object, *shape) and the marks to obey."""
    if has_background and len(odds) == 1:
        unary = -odds[0]
        np.copyto(unary, FIXED, where=fixed == BACKGROUND)
        np.copyto(unary, -FIXED, where=fixed == FIRST_OBJECT)
        # From the empty cut, the first solve is a graph cut, and what that shrinks away
        # never earns its discount. The paper starts there; the default starts at the evidence.
        start = None if settings.preset == "paper" else likeliest(odds, fixed, has_background)
        energy = Energy.on(unary, boundary)
        result = minimize(energy, settings.search, solver, start=start, monitor=monitor)
        return Cut(result.labels.view(np.uint8), result.energy, result.rates)
    costs = np.concatenate([np.zeros_like(odds[:has_background]), -odds])
    costs -= costs.min(axis=0)
    is_fixed = fixed != UNSEEDED
    for mark, cost in enumerate(costs, BACKGROUND if has_background else FIRST_OBJECT):
        cost[is_fixed] = FIXED * (fixed[is_fixed] != mark)
    label_energy = LabelEnergy(costs, boundary, 0 if has_background else NO_BACKGROUND)
    result = expand(label_energy, settings.search, solver, monitor=monitor)
    return Cut(result.labels + np.uint8(not has_background), result.energy, result.rates)
