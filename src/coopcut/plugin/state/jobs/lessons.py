"""Learning a model from the work on a study's images."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.inputs.raw_image import make_correction
from coopcut.learning.model import Model
from coopcut.plugin.state.project.edits import has_numbers
from coopcut.plugin.state.project.image_work import OBJECTS, SCRIBBLES, SEGMENTATION, ImageWork
from coopcut.plugin.state.project.run_lengths import RunLengths
from coopcut.plugin.state.project.study import Study
from coopcut.settings import Settings

if TYPE_CHECKING:
    from coopcut.training.examples import Example


@dataclass(frozen=True, eq=False)
class Lesson:
    """A frame of a copy of some work, and how to `read` its pixels, channels last.

    Its whole mask teaches if the user has accepted or corrected it, and so `is_checked`.
    """

    work: ImageWork
    frame: int
    read: Callable[[], np.ndarray]
    is_checked: bool

    def array(self, role: str) -> np.ndarray:
        return self.work.array(role, self.frame)

    def digest(self) -> list[str]:
        """Return what differs whenever it teaches something else."""
        roles = (SCRIBBLES, OBJECTS, SEGMENTATION) if self.is_checked else (SCRIBBLES, OBJECTS)
        digests = [RunLengths.of(self.array(role)).digest() for role in roles]
        return [*digests, repr(self.is_checked and self.work.facts.object_classes)]

    def example(self, settings: Settings, object_label: int) -> "Example":
        """Return its strokes, with the mask that the user sees if that is all that they want."""
        from coopcut.training.examples import Example

        facts, kept, mask, classes = self.work.facts, self.array(OBJECTS), None, None
        strokes = np.where(
            (kept > 0) & (self.array(SCRIBBLES) == 0), object_label, self.array(SCRIBBLES)
        )
        # Objects that are not kept yet, or that a table leaves out, are no background.
        is_partial = kept.any() or settings.drop_border or settings.min_size
        if self.is_checked or (self.work.is_final(self.frame) and not is_partial):
            mask = self.work.all_objects()[facts.at(self.frame)]
            if kept.any() or has_numbers(self.work, settings):
                painted = set(labels_in(strokes)) - {settings.background}
                usual = dict.fromkeys(labels_in(mask), min(painted, default=object_label))
                classes = usual | (facts.object_classes or {})
        is_inferred = not self.is_checked
        return Example(self.read(), strokes, mask, classes, is_inferred=is_inferred, **facts.layout)


def learn(lessons: list[Lesson], study: Study, object_label: int, monitor: Monitor) -> Model:
    """Return a model that goes on from the study's."""
    from coopcut.training.fit import fit_model  # It imports scikit-learn.

    settings, examples = study.settings, []
    for done, lesson in enumerate(lessons):
        monitor.report("Reading the work", 0.03 * done / len(lessons))
        examples.append(lesson.example(settings, object_label))
    correction = make_correction(study.correction.color_map, study.correction.reference)
    return fit_model(
        examples, None, correction, settings.changes(), monitor.part(0.03, 1), study.model
    )
