"""Models: learning one from the project's images, loading one, and saving one."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

import coopcut
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import counted
from coopcut.io.axes import ChannelAxis
from coopcut.learning.model import Model
from coopcut.plugin.state.jobs import compilation
from coopcut.plugin.state.jobs.lessons import Lesson, learn
from coopcut.plugin.state.layers import opening, origin
from coopcut.plugin.state.layers.roles import OBJECTS
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.loop.images import first_object
from coopcut.plugin.state.loop.snapshot import snapshot
from coopcut.plugin.state.project.image_work import ImageWork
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


def lessons(session: Session) -> list[Lesson]:
    """Return the painted frames of all the project's images that are like the chosen one."""
    spaces = session.images.spaces
    if session.space is not None:
        session.need_space()
    # A sample says nothing of the user's images.
    spaces = [
        space
        for space in spaces
        if space is session.space or not origin.notes(space.source.image).get("sample")
    ]
    found = []
    for work in session.study.closed:
        if (path := work.facts.file) is not None:
            found += _lessons_in(
                session, work, partial(partial, opening.read_closed, path, work.facts)
            )
    for space in spaces:
        work = snapshot(space)
        if not space.has_objects_layer:
            work.labels.pop(OBJECTS, None)
        found += _lessons_in(session, work.packed(), space.source.reader)
    if not found:
        return []
    ndim, channels = found[-1].kind
    if (source := session.images.source) is not None:
        ndim, channels = len(source.frame_shape), source.channels
    return [lesson for lesson in found if lesson.kind in ((ndim, channels), (ndim, None))]


def _lessons_in(
    session: Session, work: ImageWork, reader: Callable[[int], Callable[[], np.ndarray]]
) -> list[Lesson]:
    if not work.has_strokes:
        return []
    review = session.study.review
    result = review.result_of(work.facts.path) if review else None
    is_accepted = result is not None and result.is_accepted
    return [Lesson(work, frame, reader(frame), is_accepted) for frame in range(work.facts.frames)]


def teacher(session: Session) -> tuple[Callable[[Monitor], Model], str]:
    """Return a function for any thread that gives the model for other images, and what it is.

    That is a model learned from the project's strokes or, with none, the loaded one.
    """
    model, found = session.model, lessons(session)
    if found:
        images = {lesson.work.facts.path or lesson.work.facts.name for lesson in found}
        choices = (
            session.settings,
            model,
            session.correction,
            first_object(session.settings.background),
        )
        return partial(learn, found, *choices), f"Taught on {counted(len(images), 'image')}."
    if model is None:
        raise InputError("There is nothing to learn from. Paint on an object and the background.")
    return lambda _: model, ""


def save_model(session: Session, path: Path) -> None:
    teach, origin_of_model = teacher(session)

    def work(monitor: Monitor) -> Iterator[str]:
        model = teach(monitor)
        monitor.check()
        model.save(path)
        yield f"Saved the model {path.name}. {origin_of_model}"

    session.start_task("Learning", work, session.tell)


def file_channel_axis(source: LayerSource) -> ChannelAxis:
    """Return the channel axis to give the reader, for files that do not say which it is."""
    notes = origin.notes(source.image)
    if notes.get("axes"):
        return notes.get("channel_axis", "auto")
    header = origin.header_of(source.image)
    if source.image.rgb or len(source.axes) == 2 or (header and header.axes == source.axes):
        return "auto"
    return source.axes.index("C") if "C" in source.axes else None
