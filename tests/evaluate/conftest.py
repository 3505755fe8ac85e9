import numpy as np
import pytest


@pytest.fixture
def lollipop():
    """Return a maker of a noisy block with a long, thin stick: (image, strokes, truth)."""

    def make(seed=0):
        truth = np.zeros((48, 96), np.uint8)
        truth[12:36, 6:30] = truth[23:25, 30:90] = 255
        noise = np.random.default_rng(seed).normal(0, 8, truth.shape)
        strokes = np.zeros_like(truth)
        strokes[20:28, 12:24] = 2
        strokes[2:5, 5:90] = strokes[43:46, 5:90] = 1
        return (90 + 70 * (truth > 0) + noise).astype(np.uint8), strokes, truth

    return make
