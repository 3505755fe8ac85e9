import numpy as np
import pytest

from coopcut import InputError
from coopcut.color import PiecewiseAffineModel


def three_pieces(X):
    a, b = X.T
    corners = ((a <= -5) & (b <= -5)) | ((a >= 5) & (b >= 5))
    return np.where(b - a <= -35, a - 3, np.where(corners, a + b + 5, 0))


@pytest.mark.parametrize("seed", range(3))
def test_the_three_piece_example(seed):
    X, fresh = np.random.default_rng(seed).uniform(-30, 30, (2, 600, 2))
    model = PiecewiseAffineModel(0.01).fit(X, three_pieces(X))
    assert sorted(model.functions_.round(6).tolist()) == [[0, 0, 0], [1, 0, -3], [1, 1, 5]]
    assert np.abs(model.predict(X) - three_pieces(X)).max() <= 0.01
    assert np.mean(np.abs(model.predict(fresh) - three_pieces(fresh)) > 0.01) < 0.04
    assert sum(guard.size for guard in model.guards_) <= 8


def test_the_printed_model_is_python_that_agrees_with_it():
    X = np.random.default_rng(0).uniform(-30, 30, (300, 2))
    text = str(PiecewiseAffineModel().fit(X, three_pieces(X)))
    assert "    y = x1 - 3\n" in text
    for (x1, x2), expected in zip(X, three_pieces(X), strict=True):
        names = {"x1": x1, "x2": x2}
        exec(text, names)
        assert names["y"] == pytest.approx(expected)


def test_a_chequerboard_on_a_grid_gets_exact_guards():
    X = np.indices((12, 12)).reshape(2, -1).T
    y = (X // 4).sum(axis=1) % 2
    assert PiecewiseAffineModel().fit(X, y).predict(X) == pytest.approx(y, abs=0.01)


def test_even_noise_is_fitted_at_every_point():
    X, y = np.random.default_rng(0).random((40, 2)), np.random.default_rng(1).random(40)
    model = PiecewiseAffineModel(0.05, restarts=1).fit(X, y)
    assert np.abs(model.predict(X) - y).max() <= 0.05


@pytest.mark.parametrize("cap", [{"max_pieces": 1}, {"max_seconds": 0}, {"min_support": 10}])
def test_caps_report_what_is_left_uncovered(cap):
    x = np.arange(100.0)
    with pytest.warns(UserWarning, match="3 of 100 points are not within"):
        model = PiecewiseAffineModel(**cap).fit(x, np.where(x % 40 == 9, 500, x))
    assert np.flatnonzero(model.uncovered_).tolist() == [9, 49, 89]
    assert model.timed_out_ == ("max_seconds" in cap)
    assert "3.0% of the points are left uncovered" in str(model)


def test_equal_inputs_are_merged_or_reported():
    model = PiecewiseAffineModel(0.1).fit([0, 0, 1, 2], [0, 0.18, 1, 2])
    assert model.uncovered_fraction_ == 0
    with pytest.raises(InputError, match=r"\[0.0\] has outputs 0 and 1"):
        PiecewiseAffineModel(0.1).fit([0, 0, 1], [0, 1, 1])
