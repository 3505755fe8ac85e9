"""Saving, opening and closing the project."""

from pathlib import Path

from napari.layers import Image
from napari.utils import notifications

from coopcut._shared import archive
from coopcut._shared.errors import InputError
from coopcut._shared.wording import counted
from coopcut.learning import model
from coopcut.plugin.state.actions import teaching
from coopcut.plugin.state.actions.exporting import check_not_an_input
from coopcut.plugin.state.loop import recovery, restoring
from coopcut.plugin.state.loop.snapshot import whole_project
from coopcut.plugin.state.project import saved_work
from coopcut.plugin.state.project.file import Project
from coopcut.plugin.state.project.image_work import ImageWork
from coopcut.plugin.state.project.study import NO_CORRECTION, Study
from coopcut.plugin.state.session import Session

MOST_OPENED = 6  # A project's other images open when they are chosen.


def save_project(session: Session, path: Path) -> None:
    """Write the work on every image, open or not."""
    if not session.study.is_begun or session.space is not None:
        session.need_space()
    check_not_an_input(session, path)
    project = whole_project(session, session.images.spaces)
    project.save(path)
    session.study.path = path.absolute()
    session.recovery.note_saved(path)
    session.tell(f"Saved {path.name}, with the work on {_counted_images(project.images)}.")


def check_file(path: Path) -> None:
    """Raise whatever is wrong with a `.coopcut` file."""
    load = model.Model.load if archive.kind_of(path) == model.KIND else Project.load
    load(path)


def open_file(session: Session, path: Path) -> None:
    """Open a `.coopcut` file, which may be a project or a model."""
    if archive.kind_of(path) == model.KIND:
        teaching.load_model(session, path)
    else:
        open_project(session, path)


def open_project(session: Session, path: Path) -> None:
    """Open a project in place of the one in hand. Work that is in no project joins it.

    A recovery copy of one image, and a file of format 1, join whatever is in hand.
    """
    project, is_recovered = Project.load(path), path.absolute().parent == recovery.folder()
    is_one_image = len(project.images) == 1 and project.review is None
    if is_one_image and (is_recovered or archive.kind_of(path) == saved_work.KIND):
        _open_one_image(session, project, path, is_recovered)
    else:
        _open_study(session, project, None if is_recovered else path.absolute())
    if session.space is not None:
        session.live.settle(all_frames=True)
    session.tell(f"Opened {path.name}, with the work on {_counted_images(project.images)}.")


def _open_one_image(session: Session, project: Project, path: Path, is_recovered: bool) -> None:
    (work,) = project.images
    image = _image_or_chosen(session, work)
    restoring.source_for(session.images, work.facts, image)  # If it does not fit, nothing changes.
    session.recovery.flush()
    _take_choices(session, project)
    session.resume()
    session.restore(work, image, path if is_recovered else None)


def _open_study(session: Session, project: Project, path: Path | None) -> None:
    left_over = session.images.source if session.study.is_begun else None
    if session.study.is_begun:
        close_project(session)
    session.recovery.flush()
    _take_choices(session, project)
    closed = list(project.images)
    session.study = Study(path, closed, project.classes, project.review, project.folder_model)
    missing = []
    for work in project.images[-1 if project.review else -MOST_OPENED :]:
        try:
            if len(project.images) == 1:
                session.restore(work, _image_or_chosen(session, work))
            elif work in session.study.closed:
                open_image(session, work)
        except InputError as error:
            missing.append(str(error))
    used = [layer for space in session.images.spaces for layer in space.source.layers]
    if left_over is not None and used and left_over.image not in used:
        session.images.close(left_over)
    if missing:
        notifications.show_warning(f"{missing[0]} Its work stays in the project.")


def _take_choices(session: Session, project: Project) -> None:
    session.model, session.model_path, session.correction = project.model, None, project.correction
    if project.correction is not NO_CORRECTION:
        session.corrections.append(project.correction)
    session.use(project.settings)


def _image_or_chosen(session: Session, work: ImageWork) -> Image:
    """A lone image that has no file, or has lost it, may be the one that the user has opened."""
    image = restoring.find_image(session.viewer, session.images, work.facts)
    if image is None and session.images.source is None:
        raise _not_found(work)
    return image or session.images.need_source().image


def _not_found(work: ImageWork) -> InputError:
    where = f" at {work.facts.path}" if work.facts.path else ""
    return InputError(f"There is no image {work.facts.name}{where}. Open it to get its work back.")


def open_image(session: Session, work: ImageWork) -> None:
    """Open one of the project's images that is not open."""
    image = restoring.find_image(session.viewer, session.images, work.facts)
    if image is None:
        raise _not_found(work)
    session.restore(work, image)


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
    session.study, session.correction = Study(), NO_CORRECTION
    session.model = session.model_path = None
    session.recovery.note_new_project()


def _counted_images(images: list[ImageWork]) -> str:
    return counted(len({work.facts.path or work.facts.name for work in images}), "image")
