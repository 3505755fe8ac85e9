"""The class of each object in a mask, and the small file that keeps it beside the mask."""

import json
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike, write_text
from coopcut.io.formats import split_name

NO_CLASS = 0


@dataclass(frozen=True)
class Classes:
    """What the labels of a mask with several classes stand for.

    Attributes
    ----------
    of_label
        The class of each numbered object. None says that the labels are themselves the classes.
    names
        The name of each class, or "" for none. A class that is listed here is counted as 0 in an
        image that lacks it.

    Examples
    --------
    >>> Classes({1: 2, 2: 3, 3: 2}, {2: "nucleus"}).values_of([1, 2, 3])
    [2, 3, 2]
    """

    of_label: Mapping[int, int] | None = None
    names: Mapping[int, str] = field(default_factory=dict)

    def values_of(self, labels: Iterable[int]) -> list[int]:
        """Return the class of each label, or 0 for a number that was given none.

        Parameters
        ----------
        labels
            Values in the mask.

        Returns
        -------
        list of int
        """
        if self.of_label is None:
            return [int(label) for label in labels]
        return [self.of_label.get(int(label), NO_CLASS) for label in labels]


def class_name(classes: Classes, value: int) -> str:
    return classes.names.get(value) or ("unclassified" if value == NO_CLASS else str(value))


def class_names_of(classes: Classes, labels: Iterable[int]) -> np.ndarray:
    """Return the class of each label as text: its name, or else its value."""
    return np.array([class_name(classes, value) for value in classes.values_of(labels)], object)


def renamed(classes: Classes | None, names: Mapping[int, str]) -> Classes | None:
    """Return the classes with the user's names. Naming a mask's labels makes classes of them."""
    if not names:
        return classes
    classes = classes or Classes()
    return replace(classes, names={**classes.names, **names})


def classes_path(mask: PathLike) -> Path:
    return Path(mask).with_name(f"{split_name(mask)[0]}.classes.toml")


def format_classes(classes: Classes) -> str:
    """Return the text of a mask's file of classes."""
    objects: dict[int, list[int]] = {int(value): [] for value in classes.names}
    for label, value in (classes.of_label or {}).items():
        objects.setdefault(int(value), []).append(int(label))
    meaning = "classes" if classes.of_label is None else "objects"
    lines = ["# The classes of the mask of this name.", f'labels_are = "{meaning}"']
    for value, labels in sorted(objects.items()):
        name = json.dumps(classes.names.get(value, ""), ensure_ascii=False)
        lines += ["", f"[class.{value}]", f"name = {name}"]
        if classes.of_label is not None:
            lines.append(f"objects = {sorted(labels)}")
    return "\n".join([*lines, ""])


def write_classes(mask: PathLike, classes: Classes) -> None:
    """Write a mask's classes beside it, as `NAME.classes.toml`.

    Parameters
    ----------
    mask
        The path of the mask.
    classes
        What its labels stand for. A file already there is replaced.
    """
    write_text(classes_path(mask), format_classes(classes))


def replace_classes(mask: PathLike, classes: Classes | None) -> None:
    """Write a new mask's classes or, if it has none, remove those of the mask before it."""
    if classes is None:
        classes_path(mask).unlink(missing_ok=True)
    else:
        write_classes(mask, classes)


def read_classes(mask: PathLike) -> Classes | None:
    """Read the classes that `write_classes` left beside a mask.

    Parameters
    ----------
    mask
        The path of the mask.

    Returns
    -------
    Classes or None
        None if there is no such file.
    """
    if not Path(mask).name or not (path := classes_path(mask)).is_file():
        return None
    try:
        stored = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        entries = {int(value): entry for value, entry in stored.get("class", {}).items()}
        names = {value: str(entry.get("name", "")) for value, entry in entries.items()}
        if stored["labels_are"] == "classes":
            return Classes(None, names)
        of_label = {
            int(label): value for value, entry in entries.items() for label in entry["objects"]
        }
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"Cannot read the classes in {path} ({error}). Mend the file, or delete it."
        ) from None
    return Classes(of_label, names)
