"""From the settings to λ and the discount, at an image's own size."""

from coopcut.cut import Discount, SquareRoot, Truncated
from coopcut.cut.discounts import NO_DISCOUNT
from coopcut.settings import Settings

# λ and θ hold as given for an image of this side. Enlarging it s times multiplies sums over
# pixels s times more than sums over boundaries, so λ grows with the side and θ falls.
USUAL_SIDE = 500
LOWEST_SLOPE = 0.003
THIN_PARTS_AT_SQUARE_ROOT = 0.8


def smoothness_at(settings: Settings, side: float) -> float:
    """Return λ for an image with as many pixels as a square or cube of this side."""
    return settings.smoothness * side / USUAL_SIDE


def discount_at(settings: Settings, side: float) -> Discount:
    """Return g for an image of this side."""
    threshold = min(settings.threshold * USUAL_SIDE / side, 1.0)
    if settings.method == "graphcut" or settings.thin_parts == 0:
        return NO_DISCOUNT
    if settings.discount == "square-root":
        return SquareRoot(threshold, 0.5 ** (settings.thin_parts / THIN_PARTS_AT_SQUARE_ROOT))
    return Truncated(threshold, LOWEST_SLOPE**settings.thin_parts)
