import numpy as np
import pytest

import coopcut
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.appearance.mixture import Mixture

pytestmark = pytest.mark.parametrize("name", ["kernel-pca", "gibbs"])


def two_clusters(channels, seed):
    rng = np.random.default_rng(seed)
    return (rng.choice([0.3, 0.7], 1500) + rng.normal(0, 0.05, (channels, 1500))).astype("f4")


@pytest.mark.parametrize("channels", [1, 2, 3])
def test_the_density_is_normalised(name, channels):
    look = appearance_model(name).fit(two_clusters(channels, 0))
    colors = (np.indices((64,) * channels, "f4") + 0.5) / 64
    assert np.exp(look.log_density(colors)).mean() == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("channels", [1, 3, 5])
def test_it_is_in_the_same_nats_as_a_mixture(name, channels):
    taught, new = two_clusters(channels, 0), two_clusters(channels, 1)
    ours, theirs = (it.fit(taught).log_density(new) for it in (appearance_model(name), Mixture))
    assert ours.mean() == pytest.approx(theirs.mean(), abs=0.4 * channels)


@pytest.mark.parametrize("channels", [1, 3, 8])
@pytest.mark.parametrize("count", [1, 300])
def test_one_flat_colour_has_a_finite_density_everywhere(name, channels, count):
    look = appearance_model(name).fit(np.full((channels, count), 0.5, "f4"))
    logs = look.log_density(np.tile(np.float32([0.5, 0.7, -2, 3]), (channels, 1)))
    assert logs.dtype == np.float32
    assert np.isfinite(logs).all()
    assert logs[0] > logs[1:].max() + 5


def test_a_colour_scores_the_same_in_any_window(name):
    colors = two_clusters(3, 0)
    look = appearance_model(name).fit(colors)
    assert look.log_density(colors[:, :7]) == pytest.approx(look.log_density(colors)[:7])


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_it_segments(name, preset, key, photo, key_strokes, iou):
    mask = coopcut.segment(photo(key(0)), key_strokes, unary=name, preset=preset)
    assert iou(mask, key(0)) > 0.95


def test_it_tells_textures_of_one_colour_apart(name):
    x = np.indices((96, 160))[1]
    stripes = np.where(x < 80, x // 2 % 2, x // 10 % 2)  # The same two greys on each side.
    strokes = np.zeros(x.shape, np.uint8)
    strokes[20:23, 4:70], strokes[20:23, 90:156] = 2, 1
    mask = coopcut.segment(stripes, strokes, unary=name)
    assert ((mask > 0) == (x < 80)).mean() > 0.85
