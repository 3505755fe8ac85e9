from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

from coopcut import Cancelled, InputError, Monitor
from coopcut.color import PiecewiseLinearMap
from coopcut.color.maps.curves import graph_intersection
from coopcut.color.maps.mesh import Mesh
from coopcut.color.maps.minvar import MeshFit

LINE = np.linspace(0, 1, 2001)


def rms(errors):
    return np.sqrt(np.mean(np.square(errors)))


def test_graph_intersection_recovers_a_broken_line_in_six_rounds():
    knots, even = [0, 0.15, 0.4, 0.85, 1], np.linspace(0, 1, 5)
    y = np.interp(LINE, knots, [0, 0.3, 0.4, 0.6, 1])
    p, q, rounds = graph_intersection(LINE, y, even, even)
    assert rounds <= 6
    assert p == pytest.approx(knots, abs=1e-12)
    assert rms(np.interp(LINE, p, q) - y) < 1e-14


@pytest.mark.parametrize(
    ("power", "knots", "error"),
    [(2, [0.25, 0.5, 0.75], 0.00466), (4, [0.437, 0.666, 0.846], 0.00688)],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_knots_of_powers(power, knots, error, sign):
    fitted = PiecewiseLinearMap(5).fit(LINE, sign * LINE**power)
    assert fitted.knots_[1:-1, 0] == pytest.approx(knots, abs=6e-4)
    assert rms(fitted.transform(LINE) - sign * LINE**power) == pytest.approx(error, abs=5e-6)


def test_minvar_reaches_zero_error_from_all_343_starts():
    kuhn = Mesh.grid(2, 3)

    def cube_around(vertex):
        # The cones' centre is vertex 8, so they are the 12 tetrahedra around an inner vertex.
        return Mesh.of(np.vstack([kuhn.p[:8], vertex]), kuhn.cells[kuhn.inner :])

    target = cube_around([0.4, 0.55, 0.6])
    target.q[8] = 0.65, 0.35, 0.4
    X = np.random.default_rng(0).random((2000, 3))
    Y = target(X)
    for start in product(np.arange(1, 8) / 8, repeat=3):
        fitted = MeshFit(cube_around(start), X, Y).minvar(rounds=14)
        assert rms(fitted(X) - Y) < 1e-12, start


@pytest.mark.parametrize("size", [3, 4])
def test_minvar_recovers_a_plane_mesh_with_its_boundary_knots(size):
    random, grid = np.random.default_rng(size), Mesh.grid(size, 2)
    moves = random.uniform(-0.25, 0.25, (2, *grid.p.shape)) / (size - 1)
    target = replace(grid, p=grid.p + moves[0] * (grid.p % 1 > 0), q=grid.q + moves[1])
    X = np.vstack([np.eye(2), random.random((2000, 2))])
    fixed = PiecewiseLinearMap(size, move_knots=False).fit(X, target(X))
    moved = PiecewiseLinearMap(size).fit(X, target(X))
    assert rms(fixed.transform(X) - target(X)) > 1e-3
    assert rms(moved.transform(X) - target(X)) < 1e-11
    assert moved.knots_ == pytest.approx(target.p[:-1], abs=1e-9)


TARGETS = {
    "curved": lambda X: X**3 + 0.2 * X[:, ::-1],
    "mirrored": lambda X: 100 - 80 * np.sqrt(X),
    "doubling back": lambda X: np.sin(7 * X),
    "clipped": lambda X: (3 * X - 1).clip(0, 1),
    "unrelated": lambda X: np.sin(1e4 * X),
}


@pytest.mark.filterwarnings("ignore:.*too few")
@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    d=st.integers(1, 3),
    n=st.sampled_from([12, 40, 300]),
    vertices=st.sampled_from([2, 3, 4, "auto"]),
    target=st.sampled_from(sorted(TARGETS)),
    noise=st.sampled_from([0, 0.02, 0.5]),
    seed=st.integers(0, 1000),
)
def test_any_fitted_map_goes_there_and_back(d, n, vertices, target, noise, seed):
    random = np.random.default_rng(seed)
    X = random.random((n, d))
    Y = TARGETS[target](X) + random.normal(0, noise, X.shape)
    fitted = PiecewiseLinearMap(vertices, max_rounds=8).fit(X, Y)
    points = np.vstack([X, fitted.knots_, random.uniform(-3, 4, (500, d))])
    assert np.abs(fitted.inverse_transform(fitted.transform(points)) - points).max() < 1e-9
    assert np.abs(fitted.transform(fitted.inverse_transform(points)) - points).max() < 1e-9


