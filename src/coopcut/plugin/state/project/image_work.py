"""The work on one image, or on one region of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat

from coopcut.io.formats import is_on_disk
from coopcut.plugin.state.project.run_lengths import RunLengths

LOCKED = "locked"
LABEL_NAMES = "scribbles", "objects", LOCKED


class Facts(BaseModel):
    """All but the arrays. `shape`, `axes` and `region` have an entry for each axis of the layer."""

    name: str
    path: Path | None = None
    sample: str | None = None
    is_upright: bool = False
    channel_axis: int | Literal["auto"] | None = "auto"  # as it was given to the reader
    channels: list[str] = []  # the layers' names
    channel_count: int | None = None
    shape: tuple[NonNegativeInt, ...]
    axes: str = Field(pattern="^[TZC]*YXC?$")
    region: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    spacing: dict[str, PositiveFloat] = {}
    unit: str | None = None
    boxes: list[list[list[float]]] = []  # corners, in the image's pixels
    carried: list[tuple[NonNegativeInt, NonNegativeInt]] = []
    locked: list[NonNegativeInt] = []  # frames

    @property
    def plain_shape(self) -> tuple[int, ...]:
        """The region's shape, without channels."""
        spans = zip(self.axes, self.region, strict=True)
        return tuple(stop - start for letter, (start, stop) in spans if letter != "C")

    @property
    def frames(self) -> int:
        return self.shape[self.axes.index("T")] if "T" in self.axes else 1

    @property
    def file(self) -> Path | None:
        """The image's path, if it is there."""
        return self.path if self.path is not None and is_on_disk(self.path) else None

    def is_sound(self) -> bool:
        if not len(self.shape) == len(set(self.axes)) == len(self.axes) == len(self.region):
            return False
        spans = zip(self.region, self.shape, strict=True)
        frames = [*self.locked, *(frame for pair in self.carried for frame in pair)]
        is_inside = all(start < stop <= size for (start, stop), size in spans)
        return is_inside and max(frames, default=0) < self.frames


@dataclass(frozen=True, eq=False)
class ImageWork:
    """`labels` has the scribbles, and may have the kept objects and the locked mask."""

    facts: Facts
    labels: dict[str, np.ndarray | RunLengths]
    initial: np.ndarray | None = None

    @property
    def has_strokes(self) -> bool:
        """Whether it has any strokes or kept objects."""
        return any(labels.any() for name, labels in self.labels.items() if name != LOCKED)

    @property
    def is_empty(self) -> bool:
        facts = self.facts
        return not (self.has_strokes or facts.locked or facts.boxes or self.initial is not None)

    def packed(self) -> Self:
        """Return a small copy, which later paint does not change."""
        return replace(self, labels={name: RunLengths.of(a) for name, a in self.labels.items()})

    def frame(self, name: str, frame: int) -> np.ndarray | None:
        if name not in self.labels:
            return None
        time, labels = self.facts.axes.replace("C", "").find("T"), np.asarray(self.labels[name])
        return labels if time < 0 else labels.take(frame, time)
