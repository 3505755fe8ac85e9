"""Every choice in measuring, once. The command line and the widget are built from it."""

from itertools import pairwise
from typing import Any, TypedDict

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from coopcut._shared.options import Options

REGION_KINDS = ("auto", "lit", "whole")


class MeasureOptions(Options):
    """How to measure. Build one with `MeasureOptions.of(...)`, which takes text for any field."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    per: str | None = Field(
        default=None,
        title="A row for each",
        description="A row for each object of this class, with the parts of the other classes "
        "that belong to it: myelin for each axon, or neurites for each cell body.",
    )
    class_names: dict[int, str] = Field(
        default={},
        title="Class names",
        description="Names for the labels that are classes, as in 2=myelin,3=axon.",
    )
    each_piece: bool | None = Field(
        default=None,
        title="Row per piece",
        description="Whether each connected piece gets a row, or each label. By default, pieces "
        "do where a mask has one label.",
    )
    diameter_classes: tuple[float, ...] = Field(
        default=(),
        title="Diameter classes",
        description="Part each skeleton's length into classes at these diameters, as in 0.5,1,2.",
    )
    sholl_step: float | None = Field(
        default=None,
        gt=0,
        title="Sholl step",
        description="With a row for each cell body: count the neurites that cross circles this "
        "far apart, in the pixel size's unit.",
    )
    drop_border: bool = Field(
        default=False,
        title="Drop objects at the edge",
        description="Leave out objects that the edge of the image or the region cuts off.",
    )

    @field_validator("class_names", mode="before")
    @classmethod
    def _names_from_text(cls, names: Any) -> Any:
        if not isinstance(names, str):
            return names
        pairs = [part.partition("=") for part in names.split(",") if part.strip()]
        if not all(value.strip().isdecimal() and name.strip() for value, _, name in pairs):
            raise ValueError("Give each label with its name, as in 2=myelin,3=axon")
        return {int(value): name.strip() for value, _, name in pairs}

    @field_validator("diameter_classes", mode="before")
    @classmethod
    def _diameters_from_text(cls, limits: Any) -> Any:
        return limits.replace(",", " ").split() if isinstance(limits, str) else limits

    @field_validator("diameter_classes")
    @classmethod
    def _diameters_rise(cls, limits: tuple[float, ...]) -> tuple[float, ...]:
        if any(low >= high for low, high in pairwise((0, *limits))):
            raise ValueError("They must be positive and rise, as in 0.5,1,2")
        return limits

    @field_validator("sholl_step")
    @classmethod
    def _has_cell_bodies(cls, step: float | None, info: ValidationInfo) -> float | None:
        if step and info.data.get("per") is None:
            raise ValueError("A Sholl profile needs cell bodies. Give their class with --per")
        return step


class MeasureValues(TypedDict, total=False):
    """The fields of `MeasureOptions` as keywords, for editors. A test keeps the two in step."""

    per: str | int | None
    class_names: dict[int, str] | str
    each_piece: bool | None
    diameter_classes: Any
    sholl_step: float | None
    drop_border: bool
