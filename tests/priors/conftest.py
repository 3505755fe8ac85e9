import numpy as np
import pytest

import coopcut


def draw_key(seed, side=96, scale=1.0, shift=(0, 0)):
    """A disc with a shaft and one tooth, a little different for each seed."""
    head, length, tooth = np.random.default_rng(seed).uniform([13, 30, 12], [16, 36, 16])
    y, x = (np.indices((side, side)) - (side / 2 + np.array(shift))[:, None, None]) / scale
    shaft = (abs(y) < 5) & (x > -20) & (x < length)
    return (np.hypot(y, x + 22) < head) | shaft | (abs(x - length + 5) < 5) & (y > 0) & (y < tooth)


def photograph(mask, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.02, (*mask.shape, 3))
    return np.where(mask[..., None], [0.8, 0.6, 0.2], [0.2, 0.3, 0.3]) + noise


@pytest.fixture(scope="session")
def key():
    return draw_key


@pytest.fixture(scope="session")
def photo():
    return photograph


@pytest.fixture(scope="session")
def key_strokes():
    strokes = np.zeros((96, 96), np.uint8)
    strokes[47:49, 20:32] = strokes[47:49, 68:76] = 2
    strokes[10:12, 8:40] = strokes[84:86, 66:90] = 1
    return strokes


@pytest.fixture(scope="session")
def hidden_key():
    """An image in which a blue bar crosses the shaft, and the whole key."""
    truth = draw_key(99)
    image = photograph(truth)
    image[:, 46:62] = [0.1, 0.2, 0.9]
    return image, truth


@pytest.fixture(scope="session")
def key_shapes():
    return coopcut.train(shapes=[draw_key(seed) for seed in range(12)])


@pytest.fixture(scope="session")
def iou():
    return lambda found, truth: ((found > 0) & truth).sum() / ((found > 0) | truth).sum()
