"""The row for a whole image: its objects' totals and densities, within its region."""

import re
from collections.abc import Mapping, Sequence
from math import prod
from typing import Any

import numpy as np

from coopcut.io.geometry import Geometry
from coopcut.measure.masks import Mask
from coopcut.measure.regions import Columns, size_column

Summary = dict[str, Any]
WHOLE, LIT, DRAWN = "whole image", "lit field", "drawn"
# The name of such a column, with no class of objects after it.
DIAMETER_CLASS = re.compile(r"length_at_diameter_(over|[^_]+_to)_[^_]+")


def unit_of(geometry: Geometry) -> str:
    """Return the unit that lengths are in."""
    return geometry.unit or ("pixel" if set(geometry.spacing or [1]) == {1} else "unknown")


def summarize(
    image: str,
    objects: Columns,
    geometry: Geometry,
    region: str,
    region_pixels: int,
    masks: Sequence[Mask],
    per: str | None,
    unassigned: Mapping[str, int],
) -> Summary:
    """Sum up a table whose rows have the masks' classes, or else are `per` the objects of one.

    `region_pixels` counts every frame. `unassigned` has each other class, with its pixels that
    belong to no object.
    """
    pixel, size, count = prod(geometry.spacing or [1]), size_column(objects), len(objects["label"])
    extent = region_pixels * pixel
    summary: Summary = {"image": image, "objects": count} | _totals(objects, "", extent)
    summary |= {"object_density": count / extent, "region": region, f"region_{size}": extent}
    summary |= {"unit": unit_of(geometry), "pixels": int(objects["pixels"].sum())}
    classes = {name: mask for mask in masks for name in mask.class_names if per is None}
    summary |= {"classes": "; ".join(classes)} if classes else {}
    summary |= {} if per is None else {"per": per}
    for name, mask in classes.items():
        own = {column: values[objects["class"] == name] for column, values in objects.items()}
        count = len(own["label"]) if mask.is_numbered else int(own["pieces"].sum())
        totals = {"objects": count, "object_density": count / extent} | _totals(own, "", extent)
        summary |= {f"{column}_{name}": value for column, value in totals.items()}
    for name, pixels in unassigned.items():
        totals = _totals(objects, f"_{name}", extent) | {f"unassigned_{size}": pixels * pixel}
        for column in ("g_ratio", "thickness"):
            if np.isfinite(values := objects.get(f"{column}_{name}", np.array(np.nan))).any():
                totals[f"median_{column}"] = float(np.nanmedian(values))
        summary |= {f"{column}_{name}": value for column, value in totals.items()}
    return summary


def _totals(objects: Columns, suffix: str, extent: float) -> Summary:
    """A column that some object lacks, as one too large to measure does, has no total."""
    size = size_column(objects)
    by_diameter = [name for name in objects if DIAMETER_CLASS.fullmatch(name)]
    totals: Summary = {}
    for name in (size, "skeleton_length", "tips", "branch_points", *by_diameter, "pieces"):
        total = objects.get(name + suffix, np.array(np.nan)).sum().item()
        totals[name] = total if np.isfinite(total) else None
    length, forks = totals["skeleton_length"], totals["branch_points"]
    weighted = objects.get(f"skeleton_length{suffix}", 0) * objects.get(f"mean_diameter{suffix}", 0)
    return totals | {
        "mean_diameter": float(np.nansum(weighted) / length) if length else None,
        "coverage": totals[size] and totals[size] / extent,
        "length_density": length and length / extent,
        "branch_point_density": forks and forks / extent,
    }
