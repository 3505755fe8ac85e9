"""Which measures suit a table's objects. They lead the widget's table and the report's plots."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from coopcut.measure.regions import size_column

THIN = 12  # An object is thin if its skeleton is so many diameters long.
OF_THIN = ("skeleton_length", "mean_diameter", "tips", "branch_points")
OF_COMPACT = ("circularity", "sphericity", "aspect_ratio", "solidity", "mean_intensity")


def main_columns(objects: Mapping[str, Any]) -> list[str]:
    """List the measures that say most about these objects, best first.

    Those are skeleton measures for thin objects, size and shape for compact ones, and before both
    those of any parts: a sheath's g-ratio, an arbor's length, or a count of pieces.
    """
    size, names = size_column(objects), list[str]()
    for part in (name.removeprefix("pieces") for name in objects if name.startswith("pieces_")):
        if f"g_ratio{part}" in objects:
            names = [f"g_ratio{part}", f"thickness{part}", f"{size}{part}", *names]
        else:
            own = OF_THIN if are_thin(objects, part) else ("pieces", size)
            names += [name + part for name in own]
    names += [*OF_THIN, size] if are_thin(objects) else [size, *OF_COMPACT]
    return [name for name in names if name in objects]


def are_thin(objects: Mapping[str, Any], suffix: str = "") -> bool:
    """Whether most of the mask is in pieces that are many times longer than wide."""
    length, width, pieces, pixels = (
        np.asarray(objects.get(name + suffix, np.nan), float)
        for name in ("skeleton_length", "mean_diameter", "pieces", "pixels")
    )
    return bool(2 * np.sum(pixels * (length > THIN * width * np.sqrt(pieces))) > np.sum(pixels))
