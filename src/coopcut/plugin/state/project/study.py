"""A study: all that a project holds."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import BaseModel

from coopcut.learning.model import Model
from coopcut.measure.options import MeasureOptions
from coopcut.plugin.state.project.image_work import ImageWork
from coopcut.settings import Settings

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
    """One image of the folder. The paths are below the two folders.

    Attributes
    ----------
    mask
        Empty until a run has written one.
    check, doubt
        Why the mask is worth a look, and how much.
    digest
        Of the labels on which the image's work and the mask's file last agreed.
    is_corrected
        Whether the file has been given the user's own mask of the whole image.
    is_renewable
        Whether the file is as a run wrote it, but for what this project has set into it.
    """

    image: str
    mask: str = ""
    check: str = ""
    doubt: float | None = None
    objects: int | None = None
    pixels: int | None = None
    digest: str = ""
    is_corrected: bool = False
    is_renewable: bool = False
    is_accepted: bool = False


class OtherFile(BaseModel):
    """A second mask, or an image to take intensities from, with the name that the tables give it.

    `path` is a folder with a file for each image, or else is for the `image` of that file or name.
    """

    name: str
    path: Path
    is_mask: bool
    image: Path | None = None


class Review(BaseModel):
    """The study's folder: its images, the most doubtful first, and how their files are read."""

    images: Path
    masks: Path
    channel_axis: int | str | None = "auto"
    spacing: str | None = None
    results: list[Result] = []
    made_with: str = ""  # the study's `method` at the last run

    @property
    def reading(self) -> dict[str, Any]:
        return {"channel_axis": self.channel_axis, "spacing": self.spacing}

    @property
    def masked(self) -> list[Result]:
        return [result for result in self.results if result.mask]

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
    """The document. Layers and widgets only show it.

    Attributes
    ----------
    works
        The work on each image, open or not. The one in hand is last.
    model, taught_on
        The model in use, and a digest of the work that taught it, if that was done here.
    classes
        The name that the user gave to each label.
    folder_model
        The model that last ran the folder.
    measuring, region
        How and where to measure. The region is a kind, a folder with a mask for each image, or
        a plane that is true within it.
    others
        The files that are measured with the masks.
    path, saved
        The project's file, once it has one, and what this window last knew it to hold.
    edits
        Counts the changes that belong to no one image.
    """

    works: list[ImageWork] = field(default_factory=list)
    settings: Settings = field(default_factory=Settings)
    model: Model | None = None
    correction: ColorCorrection = NO_CORRECTION
    taught_on: str = ""
    classes: dict[int, str] = field(default_factory=dict)
    review: Review | None = None
    folder_model: Model | None = None
    measuring: MeasureOptions = field(default_factory=MeasureOptions)
    region: str | Path | np.ndarray = "auto"
    others: list[OtherFile] = field(default_factory=list)
    path: Path | None = None
    saved: "Study | None" = None
    edits: int = 0

    @property
    def is_begun(self) -> bool:
        """Whether there is a project, in which an image's work stays when its layer goes."""
        return self.path is not None or self.review is not None

    @property
    def closed(self) -> list[ImageWork]:
        return [work for work in self.works if not work.is_open]

    @property
    def method(self) -> str:
        """A text that differs whenever the folder would get other masks."""
        return f"{self.taught_on} {self.correction.name} {self.settings.changes()}"

    @property
    def has_new_method(self) -> bool:
        """Whether the folder's masks are of another model, or of other settings."""
        is_same = self.review is not None and self.review.made_with == self.method
        return not (is_same and self.model is self.folder_model)

    @property
    def choices(self) -> tuple[object, ...]:
        """All that a mask depends on, besides its image and what is drawn on that."""
        return self.settings, self.model, self.correction

    def forget_outdated_masks(self) -> None:
        """An unlocked mask is no longer final once the choices that gave it have changed."""
        for work in self.works:
            if work.solved_with not in (None, self.choices):
                work.solved = {at: was for at, was in work.solved.items() if at in work.locked}
            work.solved_with = self.choices

    def take_model(self, other: Self) -> None:
        self.model, self.taught_on, self.correction = other.model, other.taught_on, other.correction

    def result_of(self, work: ImageWork) -> Result | None:
        return self.review.result_of(work.facts.path) if self.review else None

    def name_of(self, image: Path | None, name: str) -> str:
        """Return an image's name after its subfolders, which may be all that tells it apart."""
        if image and self.review and image.parent.is_relative_to(self.review.images):
            return "/".join([*image.parent.relative_to(self.review.images).parts, name])
        return name

    def is_users(self, work: ImageWork) -> bool:
        """Return whether a work's mask is the user's own: painted, corrected or accepted."""
        result = self.result_of(work)
        return work.is_touched or bool(result and (result.is_accepted or result.is_corrected))

    def own_works(self, result: Result) -> list[ImageWork]:
        """Return the works that hold the user's own mask of an image, the newest last."""
        works = [work for work in self.works if self.result_of(work) is result]
        return [work for work in works if self.is_users(work) and not work.is_empty]

    def is_worth_keeping(self, work: ImageWork) -> bool:
        """A result that was only looked at is in the folder of masks already."""
        if work.facts.sample and not work.revision:
            return False  # `coopcut gui` opens a sample with strokes, which is no part of a study.
        return not work.is_empty and (self.is_users(work) or self.result_of(work) is None)

    def copy(self) -> Self:
        """Return what a file is to hold, for any thread. The works share their arrays."""
        self.forget_outdated_masks()
        in_hand = self.works[-1] if self.works and self.works[-1].is_open else None
        return replace(
            self,
            works=[
                work.copy() for work in self.works if work is in_hand or self.is_worth_keeping(work)
            ],
            classes=dict(self.classes),
            review=self.review and self.review.model_copy(deep=True),
            saved=None,
        )
