"""An image's mask as its file holds it, and where each work on that image lies in it."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut.inputs.seeds import FIRST_OBJECT
from coopcut.io.images import turn
from coopcut.objects import number_pieces
from coopcut.plugin.state.project.edits import object_classes
from coopcut.plugin.state.project.facts import Facts
from coopcut.plugin.state.project.image_work import OBJECTS, ImageWork
from coopcut.plugin.state.project.run_lengths import RunLengths


class Unsettled(InputError):
    """The work on an image cannot be written to its mask's file as things stand."""


@dataclass(eq=False)
class FileMask:
    """`labels` have time first, and are not turned by the image's EXIF `orientation`."""

    labels: np.ndarray
    is_numbered: bool
    object_classes: dict[int, int] | None
    orientation: int

    @property
    def digest(self) -> str:
        classes = sorted((self.object_classes or {}).items())
        of_objects = RunLengths.of(classes).digest() if classes else ""
        return RunLengths.of(self.labels).digest() + of_objects

    @property
    def meaning(self) -> dict[str, Any]:
        """What its labels stand for, as a work's facts say it."""
        return {"is_numbered": self.is_numbered, "object_classes": self.object_classes}

    def part(self, facts: Facts) -> np.ndarray:
        """Return a view of the labels as a work's plain array."""
        labels = turn(self.labels, self.orientation if facts.is_upright else 1)
        labels = np.moveaxis(labels, 0, facts.time_axis or 0)
        if labels.shape != facts.whole_shape:
            raise Unsettled(
                f"{facts.name} was painted with shape {facts.whole_shape}, but the folder gives it "
                f"{labels.shape}. Set Axes, under Paint, as its file has them."
            )
        return labels[facts.window]

    def with_work(self, work: ImageWork, has_numbers: bool) -> Self:
        """Return it with a work's own mask in that work's region and final frames."""
        facts, own, classes = work.facts, work.all_objects(), work.facts.object_classes
        has_numbers = has_numbers or work.has(OBJECTS)
        if work.is_complete:
            mask = self._widened(int(own.max()))
            mask.part(facts)[...], mask.is_numbered, mask.object_classes = own, has_numbers, classes
            return mask
        if self.is_numbered and not has_numbers:
            own, of_pieces = number_pieces(own)
            classes = object_classes(of_pieces)
        elif has_numbers and not self.is_numbered:
            usual = int(self.labels.max()) or FIRST_OBJECT
            numbers = range(1, int(own.max()) + 1)
            own = np.array([0, *((classes or {}).get(number, usual) for number in numbers)])[own]
        mask = self._widened(facts.frames * int(own.max()))
        part = mask.part(facts)
        for at in map(facts.at, work.finals):
            part[at] = mask._renumbered(own[at], part[at], classes) if self.is_numbered else own[at]
        return mask

    def _widened(self, more: int) -> Self:
        """Return a copy with room for so many more labels, and no more: it may be very large."""
        dtype = np.min_scalar_type(int(self.labels.max()) + more)
        return replace(self, labels=self.labels.astype(dtype))

    def _renumbered(
        self, own: np.ndarray, replaced: np.ndarray, classes: dict[int, int] | None
    ) -> np.ndarray:
        """Give each object the number of the one that it overlaps most, or else a new one.

        So an object that goes on beyond the region, or into other frames, stays one object.
        """
        numbers, taken = np.zeros(int(own.max()) + 1, np.uint32), set()
        is_both = (own > 0) & (replaced > 0)
        pairs, overlaps = np.unique([own[is_both], replaced[is_both]], axis=1, return_counts=True)
        for ours, theirs in pairs.T[np.argsort(-overlaps, kind="stable")].tolist():
            if not numbers[ours] and theirs not in taken:
                numbers[ours] = theirs
                taken.add(theirs)
        new = [number for number in labels_in(own) if not numbers[number]]
        numbers[new] = int(self.labels.max()) + 1 + np.arange(len(new))
        if known := self.object_classes:
            usual = min(known.values())
            self.object_classes = known | {
                int(numbers[number]): (classes or {}).get(number)
                or known.get(int(numbers[number]), usual)
                for number in labels_in(own)
            }
        return numbers[own]
