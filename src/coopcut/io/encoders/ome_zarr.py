"""The metadata of an OME-Zarr 0.4 label pyramid."""

from typing import Any

from coopcut.io.geometry import Geometry
from coopcut.io.units import MICRON


def label_attributes(geometry: Geometry, levels: int) -> dict[str, Any]:
    """Return a group's attributes. Level n keeps every 2ⁿ-th row and column, from the first."""
    geometry, names = geometry.in_unit(MICRON), geometry.spatial_axes.lower()
    *depth, height, width = geometry.spacing or [1.0] * len(names)
    datasets = []
    for level in range(levels):
        steps = [{"type": "scale", "scale": [*depth, height * 2**level, width * 2**level]}]
        if origin := geometry.origin:
            steps.append({"type": "translation", "translation": list(origin[-len(names) :])})
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    axes = [{"name": name, "type": "space"} for name in names]
    for axis in axes:
        if geometry.unit == MICRON and axis["name"].upper() in geometry.sizes:
            axis["unit"] = "micrometer"
    multiscale = {"version": "0.4", "name": "mask", "axes": axes, "datasets": datasets}
    return {"multiscales": [multiscale], "image-label": {"version": "0.4"}}
