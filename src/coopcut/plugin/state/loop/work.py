"""The saved-work file: strokes, kept objects and settings, and which image they belong to."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import BaseModel, Field, NonNegativeInt, PositiveFloat, ValidationError

from coopcut._shared import archive
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut.settings import Settings

KIND = "saved work"
SUFFIX = ".coopcut"


class Facts(BaseModel):
    """All but the arrays. `shape`, `axes` and `region` have an entry for each axis of the layer."""

    name: str
    path: str | None = None
    sample: str | None = None
    is_upright: bool = False
    channels: list[str] = []
    shape: tuple[NonNegativeInt, ...]
    axes: str = Field(pattern="^[TZC]*YXC?$")
    region: tuple[tuple[NonNegativeInt, NonNegativeInt], ...]
    spacing: dict[str, PositiveFloat] = {}
    unit: str | None = None
    settings: dict[str, Any]
    boxes: list[list[list[float]]] = []  # corners, in the image's pixels
    carried: list[tuple[NonNegativeInt, NonNegativeInt]] = []


@dataclass(frozen=True, eq=False)
class Work:
    """`arrays` has scribbles, and may have objects, initial and the bytes of a model's file."""

    facts: Facts
    arrays: dict[str, np.ndarray]

    def save(self, path: PathLike) -> None:
        archive.save(path, KIND, self.facts.model_dump(), self.arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        meta, arrays = archive.load(path, KIND)
        try:
            work = cls(Facts.model_validate(meta), arrays)
        except ValidationError:
            work = None
        if work is None or not work._is_sound():
            raise InputError(f"{Path(path)} is damaged: its parts do not fit together.")
        Settings.of(**work.facts.settings)
        return work

    def _is_sound(self) -> bool:
        facts = self.facts
        if not len(facts.shape) == len(set(facts.axes)) == len(facts.axes) == len(facts.region):
            return False
        spans = list(zip(facts.axes, facts.region, facts.shape, strict=True))
        plain = tuple(stop - start for letter, (start, stop), _ in spans if letter != "C")
        frames = facts.shape[facts.axes.index("T")] if "T" in facts.axes else 1
        labels = [self.arrays[name] for name in ("scribbles", "objects") if name in self.arrays]
        return (
            "scribbles" in self.arrays
            and all(start < stop <= size for _, (start, stop), size in spans)
            and all(
                array.shape == plain and array.dtype.kind in "iu" and array.min() >= 0
                for array in labels
            )
            and all(max(pair) < frames for pair in facts.carried)
        )
