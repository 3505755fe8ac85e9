"""From the settings to λ and the discount."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.grid import Grid
from coopcut.cut import SquareRoot, Truncated
from coopcut.cut.discounts import NO_DISCOUNT
from coopcut.settings import Settings

# α is this to the power `thin_parts`.
LOWEST_SLOPE_BY_LOOK, LOWEST_SLOPE_BY_CONTOUR = 0.003, 0.0005
THIN_PARTS_AT_SQUARE_ROOT = 0.8
# The weight of a contour's first stretch, which costs full price. Specks are a few pixels wide
# in an image of any size, so neither this nor λ depends on the size.
FIRST_STRETCH = {2: 6.0, 3: 4.0}
LONG_CONTOUR = 3000.0  # The weight at which the square root's slope prices the first outline.
# With groups by look, λ and θ hold as given for an image of this side. Enlarging it s times
# multiplies sums over pixels s times more than sums over boundaries, so λ grows and θ falls.
USUAL_SIDE = 500


@dataclass(frozen=True)
class BoundaryParameters:
    """λ and g. `by_contour` says whether the groups are yet to be found, from a first outline."""

    smoothness: float
    discount: Truncated | SquareRoot
    by_contour: bool

    @classmethod
    def of(cls, settings: Settings, grid: Grid, side: float | None) -> Self:
        """Return the prices on this grid. `side` is that of a model's training images."""
        by_contour = settings.grouping == "contour"
        if by_contour:
            smoothness, threshold, stretch = settings.smoothness, 0.0, FIRST_STRETCH[grid.ndim]
        else:
            scale = (side or grid.side) / USUAL_SIDE
            smoothness, stretch = settings.smoothness * scale, 0.0
            threshold = min(settings.threshold / scale, 1.0)
        if settings.method == "graphcut" or settings.thin_parts == 0 or smoothness == 0:
            return cls(smoothness, NO_DISCOUNT, by_contour=False)
        if settings.discount == "square-root":
            power = 0.5 ** (settings.thin_parts / THIN_PARTS_AT_SQUARE_ROOT)
            return cls(smoothness, SquareRoot(threshold, power, stretch=stretch), by_contour)
        slope = (
            LOWEST_SLOPE_BY_CONTOUR if by_contour else LOWEST_SLOPE_BY_LOOK
        ) ** settings.thin_parts
        return cls(smoothness, Truncated(threshold, slope, stretch=stretch), by_contour)

    @property
    def long_contour_smoothness(self) -> float:
        """What a unit of weight costs along a contour that has earned its discount."""
        return self.smoothness * float(self.discount.rate(np.array(LONG_CONTOUR), np.array(0.0)))

    @property
    def contour_fee(self) -> float:
        """What a contour pays for its first stretch, beyond that."""
        return (self.smoothness - self.long_contour_smoothness) * self.discount.stretch
