"""The colour layer's place in the pipeline: correction, then shading, before all else."""

from typing import TYPE_CHECKING, Any

import numpy as np

from coopcut import color
from coopcut._shared.progress import Monitor
from coopcut.inputs.intensity import check_finite, sample_edges
from coopcut.inputs.layout import Layout
from coopcut.unary.seeds import BACKGROUND

if TYPE_CHECKING:
    from coopcut.color import Correction


def make_correction(color_map: Any, reference: Any) -> "Correction | None":
    if color_map is None and reference is None:
        return None
    return color.Correction(color_map, reference)


def corrected(image: Any, layout: Layout, correction: "Correction | None") -> np.ndarray:
    """Return the image's raw (depth, rows, columns, channel) values, checked and corrected."""
    raw = layout.channels_last(image)
    check_finite(raw)
    if correction is None:
        return raw
    return correction.fitted_to(raw[tuple(sample_edges(layout.grid)[:, 0])])(raw)


def unshaded(raw: np.ndarray, marks: np.ndarray, monitor: Monitor) -> np.ndarray:
    squeeze = 0 if len(raw) == 1 else slice(None)
    background, objects = marks[squeeze] == BACKGROUND, marks[squeeze] > BACKGROUND
    even, _ = color.remove_shading(raw[squeeze], background, monitor, object_strokes=objects)
    return even.reshape(raw.shape)
