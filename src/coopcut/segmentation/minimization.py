"""From each object's log-odds and a boundary cost to an energy and its minimum."""

from dataclasses import dataclass

import numpy as np

from coopcut._shared.progress import Monitor
from coopcut.cut import BoundaryCost, Energy, LabelEnergy, Solver, expand, minimize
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
    rates: np.ndarray


def likeliest(odds: np.ndarray, prompts: Prompts) -> np.ndarray:
    """Return the object index, or 0 for background, that each pixel would take on its own."""
    if len(odds) == 1:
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


def minimize_labels(
    odds: np.ndarray,
    boundary: BoundaryCost,
    prompts: Prompts,
    settings: Settings,
    solver: Solver,
    monitor: Monitor,
) -> Cut:
    """Find the labels, given each object's log-odds (object, *shape)."""
    fixed = prompts.fixed()
    if _is_binary(odds, prompts):
        unary = -odds[0]
        np.copyto(unary, FIXED, where=fixed == BACKGROUND)
        np.copyto(unary, -FIXED, where=fixed == FIRST_OBJECT)
        energy, start = Energy.on(unary, boundary), first_labels(odds, prompts, settings)
        result = minimize(energy, settings.search, solver, start=start, monitor=monitor)
        return Cut(result.labels.view(np.uint8), result.energy, result.rates)
    if prompts.has_background:
        costs, first_label = np.concatenate([np.zeros_like(odds[:1]), -odds]), BACKGROUND
    else:
        costs, first_label = -odds, FIRST_OBJECT
    costs -= costs.min(axis=0)
    is_fixed = fixed != UNSEEDED
    for label, cost in enumerate(costs, first_label):
        cost[is_fixed] = np.where(fixed[is_fixed] == label, 0, FIXED)
    label_energy = LabelEnergy(costs, boundary, 0 if prompts.has_background else NO_BACKGROUND)
    result = expand(label_energy, settings.search, solver, monitor=monitor)
    return Cut(result.labels + np.uint8(first_label - BACKGROUND), result.energy, result.rates)


def unary_cost(odds: np.ndarray, indices: np.ndarray) -> float:
    """Return what these object indices cost, beyond the cheapest at each pixel."""
    chosen = np.take_along_axis(odds, np.maximum(indices, 1)[None] - 1, axis=0)[0]
    return float((np.maximum(odds.max(axis=0), 0) - chosen * (indices > 0)).sum(dtype=float))


def _is_binary(odds: np.ndarray, prompts: Prompts) -> bool:
    return prompts.has_background and len(odds) == 1
