import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coopcut
from coopcut.cut import Energy, LabelEnergy, expand

seeded = settings(max_examples=25, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)
tiny_shapes = st.sampled_from([(3, 3), (2, 4), (1, 7), (2, 2, 2)])
truncated = st.builds(coopcut.Truncated, st.floats(0, 0.4), st.floats(0, 1))
discounts = (
    truncated
    | st.builds(coopcut.SquareRoot, st.floats(0, 0.4))
    | st.sampled_from([np.log1p, math.sqrt, lambda t: min(t, 0.7), None])
)


def every_labelling(shape, values=(False, True)):
    return [np.reshape(x, shape) for x in itertools.product(values, repeat=math.prod(shape))]


def cut_edges(edges, labels, background=0):
    """List (way, d, *p) of each cut edge, straight from the definition."""
    cut = []
    for (d, offset), p in itertools.product(enumerate(edges.offsets), np.ndindex(edges.shape)):
        q = tuple(p + offset)
        if all(0 <= i < side for i, side in zip(q, edges.shape, strict=True)):
            ends = enumerate((labels[p], labels[q]))
            cut += [(way, d, *p) for way, x in ends if labels[p] != labels[q] and x != background]
    return cut


def boundary_cost(boundary, cut):
    edges = boundary.edges
    weights = np.zeros(edges.group_count)
    for edge in cut:
        weights[edges.groups[edge]] += edges.weights[edge[1:]]
    return boundary(weights)


def test_the_energy_of_a_worked_example():
    groups = [[[1, 1, 1, 0]], [[2, 0, 2, 0]]]
    energy = Energy([-1, 2, 3, -4], [[1]], [[2, 5, 4, 9]], groups, 10, coopcut.Truncated(0.25, 0.5))
    # Group 1 weighs 11 and is cut by 6; group 0 is cut by 5; the 9 leaves the grid.
    boundary = 5 + 2.75 + 0.5 * (6 - 2.75)
    assert energy([True, False, True, False]) == pytest.approx(3 + 4 + 10 * boundary)


@seeded
@given(seeds, tiny_shapes, discounts, st.sampled_from(["marginal", "tangent"]))
def test_bounds_lie_above_the_energy_and_touch_it(random_energy, seed, shape, discount, kind):
    boundary = random_energy(seed, shape, discount).boundary
    edges, rng = boundary.edges, np.random.default_rng(seed)
    anchor = rng.random(shape) < rng.random()
    if kind == "marginal":
        bound = boundary.marginal_bound(anchor)
    else:
        bound = boundary.scaled_bound(boundary.rates(edges.cut_weights(anchor)))
    costs = boundary.smoothness * np.stack([bound.forward, bound.backward])
    costs *= bound.rates[edges.groups]

    def slack(labels):
        cut = cut_edges(edges, labels)
        return sum(costs[edge] for edge in cut) - boundary_cost(boundary, cut)

    # With the constant that makes it tight at the anchor, the bound is nowhere too low.
    assert min(slack(rng.random(shape) < 0.5) for _ in range(40)) >= slack(anchor) - 1e-5


@seeded
@given(seeds, tiny_shapes, truncated)
def test_exact_equals_brute_force(random_energy, seed, shape, discount):
    energy = random_energy(seed, shape, discount, groups=5)
    best = min(map(energy, every_labelling(shape)))
    assert coopcut.minimize(energy, "exact").energy == pytest.approx(best, abs=1e-6)


@seeded
@given(seeds, tiny_shapes, discounts)
def test_the_2011_guarantee(random_energy, seed, shape, discount):
    energy = random_energy(seed, shape, discount)
    boundary = energy.boundary
    best = min(every_labelling(shape), key=energy)
    factor, cut = 1.0, cut_edges(boundary.edges, best)
    if cut:
        everything = set(cut_edges(boundary.edges, np.arange(best.size).reshape(shape), -1))
        whole = boundary_cost(boundary, everything)
        least = min(whole - boundary_cost(boundary, everything - {edge}) for edge in cut)
        nu = least / max(boundary_cost(boundary, [edge]) for edge in cut)
        factor = len(cut) / (1 + (len(cut) - 1) * nu)
    assert coopcut.minimize(energy, "bounds").energy <= factor * energy(best) + 1e-6


@seeded
@given(seeds, discounts, st.sampled_from(["bounds", "tangent", "flips"]))
def test_the_trace_never_rises_and_ends_at_the_labels_energy(random_energy, seed, discount, search):
    energy = random_energy(seed, (9, 11), discount)
    result = coopcut.minimize(energy, search)
    assert result.labels.dtype == bool
    assert (np.diff(result.trace) <= 0).all()
    assert result.trace[-1] == result.energy == pytest.approx(energy(result.labels))


@seeded
@given(seeds, st.sampled_from([0, 2, -1]), truncated)
def test_no_expansion_improves_the_last_bound(random_energy, seed, background, discount):
    boundary = random_energy(seed, (2, 4), discount).boundary
    costs = np.random.default_rng(seed).random((3, 2, 4)) * 4
    energy = LabelEnergy(costs, boundary, background)
    result = expand(energy)

    def bound(labels):
        cut = boundary.edges.cut_weights(labels, background)
        return energy.unary_cost(labels) + boundary.smoothness * result.rates @ cut

    by_definition = boundary_cost(boundary, cut_edges(boundary.edges, result.labels, background))
    assert result.energy == pytest.approx(energy.unary_cost(result.labels) + by_definition)
    for label, switch in itertools.product(range(3), every_labelling((2, 4))):
        moved = np.where(switch, label, result.labels).astype(np.uint8)
        assert bound(moved) >= bound(result.labels) - 1e-3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"discount": np.square}, "convex"),
        ({"discount": lambda t: -t}, "falls"),
        ({"discount": lambda t: t * (3 - t)}, "falls"),
        ({"discount": "sqrt"}, "discount must be"),
        ({"unary": [0, np.nan, 1]}, "NaN"),
        ({"unary": [0, 1]}, r"\(2,\).*\(3,\)"),
        ({"weights": [[-1, 1, 0]]}, "negative"),
        ({"weights": [[np.inf, 1, 0]]}, "finite"),
        ({"groups": [[[0, 1]], [[0, 1]]]}, "groups has shape"),
        ({"offsets": [[0]]}, "offsets"),
        ({"smoothness": -1}, "smoothness"),
    ],
)
def test_bad_energies_are_refused(change, message):
    with pytest.raises(coopcut.InputError, match=message):
        Energy(**{"unary": [1, -1, 1], "offsets": [[1]], "weights": [[1, 1, 0]]} | change)


@pytest.mark.parametrize("slope", [-0.1, 1.1])
def test_a_falling_or_convex_slope_is_refused(slope):
    with pytest.raises(coopcut.InputError, match="slope"):
        coopcut.Truncated(0.1, slope)


def test_exact_says_what_rules_it_out(random_energy):
    with pytest.raises(coopcut.InputError, match="Truncated"):
        coopcut.minimize(random_energy(0, (9, 9), coopcut.SquareRoot(0.1)), "exact")
    with pytest.raises(coopcut.InputError, match="not 30"):
        coopcut.minimize(random_energy(0, (9, 9), coopcut.Truncated(0.1, 0.1), groups=30), "exact")
