from itertools import pairwise

import numpy as np
import pytest


@pytest.fixture
def tubes():
    """Return a function that draws polylines with round ends. All is in physical units."""

    def draw(extent, lines, diameter, spacing=None):
        spacing = np.ones(len(extent)) if spacing is None else np.asarray(spacing, float)
        shape = np.ceil(extent / spacing).astype(int)
        places = np.moveaxis(np.indices(shape, np.float32), 0, -1) * spacing
        mask = np.zeros(shape, bool)
        for line in lines:
            for start, stop in pairwise(np.asarray(line, float)):
                step = stop - start
                along = ((places - start) @ step / (step @ step)).clip(0, 1)
                away = places - start - along[..., None] * step
                mask |= (away**2).sum(axis=-1) <= diameter**2 / 4
        return mask

    return draw
