"""One frame's masks, and the classes that they hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut._shared.limits import MAX_OBJECTS
from coopcut._shared.wording import listed
from coopcut.measure.classes import Classes, class_name, class_names_of


@dataclass(frozen=True, eq=False)
class Mask:
    """Labels with their classes. With none, they are all of one class, which `name` may name.

    `values` has the labels of all frames, so that each frame gets the same columns.
    """

    labels: np.ndarray
    values: list[int]
    classes: Classes | None
    name: str | None

    @classmethod
    def of(cls, labels: np.ndarray, classes: Classes | None, name: str | None) -> "Mask":
        return cls(labels, labels_in(labels), classes, name)

    @property
    def is_numbered(self) -> bool:
        """Whether each object has a label of its own."""
        return len(self.values) > 1 if self.classes is None else self.classes.of_label is not None

    @property
    def class_names(self) -> list[str]:
        """The names of its classes, in order of value."""
        if self.classes is None:
            return [] if self.name is None else [self.name]
        values = sorted({*self.classes.names, *self.classes.values_of(self.values)})
        return list(dict.fromkeys(class_name(self.classes, value) for value in values))

    def class_column(self, labels: np.ndarray) -> dict[str, np.ndarray]:
        if self.classes is not None:
            return {"class": class_names_of(self.classes, labels)}
        return {} if self.name is None else {"class": np.full(len(labels), self.name, object)}

    def only(self, name: str) -> np.ndarray:
        """Return the labels of one of its classes."""
        if self.classes is None:
            return self.labels
        own = np.array(self.values, int)[class_names_of(self.classes, self.values) == name]
        return self.labels * np.isin(self.labels, own)


def find_class(masks: Sequence[Mask], wanted: str) -> tuple[Mask, str]:
    """Return the mask that holds the class of this name or value, and the class's name."""
    names = [name for mask in masks for name in mask.class_names]
    if len(names) > MAX_OBJECTS:
        raise InputError(
            f"The mask has {len(names):,} labels, so they number objects and are not classes. "
            "Give each class a mask of its own."
        )
    if len(set(names)) < len(names):
        raise InputError(f"Two masks have a class of the same name, among {listed(names)}.")
    for mask in masks:
        for name in mask.class_names:
            if name.casefold() == wanted.casefold():
                return mask, name
    if wanted.isdecimal() and masks[0].classes is not None:
        return masks[0], class_name(masks[0].classes, int(wanted))  # This image may have none.
    raise InputError(
        f"--per cannot be {wanted!r}: the classes are {listed(names, 12) or 'none'}. "
        "Give one of these, or name them with --class-names."
    )
