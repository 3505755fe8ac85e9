"""What a label file's values mean. Tools disagree, and `interpret` alone decides.

The usual reading is that the lowest value, or the first class, is background. It is taken unless
the picture speaks against it, and then the user is asked. So no two files of a folder are read
opposite ways round.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NoReturn

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import is_soft_mask, labels_in
from coopcut._shared.wording import listed
from coopcut.io import label_colors, outlines, paint
from coopcut.io.images import Image
from coopcut.io.label_files import MAX_FLAT_COLORS, LabelFile

Role = Literal["scribbles", "mask", "training", "initial"]
ObjectIs = str | int | Sequence[int] | None

BACKGROUND, OBJECT, UNDECIDED = 1, 2, 128
# A mask looks inverted if white has this much of its border, and of its area.
INVERTED_BORDER, INVERTED_AREA = 0.8, 0.6


@dataclass(frozen=True, eq=False)
class Labels:
    """A label file's values, and a sentence on how it was read if that was not as it stands."""

    values: np.ndarray
    note: str = ""


def interpret(
    file: LabelFile, role: Role, image: Image | None = None, object_is: ObjectIs = None
) -> Labels:
    """Return strokes, a mask, or for "initial" perhaps probabilities.

    "training" is a mask to learn from, in which 128 beside 255 means undecided.
    """
    words = _words(object_is)
    classes = file.class_probabilities()
    if role == "scribbles":
        if classes is not None or outlines.holds(file.path):
            raise InputError(f"{file.path} is a full mask, not strokes. Give it as --initial.")
        return _strokes(file, image, words)
    if classes is not None:
        return _from_classes(file, classes, role, words)
    values = file.gray()
    if values is None or (file.source.palette is not None and _has_color(file, words)):
        return _from_colors(file, words)
    if _is_soft(file, values, words):
        return _from_soft(file, values, role, words)
    labels = _from_numbers(file, _whole_numbers(file, values), role, words)
    is_gray_chosen = role == "training" and (words == ["all"] or str(UNDECIDED) in words)
    if is_gray_chosen and {UNDECIDED} <= set(labels_in(labels.values)) <= {UNDECIDED, 255}:
        renumbered = np.where(labels.values == UNDECIDED, UNDECIDED - 1, labels.values)
        return Labels(renumbered, f"In {file.path.name}, 128 is learned as the label 127.")
    return labels


def check_has_background(labels: Sequence[int], name: object) -> None:
    """Refuse strokes that would make every pixel an object, as red and green with no blue do."""
    if len(labels) > 1 and BACKGROUND not in labels:
        names = paint.NAME_OF_LABEL
        choices = [f"{label} ({names[label]})" if label in names else label for label in labels]
        raise InputError(
            f"The strokes in {name} have the labels {listed(choices)}, and none is 1 (blue), the "
            f"background. Name the object's with --object-is, as in --object-is {labels[0]}, or "
            "give --object-is all if every one is an object."
        )


def _words(object_is: ObjectIs) -> list[str]:
    if object_is is None:
        return []
    parts = object_is.split(",") if isinstance(object_is, str) else np.ravel(object_is)
    return [str(part).strip().casefold() for part in parts]


def _has_color(file: LabelFile, words: list[str]) -> bool:
    named = {name.casefold() for name in file.source.label_names}
    return any(word in paint.LABEL_OF_NAME and word not in named for word in words)


def _chosen(file: LabelFile, words: list[str], by_color: bool = False) -> list[int]:
    """Return the labels that the user's words stand for: numbers, colours or segments' names."""
    named = {name.casefold(): labels for name, labels in file.source.label_names.items()}
    chosen: list[int] = []
    for word in words:
        if word in named:
            chosen += named[word]
        elif word.isdecimal():
            chosen.append(int(word))
        elif by_color and word in paint.LABEL_OF_NAME:
            label = paint.LABEL_OF_NAME[word]
            chosen += [label, label + label_colors.DARK_LABELS]
        elif not outlines.holds(file.path):  # Its folder's other files may have that name.
            options = listed(named or (paint.LABEL_OF_NAME if by_color else ["black", "white"]), 10)
            raise InputError(
                f"--object-is cannot be {word!r} for {file.path}. Give numbers, all, or {options}."
            )
    return chosen


def _ask(file: LabelFile, doubt: str, *choices: object) -> NoReturn:
    flags = " or ".join(f"--object-is {choice}" for choice in choices)
    raise InputError(f"{file.path} {doubt}. Say which is the object: {flags}.")


