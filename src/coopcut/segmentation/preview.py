"""A quick mask from the unary term's first stage, with no cut."""

import numpy as np
import skimage  # Its filters load on first use.

from coopcut._numerics.grid import unpool
from coopcut._shared.progress import Monitor
from coopcut.inputs.prompts import Prompts
from coopcut.segmentation.minimization import obeying
from coopcut.segmentation.pipeline import Segmentation
from coopcut.unary.builder import CoarseAnswer, UnaryBuilder

# In the first stage's probability. The last mask is trusted, except in regions that changed a
# little throughout and clearly somewhere.
LEAST_CHANGE, CLEAR_CHANGE = 0.2, 0.8


def preview_indices(
    unary: UnaryBuilder, prompts: Prompts, last: Segmentation | None, monitor: Monitor
) -> np.ndarray | None:
    """Return the last mask with what the strokes changed, or a first look at the objects.

    Return None where the full segmentation is as quick.
    """
    if unary.is_evaluated or (now := unary.coarse_answer(monitor)) is None:
        return None
    is_edit = last is not None and last.prompts.objects == prompts.objects
    if last and is_edit and (before := last.unary.coarse_answer(monitor)):
        return obeying(_edited(last, before, now), prompts)
    indices = np.zeros_like(prompts.seeds)
    for index, odds in enumerate(unary.quick_odds(), 1):
        indices[odds > 0] = index
    return obeying(indices, prompts)


def _edited(last: Segmentation, before: CoarseAnswer, now: CoarseAnswer) -> np.ndarray:
    indices, whole = last.indices.copy(), last.image.grid.whole
    for row, probability in enumerate(now.probabilities):
        change = probability - before.probabilities[row]
        size = np.abs(change)
        change *= skimage.filters.apply_hysteresis_threshold(size, LEAST_CHANGE, CLEAR_CHANGE)
        likely = unpool(probability, now.factors, whole) > 0.5
        change = unpool(change, now.factors, whole)
        indices[~likely & (change < -LEAST_CHANGE) & (indices == row + 1)] = 0
        indices[likely & (change > LEAST_CHANGE)] = row + 1
    return indices
