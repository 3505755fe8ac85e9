"""All that an image's work holds besides its arrays."""

from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, field_validator

from coopcut.io.formats import is_on_disk
from coopcut.io.units import length_unit
from coopcut.plugin.state.project.extent import Extent, Outline


class Facts(BaseModel, Extent):
    """Its `shape`, `axes` and `region` are those of the image's layer."""

    name: str
    path: Path | None = None
    sample: str | None = None
    is_upright: bool = False
    channel_axis: int | Literal["auto"] | None = "auto"  # as it was given to the reader
    channels: list[str] = []  # the layers' names
    channel_names: list[str] = []  # as the file gives them
    channel_count: int | None = None
    shape: tuple[NonNegativeInt, ...]
    axes: str = Field(pattern="^[TZC]*YXC?$")
    region: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    spacing: dict[str, PositiveFloat] = {}
    unit: str | None = None
    is_spacing_typed: bool = False
    boxes: list[Outline] = []
    carried: list[NonNegativeInt] = []  # the frames whose masks came of segmenting the series
    locked: list[NonNegativeInt] = []  # frames
    settled: list[NonNegativeInt] = []  # in a file, the unlocked frames whose mask was final
    is_numbered: bool | None = None  # whether the mask numbers objects; None leaves it to `split`
    object_classes: dict[int, int] | None = None  # the class of each numbered object
    is_mended: bool = False  # whether the locked mask has been corrected
    # The frames that Teach locked, each with the settings of its mask if strokes alone gave it.
    taught: dict[NonNegativeInt, dict[str, Any] | None] = {}
    taught_with: dict[str, Any] = {}  # the study's settings at that time

    @field_validator("carried", mode="before")
    @classmethod
    def _frames_alone(cls, frames: Any) -> Any:
        """Format 1 paired each frame with the neighbour that it started from."""
        return [frame[0] if isinstance(frame, list | tuple) else frame for frame in frames]

    @property
    def key(self) -> tuple[object, ...]:
        """What tells one work of a study from another."""
        return self.path or self.name, self.region, self.axes.find("C")

    @property
    def file(self) -> Path | None:
        """The image's path, if it is there."""
        return self.path if self.path is not None and is_on_disk(self.path) else None

    @property
    def layout(self) -> dict[str, Any]:
        """The library's keywords for a frame's pixels, which have their channels last."""
        return {
            "channel_axis": -1 if (self.channel_count or 1) > 1 else None,
            "spacing": tuple(self.spacing.values()) or None,
            "unit": length_unit(self.unit or "px"),
            "channel_names": tuple(self.channel_names),
        }

    def is_sound(self) -> bool:
        if not len(self.shape) == len(set(self.axes)) == len(self.axes) == len(self.region):
            return False
        spans = zip(self.region, self.shape, strict=True)
        frames = [*self.locked, *self.settled, *self.carried, *self.taught]
        is_inside = all(start < stop <= size for (start, stop), size in spans)
        return is_inside and max(frames, default=0) < self.frames
