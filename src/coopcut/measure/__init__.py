"""From masks to numbers."""

from coopcut.measure.table import measure_objects

__all__ = ["measure_objects"]
