import dask.array as da
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import coopcut
from coopcut.segmentation.lock.extent import stop_at_other_objects


class Blobs:
    """Three bright squares. The mask has the first, and a blank patch that it should not."""

    def __init__(self, planes=None):
        self.first, self.second, self.third, self.wrong = regions = np.zeros((4, 60, 100), bool)
        self.first[8:22, 6:20] = self.second[34:50, 30:46] = self.third[8:22, 70:84] = True
        self.wrong[22:34, 8:18] = True
        if planes:
            regions = np.repeat(regions[:, None], planes, 1)
            self.first, self.second, self.third, self.wrong = regions
        noise = np.random.default_rng(0).normal(0, 5, self.first.shape)
        self.image = 60 + 120 * (self.first | self.second | self.third) + noise
        self.locked = 2 * (self.first | self.wrong).astype(np.uint8)
        self.strokes = np.zeros_like(self.locked)
        self.plane = self.strokes[planes // 2] if planes else self.strokes
        self.plane[14, 9:17], self.plane[57, 2:98] = 2, 1


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize("planes", [None, 9])
def test_a_stroke_adds_what_it_touches_and_not_one_other_pixel(planes):
    blobs = Blobs(planes)
    blobs.plane[42, 34:42] = 2
    assert (coopcut.segment(blobs.image, blobs.strokes) != blobs.locked)[blobs.wrong].any()
    mask = coopcut.segment(blobs.image, blobs.strokes, locked=blobs.locked, find="alike")
    changed = mask != blobs.locked
    assert iou(changed, blobs.second) > 0.85
    assert not changed[..., :30, :].any()
    assert_array_equal(coopcut.segment(blobs.image, blobs.strokes, locked=mask), mask)


def test_a_background_stroke_takes_away_the_spill_and_leaves_the_object():
    blobs = Blobs()
    blobs.strokes[29, 10:16] = 1
    mask = coopcut.segment(blobs.image, blobs.strokes, locked=blobs.locked)
    assert iou(mask != blobs.locked, blobs.wrong) > 0.85


def test_a_removal_does_not_pass_through_the_slices_into_another_object():
    locked, stroke = np.zeros((2, 7, 60, 60), bool)
    locked[1:4, 25:35, 25:35] = locked[4:, 10:50, 10:50] = stroke[3, 30, 27:33] = True
    removed = locked.copy()
    stop_at_other_objects(removed, locked, stroke, (4, 1, 1))
    assert_array_equal(removed[:4], locked[:4])
    assert not removed[4:].any()


def test_a_new_label_takes_over_only_its_own_part():
    blobs = Blobs()
    blobs.strokes[42, 34:42] = 44
    mask = coopcut.segment(blobs.image, blobs.strokes, locked=blobs.locked)
    assert iou(mask == 44, blobs.second) > 0.85
    assert_array_equal(mask == 2, blobs.locked == 2)


@pytest.mark.parametrize("value", [True, np.uint8(255)])
def test_a_black_and_white_mask_keeps_its_values(value):
    blobs = Blobs()
    blobs.strokes[42, 34:42] = 2
    mask = coopcut.segment(blobs.image, blobs.strokes, locked=(blobs.locked > 0) * value)
    assert_array_equal(np.unique(mask), [0, value])
    assert mask[blobs.first].all()
    assert mask[blobs.second].mean() > 0.85


def test_separate_objects_keep_their_numbers_and_new_ones_get_the_next():
    blobs = Blobs()
    locked = (7 * blobs.first + 255 * blobs.third).astype(np.uint8)
    blobs.strokes[42, 34:42] = 2
    blobs.strokes[5:25, 79] = 1
    mask = coopcut.segment(blobs.image, blobs.strokes, locked=locked, split=True)
    assert_array_equal(mask == 7, blobs.first)
    assert iou(mask == mask[42, 38], blobs.second) > 0.85
    assert {mask[14, 72], mask[14, 83], mask[42, 38]} == {255, 256, 257}


def test_only_the_surroundings_of_the_stroke_are_read():
    blobs, read = Blobs(), []

    def note(block, block_id=None):
        read.append(block_id)
        return block

    def far(array):
        return np.pad(array, ((0, 0), (0, 900)), "edge")

    image = da.from_array(far(blobs.image), 100).map_blocks(note, meta=np.zeros((0, 0)))
    blobs.strokes[42, 34:42] = 2
    mask = coopcut.segment(image, far(blobs.strokes), locked=far(blobs.locked))
    assert mask[:, :100][blobs.second].mean() > 0.85
    assert max(column for _, column in read) <= 2


def test_with_nothing_to_correct_the_mask_comes_back_as_a_copy():
    blobs = Blobs()
    for strokes in (None, 0 * blobs.strokes, blobs.strokes):
        mask = coopcut.segment(blobs.image, strokes, locked=blobs.locked)
        assert_array_equal(mask, blobs.locked)
        assert not np.shares_memory(mask, blobs.locked)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"locked": np.zeros((59, 100))}, r"locked mask is \(59, 100\)"),
        ({"locked": np.full((60, 100), 0.5)}, "whole numbers"),
        ({"box": np.s_[1:9, 1:9]}, "strokes alone"),
    ],
)
def test_bad_input_is_named(change, words):
    blobs = Blobs()
    with pytest.raises(coopcut.InputError, match=words):
        coopcut.segment(blobs.image, blobs.strokes, **{"locked": blobs.locked} | change)


