import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import ndimage

import coopcut
from coopcut.tracing.tracer import trace_path

ENDS = [(40, 0), (40, 120)]


def wave(radius):
    """A tube that bends 20 pixels away from the straight line between its ends."""
    columns = np.linspace(0, 120, 600)
    off_line = np.ones((80, 121), bool)
    rows = 40 + 20 * np.sin(columns * np.pi / 60)
    off_line[rows.round().astype(int), columns.round().astype(int)] = False
    return ndimage.distance_transform_edt(off_line) <= radius


def noisy(image, sigma=0.15):
    return image + np.random.default_rng(0).normal(0, sigma, image.shape)


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("radius", [1, 3, 7])
def test_a_bright_or_dark_part_is_followed_and_grown_to_its_width(sign, radius):
    truth = wave(radius)
    traced = coopcut.trace(noisy(sign * truth), ENDS)
    assert truth[tuple(traced.path.T)].mean() > 0.98
    assert np.abs(np.diff(traced.path, axis=0)).max() == 1
    assert_array_equal(traced.path[[0, -1]], ENDS)
    assert iou(traced.mask, truth) > 0.85


def test_it_does_not_run_down_a_branch():
    truth, image = wave(2), wave(2)
    image[:, 58:63] = True
    mask = coopcut.trace(noisy(image), ENDS).mask
    assert mask[truth].mean() > 0.9
    assert not mask[:25, 55:66].any()


def test_known_parts_settle_whether_a_faint_one_is_bright_or_dark():
    image, known = np.zeros((2, 80, 121))
    image[39:42], image[46:49], image[20:23], known[20:23] = 0.6, -1, 1, 1
    assert coopcut.trace(noisy(image, 0.05), ENDS).path[60, 0] > 44
    assert coopcut.trace(noisy(image, 0.05), ENDS, like=known).path[60, 0] < 42


def test_a_part_that_differs_only_in_hue():
    truth = wave(2)
    image = noisy(np.stack([truth, ~truth, 0 * truth]) * 1.0)
    assert iou(coopcut.trace(image, ENDS, channel_axis=0).mask, truth) > 0.85


def test_a_tube_through_anisotropic_slices():
    z, y, x = np.indices((12, 40, 60))
    truth = np.hypot(3 * (z - 3 - x / 12), y - 20 - 8 * np.sin(x / 9.4)) <= 3.5
    traced = coopcut.trace(noisy(truth), [(3, 20, 0), (8, 20, 59)], spacing=(3, 1, 1))
    assert truth[tuple(traced.path.T)].all()
    assert iou(traced.mask, truth) > 0.7


def test_several_points_give_one_path_and_a_lazy_image_gives_the_same():
    image, points = noisy(wave(2)), [ENDS[0], (60, 30), (60, 30), ENDS[1]]
    path = coopcut.trace(image, points).path
    assert np.abs(np.diff(path, axis=0)).max(axis=1).tolist() == [1] * (len(path) - 1)
    assert_array_equal(trace_path(da.from_array(image, 32), points), path)


def test_a_blank_image_gives_a_thin_straight_line():
    assert coopcut.trace(np.zeros((1, 9, 9)), [(0, 4, 1), (0, 4, 7)]).mask.sum() == 7


@pytest.mark.parametrize(
    ("points", "words"),
    [
        ([(1, 2)], "two or more"),
        ([(1, 2), (3,)], "two or more"),
        ([(1, 2), (3, np.nan)], "two or more"),
        ([(1, 2), (3, 9)], r"within the image's shape, \(9, 9\)"),
        ([(1, 2, 3), (3, 4, 5)], "within"),
    ],
)
def test_bad_points_are_refused(points, words):
    with pytest.raises(coopcut.InputError, match=words):
        coopcut.trace(np.zeros((9, 9)), points)
