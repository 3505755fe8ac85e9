import math

import numpy as np
import pytest

from coopcut import InputError
from coopcut.evaluate import SHADINGS, Truth, paired_difference, score, shade


def test_losing_the_stick_costs_thin_scores_far_more_than_iou(lollipop):
    truth = lollipop()[2]
    block = truth.copy()
    block[:, 30:] = 0
    scores = score(block, truth)
    assert scores["error"] == pytest.approx(100 * 120 / truth.size)
    assert scores["iou"] == pytest.approx(100 * 576 / 696)
    assert (scores["thin_iou"], scores["thin_error"]) == (0, 100)
    assert scores["cldice"] < 50 < scores["boundary_f"] < 70


def test_a_fat_stick_misses_nothing_but_loses_thin_iou(lollipop):
    truth = lollipop()[2]
    fat = truth.copy()
    fat[21:27, 30:90] = 255
    scores = score(fat, truth)
    assert scores["thin_error"] == 0
    assert scores["thin_iou"] == pytest.approx(100 / 3, abs=1)


@pytest.mark.parametrize("ndim", [2, 3])
def test_perfect_and_empty_masks(ndim):
    truth = np.zeros((24,) * ndim, bool)
    truth[(slice(4, 20),) * ndim] = True
    perfect, empty = score(truth, truth), score(~truth & truth, truth)
    for name in ("iou", "boundary_f", "cldice"):
        assert (perfect[name], empty[name]) == (100, 0)
    assert perfect["error"] == 0


@pytest.mark.parametrize(("shift", "expected"), [(2, 100), (3, 0)])
def test_boundary_f_forgives_two_pixels(shift, expected):
    columns = np.arange(30) + np.zeros((20, 1))
    scores = score(columns < 15 + shift, columns < 15)
    assert scores["boundary_f"] == expected
    assert math.isnan(scores["thin_iou"])


def test_grey_pixels_are_not_scored(lollipop):
    truth = lollipop()[2]
    truth[11, 6:30] = 128
    assert score(truth > 0, truth) == score(truth == 255, truth)
    assert score(truth > 0, truth)["iou"] == 100


@pytest.mark.parametrize(
    ("values", "background"),
    [((0, 7, 4), 1), ((9, 7, 4), 1), ((0, 128, 255), 1), ((0, 1, 2), None)],
)
def test_several_objects_are_matched_to_the_truth_through_their_strokes(values, background):
    thirds = np.arange(30) // 10 + np.zeros((10, 1), int)
    labels = np.array([1, 5, 3])[thirds]
    truth = Truth(np.array(values)[thirds], labels * (np.arange(10) == 5)[:, None], background)
    assert truth.score(np.where(labels == background, 0, labels))["iou"] == 100
    swapped = np.array([0 if background else 1, 3, 5])[thirds]
    assert truth.score(swapped)["error"] == pytest.approx(200 / 3)


def test_bad_input_is_named():
    with pytest.raises(InputError, match=r"\(3, 4\).*\(4, 3\)"):
        score(np.ones((3, 4)), np.ones((4, 3)))
    with pytest.raises(InputError, match="whole numbers"):
        Truth(np.full((4, 4), 0.5))


def test_paired_interval_is_students():
    found = paired_difference([11, 22, 33, math.nan], [10, 20, 30, 5])
    assert (found.mean, found.count) == (2, 3)
    assert found.high == pytest.approx(2 + 4.3027 / 3**0.5, abs=1e-3)
    assert not found.is_clear
    assert math.isnan(paired_difference([1], [0]).low)


@pytest.mark.parametrize("kind", SHADINGS)
def test_shading_darkens_every_slice_and_channel_alike(kind):
    image = np.full((2, 3, 40, 200), 60_000, np.uint16)
    shaded = shade(image, kind, channel_axis=1)
    assert (shaded.shape, shaded.dtype) == (image.shape, image.dtype)
    assert (shaded == shaded[0, 0]).all()
    assert shaded.max() == 60_000
    assert shaded.min() == pytest.approx(18_000 if kind == "shadow" else 9_000, abs=50)