@pytest.mark.parametrize("radius", [60, 150])
def test_a_stroke_fills_a_large_plain_object(radius):
    missed = np.hypot(*np.ogrid[-230:230, -230:230]) < radius
    image = 50 + 150 * missed + np.random.default_rng(0).normal(0, 5, missed.shape)
    strokes = np.zeros(missed.shape, np.uint8)
    strokes[228:233, 215:245] = 2
    assert iou(coopcut.segment(image, strokes, locked=0 * strokes) > 0, missed) > 0.97


@pytest.mark.parametrize("split", [True, False])
def test_a_stroke_in_one_objects_number_merges_another_into_it(split):
    blobs = Blobs()
    locked = 6 * blobs.second + 3 * blobs.first
    locked[:, 38:][blobs.second[:, 38:]] = 17
    strokes = np.zeros_like(locked)
    strokes[41:44, 33:43] = 6
    mask = coopcut.segment(blobs.image, strokes, locked=locked, split=split)
    assert set(mask[blobs.second]) == {6}
    assert_array_equal(mask == 3, blobs.first)
    if split:  # A stroke of a class says only that these are objects.
        kept = coopcut.segment(blobs.image, 2 * (strokes > 0), locked=locked, split=True)
        assert_array_equal(kept, locked)


@pytest.mark.parametrize(("label", "is_painted_elsewhere"), [(2, False), (3, True)])
def test_a_class_that_shares_an_objects_number_merges_nothing(label, is_painted_elsewhere):
    blobs = Blobs()
    locked = label * blobs.second + 5 * blobs.third
    locked[:, 38:][blobs.second[:, 38:]] = 17
    strokes = np.zeros_like(locked)
    strokes[41:44, 33:43] = label
    strokes[14:16, 74:80] = label * is_painted_elsewhere
    assert_array_equal(coopcut.segment(blobs.image, strokes, locked=locked, split=True), locked)


def test_a_background_stroke_on_an_objects_rim_leaves_its_core():
    y, x = np.mgrid[:100, :100]
    away = np.hypot(y - 50, x - 50)
    glow = 150 / (1 + np.exp((away - 9) / 2))
    image = 50 + glow + np.random.default_rng(0).normal(0, 3, y.shape)
    strokes = (abs(away - 10.5) < 0.7) & (x > 48)
    mask = coopcut.segment(image, strokes, locked=2 * (away < 12))
    assert mask[away < 6].all()
    assert not mask[strokes].any()
