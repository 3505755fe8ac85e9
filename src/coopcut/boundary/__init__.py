"""From an image to edge weights and edge groups."""

from coopcut.boundary.contrast import EdgeModel, neighbour_offsets

__all__ = ["EdgeModel", "neighbour_offsets"]
