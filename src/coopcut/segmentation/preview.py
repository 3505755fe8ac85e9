"""A quick mask from the first stage of the fusion, with no cut."""

from dataclasses import dataclass

import numpy as np
from skimage.filters import apply_hysteresis_threshold

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.grid import unpool
from coopcut._shared.progress import Monitor
from coopcut.unary.reading import Reading
from coopcut.unary.seeds import UNSEEDED

# In the first stage's probability. The settled mask is trusted, except in regions that changed a
# little throughout and clearly somewhere.
LEAST_CHANGE, CLEAR_CHANGE = 0.2, 0.8


@dataclass(frozen=True, eq=False)
class Settled:
    """A finished mask, as object indices, and the first stage's probabilities that led to it."""

    objects: tuple[int, ...]
    indices: np.ndarray
    rough: np.ndarray


def rough_probabilities(reading: Reading) -> np.ndarray:
    return sigmoid(np.array([finder.rough for finder in reading.finding.finders.values()]))


def preview(reading: Reading, settled: Settled | None, monitor: Monitor) -> np.ndarray:
    """Return object indices: the settled mask with what the strokes changed, or a first look."""
    for finder in reading.finding.finders.values():
        finder.study(monitor)
    image, prompts, rough = reading.image, reading.prompts, rough_probabilities(reading)

    def enlarged(plane: np.ndarray) -> np.ndarray:
        return unpool(image.overview.unpooled(plane), image.factors, image.grid.whole)

    is_edit = settled is not None and settled.objects == prompts.objects
    indices = settled.indices.copy() if settled and is_edit else np.zeros_like(prompts.marks)
    for row, finder in enumerate(reading.finding.finders.values()):
        if settled and is_edit:
            change = rough[row] - settled.rough[row]
            change *= apply_hysteresis_threshold(np.abs(change), LEAST_CHANGE, CLEAR_CHANGE)
            likely, change = enlarged(rough[row]) > 0.5, enlarged(change)
            indices[~likely & (change < -LEAST_CHANGE) & (indices == row + 1)] = 0
            indices[likely & (change > LEAST_CHANGE)] = row + 1
        else:
            indices[unpool(finder.sketched(), image.factors, image.grid.whole) > 0] = row + 1
    fixed = prompts.fixed()
    return np.where(fixed == UNSEEDED, indices, fixed - np.uint8(1))
