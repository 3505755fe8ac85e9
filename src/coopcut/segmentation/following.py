"""Following the scribbled objects from frame to frame of a time series."""

import numpy as np

from coopcut.inputs.layout import Layout
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import FIRST_OBJECT
from coopcut.segmentation.components import bridging_reach, drop_unseeded_components
from coopcut.segmentation.like_objects import divide_kinds
from coopcut.settings import Settings


def follow_objects(
    kinds: np.ndarray,
    dabs: np.ndarray,
    frames: np.ndarray,
    layout: Layout,
    settings: Settings,
    divides: bool,
) -> np.ndarray:
    """Return labels in which a frame's strokes count in the frames before and after it too.

    Parameters
    ----------
    kinds : (time, *layout.shape)
        Every object of each kind, with a stroke or without.
    dabs : shaped as `kinds`
        The objects' strokes.
    frames, layout
        The images, and the axes of one.
    settings
        With `find="scribbled"`, only the objects that lead back to a stroke are kept.
    divides
        Whether objects of one kind have a label each.
    """
    grid = layout.grid
    found, dabs = (it.reshape(-1, *grid.shape) for it in (kinds, dabs))
    labels = found.astype(np.result_type(found, dabs))
    first = int(dabs.any(axis=(1, 2, 3)).argmax())
    for times in (range(first, len(found)), range(first, -1, -1)):
        last = None  # The latest frame that held an object, since one may vanish for a frame.
        for time in times:
            guide = dabs[time]
            if last is not None:
                guide = np.where(guide > 0, guide, labels[last] * (found[last] == found[time]))
            mask = found[time]
            if settings.find == "scribbled":
                seeds = Prompts((guide > 0) * np.uint8(FIRST_OBJECT), (FIRST_OBJECT,))
                kept, _ = drop_unseeded_components(
                    (mask > 0).view(np.uint8), bridging_reach(grid), seeds, settings
                )
                mask = mask * (kept & (mask[guide > 0] > 0).any())
            if divides:
                colors = np.moveaxis(layout.channels_last(frames[time]), -1, 0)
                mask = np.where(dabs[time] > 0, dabs[time], divide_kinds(mask, guide, colors, grid))
            labels[time] = mask
            last = time if mask.any() else last
    return labels.reshape(kinds.shape)
