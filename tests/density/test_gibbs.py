import numba
import numpy as np
import pytest
from scipy.stats import ks_2samp, multivariate_normal

from coopcut.density import GibbsModel, toys

# Held-out negative log-likelihoods to reach, in nats, by the number of features.
TARGETS = {
    toys.ring: {1: 1.91, 2: 1.63, 3: 1.21, 4: 1.14, 8: 1.07},
    toys.three_blobs: {1: 1.46, 2: 0.80, 3: 0.55, 4: 0.55, 8: 0.54},
}
ENTROPIES = {toys.ring: 0.95, toys.three_blobs: 0.51}
each_toy = pytest.mark.parametrize("toy", TARGETS)


def ring_in_noise(count, seed, dimensions=6):
    noise = np.random.default_rng([seed, 1]).normal(0, 0.7, (count, dimensions - 2))
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(dimensions, dimensions)))[0]
    return np.c_[toys.ring(count, seed), noise] @ turn, turn


@each_toy
@pytest.mark.parametrize("count", [1, 2, 3, 4, 8])
def test_held_out_likelihood(toy, count):
    model = GibbsModel(count, min_gain=None, bounds=(-1.5, 1.5)).fit(toy(3000))
    assert len(model.directions_) == count
    assert ENTROPIES[toy] - 0.02 < -model.score(toy(20_000, 1)) < TARGETS[toy][count] + 0.05


@each_toy
def test_defaults_stop_early_with_as_good_a_likelihood(toy):
    model = GibbsModel().fit(toy(3000))
    assert 3 <= len(model.gains_) <= 10
    assert -model.score(toy(20_000, 1)) < TARGETS[toy][8] + 0.05


def test_no_features_leave_the_reference():
    points = toys.ring(500)
    assert GibbsModel(0, bounds=(-1.5, 1.5)).fit(points).score(points) == pytest.approx(-np.log(9))
    points = np.random.default_rng(0).normal(size=(3000, 5)) @ np.tri(5)
    model = GibbsModel().fit(points)
    gaussian = multivariate_normal(points.mean(axis=0), np.cov(points.T, bias=True))
    assert len(model.directions_) == 0
    np.testing.assert_allclose(model.score_samples(points), gaussian.logpdf(points))


@each_toy
@pytest.mark.parametrize("reference", ["uniform", "gaussian"])
def test_gibbs_sampler_agrees_with_the_grid(toy, reference):
    model = GibbsModel(reference=reference).fit(toy(3000))
    exact, chained = (model.sample(40_000, method=it) for it in ("grid", "gibbs"))
    edges = np.linspace(-1.5, 1.5, 13)
    first, second = (np.histogram2d(*it.T, edges)[0] / len(it) for it in (exact, chained))
    assert np.abs(first - second).sum() / 2 < 0.04
    assert model.score(chained) == pytest.approx(model.score(exact), abs=0.03)
    for direction in model.directions_:
        assert ks_2samp(exact @ direction, chained @ direction).statistic < 0.025


@pytest.mark.parametrize("dimensions", [1, 2, 3, 4])
@pytest.mark.parametrize("reference", ["uniform", "gaussian"])
def test_density_integrates_to_one(dimensions, reference):
    stretch = np.tri(dimensions) * [3, 0.1, 20, 1][:dimensions]
    points = np.c_[toys.three_blobs(2000), toys.ring(2000, 1)][:, :dimensions] @ stretch + 7
    model = GibbsModel(6, reference=reference).fit(points)
    wide = multivariate_normal(points.mean(axis=0), 2 * np.cov(points.T), seed=0)
    probes = wide.rvs(200_000).reshape(-1, dimensions)
    mass = np.exp(model.score_samples(probes) - wide.logpdf(probes)).mean()
    assert mass == pytest.approx(1, abs=0.05)


def test_histograms_match_and_follow_the_public_bins():
    points = toys.three_blobs(3000) @ [[2, 1], [0, 5]] + 10
    model = GibbsModel().fit(points)
    observed = model.histograms(points)
    assert np.abs(observed - model.histograms(model.sample(20_000))).sum(axis=1).max() < 0.08
    for direction, edges, shares in zip(model.directions_, model.bin_edges_, observed, strict=True):
        counts = np.bincount(np.digitize(points @ direction, edges), minlength=len(shares))
        np.testing.assert_allclose(counts / len(points), shares)


def test_pursuit_finds_a_ring_hidden_in_six_dimensions():
    (train, turn), (test, _) = ring_in_noise(3000, 0), ring_in_noise(5000, 1)
    model = GibbsModel().fit(train)
    assert np.linalg.norm(turn[:2] @ model.directions_[0]) > 0.95
    assert model.score(test) > GibbsModel(0).fit(train).score(test) + 0.7
    radii = np.linalg.norm(model.sample(2000) @ turn[:2].T, axis=1)
    assert np.mean(np.abs(radii - 1) < 0.3) > 0.9


def test_few_samples_in_many_dimensions_are_not_overfitted():
    train, test = np.random.default_rng(0).normal(size=(2, 200, 30))
    assert GibbsModel().fit(train).score(test) > GibbsModel(0).fit(train).score(test) - 0.3


def test_density_keeps_falling_outside_the_box():
    model = GibbsModel().fit(toys.ring(1000))
    assert (np.diff(model.score_samples([[1, 0], [3, 0], [10, 0], [1e50, 0]])) < 0).all()


def test_grey_colours_make_a_tint_unlikely():
    grey = np.random.default_rng(0).integers(50, 200, (500, 1)).repeat(3, axis=1)
    model = GibbsModel().fit(grey)
    plain, tinted = model.score_samples([[100, 100, 100], [100, 105, 100]])
    assert np.isfinite(tinted)
    assert plain > tinted + 10
    assert np.ptp(model.sample(100), axis=1).max() < 0.1


def test_threads_change_no_result(monkeypatch):
    scores = []
    for threads in 1, 3:
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        scores.append(GibbsModel().fit(toys.ring(500)).score_samples(toys.ring(50, 1)))
    np.testing.assert_array_equal(*scores)
