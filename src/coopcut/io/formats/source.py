"""What a file's header says, in one form for every format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

MICRONS_IN = {"Å": 1e-4, "nm": 1e-3, "µm": 1.0, "mm": 1e3, "cm": 1e4, "inch": 25_400.0, "m": 1e6}
UNIT_NAMES = {
    **dict.fromkeys(["um", "μm", "\\u00B5m", "micron", "microns", "micrometer"], "µm"),
    **{"nanometer": "nm", "millimeter": "mm", "centimeter": "cm", "meter": "m", "angstrom": "Å"},
    **dict.fromkeys(["", "pixel", "pixels", "unknown"]),
}
# Cameras and editors write resolutions up to this whatever the scene, so they give no pixel size.
MOST_NOMINAL_DPI = 400


@dataclass
class Source:
    """A file whose header has been read and whose pixels have not.

    `axes` has a letter for each axis: T, Z, Y, X, C, or Q where the file does not say.
    `sizes` maps those letters to pixel sizes in `unit`. `lazy` returns a sliceable array.
    """

    shape: tuple[int, ...]
    axes: str
    decode: Callable[[], np.ndarray]
    lazy: Callable[[], Any] | None = None
    color: Literal["plain", "rgb", "cmyk", "inverted"] = "plain"
    alpha: Literal["no", "yes", "if opaque"] = "no"
    palette: np.ndarray | None = None  # (entries, 4) RGBA, for pixels that are indices
    lossy: bool = False
    orientation: int = 1
    sizes: dict[str, float] = field(default_factory=dict)
    unit: str | None = None
    dpi: tuple[float, float] | None = None  # x, y
    nifti_header: Any = None

    def set_sizes(self, sizes: dict[str, tuple[float, str | None]]) -> None:
        """Keep the usable (size, unit) of each axis, all in the unit of X."""
        units = {axis: UNIT_NAMES.get(unit or "", unit) for axis, (_, unit) in sizes.items()}
        self.unit = units.get("X")
        for axis, (size, _) in sizes.items():
            if 0 < size < np.inf:
                own, common = MICRONS_IN.get(units[axis] or ""), MICRONS_IN.get(self.unit or "")
                self.sizes[axis] = float(size) * (own / common if own and common else 1)

    def set_dpi(self, x: float, y: float) -> None:
        if x > 1 and y > 1:
            self.dpi = (x, y)
        if x > MOST_NOMINAL_DPI and y > MOST_NOMINAL_DPI:
            inch = MICRONS_IN["inch"]
            self.set_sizes({"X": (inch / x, "µm"), "Y": (inch / y, "µm")})
