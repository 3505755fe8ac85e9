"""Optional layers that say why the mask is as it is. Each entry here gets a checkbox."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from coopcut.segmentation.segmenter import Segmenter

NEXT_STROKE = "next stroke"


def _ring(centre: tuple[int, ...] | None, shape: tuple[int, ...]) -> np.ndarray:
    """Return a ring in the centre's slice, or nothing where there is no centre."""
    ring = np.zeros(shape, np.uint8)
    if centre is not None:
        *plane, row, column = centre
        radius = max(4, max(shape[-2:]) / 25)
        distance = np.hypot(*np.ogrid[-row : shape[-2] - row, -column : shape[-1] - column])
        ring[tuple(plane)] = abs(distance - radius) < max(0.8, radius / 10)
    return ring


@dataclass(frozen=True)
class ExplanationLayer:
    """On the worker, `draw` makes one frame of what the segmenter says to `ask`, and the mask.

    Integers make a Labels layer and floats an Image layer, with the arguments in `style`.
    """

    title: str
    tooltip: str
    ask: Callable[[Segmenter], Any]
    draw: Callable[[Any, np.ndarray], np.ndarray]
    style: dict[str, Any]


EXPLANATIONS = {
    "unary term": ExplanationLayer(
        "Appearance (unary term)",
        "What each pixel would be on its own, as log-odds: red for object, blue for background.",
        Segmenter.explain,
        lambda terms, _: terms.unary.astype(np.float32),
        {"colormap": "coolwarm", "contrast_limits": (-6, 6), "opacity": 0.8},
    ),
    "edge groups": ExplanationLayer(
        "Edge groups",
        "Edges of one colour, such as one contour, share a discount. Clear edges earn none.",
        Segmenter.explain,
        lambda terms, _: terms.edge_groups,
        {"opacity": 0.7},
    ),
    "discount": ExplanationLayer(
        "Discount on the boundary",
        "The share of its full price that the boundary was spared: purple is none, yellow is all.",
        Segmenter.explain,
        lambda terms, mask: np.where(mask > 0, terms.discount, np.nan).astype(np.float32),
        {"colormap": "viridis", "contrast_limits": (0, 1)},
    ),
    "novelty": ExplanationLayer(
        "Novelty",
        "Glows where the colour and texture are unlike those under any stroke.",
        Segmenter.novelty,
        lambda novelty, _: novelty.map,
        {"colormap": "magenta", "contrast_limits": (0, 1), "blending": "additive", "opacity": 0.8},
    ),
    NEXT_STROKE: ExplanationLayer(
        "Suggest the next stroke",
        "A ring round the place that is most unlike the strokes and most in doubt.",
        Segmenter.novelty,
        lambda novelty, mask: _ring(novelty.suggestion, mask.shape),
        {"colormap": ["transparent", "yellow"], "opacity": 1.0},
    ),
}
