import numpy as np
import pytest
from scipy.ndimage import gaussian_filter

import coopcut


def test_the_map_and_the_suggestion_point_at_what_has_no_stroke(key, photo, key_strokes):
    image, spot = photo(key(0)), np.s_[53:75, 36:62]
    image[spot] += [0.3, 0.0, 0.2]
    segmenter = coopcut.Segmenter(image)
    with pytest.raises(coopcut.InputError, match="first update"):
        segmenter.novelty()
    segmenter.update(key_strokes)
    novelty, inside = segmenter.novelty(), np.zeros((96, 96), bool)
    inside[spot] = True
    assert novelty.map[inside].mean() > 0.8
    assert np.median(novelty.map[~inside]) < 0.2
    assert inside[novelty.suggestion]

    strokes = key_strokes.copy()
    strokes[64, 40:58] = 1
    segmenter.update(strokes)
    assert np.median(segmenter.novelty().map[inside]) < 0.2


@pytest.fixture(scope="module")
def model(key, photo):
    masks = [key(seed) for seed in range(3)]
    return coopcut.train([photo(it, seed) for seed, it in enumerate(masks)], masks=masks)


def test_a_model_knows_its_own_colours_with_no_strokes(model, hidden_key):
    segmenter = coopcut.Segmenter(hidden_key[0], model=model)
    segmenter.update()
    novel = segmenter.novelty().map
    assert novel[:, 48:60].min() > 0.8
    assert np.median(novel[:, :44]) < 0.2


@pytest.mark.parametrize(
    ("alter", "reason"),
    [
        (lambda image: gaussian_filter(image, (2, 2, 0)), "blurred"),
        (lambda image: image[..., [2, 1, 0]], "unfamiliar colours"),
        (lambda image: np.random.default_rng(0).normal(image, 0.15), "unfamiliar texture"),
    ],
)
def test_an_altered_image_is_flagged_with_its_reason(model, key, photo, alter, reason):
    image = photo(key(7, scale=0.8, shift=(9, -4)), 7)
    assert coopcut.Segmenter(image, model=model).unfamiliarity().score < 1
    verdict = coopcut.Segmenter(alter(image), model=model).unfamiliarity()
    assert verdict.score > 1
    assert verdict.reason == reason


def test_a_cast_is_flagged_and_another_bit_depth_is_not(model, key, photo):
    image = photo(key(7), 7)
    cast, deeper = (
        coopcut.Segmenter(image * gains, model=model).unfamiliarity()
        for gains in ([0.6, 1, 1.4], 65_535)
    )
    assert cast.score > 1 > deeper.score
    assert cast.reason == "unfamiliar colours"


def test_a_tiny_flat_image_has_a_finite_score(model):
    assert np.isfinite(coopcut.Segmenter(np.zeros((2, 5, 3)), model=model).unfamiliarity().score)


def test_with_no_training_images_nothing_is_unfamiliar(key_shapes, hidden_key):
    for model in (None, key_shapes):
        assert coopcut.Segmenter(hidden_key[0], model=model).unfamiliarity() is None
