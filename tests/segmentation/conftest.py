import numpy as np
import pytest

from coopcut import samples


@pytest.fixture(scope="session")
def beetle():
    return samples.beetle()


@pytest.fixture(scope="session")
def iou():
    return lambda mask, truth: ((mask > 0) & truth).sum() / ((mask > 0) | truth).sum()


@pytest.fixture
def disc():
    """A noisy 8-bit disc, its strokes and its truth."""
    truth = np.hypot(*np.ogrid[-24:24, -24:40]) < 11
    image = (np.random.default_rng(0).normal(70, 8, truth.shape) + 100 * truth).astype(np.uint8)
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[22:26, 20:28], strokes[2:4, 4:60] = 2, 1
    return image, strokes, truth
