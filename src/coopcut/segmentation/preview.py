"""A first look at a large image: the networks' answer on its overview, with no cut."""

import numpy as np

from coopcut._shared.progress import Monitor
from coopcut.inputs.prompts import Prompts
from coopcut.segmentation.minimization import likeliest, obeying
from coopcut.segmentation.pipeline import Segmentation
from coopcut.unary.builder import UnaryBuilder


def preview_indices(
    unary: UnaryBuilder, prompts: Prompts, last: Segmentation | None, monitor: Monitor
) -> np.ndarray:
    """Return the overview's object indices, or the last mask's where those have not changed."""
    indices = likeliest(unary.rough_odds(monitor), prompts)
    if last and last.prompts.objects == prompts.objects and last.unary.has_rough_odds:
        before = likeliest(last.unary.rough_odds(monitor), last.prompts)
        return obeying(np.where(indices == before, last.indices, indices), prompts)
    return indices