def _strokes(file: LabelFile, image: Image | None, words: list[str]) -> Labels:
    values, has_palette = file.gray(), file.source.palette is not None
    if values is not None and not has_palette and words in ([], ["white"]):
        middle = _middle_gray(values)
        if middle is not None and (middle.mean() > 0.5 or _band(values, middle)):
            strokes = np.select([middle, values == 0], [0, BACKGROUND], OBJECT).astype(np.uint8)
            return Labels(strokes, _trimap_note(file, "unlabelled"))
    is_painted = (has_palette and _has_color(file, words)) or values is None
    if values is None or is_painted or label_colors.is_painted(file, values):
        strokes, is_painted = label_colors.painted_strokes(file, image), True
    elif file.source.lossy:
        raise InputError(
            f"{file.path} is grey and compressed, which blurs label numbers. "
            "Save the strokes as PNG, or paint them in red and blue."
        )
    else:
        strokes = _whole_numbers(file, values)
    if words in ([], ["all"]):
        return Labels(strokes)
    is_object = np.isin(strokes, _chosen(file, words, is_painted))
    renamed = np.where(
        strokes == BACKGROUND, OBJECT if len(words) == 1 else strokes.max() + 1, strokes
    )
    return Labels(np.where(is_object, renamed, np.minimum(strokes, BACKGROUND)))


def _from_classes(file: LabelFile, classes: np.ndarray, role: Role, words: list[str]) -> Labels:
    """A classifier's channels. Classes count from 1, as ilastik's labels do."""
    count, likeliest = classes.shape[-1], classes.argmax(axis=-1).astype(np.uint8) + 1
    objects = list(range(2, count + 1)) if words in ([], ["all"]) else _chosen(file, words)
    if not set(objects) <= set(range(1, count + 1)):
        raise InputError(f"{file.path} has {count} classes, so --object-is is from 1 to {count}.")
    if not words and _border_share(likeliest == 1) <= 0.5:
        shares = np.bincount(likeliest.ravel(), minlength=count + 1)[1:] / likeliest.size
        doubt = f"holds the probabilities of {count} classes, which cover " + listed(
            f"{share:.0%}" for share in shares
        )
        _ask(file, doubt, *range(1, min(count, 4) + 1))
    note = f"{file.path.name} holds class probabilities, with class {listed(objects)} as object."
    if role == "initial" and len(objects) == 1:
        return Labels(classes[..., objects[0] - 1].clip(0, 1), note)
    return Labels(_only(likeliest, objects), note)


def _from_colors(file: LabelFile, words: list[str]) -> Labels:
    if words not in ([], ["all"]):
        objects = _chosen(file, words, by_color=True)
        return Labels(_only(label_colors.colored_mask(file, objects), objects))
    labels = label_colors.colored_mask(file)
    if not words and labels.all():
        if len(labels_in(labels)) != 2:
            return Labels(
                labels, f"{file.path.name} has no backdrop, so every colour is an object."
            )
        colors = [paint.NAME_OF_LABEL.get(label, label) for label in labels_in(labels)]
        _ask(file, "has no blue, black or white to be its background", *colors, "all")
    return Labels(labels)


def _is_soft(file: LabelFile, values: np.ndarray, words: list[str]) -> bool:
    """Whether the values are degrees of object, and not numbers of labels."""
    if file.source.palette is not None or outlines.holds(file.path):
        return False
    if values.dtype.kind == "f":
        return bool(values.min() >= 0 and values.max() <= 1 and (values % 1).any())
    may_be_soft = values.dtype in (np.uint8, np.uint16) and words in ([], ["black"], ["white"])
    return file.source.lossy or (may_be_soft and is_soft_mask(values))


def _from_soft(file: LabelFile, values: np.ndarray, role: Role, words: list[str]) -> Labels:
    scales = (255,) if file.source.lossy else (1, 100, 255, 65_535)
    white = next((scale for scale in scales if values.max() <= scale), 65_535)
    if words in (["black"], ["0"]):
        values = white - values
    elif not words:
        _check_not_inverted(file, values > white / 2)
    elif words not in (["white"], ["all"], [str(white)]):
        _ask(file, "has shades of grey, not labels", "black", "white")
    if role == "initial" and not file.source.lossy:
        return Labels(values)
    return Labels(np.where(values > white / 2, 255, 0).astype(np.uint8))


def _from_numbers(file: LabelFile, values: np.ndarray, role: Role, words: list[str]) -> Labels:
    if words == ["black"]:
        return Labels(_only(values, [0]))
    if words not in ([], ["all"], ["white"]):
        return Labels(_only(values, _chosen(file, words)))
    if outlines.holds(file.path):
        return Labels(np.minimum(values, 1) if role == "training" else values)
    if words == ["all"]:
        return Labels(values)
    if (middle := _middle_gray(values)) is not None:
        band, gray = _band(values, middle), values[middle][0]
        if band == "thin" or words == ["white"]:
            return _from_trimap(file, values, middle, role, words)
        if role == "training" or (role == "initial" and band == "wide"):
            doubt = f"has regions of {gray} beside 255, which may be undecided or a second class"
            _ask(file, doubt, "white", f"{gray},255")
    top = int(values.max())
    is_white = top in (255, 65_535) or (top == 1 and file.pixels.dtype == bool)
    if values.min() > 0 and not (is_white and values.min() == top):
        return _without_zero(file, values, words)
    if is_white and not words and not values[values < top].any():
        _check_not_inverted(file, values > 0)
    return Labels(values)


