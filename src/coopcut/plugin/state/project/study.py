"""What a project holds besides the work on each image."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import BaseModel

from coopcut.learning.model import Model
from coopcut.plugin.state.project.image_work import ImageWork

if TYPE_CHECKING:
    from coopcut.color import ColorMap


@dataclass(frozen=True, eq=False)
class ColorCorrection:
    """A map, or a channels-last image to match, to apply before segmenting."""

    name: str = "none"
    color_map: "ColorMap | None" = None
    reference: np.ndarray | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for `segment`."""
        options = {"color_map": self.color_map, "reference": self.reference}
        return {name: value for name, value in options.items() if value is not None}


NO_CORRECTION = ColorCorrection()


class Result(BaseModel):
    """One image of a folder run. The paths are below the two folders, and `check` is its doubt."""

    image: str
    mask: str
    check: str = ""
    is_accepted: bool = False


class Review(BaseModel):
    """A folder run's results, the most doubtful first, and how its files were read."""

    images: Path
    masks: Path
    channel_axis: int | str | None = "auto"
    spacing: str | None = None
    results: list[Result] = []

    @property
    def accepted(self) -> list[Result]:
        return [result for result in self.results if result.is_accepted]

    def result_of(self, image: Path | None) -> Result | None:
        if image is None or not image.is_relative_to(self.images):
            return None
        name = image.relative_to(self.images).as_posix()
        return next((result for result in self.results if result.image == name), None)


@dataclass(eq=False)
class Study:
    """The part of the project in hand that no layer shows.

    Attributes
    ----------
    path
        The project's file, once it has one.
    closed
        The work on those of its images that are not open as layers.
    classes
        The name that the user gave to each label.
    folder_model
        The model that last ran the folder.
    edits
        Counts the changes that only saving the project would keep.
    """

    path: Path | None = None
    closed: list[ImageWork] = field(default_factory=list)
    classes: dict[int, str] = field(default_factory=dict)
    review: Review | None = None
    folder_model: Model | None = None
    edits: int = 0

    @property
    def is_begun(self) -> bool:
        """Whether there is a project, in which an image's work stays when its layer goes."""
        return self.path is not None or self.review is not None
