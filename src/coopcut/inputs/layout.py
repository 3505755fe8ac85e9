"""Which axes of an image are space and which is channels, found from shapes alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from coopcut._numerics.grid import Grid, Window
from coopcut._shared.errors import InputError
from coopcut._shared.limits import MAX_CHANNELS


class LazyArray(Protocol):
    """A NumPy, Dask or Zarr array, whose values may not have been read."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    @property
    def dtype(self) -> np.dtype: ...

    def __array__(self) -> np.ndarray: ...


def as_array(values: Any) -> LazyArray:
    """Return an array, leaving a lazy one unread."""
    return values if hasattr(values, "dtype") and hasattr(values, "shape") else np.asarray(values)


@dataclass(frozen=True)
class Layout:
    """The user's spatial `shape`, and the same as a `grid`, in which one slice counts as 2-D."""

    shape: tuple[int, ...]
    channel_axis: int | None
    channels: int
    grid: Grid
    spacing: tuple[float, ...]

    @classmethod
    def of(
        cls,
        image: LazyArray,
        channel_axis: int | None,
        spacing: Sequence[float] | None,
        spatial_ndim: int | None = None,
    ) -> Self:
        """Check an image. Where it must be 2-D or 3-D, one more axis of 3 or 4 is taken as RGB."""
        full = tuple(image.shape)
        if np.dtype(image.dtype).kind not in "biuf":
            raise InputError(f"The image must hold real numbers, not {image.dtype}.")
        if 0 in full:
            raise InputError(f"The image is empty: its shape is {full}.")
        if channel_axis is None and len(full) - 1 == spatial_ndim and full[-1] in (3, 4):
            channel_axis = -1
        shape, channels = full, 1
        if channel_axis is not None:
            if not isinstance(channel_axis, int | np.integer) or not (
                -len(full) <= channel_axis < len(full)
            ):
                raise InputError(f"channel_axis={channel_axis!r} is not an axis of shape {full}.")
            channel_axis %= len(full)
            shape, channels = full[:channel_axis] + full[channel_axis + 1 :], full[channel_axis]
        if len(shape) not in (2, 3):
            raise InputError(
                f"The image must be 2-D or 3-D besides its channels, but has shape {full} with "
                f"channel_axis={channel_axis}. Name its channel axis, or take one time point."
            )
        if channels > MAX_CHANNELS:
            raise InputError(
                f"The image has {channels} channels, and the limit is {MAX_CHANNELS}. "
                "Check channel_axis."
            )
        steps = _checked_spacing(spacing, shape)
        return cls(shape, channel_axis, channels, _grid(shape, list(steps)), tuple(steps))

    def channels_last(self, image: LazyArray) -> np.ndarray:
        """Return the image as (depth, rows, columns, channel), without a copy where possible."""
        array = np.asarray(image)
        if self.channel_axis is not None:
            array = np.moveaxis(array, self.channel_axis, -1)
        return array.reshape(*self.grid.shape, self.channels)

    def on_grid(self, window: tuple[slice, ...]) -> Window:
        """Return slices of the user's shape as a window of the grid."""
        parts = list(window)
        if len(parts) > self.grid.ndim:
            del parts[self.shape.index(1)]
        z, y, x = [slice(0, 1), *parts][-3:]
        return z, y, x

    def window_round(self, points: np.ndarray, margins: np.ndarray) -> tuple[slice, ...]:
        """Return the box round points (point, axis) of `shape`, with a margin along each axis."""
        starts = np.maximum(points.min(axis=0) - margins, 0).astype(int)
        stops = np.minimum(points.max(axis=0) + margins + 1, self.shape).astype(int)
        return tuple(map(slice, starts.tolist(), stops.tolist()))

    def crop(self, image: Any, window: tuple[slice, ...]) -> np.ndarray:
        """Read a window of `shape` from the image, with all of its channels."""
        index = list(window)
        if self.channel_axis is not None:
            index.insert(self.channel_axis, slice(None))
        return np.asarray(image[tuple(index)])

    def check_fits(self, name: str, array: LazyArray) -> None:
        """Refuse an array, such as the scribbles, whose shape is not the image's."""
        if (shape := tuple(array.shape)) != self.shape:
            channels = "" if self.channel_axis is None else f" besides its {self.channels} channels"
            lacks_an_axis = len(shape) < len(self.shape)
            advice = "If the image has channels, give channel_axis. " if lacks_an_axis else ""
            raise InputError(
                f"The shape of the {name} is {shape}, but the image's is {self.shape}{channels}. "
                f"{advice}They must match pixel for pixel."
            )


def _checked_spacing(spacing: Sequence[float] | None, shape: tuple[int, ...]) -> list[float]:
    if spacing is None:
        return [1.0] * len(shape)
    steps = np.asarray(spacing)
    if (
        steps.dtype.kind not in "iuf"
        or steps.shape != (len(shape),)
        or not (np.isfinite(steps).all() and steps.min() > 0)
    ):
        raise InputError(
            f"spacing must be {len(shape)} positive numbers in one unit, one for each axis of "
            f"{shape}, not {spacing!r}."
        )
    if steps.max() > 1e6 * steps.min():
        raise InputError(
            f"The pixel's sides, {spacing!r}, differ by over a million times. "
            "Check their units, and give the right spacing."
        )
    return steps.astype(float).tolist()


def _grid(shape: tuple[int, ...], spacing: list[float]) -> Grid:
    sides = list(shape)
    if len(sides) == 3 and 1 in sides:
        del spacing[sides.index(1)], sides[sides.index(1)]
    if len(sides) == 2:
        return Grid((1, sides[0], sides[1]), (spacing[0], spacing[0], spacing[1]))
    return Grid((sides[0], sides[1], sides[2]), (spacing[0], spacing[1], spacing[2]))