def _without_zero(file: LabelFile, values: np.ndarray, words: list[str]) -> Labels:
    """ilastik and others give every pixel a class, and count those from 1."""
    labels = labels_in(values)
    if words == ["white"]:
        return Labels(_only(values, labels[-1:]))
    if len(labels) > MAX_FLAT_COLORS or (len(labels) == 1 and labels != [BACKGROUND]):
        return Labels(values)
    if len(labels) == 1:
        _ask(file, "is 1 everywhere, so it is all object or else empty", 1, 2)
    if _border_share(values == labels[0]) <= 0.5:
        doubt = f"has the labels {listed(labels)} and no 0, and {labels[0]} does not surround them"
        _ask(file, doubt, *labels[:4], "all")
    note = f"{file.path.name} has no 0, so {labels[0]} is taken as background."
    return Labels(np.where(values == labels[0], 0, values), note)


def _check_not_inverted(file: LabelFile, is_white: np.ndarray) -> None:
    if (area := is_white.mean()) > INVERTED_AREA and _border_share(is_white) > INVERTED_BORDER:
        _ask(file, f"looks inverted: it is {area:.0%} white, out to its edges", "black", "white")


def _border_share(region: np.ndarray) -> float:
    sides = region[..., 0, :], region[..., -1, :], region[..., 0], region[..., -1]
    return float(np.concatenate([side.ravel() for side in sides]).mean())


def _middle_gray(values: np.ndarray) -> np.ndarray | None:
    """Return where it is grey, if it has black, white and the one grey between them."""
    if values.dtype.kind == "b" or values.min() != 0 or values.max() != 255:
        return None
    middle = (values > 0) & (values < 255)
    grays = values[middle]
    return middle if len(grays) and grays.min() == grays.max() in (127, 128) else None


def _band(values: np.ndarray, middle: np.ndarray) -> Literal["thin", "wide"] | None:
    """Say whether the grey lies between black and white, as a trimap's does."""
    levels = (values > 0).astype(np.uint8) + (values == 255)
    contacts = np.zeros(9, np.intp)
    for axis in range(levels.ndim):
        along = np.moveaxis(levels, axis, 0)
        differ = along[1:] != along[:-1]
        pairs = along[1:][differ], along[:-1][differ]
        contacts += np.bincount(3 * np.minimum(*pairs) + np.maximum(*pairs), minlength=9)
    black_gray, black_white, gray_white = contacts[[1, 2, 5]]
    area, both_sides = np.count_nonzero(middle), min(black_gray, gray_white)
    if area <= 2 * both_sides:
        return "thin"
    if black_white >= 0.05 * both_sides:
        return None
    return "thin" if area <= np.count_nonzero(values == 255) else "wide"


def _from_trimap(
    file: LabelFile, values: np.ndarray, middle: np.ndarray, role: Role, words: list[str]
) -> Labels:
    if role == "initial":
        probability = np.where(middle, 0.5, values > 0).astype(np.float32)
        return Labels(probability, _trimap_note(file, "undecided"))
    if role == "training":
        return Labels(np.where(middle, UNDECIDED, values), _trimap_note(file, "not learned from"))
    if words:
        return Labels(_only(values, [255]))
    return Labels(values, _trimap_note(file, "keeps its number. --object-is white leaves it out"))


def _trimap_note(file: LabelFile, gray: str) -> str:
    return f"{file.path.name} is a trimap: white is object, black background, and grey {gray}."


def _only(labels: np.ndarray, objects: list[int]) -> np.ndarray:
    """Return a mask of these labels. One alone becomes 1, as in any plain mask."""
    is_object = np.isin(labels, objects)
    if len(objects) == 1:
        return is_object.astype(np.uint8)
    return np.where(is_object, labels, 0)


def _whole_numbers(file: LabelFile, values: np.ndarray) -> np.ndarray:
    if (
        values.min() < 0
        or not values.max() < 2**31
        or (values.dtype.kind == "f" and (values % 1).any())
    ):
        raise InputError(
            f"{file.path} holds values from {values.min()} to {values.max()} that are not all "
            "labels. Labels are whole numbers from 0 up, and probabilities are from 0 to 1."
        )
    return np.ascontiguousarray(values, np.min_scalar_type(int(values.max())))
