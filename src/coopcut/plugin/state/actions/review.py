"""Running a folder, and stepping through its results to accept or correct each."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import coopcut
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.learning.model import Model
from coopcut.plugin.state.actions import exporting, teaching
from coopcut.plugin.state.layers import opening, origin, regions
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.project.study import Result, Review
from coopcut.plugin.state.session import Session
from coopcut.runs.reports import Run

OPENED_FOR_REVIEW = "is_under_review"


def run_folder(session: Session, images: Path, masks: Path) -> None:
    """Teach on the project's images, segment a folder, and open the most doubtful result."""
    images, masks = Path(os.path.normpath(images.absolute())), masks.absolute()
    review = session.study.review
    if review is None or (review.images, review.masks) != (images, masks):
        review = Review(images=images, masks=masks)
        source = session.images.source
        if source is not None and origin.path_of(source.image) is not None:
            review.channel_axis = teaching.file_channel_axis(source)
            review.spacing = source.typed_spacing
    _run(session, review, *teaching.teacher(session))


def rerun(session: Session) -> None:
    """Teach again, and segment the images that have not been accepted."""
    _run(session, _need_review(session), *teaching.teacher(session))


def update_tables(session: Session) -> None:
    """Measure the corrected masks, and write the folder's tables again."""
    review, model = _need_review(session), session.study.folder_model
    assert model is not None
    keep = [result.image for result in review.results]
    options = _options(session, review, model)

    def job(monitor: Monitor) -> Iterator[str]:
        coopcut.segment_folder(review.images, review.masks, keep=keep, monitor=monitor, **options)
        is_done = len(review.accepted) == len(review.results)
        done = f"All {len(keep):,} are accepted. " if is_done else ""
        yield f"{done}objects.csv and summary.csv in {review.masks.name} are up to date."

    session.start_task("Measuring", job, session.tell)


def _options(session: Session, review: Review, model: Model) -> dict[str, Any]:
    options = {"model": model, "channel_axis": review.channel_axis, "spacing": review.spacing}
    if model is session.model:  # One that was taught here holds these already.
        options |= session.correction.options | session.settings.model_dump()
    return options


def _run(session: Session, review: Review, teach: Callable[[Monitor], Model], taught: str) -> None:
    keep = [result.image for result in review.accepted]
    options = partial(_options, session, review)

    def job(monitor: Monitor) -> Iterator[tuple[Model, Run]]:
        model, rest = teach(monitor.part(0, 0.3)), monitor.part(0.3, 1)
        folders = review.images, review.masks
        yield model, coopcut.segment_folder(*folders, keep=keep, monitor=rest, **options(model))

    def finish(outcome: tuple[Model, Run]) -> None:
        session.study.folder_model, run = outcome
        accepted = {result.image for result in review.accepted}
        rows = sorted((row for row in run.rows if row.mask), key=lambda row: -(row.doubt or 0))
        review.results = [
            Result(
                image=row.image, mask=row.mask, check=row.check, is_accepted=row.image in accepted
            )
            for row in rows
        ]
        session.study.review = review
        session.study.edits += 1
        if waiting := [result for result in review.results if not result.is_accepted]:
            show(session, waiting[0])
        failure = f" {run.failed[0].image}: {run.failed[0].error}" if run.failed else ""
        session.tell(f"{taught} {run}{failure}".strip())

    session.start_task("Running the folder", job, finish)


def _need_review(session: Session) -> Review:
    if session.study.review is None:
        raise InputError("There is nothing to review. Run a folder first.")
    return session.study.review


def in_view(session: Session) -> Result | None:
    """Return the result of the chosen image, if it is one of the folder's."""
    review, source = session.study.review, session.images.source
    return review.result_of(origin.path_of(source.image)) if review and source else None


def show(session: Session, result: Result) -> None:
    """Open a result, locked, so that a stroke corrects it. The one before is closed."""
    review, images = _need_review(session), session.images
    path, before = review.images / result.image, images.source
    mask = opening.read_result(review.masks / result.mask)
    image = next((layer for layer in images.pictures if origin.path_of(layer) == path), None)
    if image is None:
        reading: dict[str, Any] = {"channel_axis": review.channel_axis, "spacing": review.spacing}
        layers = opening.file_layers(path, **reading)
        origin_notes = layers[0][1]["metadata"][origin.NOTES]
        origin_notes[OPENED_FOR_REVIEW] = True
        image = opening.add(session.viewer, layers)[0]
    images.choose(image)
    session.resume()
    images.use(images.need_source().whole())
    is_another = before is not None and origin.path_of(before.image) != path
    if before is not None and is_another and origin.notes(before.image).get(OPENED_FOR_REVIEW):
        images.close(before)
    regions.look_at(image, session.viewer)
    space = session.need_space()
    if not (space.locked and space.has_work()):
        _lock_to(space, mask, result)
    if not space.has_work():
        session.recovery.note_safe(space)


def _lock_to(space: Workspace, mask: np.ndarray, result: Result) -> None:
    source = space.source
    if "T" in source.axes:
        mask = np.moveaxis(mask, 0, source.axes.replace("C", "").index("T"))
    mask = source.crop(mask, result.mask)
    frames = range(source.frames)
    space.history.add(*(space.set_lock(frame, mask[source.at(frame)]) for frame in frames))


def accept(session: Session) -> None:
    """Accept the mask in view, writing it if it was corrected, and go on to the next."""
    review, result, space = _need_review(session), in_view(session), session.need_space()
    if result is None:
        raise InputError("This image is not one of the folder's. Press Next to go back to them.")
    if not space.source.is_whole:
        raise InputError("Press All, beside Region, to accept the whole image's mask.")
    session.check_free()

    def finish() -> None:
        path, labels = review.masks / result.mask, exporting.all_objects(space)
        stored = opening.read_result(path) if path.exists() else 0
        if not np.array_equal(stored, exporting.in_file_order(space.source, labels)):
            exporting.write_labels(space.source, path, labels)
        unlocked = set(range(space.source.frames)) - space.locked
        if unlocked:
            space.history.add(*(space.set_lock(frame, space.mask(frame)) for frame in unlocked))
        result.is_accepted = True
        session.study.edits += 1
        if len(review.accepted) == len(review.results):
            update_tables(session)
        else:
            step(session, 1)

    session.live.settle(finish, all_frames=True)


def step(session: Session, way: int) -> None:
    """Go forwards to the next result that is not accepted, or back to the one before."""
    results, present = _need_review(session).results, in_view(session)
    if not results:
        raise InputError("The run gave no masks. See summary.csv for why.")
    at = -1 if present is None else results.index(present)
    if way < 0:
        show(session, results[max(at, 0) - 1])
        return
    following = results[at + 1 :] + results[: at + 1]
    show(session, next((result for result in following if not result.is_accepted), following[0]))


def summary(session: Session) -> str:
    review, result = _need_review(session), in_view(session)
    progress = f"{len(review.accepted):,} of {len(review.results):,} accepted."
    if result is None:
        return progress
    verdict = "accepted" if result.is_accepted else result.check
    return f"{progress} This is {result.image}{f': {verdict}' if verdict else ''}."
