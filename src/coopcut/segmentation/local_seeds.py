"""Seeds that stand for a locked mask, in the window round a stroke that corrects it."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize

from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT

CLEARANCE = 6  # Background seeds keep this many pixels from the mask.
DOUBT = 20  # Within this many pixels of the stroke, the mask may be wrong.


def seeds_round(
    stroke: np.ndarray, is_object: np.ndarray, adds: bool, steps: np.ndarray
) -> np.ndarray:
    """Return seeds such as a person would paint for the mask, leaving room for the correction."""
    planes = np.moveaxis(stroke, int(steps.argmax()), 0) if stroke.ndim == 3 else stroke[None]
    seeds = np.zeros(stroke.shape, np.uint8)
    axis = int(steps.argmax()) if stroke.ndim == 3 else None

    def slices(array: np.ndarray) -> np.ndarray:
        return array[None] if axis is None else np.moveaxis(array, axis, 0)

    for plane in np.flatnonzero(planes.any(axis=(1, 2))):
        painted, held, out = planes[plane], slices(is_object)[plane], slices(seeds)[plane]
        from_stroke = ndimage.distance_transform_edt(~painted)
        inside = skeletonize(held)
        clear = ndimage.distance_transform_edt(~(held | painted) if adds else ~held) > CLEARANCE
        outside = skeletonize(clear)
        if adds:
            outside &= from_stroke > DOUBT
        else:
            inside &= from_stroke > DOUBT
        out[inside], out[outside] = FIRST_OBJECT, BACKGROUND
    return seeds
