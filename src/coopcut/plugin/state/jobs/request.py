"""A snapshot of what to segment, and the worker that answers it. Neither touches a layer later."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from dask.tokenize import tokenize
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.learning.model import Model
from coopcut.objects.numbered import box_round
from coopcut.plugin.state.jobs.explanations import EXPLANATIONS, NEXT_STROKE
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.image_work import SCRIBBLES, SEGMENTATION, ImageWork, Solved
from coopcut.plugin.state.project.run_lengths import RunLengths
from coopcut.plugin.state.project.study import ColorCorrection, Study
from coopcut.segmentation.segmenter import Segmenter, segment
from coopcut.settings import Settings


@dataclass(frozen=True, eq=False)
class Request:
    """One frame's inputs. `pixels_key` differs whenever `read` may give other pixels."""

    frame: int
    read: Callable[[], np.ndarray]
    pixels_key: object
    layout: dict[str, Any]
    settings: Settings
    model: Model | None
    correction: ColorCorrection
    strokes: np.ndarray
    box: tuple[slice, ...] | None
    initial: ArrayLike | None
    locked: np.ndarray | None

    @classmethod
    def of(
        cls,
        work: ImageWork,
        frame: int,
        study: Study,
        read: Callable[[], np.ndarray],
        pixels_key: object = None,
    ) -> Self:
        facts, settings = work.facts, study.settings
        box = initial = locked = None
        if frame in work.locked:
            locked = work.array(SEGMENTATION, frame).copy()
            settings = settings.replace(split=edits.has_numbers(work, settings))
        elif (initial := work.initial) is None:
            box = facts.box_in(facts.boxes, frame)
        elif tuple(initial.shape) != facts.frame_shape:
            initial = initial[facts.at(frame)]
        if isinstance(initial, np.ndarray):
            initial = initial.copy() if initial.any() else None
        return cls(
            frame,
            read,
            (pixels_key, frame, facts.layout, study.correction),
            facts.layout,
            settings,
            study.model,
            study.correction,
            work.array(SCRIBBLES, frame).copy(),
            box,
            initial,
            locked,
        )

    @cached_property
    def key(self) -> tuple[object, ...]:
        """Requests with equal keys have the same answer. Changing a lock unsettles its frame."""
        return self.pixels_key, self.settings, self.model, self.box, self.digests

    @cached_property
    def digests(self) -> tuple[object, object]:
        return self._runs.digest(), tokenize(self.initial)  # That reads no lazy array.

    @cached_property
    def painted(self) -> list[int]:
        return labels_in(self._runs.values)

    @cached_property
    def _runs(self) -> RunLengths:
        return RunLengths.of(self.strokes)

    def is_solved(self, work: ImageWork) -> bool:
        return self.frame in work.solved and work.solved[self.frame].key == self.key

    @property
    def is_enough(self) -> bool:
        prompts = self.box, self.initial, self.locked, self.model and self.model.term
        return len(self.painted) > 1 or any(prompt is not None for prompt in prompts)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords for a `Segmenter`."""
        choices = self.correction.options | self.settings.model_dump()
        return self.layout | {"model": self.model} | choices


ADDED, REMOVED = 1, 2


@dataclass(frozen=True, eq=False)
class Change:
    """The pixels that a correction `ADDED` or `REMOVED`, in the window that holds them."""

    window: tuple[slice, ...]
    kinds: np.ndarray

    @classmethod
    def at(cls, pixels: np.ndarray, after: np.ndarray) -> Self | None:
        """Return the change of these (pixel, axis) places to these labels."""
        if not len(pixels):
            return None
        kinds = np.zeros(np.ptp(pixels, axis=0) + 1, np.uint8)
        kinds[*(pixels - pixels.min(axis=0)).T] = np.where(after > 0, ADDED, REMOVED)
        return cls(box_round(pixels), kinds)

    @classmethod
    def between(cls, before: np.ndarray, after: np.ndarray) -> Self | None:
        differs = before != after
        return cls.at(np.argwhere(differs), after[differs])


@dataclass(frozen=True, eq=False)
class Answer:
    request: Request
    mask: np.ndarray
    is_settled: bool
    left_out: int = 0
    explanations: dict[str, np.ndarray] | None = None
    suggestion: tuple[int, ...] | None = None
    change: Change | None = None
    notes: tuple[str, ...] = ()
    are_instances: bool = False
    object_classes: dict[int, int] | None = None

    @classmethod
    def empty(cls, request: Request) -> Self:
        return cls(request, np.zeros(request.strokes.shape, np.uint8), is_settled=True)

    @property
    def meaning(self) -> dict[str, Any]:
        """What its labels stand for, as a work's facts say it."""
        return {"is_numbered": self.request.settings.split, "object_classes": self.object_classes}

    def give_to(self, work: ImageWork) -> None:
        if self.request.locked is None:
            work.set_mask(self.request.frame, self.mask)
            work.change(**self.meaning)
        if self.is_settled:
            work.solved[self.request.frame] = Solved(self.request.key, self.left_out, self.notes)


