"""Models: learning one from the project's images, loading one, and saving one."""

import hashlib
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import coopcut
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import counted
from coopcut.io.axes import ChannelAxis
from coopcut.learning.model import Model
from coopcut.plugin.state.actions.renewing import renew
from coopcut.plugin.state.jobs.lessons import Lesson, learn
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.loop.images import first_object
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.image_work import OBJECTS, SCRIBBLES, ImageWork
from coopcut.plugin.state.project.study import Study
from coopcut.plugin.state.session import Session
from coopcut.settings import Settings

MAX_ONLY_ACCEPTED = 12  # So many masks that needed no correction teach, beside all the others.


def load_model(session: Session, path: Path) -> None:
    """Segment with a model and its settings. Strokes are then corrections."""
    model = coopcut.Model.load(path)
    use_model(session, model)
    session.use(model.settings)
    then = "Strokes now correct it." if model.term else "Strokes or a box place its shapes."
    session.tell(f"Using the model {path.name}. {then}")


def learn_shapes(session: Session, masks: Path) -> None:
    """Learn shapes from a folder of masks, and use them with any model that is loaded."""
    loaded, settings = session.study.model, session.settings

    def work(monitor: Monitor) -> Model:
        from coopcut.training.fit import with_shapes  # It imports scikit-learn.

        model = coopcut.train_folder(shapes=masks, monitor=monitor, **settings.model_dump())
        if loaded and loaded.term and model.shapes:
            model = with_shapes(replace(loaded, settings=settings), model.shapes)
        return model

    def use(model: Model) -> None:
        use_model(session, model)
        taught = {name: getattr(settings, name) for name in model.taught_settings}
        session.use(session.settings.replace(**taught))
        session.tell(f"Using the shapes in {masks.name}. Save model… keeps them.")

    session.start_task("Learning shapes", work, use)


def use_model(session: Session, model: Model | None) -> None:
    session.study.model, session.study.taught_on = model, ""
    session.poke()


def lessons(session: Session) -> list[Lesson]:
    """Return what the study's images teach, of those with the axes and channels of the last."""
    study, in_hand = session.study, session.space and session.need_space().work
    # A sample says nothing of the user's images.
    works = [work for work in study.works if work is in_hand or not work.facts.sample]
    works = [work for work in works if study.is_users(work) and (work.is_open or work.facts.file)]
    only_accepted = [work for work in works if not work.is_touched]
    found = []
    for work in works:
        if work in only_accepted[MAX_ONLY_ACCEPTED:] or not _is_like(work, in_hand or works[-1]):
            continue
        result, copy = study.result_of(work), work.copy().close()
        is_checked = work.facts.is_mended or bool(result and result.is_accepted)
        for frame in range(work.facts.frames):
            read = session.images.reader(work, frame)
            lesson = Lesson(copy, frame, read, is_checked and frame in work.locked)
            if lesson.is_checked or lesson.array(SCRIBBLES).any() or lesson.array(OBJECTS).any():
                found.append(lesson)
    # The order in which the images were looked at must not change the model.
    return sorted(found, key=lambda lesson: (repr(lesson.work.facts.key), lesson.frame))


def _is_like(work: ImageWork, other: ImageWork) -> bool:
    """Format 1's saved work does not say how many channels it has."""
    has_channels = work.facts.channel_count in (other.facts.channel_count, None)
    return has_channels and ("Z" in work.facts.axes) == ("Z" in other.facts.axes)


def _digest(session: Session, found: list[Lesson]) -> str:
    taught = sorted(lesson.digest() for lesson in found)
    return hashlib.sha256(
        repr((taught, session.study.correction.name, session.settings.effort)).encode()
    ).hexdigest()


def teach(session: Session, then: Callable[[str], None]) -> None:
    """Have a model that knows all of the study's work, and then go on with what it was taught.

    The user can paint and review meanwhile.
    """
    session.check_free()
    renew(session, partial(_teach, session, then))


def _teach(session: Session, then: Callable[[str], None]) -> None:
    found, study = lessons(session), session.study
    if not found and study.model is None:
        raise InputError("There is nothing to learn from. Paint on an object and the background.")
    if not found or study.taught_on == _digest(session, found):
        then("")
        return
    choices, label = replace(study), first_object(session.settings.background)

    def use(model: Model) -> None:
        # Training settles some settings, such as that all that is alike is found.
        settled = dict(set(model.settings) - set(choices.settings))
        settled |= {name: getattr(model.settings, name) for name in model.taught_settings}
        _lock_painted(study, settings := study.settings.replace(**settled))
        use_model(session, model)
        session.use(settings)
        study.taught_on, study.edits = _digest(session, found), study.edits + 1
        then(f"Taught on {counted(len({lesson.work.facts.key[0] for lesson in found}), 'image')}.")

    def finish(model: Model) -> None:
        if session.study is study:
            renew(session, partial(use, model))  # Strokes or settings may have changed meanwhile.

    session.start_task("Teaching", partial(learn, found, choices, label), finish, at_rest=True)


def _lock_painted(study: Study, next_settings: Settings) -> None:
    """An image that was painted keeps exactly its mask, whatever the new model would give it."""
    own = None if study.model else study.settings.changes()
    for work in study.works:
        work.change(taught_with=next_settings.changes())
        if work.is_touched and (frames := sorted(set(work.finals) - work.locked)):
            taught = work.facts.taught | dict.fromkeys(frames, own)
            work.history.add(*edits.lock(work, frames), work.change(taught=taught))
        if not work.is_open:
            work.close()


def save_model(session: Session, path: Path) -> None:
    def save(taught: str) -> None:
        assert session.study.model is not None
        replace(session.study.model, settings=session.settings).save(path)
        session.tell(f"Saved the model {path.name}. {taught}")

    teach(session, save)


def file_channel_axis(source: LayerSource) -> ChannelAxis:
    """Return the channel axis to give the reader, for files that do not say which it is."""
    notes = origin.notes(source.image)
    if notes.get("axes"):
        return notes.get("channel_axis", "auto")
    header = origin.header_of(source.image)
    if source.image.rgb or len(source.axes) == 2 or (header and header.axes == source.axes):
        return "auto"
    return source.axes.index("C") if "C" in source.axes else None
