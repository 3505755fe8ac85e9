"""From an image to edge weights, edge groups and their discount."""

from coopcut.boundary.contrast import EdgeModel
from coopcut.boundary.prices import discount_at, smoothness_at

__all__ = ["EdgeModel", "discount_at", "smoothness_at"]