class ViewedPlane(NamedTuple):
    """The slice of a volume that is in view, and the whole mask as it is shown."""

    axis: int
    number: int
    mask: np.ndarray

    @property
    def at(self) -> tuple[Any, ...]:
        return *[slice(None)] * self.axis, self.number


def _plane_first(
    request: Request, pixels: np.ndarray, plane: ViewedPlane, monitor: Monitor
) -> np.ndarray | None:
    """Return the shown mask with the viewed slice segmented by itself, or corrected."""
    shown, strokes = plane.mask[plane.at], request.strokes[plane.at]
    if not strokes.any() or request.settings.unary == "sam":
        return None
    spacing = tuple(np.delete(request.layout["spacing"], plane.axis))
    options = request.options
    options.update(model=None, spacing=spacing, monitor=monitor)
    with suppress(InputError):  # The slice may lack strokes of the object or of the background.
        shown[...] = segment(
            pixels[plane.at], strokes, locked=shown if shown.any() else None, **options
        )
        return plane.mask
    return None


class Worker:
    """Keeps the last frame's `Segmenter`. One thread at a time may use it."""

    def __init__(self) -> None:
        self._last: tuple[object, np.ndarray, Segmenter] | None = None
        self._strokes: object = None

    def answer(
        self,
        request: Request,
        preview: bool,
        plane: ViewedPlane | None,
        explain: tuple[str, ...],
        monitor: Monitor,
    ) -> Iterator[Answer]:
        pixels, segmenter = self._segmenter(request)
        strokes = request.strokes if request.painted else None
        if request.locked is not None:
            mask = segmenter.update(strokes, locked=request.locked, monitor=monitor)
            yield Answer(
                request, mask, is_settled=True, change=Change.between(request.locked, mask)
            )
            return
        initial = None if request.initial is None else np.asarray(request.initial)
        prompts: dict[str, Any] = {"box": request.box, "initial": initial, "monitor": monitor}
        is_new_stroke, self._strokes = self._strokes != request.digests, request.digests
        if (
            plane
            and is_new_stroke
            and (first := _plane_first(request, pixels, plane, monitor)) is not None
        ):
            yield Answer(request, first, is_settled=False)
        elif preview and (rough := segmenter.preview(strokes, **prompts)) is not None:
            yield Answer(request, rough, is_settled=False)
        mask = segmenter.update(strokes, **prompts)
        layers = {name: EXPLANATIONS[name] for name in explain}
        said = {ask: ask(segmenter) for ask in {layer.ask for layer in layers.values()}}
        shown = {name: layer.draw(said[layer.ask], mask) for name, layer in layers.items()}
        suggestion = said[Segmenter.novelty].suggestion if NEXT_STROKE in explain else None
        yield Answer(
            request,
            mask,
            is_settled=True,
            left_out=segmenter.left_out,
            explanations=shown,
            suggestion=suggestion,
            are_instances=segmenter.label_meaning.are_instances,
            notes=segmenter.notes,
            object_classes=edits.object_classes(segmenter.classes),
        )

    def settled(self, request: Request, monitor: Monitor) -> Answer:
        if not request.is_enough:
            return Answer.empty(request)
        return next(self.answer(request, False, None, (), monitor))

    def _segmenter(self, request: Request) -> tuple[np.ndarray, Segmenter]:
        key = request.pixels_key, request.model
        if self._last is None or self._last[0] != key:
            self._last = None  # Free its memory first.
            pixels = request.read()
            self._last = key, pixels, Segmenter(pixels, **request.options)
        self._last[2].configure(**request.settings.model_dump())
        return self._last[1:]
