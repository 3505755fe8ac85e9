import sys
import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import coopcut
from coopcut.cut import Energy, make_solver
from coopcut.cut.maxflow import grid_solver

seeded = settings(max_examples=60, deadline=None, derandomize=True, database=None)
seeds = st.integers(0, 2**32 - 1)
shapes = st.tuples(st.integers(1, 40), st.integers(1, 14)) | st.tuples(
    st.integers(1, 20), st.integers(1, 5), st.integers(1, 5)
)


@pytest.fixture(scope="module", autouse=True)
def _small_grids_split_into_blocks_too():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(grid_solver, "SMALLEST_SPAN", 1)
        patch.setattr(grid_solver, "STEPS_BETWEEN_CHECKS", 300)
        patch.setattr("coopcut._numerics.kernels.thread_count", lambda: 3)
        yield


@seeded
@given(seeds, shapes, st.sampled_from(["bounds", "tangent", "flips"]), st.booleans())
def test_the_solvers_agree(random_energy, seed, shape, search, ties):
    pytest.importorskip("maxflow", reason="PyMaxflow has no wheel for this platform")
    energy = random_energy(seed, shape, coopcut.Truncated(0.05, 0.25), whole_numbers=ties)
    ours, theirs = (coopcut.minimize(energy, search, solver) for solver in ("grid", "pymaxflow"))
    np.testing.assert_array_equal(ours.labels, theirs.labels)
    assert ours.trace == theirs.trace


@seeded
@given(seeds, shapes, st.booleans())
def test_a_warm_solve_equals_a_cold_one(random_energy, seed, shape, ties):
    energy = random_energy(seed, shape, coopcut.Truncated(0.1, 0.25), whole_numbers=ties)
    rng, warm, unary = np.random.default_rng(seed), make_solver("grid"), energy.unary
    for share in (0, 0.05, 1, 0.3, 0.01):
        unary = np.where(rng.random(shape) < share, rng.choice([-1e9, -2, 0, 1, 1e9], shape), unary)
        edited = Energy.on(unary, energy.boundary)
        kept, fresh = coopcut.minimize(edited, "flips", warm), coopcut.minimize(edited, "flips")
        np.testing.assert_array_equal(kept.labels, fresh.labels)


def test_a_tie_gives_the_smallest_object():
    energy = Energy([-5.0, 0, 0, 5], [[1]], [[1.0, 1, 1, 0]])
    assert coopcut.minimize(energy).labels.tolist() == [True, False, False, False]


@pytest.mark.parametrize("factor", [1e-30, 1e30])
def test_huge_and_tiny_capacities_neither_overflow_nor_vanish(random_energy, factor):
    energy = random_energy(1, (20, 12))
    edges, smoothness = energy.boundary.edges, energy.boundary.smoothness
    scaled = Energy(energy.unary * factor, edges.offsets, edges.weights * factor, None, smoothness)
    np.testing.assert_array_equal(coopcut.minimize(scaled).labels, coopcut.minimize(energy).labels)


def test_overwhelming_smoothness_still_hears_the_unary_terms():
    energy = Energy([-1.0, 0.5, -1.0], [[1]], [[1.0, 1, 0]], smoothness=1e15)
    assert coopcut.minimize(energy).labels.all()


def test_a_solve_stops_midway_and_the_solver_recovers(random_energy):
    class StopsSoon(coopcut.Monitor):
        lock, checks = threading.Lock(), 0

        def check(self):
            with self.lock:
                self.checks += 1
            if self.checks > 8:
                raise coopcut.Cancelled

    energy, solver, reports = random_energy(0, (60, 60)), make_solver("grid"), []
    with pytest.raises(coopcut.Cancelled):
        coopcut.minimize(energy, solver=solver, monitor=StopsSoon(lambda *it: reports.append(it)))
    assert not reports, "the first cut must not have finished"
    again = coopcut.minimize(energy, solver=solver)
    np.testing.assert_array_equal(again.labels, coopcut.minimize(energy).labels)


def test_without_pymaxflow_only_that_solver_is_refused(random_energy, monkeypatch):
    monkeypatch.setitem(sys.modules, "maxflow", None)
    energy = random_energy(0, (5, 5))
    assert coopcut.minimize(energy).labels.shape == (5, 5)
    with pytest.raises(coopcut.InputError, match="pip install PyMaxflow"):
        coopcut.minimize(energy, solver="pymaxflow")
