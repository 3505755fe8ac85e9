import numpy as np
import pytest
from scipy import ndimage

import coopcut
from coopcut import InputError

BAR = np.s_[:, 46:62]


@pytest.mark.parametrize("estimator", ["kernel-pca", "gibbs"])
def test_a_hidden_part_is_completed(estimator, key, hidden_key, key_strokes, iou):
    image, truth = hidden_key
    assert iou(coopcut.segment(image, key_strokes)[BAR], truth[BAR]) < 0.4
    model = coopcut.train(shapes=map(key, range(12)), shape_model=estimator)
    mask = coopcut.segment(image, key_strokes, model=model)
    assert iou(mask[BAR], truth[BAR]) > 0.75
    assert iou(mask, truth) > 0.9


def test_the_shape_is_found_mirrored_and_at_another_size(key_shapes, hidden_key, key_strokes, iou):
    image, truth, strokes = (
        it[:, ::-1].repeat(3, 0).repeat(3, 1) for it in (*hidden_key, key_strokes)
    )
    assert iou(coopcut.segment(image, strokes, model=key_shapes), truth) > 0.9


def test_shapes_that_lie_every_way_are_aligned(key, hidden_key, key_strokes, iou):
    turned = [ndimage.rotate(key(seed), 47 * seed + 20, order=0) for seed in range(16)]
    image, truth = hidden_key
    mask = coopcut.segment(image, key_strokes, model=coopcut.train(shapes=turned))
    assert iou(mask[BAR], truth[BAR]) > 0.7


def test_a_box_places_the_shape(key_shapes, key, photo, iou):
    mask = coopcut.segment(photo(key(99)), box=np.s_[28:70, 6:90], model=key_shapes)
    assert iou(mask, key(99)) > 0.9


def test_several_objects_with_one_label_each_get_a_shape(key_shapes, key, photo, key_strokes, iou):
    truth, strokes = (np.tile(it, (2, 2)) for it in (key(99), key_strokes))
    assert iou(coopcut.segment(photo(truth), strokes, model=key_shapes), truth) > 0.95


def test_a_model_with_looks_and_shapes_needs_no_strokes(key, photo, iou):
    masks, truth = [key(seed) for seed in range(6)], key(99)
    image = photo(truth)
    image[BAR] = [0.2, 0.3, 0.45]
    looks = {"images": [photo(masks[0])], "masks": masks[:1]}
    assert iou(coopcut.segment(image, model=coopcut.train(**looks))[BAR], truth[BAR]) < 0.4
    model = coopcut.train(**looks, shapes=masks)
    assert iou(coopcut.segment(image, model=model)[BAR], truth[BAR]) > 0.7
    assert not coopcut.segment(photo(truth & False), model=model).any()


def test_a_hidden_part_of_a_volume_is_completed(iou):
    def egg(seed):
        radii = np.random.default_rng(seed).uniform([7, 7, 17], [9, 9, 20])
        places = np.moveaxis(np.indices((14, 28, 48)), 0, -1) * [2, 1, 1] - [14, 14, 24]
        return np.linalg.norm(places / radii, axis=-1) < 1

    truth, slab, spacing = egg(99), np.s_[..., 20:28], (2, 1, 1)
    image = 0.3 * truth + np.random.default_rng(0).normal(0, 0.02, truth.shape)
    image[slab] = -0.7
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[7, 14, 10:18] = strokes[7, 14, 30:38] = 2
    strokes[7, 2, 2:18] = strokes[7, 26, 30:46] = 1
    assert iou(coopcut.segment(image, strokes, spacing=spacing)[slab], truth[slab]) < 0.4
    model = coopcut.train(shapes=map(egg, range(6)), spacing=spacing)
    mask = coopcut.segment(image, strokes, spacing=spacing, model=model)
    assert iou(mask[slab], truth[slab]) > 0.7


def test_an_update_is_the_same_whatever_came_before(key_shapes, hidden_key, key_strokes):
    image, _ = hidden_key
    segmenter = coopcut.Segmenter(image, model=key_shapes)
    segmenter.update(key_strokes * (np.arange(96) < 50))
    for settings in ({"find": "alike"}, {"preset": "paper"}, {"preset": "default"}):
        segmenter.configure(**settings)
        fresh = coopcut.segment(image, key_strokes, model=key_shapes, **dict(segmenter.settings))
        assert np.array_equal(segmenter.update(key_strokes), fresh)


def test_strokes_overrule_the_shape(key_shapes, hidden_key, key_strokes):
    strokes = key_strokes.copy()
    strokes[40:56, 54], strokes[20, 20:30] = 1, 2
    mask = coopcut.segment(hidden_key[0], strokes, model=key_shapes)
    assert not mask[strokes == 1].any()
    assert mask[strokes == 2].all()


def test_one_mask_that_numbers_many_objects_gives_as_many_shapes(key, hidden_key, key_strokes, iou):
    numbered = np.hstack([key(seed) * (1000 * seed + 1) for seed in range(18)])
    image, truth = hidden_key
    mask = coopcut.segment(image, key_strokes, model=coopcut.train(shapes=[numbered]))
    assert iou(mask, truth) > 0.9


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (1, 5, 5)])
def test_specks_and_lines_give_a_finite_prior(shape):
    prior = coopcut.train(shapes=[np.pad(np.ones(shape, bool), 2)] * 5).shapes
    assert all(np.isfinite(it).all() for it in prior.to_arrays().values() if it.dtype.kind == "f")


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ([], "needs 5, and has 4"),
        ([np.zeros((9, 9), bool)], "Shape 5 is empty"),
        ([np.ones((9, 9), bool)], "Shape 5 is all object"),
        ([np.eye(4)[None].repeat(4, 0)], "Shape 5 is 3-D"),
        ([np.ones(9)], "2-D or 3-D"),
        ([np.full((9, 9), np.nan)], "whole numbers"),
    ],
)
def test_bad_shapes_are_refused(key, extra, message):
    with pytest.raises(InputError, match=message):
        coopcut.train(shapes=[*map(key, range(4)), *extra])


def test_shapes_alone_need_strokes_and_the_same_dimensions(key_shapes, hidden_key):
    with pytest.raises(InputError, match="knows only shapes"):
        coopcut.segment(hidden_key[0], model=key_shapes)
    with pytest.raises(InputError, match="shapes are 2-D, but this image is 3-D"):
        coopcut.segment(np.zeros((8, 8, 8)), box=np.s_[1:4, 1:4, 1:4], model=key_shapes)
