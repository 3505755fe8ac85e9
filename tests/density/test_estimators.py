"""What both estimators promise."""

import tracemalloc

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from coopcut import Cancelled, InputError, Monitor
from coopcut.density import GibbsModel, KernelPCAPotential, toys

RING = toys.ring(600)
PROBES = np.random.default_rng(1).uniform(-1.6, 1.6, (50, 2))
ESTIMATORS = {
    "kernel PCA": KernelPCAPotential(0.4, np.int64(10), max_samples=300),
    "reduced set": KernelPCAPotential(0.4, 10, max_samples=300, n_reduced=25),
    "basis": KernelPCAPotential(0.4, 10, n_basis=40),
    "Gibbs": GibbsModel(6, min_gain=None, n_chains=2000, max_samples=1000),
    "Gaussian Gibbs": GibbsModel(6, min_gain=None, reference="gaussian", max_samples=1000),
}


@pytest.fixture(params=ESTIMATORS)
def estimator(request):
    return clone(ESTIMATORS[request.param])


@pytest.fixture(scope="module", params=ESTIMATORS)
def model(request):
    return clone(ESTIMATORS[request.param]).fit(RING)


@parametrize_with_checks([KernelPCAPotential(), GibbsModel(2, n_chains=200, n_directions=8)])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_fitting_is_repeatable_and_seeded(model):
    again = clone(model).fit(RING)
    other = clone(model).set_params(random_state=5).fit(RING)
    np.testing.assert_array_equal(again.potential(PROBES), model.potential(PROBES))
    assert not np.array_equal(other.potential(PROBES), model.potential(PROBES))


def test_works_in_a_pipeline(estimator):
    pipeline = make_pipeline(StandardScaler(), estimator).fit(100 * RING)
    on_ring, at_centre = pipeline.score_samples([[100, 0], [0, 0]])
    assert on_ring > at_centre


@pytest.mark.parametrize("kind", [KernelPCAPotential, GibbsModel])
@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_units_do_not_matter(kind, scale, shift):
    plain = kind().fit(RING).potential(PROBES)
    moved = kind().fit(RING * scale + shift).potential(PROBES * scale + shift)
    np.testing.assert_allclose(moved - moved[0], plain - plain[0], atol=1e-4)


def test_gradient_is_that_of_the_energy_descended(model):
    def energy(points):
        return model.smooth_energy(points)[0] if is_gibbs else model.potential(points)

    is_gibbs = isinstance(model, GibbsModel)
    slopes = [(energy(PROBES + it) - energy(PROBES - it)) / 2e-6 for it in 1e-6 * np.eye(2)]
    np.testing.assert_allclose(model.gradient(PROBES), np.transpose(slopes), atol=1e-4)


def test_recall_finds_both_sides_of_a_ring(model):
    answers = model.recall([0.0, np.nan])
    assert np.sort(answers[:2, 1]) == pytest.approx([-1, 1], abs=0.15)
    assert (answers[:, 0] == 0).all()
    assert np.linalg.norm(model.complete([[np.nan, np.nan]])) == pytest.approx(1, abs=0.15)


def test_pull_goes_further_with_more_strength(model):
    start = np.array([[0.0, 1.3]])
    still, gentle, firm = (model.pull(start, it)[0] for it in (0, 0.01, 5))
    np.testing.assert_array_equal(still, [0, 1.3])
    assert 1.3 > gentle[1] > firm[1]
    assert np.linalg.norm(firm) == pytest.approx(1, abs=0.15)
    assert model.pull(start, [0, 5])[0, 0] == 0


def test_survives_a_file_with_no_pickle(model, tmp_path):
    np.savez(tmp_path / "model.npz", **model.to_arrays())
    with np.load(tmp_path / "model.npz", allow_pickle=False) as arrays:
        loaded = type(model).from_arrays(arrays)
    assert loaded.get_params() == model.get_params()
    np.testing.assert_array_equal(loaded.potential(PROBES), model.potential(PROBES))
    np.testing.assert_array_equal(loaded.recall([0, np.nan]), model.recall([0, np.nan]))


def test_a_model_with_no_features_is_saved_and_samples():
    model = GibbsModel(0, bounds=(np.full(2, -2), 2)).fit(RING)
    loaded = GibbsModel.from_arrays(model.to_arrays())
    np.testing.assert_array_equal(loaded.sample(5, method="gibbs"), model.sample(5, method="gibbs"))


def test_damaged_arrays_are_refused(model):
    arrays = model.to_arrays()
    for name, values in arrays.items():
        for damaged in np.full(values.shape, np.nan), np.ones((1, 1, 1)), np.array("text"):
            with pytest.raises(InputError, match="damaged"):
                type(model).from_arrays({**arrays, name: damaged})
        with pytest.raises(InputError, match="damaged"):
            type(model).from_arrays({key: it for key, it in arrays.items() if key != name})


