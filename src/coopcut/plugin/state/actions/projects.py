"""Saving, opening and closing the project."""

from pathlib import Path

from napari.layers import Image
from napari.utils import notifications

from coopcut._shared import archive
from coopcut._shared.errors import InputError
from coopcut._shared.wording import counted
from coopcut.learning import model
from coopcut.plugin.state.actions import folder, painting, teaching
from coopcut.plugin.state.actions.exporting import check_not_an_input
from coopcut.plugin.state.actions.renewing import settle_all_frames
from coopcut.plugin.state.layers import masks, opening, origin
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.loop import recovery
from coopcut.plugin.state.project import file, saved_work
from coopcut.plugin.state.project.image_work import ImageWork
from coopcut.plugin.state.project.merging import merge
from coopcut.plugin.state.project.study import NO_CORRECTION, Study
from coopcut.plugin.state.session import Session
from coopcut.samples import SAMPLES

MAX_OPENED = 6  # A project's other images open when they are chosen.


def save_project(session: Session, path: Path) -> None:
    """Write the work on every image, open or not, with what other windows have saved there."""
    study = session.study
    if not study.is_begun or session.space is not None:
        session.need_space()
    check_not_an_input(session, path)
    session.attempt(folder.store_in_view, session)
    if study.saved is not None and path.exists() and study.path == path.absolute():
        _take_in(session, study.saved, file.load(path))
    stored = study.copy()
    file.save(stored, path)
    _note_on_disk(study, stored, path)
    session.recovery.note_saved(path)
    session.tell(f"Saved {path.name}, with the work on {_counted_images(stored.works)}.")


def _note_on_disk(study: Study, stored: Study, path: Path) -> None:
    for work in stored.works:
        work.close()
    study.path, study.saved = path.absolute(), stored


def _take_in(session: Session, base: Study, theirs: Study) -> None:
    study = session.study
    for work in merge(study, base, theirs):
        for space in session.images.spaces:
            if space.work.facts.key == work.facts.key:
                space.replace_work(work, put_aside=False)
                break
        else:
            session.recovery.note_restored(work)
            others = [own for own in study.works if own.facts.key != work.facts.key]
            study.works[:] = [work, *others]


def check_file(path: Path) -> None:
    """Raise whatever is wrong with a `.coopcut` file."""
    load = model.Model.load if archive.kind_of(path) == model.KIND else file.load
    load(path)


def open_file(session: Session, path: Path) -> None:
    """Open an image, a mask, a project or a model."""
    folder.store_in_view(session)
    if path.suffix.lower() != file.SUFFIX:
        opening.add(session.viewer, masks.read_layers(path))
    elif archive.kind_of(path) == model.KIND:
        teaching.load_model(session, path)
    else:
        open_project(session, path)


def open_project(session: Session, path: Path) -> None:
    """Open a project in place of the one in hand. Work that is in no project joins it.

    A recovery copy of one image, and a file of format 1, join whatever is in hand.
    """
    project, is_recovered = file.load(path), path.absolute().parent == recovery.folder()
    news = f"Opened {path.name}, with the work on {_counted_images(project.works)}."
    is_one_image = len(project.works) == 1 and project.review is None
    if is_one_image and (is_recovered or archive.kind_of(path) == saved_work.KIND):
        _open_one_image(session, project, path if is_recovered else None)
    else:
        if not is_recovered:
            _note_on_disk(project, file.load(path), path)
        folder.drop_untyped_spacing(project)
        _open_study(session, project)
    if project.correction is not NO_CORRECTION:
        session.corrections.append(project.correction)
    session.use(project.settings)
    if session.space is not None:
        if set(session.space.work.facts.carried) - session.space.work.locked:
            painting.carry(session)  # Format 1 kept no masks of a series.
        else:
            settle_all_frames(session, session.poke)
    session.tell(news)


def _open_one_image(session: Session, project: Study, recovered: Path | None) -> None:
    (work,), study = project.works, session.study
    image = _image_or_chosen(session, work)
    LayerSource.of(work.facts, image, session.images.pictures)  # If it does not fit, stop here.
    session.recovery.flush()
    study.take_model(project)
    for older in study.closed:  # It is put aside, as open work is.
        if older.facts.key == work.facts.key:
            session.images.show(older, image)
    session.recovery.note_restored(session.images.show(work, image), recovered)


def _open_study(session: Session, project: Study) -> None:
    left_over = session.images.source if session.study.is_begun else None
    if session.study.is_begun:
        close_project(session)
    session.recovery.flush()
    stored, spaces = list(project.works), session.images.spaces
    for work in stored:
        session.recovery.note_restored(work)
    project.works[:0] = session.study.works
    session.study, missing = project, []
    last = stored[-1 if project.review else -MAX_OPENED :]
    for work in stored:
        try:
            if len(stored) == 1:
                image = _image_or_chosen(session, work)
                session.recovery.note_restored(session.images.show(work, image))
            elif work in last or any(
                origin.is_image_of(work.facts, space.source.image) for space in spaces
            ):
                session.recovery.note_restored(open_image(session, work))
        except InputError as error:
            missing.append(str(error))
    used = [layer for space in session.images.spaces for layer in space.source.layers]
    if left_over is not None and used and left_over.image not in used:
        session.images.close(left_over)
    if missing:
        notifications.show_warning(f"{missing[0]} Its work stays in the project.")


def _find_image(session: Session, work: ImageWork) -> Image | None:
    """Return a work's image, opening it if need be."""
    facts, images = work.facts, session.images
    layers = *(images.source.layers if images.source else ()), *images.pictures
    if same := [layer for layer in layers if origin.is_image_of(facts, layer)]:
        return next((layer for layer in same if layer.name == facts.name), same[0])
    if facts.file is not None:
        return opening.reopen(session.viewer, facts.file, facts)
    if facts.sample in SAMPLES:
        return opening.add(session.viewer, opening.sample_layers(facts.sample)[:1])[0]
    return None


def _image_or_chosen(session: Session, work: ImageWork) -> Image:
    """A lone image that has no file, or has lost it, may be the one that the user has opened."""
    image = _find_image(session, work)
    if image is None and session.images.source is None:
        raise _not_found(work)
    return image or session.images.need_source().image


def _not_found(work: ImageWork) -> InputError:
    where = f" at {work.facts.path}" if work.facts.path else ""
    return InputError(f"There is no image {work.facts.name}{where}. Open it to get its work back.")


def open_image(session: Session, work: ImageWork) -> ImageWork:
    """Open one of the project's images that is not open."""
    image = _find_image(session, work)
    if image is None:
        raise _not_found(work)
    return session.images.show(work, image)


def close_project(session: Session) -> None:
    """Start afresh, with only the image in hand and no work. Unsaved work can be recovered.

    One image stays, since napari can crash as its canvas loses points and all else at once.
    """
    session.cancel()
    session.recovery.flush()
    images, in_hand = session.images, session.images.source
    for space in list(images.spaces):
        if in_hand is not None and space.source.image in in_hand.layers:
            images.close_work(space.source)
        else:
            images.close(space.source)
    session.study, session.trials, session.tables = Study(settings=session.settings), {}, None
    session.recovery.note_new_project()


def _counted_images(images: list[ImageWork]) -> str:
    return counted(len({work.facts.path or work.facts.name for work in images}), "image")