@pytest.mark.parametrize("seed", range(4))
def test_a_long_fit_to_pure_noise_leaves_no_slivers(seed):
    X, Y = np.random.default_rng(seed).random((2, 500, 2))
    fitted, points = PiecewiseLinearMap(5).fit(X, Y), 11 * Y - 5
    assert np.abs(fitted.inverse_transform(fitted.transform(points)) - points).max() < 1e-10


def test_the_map_is_continuous_across_the_edge_of_the_gamut():
    X = np.random.default_rng(0).random((600, 3))
    path = np.linspace([-1, -0.6, 0.2], [2, 1.7, 0.9], 5000)
    mapped = PiecewiseLinearMap(3).fit(X, X**2).transform(path)
    assert np.abs(np.diff(mapped, axis=0)).max() < 4 * np.abs(np.diff(path, axis=0)).max()


@pytest.mark.filterwarnings("ignore:.*too few")
@pytest.mark.parametrize("d", [1, 2, 3, 4])
def test_an_affine_map_is_extended_exactly(d):
    random = np.random.default_rng(d)
    X, matrix = random.random((200, d)), np.eye(d) + 0.2 * random.random((d, d))
    fitted = PiecewiseLinearMap().fit(X, X @ matrix + 3)
    assert fitted.transform(10 * X - 5) == pytest.approx((10 * X - 5) @ matrix + 3, abs=1e-6)


def test_the_default_chooses_a_mesh_that_suits_the_data():
    X, fresh = np.random.default_rng(0).random((2, 400, 2))
    errors = [
        rms(PiecewiseLinearMap(size).fit(X, np.exp(2 * X)).transform(fresh) - np.exp(2 * fresh))
        for size in (3, "auto")
    ]
    assert errors[1] < errors[0] / 4


def test_too_few_points_keep_the_knots_fixed_and_say_so():
    X = np.random.default_rng(0).random((24, 3))
    with pytest.warns(UserWarning, match="24 pairs are too few to move knots"):
        fitted = PiecewiseLinearMap(3).fit(X, X**2)
    assert not fitted.knots_moved_
    assert fitted.knots_[13] == pytest.approx((X.min(axis=0) + X.max(axis=0)) / 2)


COLORS = np.random.default_rng(0).random((30, 3))
GREYS = np.outer(np.linspace(0, 1, 30), [1, 0.9, 0.8])


@pytest.mark.parametrize(
    ("X", "Y", "message"),
    [
        (COLORS, COLORS[:, :2], "3 channels and the target 2"),
        (COLORS, COLORS[:20], "30 source colours but 20 targets"),
        (COLORS[:3], COLORS[:3], "3 colours are too few"),
        (GREYS, COLORS, "source colours are all alike, collinear"),
        (COLORS, np.rint(255 * GREYS), "target colours are all alike, collinear"),
        (COLORS, np.where(COLORS > 0.9, np.nan, COLORS), "pair 2 is not a finite"),
    ],
)
def test_bad_pairs_are_refused(X, Y, message):
    with pytest.raises(InputError, match=message):
        PiecewiseLinearMap().fit(X, Y)


def test_it_clones_and_can_be_cancelled():
    monitor = Monitor()
    monitor.cancel()
    copy = clone(PiecewiseLinearMap(damping=0.1))
    assert copy.damping == 0.1
    with pytest.raises(Cancelled):
        copy.fit(LINE, LINE**2, monitor)


@pytest.mark.parametrize(("dtype", "top"), [("u1", 255), ("u2", 65535), ("f4", 1), ("f8", 255)])
def test_apply_keeps_the_type_and_units(dtype, top):
    fitted = PiecewiseLinearMap(2).fit(COLORS, 2 * COLORS + [0, 0, 0.2])
    mapped = fitted.apply((np.array([[[0.2, 0.8, 0.2]]]) * top).astype(dtype))
    assert mapped.dtype == dtype
    assert mapped[0, 0] / top == pytest.approx([0.4, 1 if "u" in dtype else 1.6, 0.6])
