"""Correct whole images for keeping: colour, then shading, in each image's own type."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from coopcut.color.pixels import map_pixels
from coopcut.color.shading import remove_shading

if TYPE_CHECKING:
    from coopcut.color.cube import Cube
    from coopcut.color.linear_map import PiecewiseLinearMap


def correct_frames(
    frames: np.ndarray,
    color_map: PiecewiseLinearMap | Cube | None = None,
    reference: np.ndarray | None = None,
    shading: bool = False,
) -> np.ndarray:
    """Return (frames, [planes,] rows, columns, channels) corrected. All frames get one map."""
    dtype = frames.dtype
    if color_map is not None:
        frames = color_map.apply(frames)
    if reference is not None:
        from coopcut.color.fitting import fit_reference

        frames = fit_reference(frames, reference).apply(frames)
    if shading:
        frames = np.stack([map_pixels([], remove_shading(frame)[0], dtype) for frame in frames])
    return frames
