"""The usual size of an object, in training masks that number each one."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.label_values import is_soft_mask, labels_in
from coopcut.measure.splitting.automatic import usual_size


def usual_pixels(masks: Iterable[ArrayLike], kinds: int) -> float | None:
    """Return None unless the masks hold more labels than the kinds of object learned from them."""
    sizes, is_numbered = [], False
    for mask in masks:
        labels = np.asarray(mask).astype(np.int64)
        if not is_soft_mask(labels):
            sizes.append(np.unique(labels[labels > 0], return_counts=True)[1])
            # Two labels can be an object and the unknown band round it.
            is_numbered |= len(labels_in(labels)) > max(kinds, 2)
    return usual_size(np.concatenate(sizes)) if is_numbered else None
