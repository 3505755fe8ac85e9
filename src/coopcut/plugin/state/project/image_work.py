"""The work on one image, or on one region of it: the same whether it is open or closed."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from coopcut._shared.label_values import labels_in
from coopcut.objects import NumberedMask
from coopcut.plugin.state.project.facts import Facts
from coopcut.plugin.state.project.history import History, Step
from coopcut.plugin.state.project.run_lengths import RunLengths

SCRIBBLES, SEGMENTATION, OBJECTS = ROLES = "scribbles", "segmentation", "objects"

Window = tuple[slice, ...]


class Solved(NamedTuple):
    """The key of the request that a mask answers, how many pieces it left out, and its notes."""

    key: object = None
    left_out: int = 0
    notes: tuple[str, ...] = ()


class ImageWork:
    """A change returns its `Step`. Add the steps to `history`, and the user can undo them.

    Attributes
    ----------
    labels
        The plain array of each role that has one. They are packed while the image is closed.
    initial
        A mask or probability map to refine.
    solved, solved_with
        The frames whose mask is up to date, and the study's choices that this holds for.
    revision
        Counts the user's changes.
    last_edited
        The objects as the last edit left them, until anything else is written or changed.
    on_write, on_edit
        Set by a view. The first gets the role, frame and window of each array that is written.
    """

    def __init__(
        self,
        facts: Facts,
        labels: Mapping[str, np.ndarray | RunLengths] | None = None,
        initial: np.ndarray | None = None,
    ) -> None:
        self.facts, self.labels, self.initial = facts, dict(labels or {}), initial
        self.solved = dict.fromkeys(facts.settled, Solved())
        self.solved_with: object = None
        self.revision = 0
        self.last_edited: dict[object, NumberedMask] = {}
        self.history = History(self.note_edit)
        self.on_write: Callable[[str, int | None, Window], None] | None = None
        self.on_edit: Callable[[], None] | None = None

    def note_edit(self) -> None:
        self.revision += 1
        if self.on_edit:
            self.on_edit()

    @property
    def is_open(self) -> bool:
        return self.on_write is not None

    @property
    def locked(self) -> set[int]:
        """The frames in which a stroke changes only what it touches."""
        return set(self.facts.locked)

    def has(self, role: str) -> bool:
        return role in self.labels and bool(self.labels[role].any())

    @property
    def has_strokes(self) -> bool:
        """Whether it has any strokes or kept objects."""
        return self.has(SCRIBBLES) or self.has(OBJECTS)

    @property
    def is_touched(self) -> bool:
        """Whether it holds anything of the user's, which a mask that was only shown does not."""
        facts = self.facts
        return self.has_strokes or facts.is_mended or bool(facts.boxes) or self.initial is not None

    @property
    def is_empty(self) -> bool:
        return not (self.is_touched or self.locked)

    def is_final(self, frame: int) -> bool:
        """Return whether a frame has a mask that answers its strokes."""
        is_found = frame in self.solved and any(self.array(role, frame).any() for role in ROLES[1:])
        return frame in self.locked or is_found

    @property
    def finals(self) -> list[int]:
        return list(filter(self.is_final, range(self.facts.frames)))

    @property
    def is_complete(self) -> bool:
        """Whether it has a final mask for all of its image."""
        return self.facts.is_whole and len(self.finals) == self.facts.frames

    def array(self, role: str, frame: int | None = None) -> np.ndarray:
        """Return a role's plain array or one frame of it, to read."""
        blank = np.broadcast_to(np.uint16(0), self.facts.plain_shape)
        return np.asarray(self.labels.get(role, blank))[self.facts.at(frame)]

    def all_objects(self) -> np.ndarray:
        """Return the kept objects, and the mask's numbered after them."""
        mask = self.array(SEGMENTATION)
        if not self.has(OBJECTS):
            return mask.copy()
        kept = self.array(OBJECTS)
        return np.where(kept > 0, kept, renumbered(np.where(kept > 0, 0, mask), kept))

    def unpacked(self, role: str, highest: int = 0) -> np.ndarray:
        """Return a role's plain array, to write to, in a type that holds the label `highest`."""
        held = self.labels.get(role)
        if not isinstance(held, np.ndarray):
            held = self.array(role)
            held = held.astype(np.promote_types(held.dtype, np.uint16))
        if highest > np.iinfo(held.dtype).max:
            held = held.astype(np.promote_types(held.dtype, np.min_scalar_type(highest)))
        self.labels[role] = held
        return held

    def write(self, role: str, frame: int | None, labels: np.ndarray, window: Window = ()) -> Step:
        """Replace all frames of a role, or one, or a window of one."""
        present = self.array(role, frame)[window]
        where = np.flatnonzero(present != labels)
        old, new = present.flat[where], labels.flat[where]

        def put(values: np.ndarray) -> None:
            array = self.unpacked(role, int(values.max(initial=0)))
            array[self.facts.at(frame)][window].flat[where] = values
            self._note_written(role, frame, window)

        put(new)
        return Step(partial(put, old), partial(put, new))

    def set_mask(self, frame: int, mask: np.ndarray) -> None:
        """Take a mask that was computed, and so needs no undo."""
        self.solved.pop(frame, None)
        if not np.array_equal(self.array(SEGMENTATION, frame), mask):
            self.unpacked(SEGMENTATION, int(mask.max()))[self.facts.at(frame)] = mask
            self._note_written(SEGMENTATION, frame)

    def _note_written(self, role: str, frame: int | None, window: Window = ()) -> None:
        self.last_edited = {}
        if role == SEGMENTATION:
            self.solved = {at: was for at, was in self.solved.items() if frame not in (None, at)}
        if self.on_write:
            self.on_write(role, frame, window)

    def set_lock(self, frame: int, mask: np.ndarray | None) -> Step:
        """Lock a frame with this mask, or unlock it."""

        def put(packed: RunLengths | None) -> None:
            self.solved.pop(frame, None)
            others = self.locked - {frame}
            self.change(locked=sorted(others if packed is None else others | {frame}))
            if packed is not None:
                self.set_mask(frame, np.asarray(packed))

        old = RunLengths.of(self.array(SEGMENTATION, frame)) if frame in self.locked else None
        new = None if mask is None else RunLengths.of(mask)
        put(new)
        return Step(partial(put, old), partial(put, new))

    def change(self, **changes: Any) -> Step:
        """Change some of the facts."""

        def put(values: dict[str, Any]) -> None:
            before, self.facts = self.facts, self.facts.model_copy(update=values)
            self.last_edited = self.last_edited if self.facts == before else {}

        old = {name: getattr(self.facts, name) for name in changes}
        put(changes)
        return Step(partial(put, old), partial(put, changes))

    def copy(self) -> Self:
        """Return a copy for another thread. It shares the arrays, unless it is then closed."""
        facts = self.facts.model_copy(update={"settled": sorted(self.solved.keys() - self.locked)})
        return type(self)(facts, self.labels, self.initial)

    def close(self) -> Self:
        """Pack the arrays, so that a whole study takes little memory, and let go of any view."""
        self.labels = {role: RunLengths.of(labels) for role, labels in self.labels.items()}
        self.solved = {frame: was._replace(key=None) for frame, was in self.solved.items()}
        self.on_write = self.on_edit = None
        self.history.clear()
        self.last_edited = {}
        return self

    def digest(self) -> str:
        """Return a text that differs whenever the user's own part of the work does."""
        facts = self.facts
        arrays = [self.array(SCRIBBLES), self.array(OBJECTS)]
        arrays += [self.array(SEGMENTATION, frame) for frame in facts.locked]
        typed = facts.is_spacing_typed and (facts.spacing, facts.unit)
        digests = [RunLengths.of(array).digest() for array in arrays]
        digests.append(repr(facts.is_mended and facts.object_classes))
        boxes = [np.round(box, 3).tolist() for box in facts.boxes]
        return repr((digests, facts.axes, facts.locked, boxes, typed, self.initial is None))


def renumbered(arriving: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Number arriving objects after those present, leaving out any that are there already."""
    if not present.any():
        return arriving
    values = np.setdiff1d(labels_in(arriving), arriving[present > 0])
    numbers = int(present.max()) + 1 + np.searchsorted(values, arriving)
    return np.where(np.isin(arriving, values), numbers, 0)
