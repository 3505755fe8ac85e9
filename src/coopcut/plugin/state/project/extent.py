"""The part of an image that is worked on, and which of its axes is which."""

from collections.abc import Iterable
from typing import Any

import numpy as np

Region = tuple[tuple[int, int], ...]
Outline = list[list[float]]  # A shape's corners, in the image's pixels.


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

    def bounds(self, points: np.ndarray, axes: list[int]) -> Region:
        """Return the pixels whose centres the points span, and all of the other axes."""
        starts = np.ceil(points.min(axis=0) - 1e-3).clip(0, self.shape)
        stops = (np.floor(points.max(axis=0) + 1e-3) + 1).clip(0, self.shape)
        return tuple(
            (int(starts[axis]), int(stops[axis])) if axis in axes else (0, size)
            for axis, size in enumerate(self.shape)
        )

    def boxed(self, outlines: list[Outline]) -> Region | None:
        """Return the bounds of the newest outline.

        In a volume, a flat one reaches through every slice, unless the one before it lies on
        another slice: then the box spans the two.
        """
        points, space = np.array(outlines[-1]), self.along("ZYX")
        flat = [axis for axis in space if np.ptp(points[:, axis]) < 1e-3]
        pair = np.concatenate(outlines[-2:])
        if len(space) == 3 and flat and np.ptp(pair[:, flat[0]]) > 0.5:
            pair[:, flat] = pair[:, flat].round()
            return self.bounds(pair, space)
        spanned = [axis for axis in space if axis not in flat]
        return self.bounds(points, spanned) if len(spanned) >= 2 else None

    def box_in(self, outlines: list[Outline], frame: int) -> tuple[slice, ...] | None:
        """Return the newest outline on a frame, as a box in that frame."""
        for time in self.along("T"):
            outlines = [outline for outline in outlines if round(outline[0][time]) == frame]
        if not outlines or (region := self.boxed(outlines)) is None:
            return None
        spans = [np.subtract(region[axis], self.region[axis][0]) for axis in self.along("ZYX")]
        return tuple(
            slice(*span.clip(0, size).tolist())
            for span, size in zip(spans, self.frame_shape, strict=True)
        )