def test_large_inputs_are_subsampled_and_scored_in_chunks(model):
    many = toys.ring(300_000)
    fitted = clone(model).fit(many)
    assert len(fitted.samples_) <= model.max_samples
    tracemalloc.start()
    scores = fitted.potential(many)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * scores.nbytes
    np.testing.assert_allclose(scores[-7:], fitted.potential(many[-7:]))
    assert fitted.potential(many[:0]).shape == (0,)


def test_reports_progress_and_a_stopped_fit_keeps_the_old_model(estimator):
    fractions = []
    estimator.fit(RING, monitor=Monitor(lambda _step, fraction: fractions.append(fraction)))
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    before = estimator.potential(PROBES)
    monitor = Monitor(lambda *_: monitor.cancel())
    with pytest.raises(Cancelled):
        estimator.fit(RING + 1, monitor=monitor)
    np.testing.assert_array_equal(estimator.potential(PROBES), before)


@pytest.mark.parametrize(
    ("samples", "message"),
    [
        (RING[:0], "Too few samples"),
        (RING[:1], "Too few samples"),
        (np.full((50, 3), 0.1), "constant"),
        (RING[:, 0], "reshape"),
        (RING[:, :0], "shape"),
        (np.ones((8, 8, 3)), "dim 3"),
        (np.r_[RING, [[0, np.nan]]], "NaN"),
        (np.r_[RING, [[0, -np.inf]]], "infinity"),
        (RING * 1e200, "rescale"),
        (RING * 1j, "Complex"),
        ([["a", "b"]], "strings"),
        (None, "Expected 2D"),
        ([[1, 2], [3]], "inhomogeneous"),
    ],
)
def test_bad_samples(estimator, samples, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(samples)


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *((KernelPCAPotential, "sigma", it) for it in (0, -1, np.nan, "wide", 1e-12, 1e12)),
        *((KernelPCAPotential, "n_components", it) for it in (-1, 1.5, 1.0, "all")),
        (KernelPCAPotential, "kind", "round"),
        (KernelPCAPotential, "n_reduced", 0),
        (KernelPCAPotential, "n_basis", 0),
        (KernelPCAPotential, "max_samples", 10**6),
        (KernelPCAPotential, "random_state", -1),
        (GibbsModel, "max_features", -1),
        (GibbsModel, "min_gain", "some"),
        (GibbsModel, "n_bins", 300),
        (GibbsModel, "reference", "flat"),
        (GibbsModel, "n_chains", 1),
        (GibbsModel, "n_rounds", 0),
        (GibbsModel, "n_directions", 0),
        *((GibbsModel, "bounds", it) for it in (3, (2, -2), (0, 1), (-2, np.inf), ([0] * 3, 2))),
    ],
)
def test_bad_parameters_are_named(kind, name, value):
    with pytest.raises(InputError, match=name):
        kind(**{name: value}).fit(RING)


def test_misuse_after_fitting(model):
    with pytest.raises(InputError, match="X has 3 features"):
        model.potential(np.ones((4, 3)))
    with pytest.raises(InputError, match="NaN"):
        model.score_samples([[0, np.nan]])
    with pytest.raises(InputError, match="one point"):
        model.recall(RING)
    with pytest.raises(InputError, match="strength"):
        model.pull(RING, -1)


@pytest.mark.parametrize("method", ["potential", "score_samples", "gradient", "complete"])
def test_use_before_fitting(estimator, method):
    with pytest.raises(InputError, match="Call fit first"):
        getattr(estimator, method)(RING)


def test_limits_of_the_gibbs_model():
    points = np.random.default_rng(0).normal(size=(100, 20))
    with pytest.raises(InputError, match="needs 22, and has 15"):
        GibbsModel().fit(points[:15])
    with pytest.raises(InputError, match=r"constant.*column 2"):
        GibbsModel().fit(np.c_[RING, np.ones(len(RING))])
    with pytest.raises(InputError, match="at most 3 dimensions"):
        GibbsModel(0).fit(points).sample(method="grid")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("shape", [(12, 1), (12, 8), (400, 3), (400, 5)])
@pytest.mark.parametrize("values", ["binary", "heavy tails", "one outlier", "one sample differs"])
def test_awkward_samples_give_finite_answers(shape, values):
    rng = np.random.default_rng(0)
    is_first = np.arange(shape[0])[:, None] == 0
    samples = {
        "binary": rng.random(shape) < 0.5,
        "heavy tails": rng.standard_cauchy(shape).astype(np.float32),
        "one outlier": rng.normal(size=shape) + 1e6 * is_first,
        "one sample differs": np.ones(shape, np.uint8) + is_first,
    }[values]
    for model in KernelPCAPotential(), KernelPCAPotential(n_basis=16), GibbsModel(4, n_chains=500):
        model.fit(samples)
        answers = model.potential(samples), model.gradient(samples), model.pull(samples[:1])
        assert all(np.isfinite(it).all() for it in answers)
        assert np.median(answers[0]) < model.potential(np.full((1, shape[1]), -1e8))
