"""How a model's training images were taken, so that it can adapt to images taken otherwise."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.wording import counted, listed
from coopcut.inputs.intensity import HIGHEST, LOWEST, IntensityScale, robust_range
from coopcut.inputs.layout import Layout
from coopcut.io.units import length_factor

SAME_SIZE = 1.1  # Pixel sizes within this ratio are not worth resampling.
MAX_ZOOM = 10
MAX_ZOOM_WITHOUT_RESAMPLING = 1.5
MAX_DIMMING = 8  # An image of another type that is this many times darker is in other units.


@dataclass(frozen=True)
class Capture:
    """One image's channel names, and the side of its pixels within a slice. None is unknown."""

    channel_names: tuple[str, ...] = ()
    pixel_size: float | None = None
    unit: str | None = None

    @classmethod
    def of(
        cls,
        layout: Layout,
        spacing: Sequence[float] | None,
        unit: str | None,
        channel_names: Sequence[str],
    ) -> Self:
        if len(channel_names) not in (0, layout.channels):
            raise InputError(
                f"There are {counted(len(channel_names), 'channel name')} for "
                f"{counted(layout.channels, 'channel')}. Give one name for each."
            )
        sides = sorted(layout.grid.spacing[-layout.grid.ndim :])[:2]
        # With no unit, a side of 1 only stands in for a size that nobody knows.
        is_known = spacing is not None and (unit is not None or sides[0] != 1)
        size = float(np.prod(sides) ** 0.5) if is_known else None
        return cls(tuple(channel_names), size, unit)

    def size_like(self, size: float, unit: str | None) -> float | None:
        """Return the pixel size in the unit of another."""
        if self.pixel_size is None:
            return None
        if factor := length_factor(self.unit, unit):
            return self.pixel_size * factor
        # The units in use (nm, µm and mm) differ by powers of 1000.
        return self.pixel_size / 1000 ** round(np.log10(self.pixel_size / size) / 3)


@dataclass(frozen=True)
class Acquisition:
    """What the training images had. Empty is unknown.

    Attributes
    ----------
    pixel_sizes, unit
        The least and the greatest side of a pixel at which the model learned.
    channel_names
    dtypes
        The types of number, in a model of format 1.
    """

    pixel_sizes: tuple[float, ...] = ()
    unit: str | None = None
    channel_names: tuple[str, ...] = ()
    dtypes: tuple[str, ...] = ()

    @classmethod
    def of(cls, captures: Sequence[Capture]) -> Self:
        """Take the first names and the middle pixel size, to which the other images adapt."""
        names = next((capture.channel_names for capture in captures if capture.channel_names), ())
        sized = [capture for capture in captures if capture.pixel_size]
        if not sized:
            return cls(channel_names=names)
        first = max(sized, key=lambda capture: capture.unit is not None)
        sizes = sorted(
            capture.size_like(first.pixel_size or 1, first.unit) or 1 for capture in sized
        )
        return cls((sizes[len(sizes) // 2],) * 2, first.unit, names)

    def to_meta(self) -> dict[str, Any]:
        return {
            "pixel_sizes": self.pixel_sizes,
            "unit": self.unit,
            "channel_names": self.channel_names,
            "dtypes": self.dtypes,
        }

    @classmethod
    def from_meta(cls, meta: dict[str, Any]) -> Self:
        sizes, unit = tuple(map(float, meta.get("pixel_sizes", ()))), meta.get("unit")
        if len(sizes) not in (0, 2) or not all(0 < size < np.inf for size in sizes):
            raise ValueError("its pixel sizes are not two positive numbers")
        names, dtypes = (tuple(map(str, meta.get(key, ()))) for key in ("channel_names", "dtypes"))
        return cls(sizes, unit and str(unit), names, dtypes)

    def channel_order(self, capture: Capture) -> tuple[int, ...] | None:
        """Return the image's channel for each taught one, or None if they are to go in order.

        Channels are matched by name. If the numbers agree, those left over are matched in order.
        """
        taught, given = (
            [name.strip().casefold() for name in names]
            for names in (self.channel_names, capture.channel_names)
        )
        if len(set(taught)) < len(taught) or not set(taught) & set(given):
            return None
        missing = [
            name for name, key in zip(self.channel_names, taught, strict=True) if key not in given
        ]
        if missing and len(taught) != len(given):
            raise InputError(
                f"The model needs the channels {listed(self.channel_names)}, but this image has "
                f"{listed(capture.channel_names)}. Train a model on images like this one."
            )
        matched = {given.index(name) for name in taught if name in given}
        others = (index for index in range(len(given)) if index not in matched)
        order = tuple(given.index(name) if name in given else next(others) for name in taught)
        return None if order == tuple(range(len(given))) else order

    def zoom_for(self, capture: Capture, can_resample: bool = True) -> float:
        """Return the image's pixel size over the taught one, or 1 if that is near or unknown."""
        if not self.pixel_sizes:
            return 1.0
        least, most = self.pixel_sizes
        if (size := capture.size_like((least * most) ** 0.5, self.unit)) is None:
            return 1.0
        zoom = size / float(np.clip(size, least, most))
        limit = MAX_ZOOM if can_resample else MAX_ZOOM_WITHOUT_RESAMPLING
        if not 1 / limit <= zoom <= limit:
            taught = f"{least:.3g}" if most < 1.01 * least else f"{least:.3g} to {most:.3g}"
            unit = f" {self.unit}" if self.unit else ""
            raise InputError(
                f"The model was trained at a pixel size of {taught}{unit}, but this image's is "
                f"{size:.3g}{unit}, and they may differ by {limit} times at most. Train on images "
                "of this magnification or, if the pixel size is wrong, give it with --spacing."
            )
        return zoom if can_resample and not 1 / SAME_SIZE <= zoom <= SAME_SIZE + 1e-9 else 1.0

    def check_intensities(self, ends: np.ndarray, scale: IntensityScale) -> None:
        """Refuse raw (end, edge, channel) values that a fixed scale of format 1 does not suit."""
        low, span = robust_range(ends)
        top, taught_top = (low + span).max(), (scale.low + scale.span).max()
        usual = (np.median(ends[0].astype(float), axis=0) - scale.low) / scale.span
        is_off_scale = ((usual < LOWEST) | (usual > HIGHEST)).all()
        is_dim = span.any() and 0 < MAX_DIMMING * top < taught_top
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
                "training images' range, match it to one with --reference, or train again."
            )
