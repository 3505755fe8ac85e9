"""Optional layers that say why the mask is as it is. Each entry here gets a checkbox."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class ExplanationLayer:
    """`compute(explanation, request, mask)` runs on the worker, and returns one frame.

    Integers make a Labels layer and floats an Image layer, with the arguments in `style`.
    """

    title: str
    tooltip: str
    compute: Callable[[Any, Any, np.ndarray], np.ndarray]
    style: dict[str, Any]


EXPLANATIONS = {
    "unary term": ExplanationLayer(
        "Appearance (unary term)",
        "What each pixel would be on its own, as log-odds: red for object, blue for background.",
        lambda terms, *_: terms.unary.astype(np.float32),
        {"colormap": "coolwarm", "contrast_limits": (-6, 6), "opacity": 0.8},
    ),
    "edge groups": ExplanationLayer(
        "Edge groups",
        "Edges of one colour look alike, and share a discount. Clear edges earn none.",
        lambda terms, *_: terms.edge_groups.astype(np.uint8),
        {"opacity": 0.7},
    ),
    "discount": ExplanationLayer(
        "Discount on the boundary",
        "The share of its full price that the boundary was spared: purple is none, yellow is all.",
        lambda terms, _, mask: np.where(mask > 0, terms.discount, np.nan).astype(np.float32),
        {"colormap": "viridis", "contrast_limits": (0, 1)},
    ),
}
