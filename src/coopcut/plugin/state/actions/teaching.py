"""Models: learning one from the open images, loading one, and running a folder with it."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import coopcut
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.learning.model import Model
from coopcut.plugin.state.jobs import compilation
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.roles import OBJECTS, SCRIBBLES
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.loop.images import first_object
from coopcut.plugin.state.session import Session


def load_model(session: Session, path: Path) -> None:
    """Segment with a model and its settings. Strokes are then corrections."""
    model = coopcut.Model.load(path)
    session.model, session.model_path = model, path
    session.use(model.settings)
    then = "Strokes now correct it." if model.term else "Strokes or a box place its shapes."
    session.tell(f"Using the model {path.name}. {then}")


def learn_shapes(session: Session, masks: Path) -> None:
    """Learn shapes from a folder of masks, and use them with any model that is loaded."""
    loaded, settings = session.model, session.settings

    def work(monitor: Monitor) -> Iterator[Model]:
        from coopcut.learning.training import with_shapes  # It imports scikit-learn.

        compilation.wait(monitor)
        model = coopcut.train_folder(shapes=masks, monitor=monitor, **settings.model_dump())
        if loaded and loaded.term and model.shapes:
            model = with_shapes(replace(loaded, settings=settings), model.shapes)
        yield model

    def use(model: Model) -> None:
        session.model, session.model_path = model, None
        taught = {name: getattr(settings, name) for name in model.taught_settings}
        session.use(session.settings.replace(**taught))
        session.tell(f"Using the shapes in {masks.name}. Save model… keeps them.")

    session.start_task("Learning shapes", work, use)


def forget_model(session: Session) -> None:
    session.model, session.model_path = None, None
    session.poke()


def _lesson(session: Session, every_image: bool) -> Callable[[Monitor], Model]:
    """Return a function for any thread, which learns from the strokes and kept objects."""
    space, settings = session.need_space(), session.settings
    source, spacing = space.source, space.source.spacing

    def kind(source: LayerSource) -> tuple[int, int]:
        return source.channels, len(source.frame_shape)

    spaces = session.images.spaces if every_image else [space]
    readers, strokes = [], []
    for each in (space for space in spaces if kind(space.source) == kind(source)):
        has_kept = each.own.get(OBJECTS) in each.layers
        for frame in range(each.source.frames):
            marks, kept = each.array(SCRIBBLES, frame), each.array(OBJECTS, frame)
            if marks.any() or (has_kept and kept.any()):
                is_kept = (kept > 0) & (marks == 0) & has_kept
                strokes.append(np.where(is_kept, first_object(settings.background), marks))
                readers.append(each.source.reader(frame))
    if not strokes:
        raise InputError("There is nothing to learn from. Paint on an object and the background.")
    # A model is for images with no strokes, so it finds all that is alike.
    chosen: dict[str, Any] = settings.changes() | {"find": "alike"}
    shapes = session.model and session.model.shapes

    def learn(monitor: Monitor) -> Model:
        compilation.wait(monitor)
        images = [read() for read in readers]
        layout: dict[str, Any] = {"channel_axis": source.channel_axis, "spacing": spacing}
        model = coopcut.train(images, strokes, monitor=monitor, **layout, **chosen)
        return replace(model, shapes=shapes) if shapes and shapes.ndim == model.ndim else model

    return learn


def save_model(session: Session, path: Path, every_image: bool = False) -> None:
    model = session.model
    # With nothing painted, shapes that were learned here are all there is to save.
    is_as_it_is = model and model.shapes and not (session.space and session.space.has_work())
    learn = (lambda _: model) if model and is_as_it_is else _lesson(session, every_image)

    def work(monitor: Monitor) -> Iterator[str]:
        model = learn(monitor)
        monitor.check()
        model.save(path)
        yield f"Saved the model {path.name}."

    session.start_task("Learning", work, session.tell)


def run_folder(session: Session, images: Path, out: Path, every_image: bool = False) -> None:
    """Segment a folder with the loaded model, or else with one learned from the strokes."""
    model = session.model if session.model and session.model.term else None
    source = session.images.source
    learn = _lesson(session, every_image) if model is None else lambda _: model
    options = {} if model is None else session.settings.model_dump()
    if source is not None and origin.path_of(source.image) is not None:
        options["channel_axis"] = file_channel_axis(source)

    def work(monitor: Monitor) -> Iterator[str]:
        run = coopcut.segment_folder(images, out, model=learn(monitor), monitor=monitor, **options)
        failure = f" {run.failed[0].image}: {run.failed[0].error}" if run.failed else ""
        yield f"{run}{failure} See {run.sheet.name} in {out.name}."

    session.start_task("Running the folder", work, session.tell)


def file_channel_axis(source: LayerSource) -> Any:
    """Return the channel axis to give the reader, for files that do not say which it is."""
    notes = origin.notes(source.image)
    if notes.get("axes"):
        return notes.get("channel_axis", "auto")
    header = origin.header_of(source.image)
    if source.image.rgb or len(source.axes) == 2 or (header and header.axes == source.axes):
        return "auto"
    return source.axes.index("C") if "C" in source.axes else None
