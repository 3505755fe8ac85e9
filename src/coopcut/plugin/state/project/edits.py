"""The edits of an image's work. Each returns its steps, for the caller to add to the history."""

from collections.abc import Callable

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut.measure.classes import Classes
from coopcut.objects import Edit, NumberedMask, number_pieces
from coopcut.objects.numbered import box_round
from coopcut.plugin.state.project.history import Step
from coopcut.plugin.state.project.image_work import (
    OBJECTS,
    SCRIBBLES,
    SEGMENTATION,
    ImageWork,
    Window,
)
from coopcut.settings import Settings


def has_numbers(work: ImageWork, settings: Settings) -> bool:
    """Return whether the mask gives each object a number, and not the label of its class."""
    return settings.split if work.facts.is_numbered is None else work.facts.is_numbered


def object_classes(classes: Classes | None) -> dict[int, int] | None:
    """Return the class of each numbered object, as the facts hold it."""
    return dict(classes.of_label) if classes and classes.of_label else None


def classes_for(
    labels: np.ndarray,
    names: dict[int, str],
    is_numbered: bool,
    object_classes: dict[int, int] | None,
) -> Classes | None:
    """Return what a mask's labels stand for, if it has classes."""
    names = {label: name for label, name in names.items() if name}
    if is_numbered:
        return Classes(object_classes, names) if object_classes else None
    return Classes(None, names) if names or len(labels_in(labels)) > 1 else None


def classes_of(work: ImageWork, settings: Settings, names: dict[int, str]) -> Classes | None:
    is_numbered = has_numbers(work, settings)
    return classes_for(work.array(SEGMENTATION), names, is_numbered, work.facts.object_classes)


def lock(work: ImageWork, frames: list[int]) -> list[Step]:
    """Lock these frames as they are."""
    unlocked = [frame for frame in frames if frame not in work.locked]
    return [work.set_lock(frame, work.array(SEGMENTATION, frame)) for frame in unlocked]


def unlock(work: ImageWork, frames: list[int]) -> list[Step]:
    steps = [work.set_lock(frame, None) for frame in frames if frame in work.locked]
    steps.append(_make_own(work, frames))
    return steps if work.locked else [*steps, work.change(is_mended=False)]


def _make_own(work: ImageWork, frames: list[int]) -> Step:
    """Forget that it was Teach that locked these frames."""
    taught = work.facts.taught.items()
    return work.change(taught={frame: own for frame, own in taught if frame not in frames})


def mend(
    work: ImageWork, frame: int, mask: np.ndarray, settings: Settings, window: Window = ()
) -> list[Step]:
    """Correct a frame's mask, or a window of it, and lock it.

    Strokes that the correction contradicts are erased, since they would take it back.
    """
    before, strokes = (work.array(role, frame)[window] for role in (SEGMENTATION, SCRIBBLES))
    wanted = np.where(strokes == settings.background, 0, strokes)
    is_obeyed = (mask > 0) == (wanted > 0) if has_numbers(work, settings) else mask == wanted
    left = np.where((mask != before) & ~is_obeyed, 0, strokes)
    if classes := work.facts.object_classes:
        # A part that is cut off keeps its object's class, and a new object has its stroke's.
        for number in set(labels_in(mask[mask != before])) - classes.keys():
            parent, painted = before[mask == number].max(), wanted[mask == number].max()
            classes = classes | {
                number: classes.get(parent) or int(painted) or min(classes.values())
            }
    return [
        *lock(work, [frame]),
        _make_own(work, [frame]),
        work.change(object_classes=classes),
        work.write(SCRIBBLES, frame, left, window),
        work.write(SEGMENTATION, frame, mask, window),
        work.change(is_mended=True, carried=[at for at in work.facts.carried if at != frame]),
    ]


def _numbered_mask(
    work: ImageWork, frame: int, role: str, is_numbered: bool, needs_numbers: bool
) -> NumberedMask:
    """Read a frame's objects. In a mask of classes each piece is one."""
    labels, spacing = work.array(role, frame).copy(), tuple(work.facts.spacing.values()) or None
    if is_numbered:
        of_label = work.facts.object_classes if role == SEGMENTATION else None
        classes, highest = Classes(of_label) if of_label else None, int(work.array(role).max())
        return NumberedMask(labels, classes, spacing=spacing, highest=highest)
    values, (pieces, classes) = labels_in(labels), number_pieces(labels)
    if needs_numbers and 1 < len(values) == pieces.max():
        return NumberedMask(labels, spacing=spacing)  # Each label is one object already.
    of_one_class = dict.fromkeys(range(int(pieces.max()) + 1), values[0] if values else 2)
    return NumberedMask(pieces, classes or Classes(of_one_class), spacing=spacing)


