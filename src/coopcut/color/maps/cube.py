"""A lookup table, as a .cube file holds one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from coopcut._numerics.kernels import kernel
from coopcut._shared.errors import InputError
from coopcut.color.maps.base import ColorMap
from coopcut.color.pixels import Pointwise, full_scale, in_units, map_pixels, with_channels


@dataclass(frozen=True, eq=False)
class Cube(ColorMap):
    """An RGB lookup table, interpolated linearly along each axis. Its units are fractions.

    Parameters
    ----------
    table
        (n, n, n, 3) colours indexed by red, green and blue, or (n, 3) curves.
    domain
        (2, 3): the colours at the table's two ends. Those outside are clamped.
    """

    table: np.ndarray
    domain: np.ndarray

    def __post_init__(self) -> None:
        size = len(self.table)
        if size < 2 or self.table.shape not in ((size, 3), (size, size, size, 3)):
            raise ValueError(f"a table cannot have shape {self.table.shape}")
        if self.domain.shape != (2, 3) or not (self.domain[0] < self.domain[1]).all():
            raise ValueError("its domain is empty")
        if not np.isfinite(self.table).all():
            raise ValueError("its table holds a value that is not a number")

    @property
    def channels(self) -> int:
        return 3

    def _look_up(self, colors: np.ndarray) -> np.ndarray:
        size = len(self.table)
        places = (colors - self.domain[0]) * ((size - 1) / np.ptp(self.domain, axis=0))
        if self.table.ndim == 2:
            pairs = zip(places.T, self.table.T, strict=True)
            return np.stack([np.interp(at, np.arange(size), curve) for at, curve in pairs], axis=1)
        mapped = np.zeros(colors.shape)
        _trilinear(places, self.table, mapped)
        return mapped

    def transform(self, X: ArrayLike) -> np.ndarray:
        return map_pixels([self._look_up], with_channels(X, 3, "colour map"), float)

    def steps_for(self, image: np.ndarray) -> list[Pointwise]:
        return in_units([self._look_up], full_scale(with_channels(image, 3, "colour map")))

    def inverted(self) -> "Cube":
        raise InputError("A .cube table has no exact inverse. Use the map that it was made from.")

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"table": self.table, "domain": self.domain}


@kernel
def _trilinear(places: np.ndarray, table: np.ndarray, mapped: np.ndarray) -> None:
    last = len(table) - 1
    for i in range(len(places)):
        if np.isnan(places[i, 0] + places[i, 1] + places[i, 2]):
            mapped[i] = np.nan
            continue
        red = min(max(places[i, 0], 0.0), last)
        green = min(max(places[i, 1], 0.0), last)
        blue = min(max(places[i, 2], 0.0), last)
        r, g, b = min(int(red), last - 1), min(int(green), last - 1), min(int(blue), last - 1)
        for dr in range(2):
            for dg in range(2):
                for db in range(2):
                    share = (1 - abs(red - r - dr)) * (1 - abs(green - g - dg))
                    share *= 1 - abs(blue - b - db)
                    for channel in range(3):
                        mapped[i, channel] += share * table[r + dr, g + dg, b + db, channel]
