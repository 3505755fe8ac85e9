"""How a model's training images were taken, so that it can refuse images taken otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coopcut._numerics.grid import Grid
from coopcut._shared.errors import InputError
from coopcut.inputs.intensity import HIGHEST, LOWEST, IntensityScale, robust_range

MOST_MAGNIFICATION = 1.5
MOST_DIMMING = 8  # An image of another type that is this many times darker is in other units.


@dataclass(frozen=True)
class Acquisition:
    """The images' types of number, and their least and greatest pixel size. Empty is unknown."""

    dtypes: tuple[str, ...] = ()
    pixel_sizes: tuple[float, ...] = ()

    @classmethod
    def of(cls, raws: Sequence[np.ndarray], grids: Sequence[Grid]) -> Self:
        sizes = [_pixel_size(grid) for grid in grids]
        known = (min(sizes), max(sizes)) if all(sizes) else ()
        return cls(tuple(sorted({raw.dtype.name for raw in raws})), known)

    def to_meta(self) -> dict[str, Any]:
        return {"dtypes": self.dtypes, "pixel_sizes": self.pixel_sizes}

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        sizes = tuple(map(float, meta.get("pixel_sizes", ())))
        if len(sizes) not in (0, 2) or not all(0 < size < np.inf for size in sizes):
            raise ValueError("its pixel sizes are not two positive numbers")
        return cls(tuple(map(str, meta.get("dtypes", ()))), sizes)

    def check_pixel_size(self, grid: Grid) -> None:
        """Refuse an image whose objects would differ in size, in pixels, from those taught."""
        if not (self.pixel_sizes and (size := _pixel_size(grid))):
            return
        least, most = self.pixel_sizes
        # Spacing has no unit here. Those in use (nm, µm, mm) differ by powers of 1000.
        size /= 1000 ** round(np.log10(size / (least * most) ** 0.5) / 3)
        if not least / MOST_MAGNIFICATION <= size <= most * MOST_MAGNIFICATION:
            taught = f"{least:.3g}" if most < 1.01 * least else f"{least:.3g} to {most:.3g}"
            raise InputError(
                f"The model was trained at a pixel size of {taught}, but this image's is "
                f"{size:.3g}. Resample the image, or train on images of this magnification. "
                "If the image's pixel size is wrong, give the right one with --spacing."
            )

    def check_intensities(self, ends: np.ndarray, scale: IntensityScale) -> None:
        """Refuse raw (end, edge, channel) values that are in other units than those taught."""
        low, span = robust_range(ends)
        top, taught_top = (low + span).max(), (scale.low + scale.span).max()
        usual = (np.median(ends[0].astype(float), axis=0) - scale.low) / scale.span
        is_off_scale = ((usual < LOWEST) | (usual > HIGHEST)).all()
        is_dim = span.any() and 0 < MOST_DIMMING * top < taught_top
        if self.dtypes:
            is_bright = ((low + span - scale.low) / scale.span > HIGHEST).all()
            is_off_scale |= ends.dtype.name not in self.dtypes and (is_dim or is_bright)
        elif ends.dtype.kind == "f":
            is_off_scale |= is_dim and top <= 1
        elif ends.dtype.kind in "iu":
            is_off_scale |= np.iinfo(ends.dtype).max < taught_top / 2
        if is_off_scale:
            kinds = f" ({', '.join(self.dtypes)})" if self.dtypes else ""
            raise InputError(
                f"The model was trained on intensities from {scale.low.min():.4g} to "
                f"{taught_top:.4g}{kinds}, but this image's run from {low.min():.4g} to {top:.4g} "
                f"({ends.dtype.name}), as with another bit depth or exposure. Convert it to the "
                "training images' range, match it to one with --reference, or train on its like."
            )


def _pixel_size(grid: Grid) -> float:
    """Return the side of a pixel within a slice, or 0 if unknown: 1 is what stands in for that."""
    sides = sorted(grid.spacing[-grid.ndim :])[:2]
    return 0.0 if sides[0] == 1 else float(np.prod(sides) ** 0.5)