def edit_objects(
    work: ImageWork,
    frame: int,
    role: str,
    make: Callable[[NumberedMask], Edit],
    settings: Settings,
    needs_numbers: bool = False,
) -> tuple[list[Step], Edit]:
    """Make an edit to the mask's objects or the kept ones. Only the first reads the whole frame.

    A mask of classes stays such a mask, unless the edit `needs_numbers` to part or join pieces.
    """
    is_numbered = role == OBJECTS or has_numbers(work, settings)
    key, is_converted = (role, frame, is_numbered), needs_numbers and not is_numbered
    if is_converted or (mask := work.last_edited.get(key)) is None:
        mask = _numbered_mask(work, frame, role, is_numbered, needs_numbers)
    mask.apply(edit := make(mask))
    of_label = object_classes(mask.classes) or {}
    window = box_round(edit.pixels) if len(edit.pixels) else (slice(0),)
    if role == OBJECTS:
        steps = [work.write(OBJECTS, frame, mask.labels[window], window)]
    elif is_numbered or is_converted:
        classes = of_label if len(set(of_label.values())) > 1 else None
        window = () if is_converted else window
        steps = [*lock(work, [frame]), work.change(is_numbered=True, object_classes=classes)]
        steps += mend(work, frame, mask.labels[window], settings, window)
    else:
        window = window if len(edit.pixels) else ()  # An edit of classes alone names no pixel.
        table = np.array([0, *(of_label.get(number, 0) for number in range(1, mask.highest + 1))])
        steps = mend(work, frame, table[mask.labels[window]], settings, window)
    work.last_edited = {} if is_converted else {key: mask}
    return steps, edit


def drop(work: ImageWork, frame: int, pixels: np.ndarray, settings: Settings) -> list[Step]:
    """Make these pixels of a frame background, in the mask and among the kept objects."""
    kept, mask = (work.array(role, frame) for role in (OBJECTS, SEGMENTATION))
    steps = [work.write(OBJECTS, frame, kept * ~pixels)] if kept[pixels].any() else []
    return steps + (mend(work, frame, mask * ~pixels, settings) if mask[pixels].any() else [])


def take_mask(work: ImageWork, mask: np.ndarray, settings: Settings) -> list[Step]:
    """Make a plain array from elsewhere the whole of the result."""
    frames = range(work.facts.frames)
    steps = [step for at in frames for step in mend(work, at, mask[work.facts.at(at)], settings)]
    return [*steps, *erase(work, OBJECTS)]


def erase(work: ImageWork, role: str, frame: int | None = None) -> list[Step]:
    present = work.array(role, frame)
    return [work.write(role, frame, np.zeros_like(present))] if present.any() else []


def clear(work: ImageWork, frame: int) -> list[Step]:
    """Clear a frame's strokes and lock, and any carry through time."""
    carried = work.facts.carried
    steps = [*unlock(work, [frame, *carried]), *erase(work, SCRIBBLES, frame)]
    steps += [step for other in carried for step in erase(work, SEGMENTATION, other)]
    return [*steps, work.change(carried=[])]


def carry(work: ImageWork, masks: np.ndarray, kept: set[int]) -> list[Step]:
    """Lock the masks of a whole series, which has time first, but for the frames in `kept`."""
    frames = [frame for frame in range(len(masks)) if frame not in kept]
    return [*(work.set_lock(frame, masks[frame]) for frame in frames), work.change(carried=frames)]


def keep(work: ImageWork, frame: int, settings: Settings) -> tuple[list[Step], range]:
    """Move the mask to the kept objects, and clear its strokes. Return their numbers too."""
    # A carried object is kept in every frame, under one number.
    at = None if work.facts.carried else frame
    kept, strokes = work.array(OBJECTS, at), work.array(SCRIBBLES, at)
    found = np.where(kept == 0, work.array(SEGMENTATION, at), 0)
    if not found.any():
        raise InputError("There is nothing new to keep. Paint on an object and on the background.")
    if settings.find == "alike" and at is not None:
        found, _ = number_pieces(found)
    values, first = labels_in(found), int(work.array(OBJECTS).max()) + 1
    steps = [
        *unlock(work, work.facts.locked if at is None else [frame]),
        work.write(OBJECTS, at, np.where(found > 0, first + np.searchsorted(values, found), kept)),
        *erase(work, SEGMENTATION, at),
        work.write(SCRIBBLES, at, np.where(strokes == settings.background, strokes, 0)),
        work.change(carried=[]),
    ]
    return steps, range(first, first + len(values))


def replace(work: ImageWork, other: ImageWork) -> list[Step]:
    """Take all that another work on the same pixels holds."""
    steps = [
        work.write(role, None, other.array(role))
        for role in (SCRIBBLES, OBJECTS)
        if work.has(role) or other.has(role)
    ]
    for frame in work.locked | other.locked:
        mask = other.array(SEGMENTATION, frame) if frame in other.locked else None
        steps.append(work.set_lock(frame, mask))
    work.initial = other.initial
    taken = (
        "boxes",
        "carried",
        "is_mended",
        "is_numbered",
        "object_classes",
        "taught",
        "taught_with",
    )
    return [*steps, work.change(**{name: getattr(other.facts, name) for name in taken})]
