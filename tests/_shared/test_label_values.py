import numpy as np
import pytest
from scipy import ndimage

from coopcut._shared.label_values import is_soft_mask

DISC = 1.0 * (np.hypot(*np.ogrid[-60:60, -60:60]) < 30)
NOISE = np.random.default_rng(0).random(DISC.shape)
CELLS = 1 + np.arange(144).reshape(12, 12).repeat(10, 0).repeat(10, 1)


def blurred(sigma, levels):
    return (ndimage.gaussian_filter(DISC, sigma) * levels).round() * 255 / levels


@pytest.mark.parametrize(
    "values", [blurred(0.6, 255), blurred(2, 10), blurred(12, 10), 200 * DISC + 9 * NOISE]
)
def test_grey_levels_are_soft(values):
    assert is_soft_mask(values.astype(np.uint8))


@pytest.mark.parametrize(
    "values", [255 * DISC, CELLS, CELLS * DISC, CELLS % 7 * 42, CELLS % 20, 1 + 6 * NOISE]
)
def test_labels_are_not_soft(values):
    assert not is_soft_mask(values.astype(np.uint8))
