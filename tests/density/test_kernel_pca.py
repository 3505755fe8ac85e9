import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.decomposition import KernelPCA

from coopcut.density import KernelPCAPotential, toys


@pytest.mark.parametrize("seed", range(3))
def test_ring_line_square_has_the_published_variance_and_quality(seed):
    points = toys.ring_line_square(seed)
    model = KernelPCAPotential(sigma=0.3, n_components=40).fit(points)
    cylindrical = toys.quality(model.potential, points)
    spherical = toys.quality(lambda it: model.potential(it, kind="spherical"), points)
    assert model.explained_variance_ratio_.sum() == pytest.approx(0.945, abs=0.005)
    assert cylindrical >= 95
    assert spherical < cylindrical - 20


@pytest.mark.parametrize(("size", "least"), [({"n_reduced": 85}, 95), ({"n_basis": 120}, 94)])
def test_few_kernels_keep_the_quality(size, least):
    points = toys.ring_line_square()
    model = KernelPCAPotential(0.3, 40, **size).fit(points)
    assert [len(model.centres_)] == list(size.values())
    assert toys.quality(model.potential, points) >= least


def test_automatic_settings_describe_new_points():
    model = KernelPCAPotential().fit(toys.ring_line_square())
    ratios = model.explained_variance_ratio_
    assert ratios[:-1].sum() < 0.95 <= ratios.sum()
    assert toys.quality(model.potential, toys.ring_line_square(1)) > 90


def test_automatic_sigma_bridges_sparse_samples():
    train, test = np.random.default_rng(0).normal(size=(2, 200, 30))
    model = KernelPCAPotential().fit(train)
    assert model.potential(test).max() < model.potential(2 * test).min()


def test_potentials_agree_with_scikit_learn_and_parzen():
    train, test = np.random.default_rng(0).normal(size=(2, 80, 3))
    model = KernelPCAPotential(1.0, 12).fit(train)
    parzen = np.exp(-cdist(test, train, "sqeuclidean") / 2).mean(axis=1)
    spherical = 1 - 2 * parzen + np.exp(-cdist(train, train, "sqeuclidean") / 2).mean()
    projections = KernelPCA(12, kernel="rbf", gamma=0.5).fit(train).transform(test)
    np.testing.assert_allclose(model.potential(test), spherical - (projections**2).sum(axis=1))
    for same in KernelPCAPotential(1.0, kind="spherical"), KernelPCAPotential(1.0, 0):
        np.testing.assert_allclose(same.fit(train).potential(test), spherical)
    whole_basis = KernelPCAPotential(1.0, 12, n_basis=80).fit(train)
    np.testing.assert_allclose(whole_basis.potential(test), model.potential(test), atol=1e-5)


@pytest.fixture(scope="module", params=range(2))
def sine(request):
    return KernelPCAPotential(0.3, 15, n_reduced=85).fit(toys.sine_wave(request.param))


def test_recalls_the_sine_wave_despite_outliers(sine):
    x = np.linspace(0.1, 6.2, 20)
    recalled = sine.complete(np.c_[x, np.full(20, np.nan)])
    errors = recalled[:, 1] - np.sin(x)
    np.testing.assert_array_equal(recalled[:, 0], x)
    assert np.sqrt(np.mean(errors**2)) < 0.03
    assert np.abs(errors).max() < 0.1


def test_recalls_both_arcsines_best_first(sine):
    answers = sine.recall([np.nan, 0.5])
    assert np.sort(answers[:2, 0]) == pytest.approx([np.pi / 6, 5 * np.pi / 6], abs=0.06)
    assert (np.diff(sine.potential(answers)) >= 0).all()


@pytest.mark.parametrize("size", [{}, {"n_basis": 20}, {"n_reduced": 20}])
def test_three_repeated_colours_give_two_components(size):
    colours = np.repeat(np.eye(3, dtype=np.uint8) * 200, 50, axis=0)
    model = KernelPCAPotential(n_components=40, **size).fit(colours)
    assert model.n_components_ == 2
    assert model.potential(colours).max() < 1e-5
    assert model.potential([[0, 0, 0]]) > 1


def test_a_basis_covers_a_rare_cluster():
    points = np.random.default_rng(0).normal(0, 0.2, (2000, 3))
    points[:10] += 5
    model = KernelPCAPotential(1.0, 20, n_basis=30).fit(points)
    assert model.potential(points[:10]).max() < 0.3
