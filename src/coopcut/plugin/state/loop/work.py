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
    is_x_last: bool = False  # Version 0.1 had no such field, and showed a NIfTI with x first.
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
        is_nifti = (work.facts.path or "").lower().endswith((".nii", ".nii.gz"))
        return work._with_x_last() if is_nifti and not work.facts.is_x_last else work

    def _with_x_last(self) -> Self:
        """Reverse the spatial axes, and drop a depth of one, as the reader now does."""
        facts = self.facts
        space = [axis for axis, letter in enumerate(facts.axes) if letter in "ZYX"]
        turned = space[::-1]
        is_flat = len(space) == 3 and facts.shape[turned[0]] == 1
        order = [
            *range(space[0]),
            *(turned[1:] if is_flat else turned),
            *range(space[-1] + 1, len(facts.axes)),
        ]

        def reverse(array: np.ndarray) -> np.ndarray:
            array = np.ascontiguousarray(array.swapaxes(-1, -len(space)))
            return array.squeeze(-3) if is_flat else array

        axes = facts.axes.replace("Z", "") if is_flat else facts.axes
        letters = [letter for letter in axes if letter in "ZYX"]
        sizes = list(facts.spacing.values())[::-1][-len(letters) :]
        changes = {
            "is_x_last": True,
            "axes": axes,
            "shape": tuple(facts.shape[axis] for axis in order),
            "region": tuple(facts.region[axis] for axis in order),
            "spacing": dict(zip(letters, sizes, strict=False)),
            "boxes": [[[point[axis] for axis in order] for point in box] for box in facts.boxes],
        }
        arrays = {name: it if name == "model" else reverse(it) for name, it in self.arrays.items()}
        return type(self)(facts.model_copy(update=changes), arrays)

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
