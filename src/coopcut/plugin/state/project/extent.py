"""The part of an image that is worked on, and which of its axes is which."""

from collections.abc import Iterable
from typing import Any

Region = tuple[tuple[int, int], ...]


class Extent:
    """An image's `shape`, with a letter of TZCYX and a start and stop for each axis.

    A *plain* array covers the region and has no channel axis. A *frame* is one time of it.
    """

    shape: tuple[int, ...]
    axes: str
    region: Region

    def along(self, letters: str) -> list[int]:
        return [axis for axis, letter in enumerate(self.axes) if letter in letters]

    def sizes(self, axes: Iterable[int]) -> tuple[int, ...]:
        return tuple(self.region[axis][1] - self.region[axis][0] for axis in axes)

    @property
    def plain_shape(self) -> tuple[int, ...]:
        return self.sizes(self.along("TZYX"))

    @property
    def frame_shape(self) -> tuple[int, ...]:
        return self.sizes(self.along("ZYX"))

    @property
    def whole_shape(self) -> tuple[int, ...]:
        """Of a plain array of the whole image, in which the region lies at `window`."""
        return tuple(self.shape[axis] for axis in self.along("TZYX"))

    @property
    def window(self) -> tuple[slice, ...]:
        return tuple(slice(*self.region[axis]) for axis in self.along("TZYX"))

    @property
    def is_whole(self) -> bool:
        return self.region == tuple((0, size) for size in self.shape)

    @property
    def footprint(self) -> tuple[Any, ...]:
        """Extents with the same footprint can share their strokes."""
        return self.shape, self.region, self.axes.find("C")

    @property
    def frames(self) -> int:
        return self.shape[self.axes.index("T")] if "T" in self.axes else 1

    @property
    def time_axis(self) -> int | None:
        """Of a plain array."""
        return self.axes.replace("C", "").index("T") if "T" in self.axes else None

    def at(self, frame: int | None) -> tuple[Any, ...]:
        """Return a frame's index in a plain array. None stands for all frames."""
        if frame is None or self.time_axis is None:
            return (...,)
        return *[slice(None)] * self.time_axis, frame
