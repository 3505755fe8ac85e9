import numpy as np
import pytest
from scipy import ndimage
from skimage import data, draw

from coopcut import InputError
from coopcut.evaluate import correct_strokes, simulate_strokes


@pytest.mark.parametrize("seed", range(3))
def test_strokes_on_a_horse_are_sparse_right_and_clear_of_the_outline(seed):
    horse = ~data.horse()
    strokes = simulate_strokes(horse, seed=seed)
    assert ndimage.binary_erosion(horse, iterations=2)[strokes == 2].all()
    assert not ndimage.binary_dilation(horse, iterations=2)[strokes == 1].any()
    assert 0.01 < (strokes == 2).sum() / horse.sum() < 0.1
    assert 0.005 < (strokes == 1).mean() < 0.05
    assert np.array_equal(strokes, simulate_strokes(horse, seed=seed))
    assert not np.array_equal(strokes, simulate_strokes(horse, seed=seed + 1))


def test_a_crack_one_pixel_wide_is_painted_only_in_part():
    crack = np.zeros((100, 400), bool)
    crack[draw.line(10, 0, 90, 399)] = True
    painted = simulate_strokes(crack) == 2
    assert crack[painted].all()
    assert 50 < painted.sum() < 300


def test_a_volume_is_painted_on_a_few_of_its_coarsest_slices():
    truth = np.zeros((40, 40, 20), bool)
    truth[10:30, 10:30, 4:16] = True
    strokes = simulate_strokes(truth, spacing=(1, 1, 5))
    assert np.flatnonzero(strokes.any(axis=(0, 1))).tolist() == [5, 9, 13]
    assert np.array_equal(strokes[strokes > 0] == 2, truth[strokes > 0])


def test_corrections_go_to_the_largest_error_until_there_is_none(lollipop):
    _, strokes, truth = lollipop()
    mask = truth.copy()
    mask[:, 30:], mask[30:35, 50:55] = 0, 255
    for label, error in ((2, np.s_[23:25, 30:90]), (1, np.s_[30:35, 50:55])):
        added = correct_strokes(strokes, mask, truth) - strokes
        assert set(added[added > 0]) == {label}
        assert added[error].sum() == added.sum()
        mask[error] = truth[error]
    assert np.array_equal(correct_strokes(strokes, mask, truth), strokes)


def test_an_empty_truth_is_refused():
    with pytest.raises(InputError, match="no object"):
        simulate_strokes(np.zeros((9, 9), bool))
