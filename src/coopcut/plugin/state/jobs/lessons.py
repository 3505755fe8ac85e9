"""Learning a model from the work on a project's images."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import coopcut
from coopcut._shared.progress import Monitor
from coopcut.learning.model import Model
from coopcut.plugin.state.jobs import compilation
from coopcut.plugin.state.layers.roles import OBJECTS, SCRIBBLES
from coopcut.plugin.state.project.image_work import LOCKED, ImageWork
from coopcut.plugin.state.project.study import ColorCorrection
from coopcut.settings import Settings


@dataclass(frozen=True, eq=False)
class Lesson:
    """One frame's work, and how to `read` its pixels, channels last."""

    work: ImageWork
    frame: int
    read: Callable[[], np.ndarray]
    is_accepted: bool

    @property
    def kind(self) -> tuple[int, int | None]:
        """The dimensions and channels, which a model's images must share."""
        facts = self.work.facts
        return 3 if "Z" in facts.axes else 2, facts.channel_count

    @property
    def spacing(self) -> tuple[float, ...] | None:
        return tuple(self.work.facts.spacing.values()) or None

    def strokes(self, object_label: int) -> np.ndarray:
        """Return the strokes, with kept objects as more of them."""
        strokes, kept = (self.work.frame(name, self.frame) for name in (SCRIBBLES, OBJECTS))
        assert strokes is not None
        return (
            strokes
            if kept is None
            else np.where((kept > 0) & (strokes == 0), object_label, strokes)
        )

    @property
    def locked(self) -> np.ndarray | None:
        return self.work.frame(LOCKED, self.frame) if self.frame in self.work.facts.locked else None


def learn(
    lessons: list[Lesson],
    settings: Settings,
    loaded: Model | None,
    correction: ColorCorrection,
    object_label: int,
    monitor: Monitor,
) -> Model:
    """Learn from strokes, and from the whole of each mask that is known to be right.

    Those are the masks that the user has accepted, and a loaded model's once they are corrected.
    """
    compilation.wait(monitor)
    images, scribbles = [], []
    for done, lesson in enumerate(lessons):
        monitor.report("Reading the work", 0.2 * done / len(lessons))
        if not (strokes := lesson.strokes(object_label)).any():
            continue
        images.append(pixels := lesson.read())
        layout: dict[str, Any] = {
            "channel_axis": -1 if pixels.ndim > strokes.ndim else None,
            "spacing": lesson.spacing,
        }
        mask = lesson.locked if lesson.is_accepted else None
        if loaded is not None and loaded.term and mask is None:
            options = layout | correction.options | settings.model_dump()
            mask = coopcut.segment(pixels, strokes, locked=lesson.locked, model=loaded, **options)
        scribbles.append(_taught(strokes, mask, settings, object_label))
    # A model is for images with no strokes, so it finds all that is alike.
    options = layout | correction.options | settings.changes() | {"find": "alike"}
    model = coopcut.train(images, scribbles, monitor=monitor.part(0.2, 1), **options)
    shapes = loaded and loaded.shapes
    return replace(model, shapes=shapes) if shapes and shapes.ndim == model.ndim else model


def _taught(
    strokes: np.ndarray, mask: np.ndarray | None, settings: Settings, object_label: int
) -> np.ndarray:
    """Return the strokes to learn from. With a mask, they cover the whole image."""
    if settings.split:  # Labels then number the objects, which are all of one kind.
        strokes = np.where((strokes > 0) & (strokes != settings.background), object_label, strokes)
        mask = None if mask is None else np.where(mask > 0, object_label, 0)
    if mask is None:
        return strokes
    return np.where(strokes > 0, strokes, np.where(mask > 0, mask, settings.background or 0))
