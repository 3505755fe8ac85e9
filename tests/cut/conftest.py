import numpy as np
import pytest

import coopcut

OFFSETS = {2: [(0, 1), (1, 0), (1, 1), (1, -1)], 3: [(1, 0, 0), (0, 1, 0), (0, 0, 1)]}


@pytest.fixture(scope="session")
def random_energy():
    def build(seed, shape, discount=None, groups=3, whole_numbers=False):
        """Whole numbers make many cuts tie, which tests that the smallest object is returned."""
        rng = np.random.default_rng(seed)
        offsets = OFFSETS[len(shape)]
        unary, weights = rng.normal(0, 2, shape), rng.random((len(offsets), *shape)) ** 2
        smoothness = rng.uniform(0.2, 3)
        if whole_numbers:
            unary, weights, smoothness = unary.round(), (2 * weights).round(), 1.0
        membership = rng.integers(0, groups + 1, (2, *weights.shape))
        return coopcut.Energy(unary, offsets, weights, membership, smoothness, discount)

    return build
