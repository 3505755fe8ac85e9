"""From settings and the log-odds of each object to an energy and its minimum."""

from dataclasses import dataclass

import numpy as np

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
from coopcut.cut.expansion import NO_BACKGROUND
from coopcut.unary.sketch import BACKGROUND, FIRST_OBJECT, UNMARKED
from coopcut.progress import Monitor
from coopcut.settings import Settings

# λ and θ hold as given for an image of this side. Enlarging it s times multiplies sums over
# pixels s times more than sums over boundaries, so λ grows with the side and θ falls.
USUAL_SIDE = 500
LOWEST_SLOPE = 0.003
FIXED = np.float32(1e12)  # More than any pixel's edges can cost.


def boundary_cost(edges: Edges, settings: Settings, side: float) -> BoundaryCost:
    size = side / USUAL_SIDE
    threshold = min(settings.threshold / size, 1.0)
    discount: Discount | None
    if settings.method == "graphcut" or settings.thin_parts == 0:
        discount = None
    elif settings.discount == "square-root":
        discount = SquareRoot(threshold)
    else:
        discount = Truncated(threshold, LOWEST_SLOPE**settings.thin_parts)
    return BoundaryCost(edges, settings.smoothness * size, discount)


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
        start = None if settings.preset == "paper" else unary < 0
        energy = Energy.on(unary, boundary)
        result = minimize(energy, settings.search, solver, start=start, monitor=monitor)
        return Cut(result.labels.view(np.uint8), result.energy, result.rates)
    costs = np.concatenate([np.zeros_like(odds[:has_background]), -odds])
    costs -= costs.min(axis=0)
    is_fixed = fixed != UNMARKED
    for mark, cost in enumerate(costs, BACKGROUND if has_background else FIRST_OBJECT):
        cost[is_fixed] = FIXED * (fixed[is_fixed] != mark)
    label_energy = LabelEnergy(costs, boundary, 0 if has_background else NO_BACKGROUND)
    result = expand(label_energy, settings.search, solver, monitor=monitor)
    return Cut(result.labels + np.uint8(not has_background), result.energy, result.rates)
