"""From each object's log-odds and a boundary cost to an energy and its minimum."""

from dataclasses import dataclass

import numpy as np

from coopcut._numerics.grid import Grid
from coopcut._shared.progress import Monitor
from coopcut.boundary import BoundaryParameters
from coopcut.boundary.bridges import bridged
from coopcut.boundary.contours import group_by_contour
from coopcut.boundary.regions import Regions
from coopcut.cut import BoundaryCost, Edges, Energy, LabelEnergy, Solver, expand, minimize
from coopcut.cut.expansion import NO_BACKGROUND
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED
from coopcut.settings import Settings

FIXED = np.float32(1e12)  # More than any pixel's edges can cost.


@dataclass(frozen=True, eq=False)
class Cut:
    """0 is background and i + 1 is object i. `rates` is each edge group's share of full price."""

    indices: np.ndarray
    energy: float
    edges: Edges
    rates: np.ndarray


def likeliest(odds: np.ndarray, prompts: Prompts) -> np.ndarray:
    """Return the object index, or 0 for background, that each pixel would take on its own."""
    if _is_binary(odds, prompts):
        indices = (odds[0] > 0).view(np.uint8)
    else:
        indices = (odds.argmax(axis=0) + 1).astype(np.uint8)
        if prompts.has_background:
            indices[odds.max(axis=0) <= 0] = 0
    return obeying(indices, prompts)


def obeying(indices: np.ndarray, prompts: Prompts) -> np.ndarray:
    """Give the pixels that the prompts fix their object indices, in place."""
    fixed = prompts.fixed()
    np.copyto(indices, fixed - np.uint8(1), where=fixed != UNSEEDED)
    return indices


def first_labels(odds: np.ndarray, prompts: Prompts, settings: Settings) -> np.ndarray:
    """Return the object indices at which the search takes its first bound."""
    # From the empty cut, the first solve is a graph cut, and what that shrinks away never earns
    # its discount.
    if settings.starts_from_empty_cut and _is_binary(odds, prompts):
        return np.zeros(odds.shape[1:], np.uint8)
    return likeliest(odds, prompts)


def cut_labels(
    odds: np.ndarray,
    edges: Edges,
    prices: BoundaryParameters,
    grid: Grid,
    prompts: Prompts,
    settings: Settings,
    solver: Solver,
    monitor: Monitor,
) -> Cut:
    """Find the labels of an image or a tile, given each object's log-odds (object, *shape).

    Groups by contour need contours. So a first cut gives every edge the price of a long contour,
    and faint gaps in its outline are bridged. The search starts there.
    """
    start = first_labels(odds, prompts, settings)
    if prices.by_contour:
        cheap = BoundaryCost(edges, prices.long_contour_smoothness, None)
        first = minimize_labels(
            odds, cheap, start, prompts, "tangent", solver, monitor.part(0, 0.4)
        )
        fixed, monitor = prompts.fixed(), monitor.part(0.5, 1)
        start = bridged(first.indices, odds, fixed, grid)
        margins = odds if prompts.has_background else odds - odds.min(axis=0)
        edges = group_by_contour(edges, Regions.of_all(start, margins, fixed), prices.contour_fee)
    boundary = BoundaryCost(edges, prices.smoothness, prices.discount)
    return minimize_labels(odds, boundary, start, prompts, settings.search, solver, monitor)


def minimize_labels(
    odds: np.ndarray,
    boundary: BoundaryCost,
    start: np.ndarray,
    prompts: Prompts,
    search: str,
    solver: Solver,
    monitor: Monitor,
) -> Cut:
    """Minimise one energy, with its first bound at the object indices `start`."""
    fixed, edges = prompts.fixed(), boundary.edges
    if _is_binary(odds, prompts):
        unary = -odds[0]
        np.copyto(unary, FIXED, where=fixed == BACKGROUND)
        np.copyto(unary, -FIXED, where=fixed == FIRST_OBJECT)
        energy = Energy.on(unary, boundary)
        result = minimize(energy, search, solver, start=start, monitor=monitor)
        return Cut(result.labels.view(np.uint8), result.energy, edges, result.rates)
    if prompts.has_background:
        costs, first_label = np.concatenate([np.zeros_like(odds[:1]), -odds]), BACKGROUND
    else:
        costs, first_label = -odds, FIRST_OBJECT
    costs -= costs.min(axis=0)
    is_fixed = fixed != UNSEEDED
    for label, cost in enumerate(costs, first_label):
        cost[is_fixed] = np.where(fixed[is_fixed] == label, 0, FIXED)
    label_energy = LabelEnergy(costs, boundary, 0 if prompts.has_background else NO_BACKGROUND)
    first_index = np.uint8(first_label - BACKGROUND)
    result = expand(label_energy, search, solver, start=start - first_index, monitor=monitor)
    return Cut(result.labels + first_index, result.energy, edges, result.rates)


def _is_binary(odds: np.ndarray, prompts: Prompts) -> bool:
    return prompts.has_background and len(odds) == 1
