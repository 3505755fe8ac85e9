"""Running the folder, accepting its masks, and keeping its tables up to date."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import coopcut
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import counted
from coopcut.learning.model import Model
from coopcut.plugin.state.actions import mask_files, teaching
from coopcut.plugin.state.actions.folder import (
    RUNNING,
    choose,
    count_of,
    in_view,
    need_folder,
    options_for,
    own_images,
    show,
)
from coopcut.plugin.state.actions.mask_files import BothChanged, Winner
from coopcut.plugin.state.actions.renewing import renew, settle_all_frames
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.image_work import ImageWork
from coopcut.plugin.state.project.study import Result, Review
from coopcut.plugin.state.session import Session
from coopcut.runs.reports import Run

ADVICE = "The most doubtful come first. Correct or accept each, or go to Measure."


def run_folder(session: Session, images: Path | None = None, masks: Path | None = None) -> None:
    """Teach what is new, and segment every image whose mask is not the user's own."""
    folder = choose(session, images, masks) if images else need_folder(session)
    session.check_free()
    mask_files.agree_all(session.study)
    teaching.teach(session, lambda taught: _run(session, folder, taught))


def _run(session: Session, folder: Review, taught: str) -> None:
    study, model = session.study, session.study.model
    before, own, method = folder.model_copy(deep=True), own_images(session), study.method
    if study.has_new_method:
        mask_files.release(study, folder)
    run = _runner(session, folder, model)

    def job(monitor: Monitor) -> Run:
        return run(keep=[*own, *mask_files.edited(before)], monitor=monitor)

    def finish(outcome: Run) -> None:
        if session.study.review is not folder:
            return
        study.folder_model, folder.made_with, session.trials = model, method, {}
        _take_rows(session, folder, outcome, is_rated=True)
        folder.results.sort(key=lambda result: (result.image in own, -(result.doubt or 0)))
        work = session.space and session.space.work
        is_correcting = work and work.is_touched and work.revision != revisions.get(work)
        mask_files.agree_all(study)
        waiting = [result for result in folder.masked if not result.is_accepted]
        if waiting and not is_correcting:
            show(session, waiting[0])
        news = [taught, _changes(before, folder, own) or f"{outcome} {ADVICE}"]
        news += [f"{row.image}: {row.error}" for row in outcome.failed[:1]]
        session.tell(" ".join(news).strip())
        if own:
            update_tables(session, session.news)

    revisions = {work: work.revision for work in study.works}
    session.start_task(RUNNING, job, finish, at_rest=True)


def _runner(session: Session, folder: Review, model: Model | None) -> Callable[..., Run]:
    options = options_for(session, folder, model)
    return partial(coopcut.segment_folder, folder.images, folder.masks, **options)


def _take_rows(session: Session, folder: Review, outcome: Run, is_rated: bool = False) -> None:
    """Doubts are taken from a run, and do not change as masks are corrected."""
    known = {result.image: result for result in folder.results}
    order = {name: index for index, name in enumerate(known)}
    results = []
    for row in sorted(outcome.rows, key=lambda row: order.get(row.image, len(order))):
        results.append(result := known.get(row.image) or Result(image=row.image))
        result.mask, result.pixels = row.mask, row.pixels
        result.objects = count_of(session, row)
        if is_rated or row.status == "failed":
            result.doubt, result.check = row.doubt, row.check or row.error
    folder.results, session.tables = results, outcome
    session.study.edits += 1


def _changes(before: Review, after: Review, own: set[str]) -> str:
    """Say what a rerun did to the masks that it made again."""
    old = {result.image: result for result in before.masked if result.image not in own}
    pairs = [(old[new.image], new) for new in after.masked if new.image in old]
    if not pairs:
        return ""
    changed = [
        (was, now) for was, now in pairs if (was.objects, was.pixels) != (now.objects, now.pixels)
    ]
    if not changed:
        return f"No count or area changed in the {counted(len(pairs), 'other mask')}."
    counts = [sum(result.objects or 0 for result in side) for side in zip(*pairs, strict=True)]
    sizes = [sum(result.pixels or 0 for result in side) for side in zip(*pairs, strict=True)]
    most, _ = max(changed, key=lambda pair: abs((pair[0].pixels or 0) - (pair[1].pixels or 0)))
    count = f"{counts[0]:,} objects became {counts[1]:,}, and " if counts[0] != counts[1] else ""
    return (
        f"{len(changed):,} of {counted(len(pairs), 'other mask')} changed: {count}their area moved "
        f"by {sizes[1] / max(sizes[0], 1) - 1:+.1%}, most in {most.image}."
    )


def update_tables(session: Session, news: str = "") -> None:
    """Write the corrections to their files, and the folder's tables from the files."""
    need_folder(session)
    session.check_free()
    if session.study.has_new_method:  # Masks of the new settings must wait for the others.
        _update_tables(session, news)
    else:
        renew(session, partial(_update_tables, session, news))


def _update_tables(session: Session, news: str) -> None:
    folder, study = need_folder(session), session.study
    mask_files.agree_all(study)
    keep = [result.image for result in folder.masked]
    run = _runner(session, folder, study.folder_model)

    def finish(outcome: Run) -> None:
        _take_rows(session, folder, outcome)
        tables = f"{outcome.objects.name} and {outcome.summary.name} in {folder.masks.name}"
        edits_before, unsettled = study.edits, mask_files.agree_all(study)
        if study.edits != edits_before:  # A mask was made again, and now has its painted part.
            session.when_at_rest(partial(update_tables, session, news))
        elif unsettled:
            session.tell(f"{tables} lack {unsettled[0]}")
        elif outcome.failed:
            session.tell(f"{tables} lack {outcome.failed[0].image}: {outcome.failed[0].error}")
        elif folder.made_with and study.has_new_method:
            session.tell(f"{tables} are from an earlier model or settings. Rerun under Review.")
        elif session.space is None or (session.space.work, session.space.work.revision) == seen:
            session.tell(news or f"{done}{tables} are up to date.")

    done = f"All {len(keep):,} are accepted. " if len(folder.accepted) == len(keep) else ""
    seen = session.space and (session.space.work, session.space.work.revision)
    session.start_task("Measuring", lambda monitor: run(keep=keep, monitor=monitor), finish)


def accept(session: Session, ask: Callable[[str], Winner] | None = None) -> None:
    """Accept the mask in view, and go on to the next.

    If its file has other edits, `ask` gets the question of which to keep.
    """
    result, work = in_view(session), session.need_space().work
    if result is None or not result.mask:
        raise InputError("This image has no mask in the folder. Run the folder, or click another.")
    if not work.facts.is_whole and session.need_space().source.whole().pixels <= limits.MAX_PIXELS:
        raise InputError("Choose Use all, under Paint, to accept the whole image's mask.")
    frames = list(range(work.facts.frames))

    def finish() -> None:
        # A result that was unlocked, and shows the model's present mask, is accepted as shown.
        is_only_unlocked = not (work.locked or session.study.is_users(work))
        if steps := edits.lock(work, frames):
            work.history.add(
                *steps, work.change(is_mended=work.facts.is_mended or is_only_unlocked)
            )
        if session.tasks.name != RUNNING and _agree_or_ask(session, work, ask):
            session.tell(
                f"{result.mask} was edited on disk, and is shown now. Accept it if it is right."
            )
            return
        result.is_accepted = True
        session.study.edits += 1
        folder = need_folder(session)
        if len(folder.accepted) < len(folder.masked):
            step(session, 1)
        else:
            session.when_at_rest(lambda: update_tables(session))

    settle_all_frames(session, finish)


def _agree_or_ask(session: Session, work: ImageWork, ask: Callable[[str], Winner] | None) -> bool:
    try:
        return mask_files.agree(session.study, work)
    except BothChanged as conflict:
        if ask is None or (winner := ask(str(conflict))) is None:
            raise
    return mask_files.agree(session.study, work, winner)


def step(session: Session, way: int) -> None:
    """Go forwards to the next result that is not accepted, or back to the one before."""
    results, present = need_folder(session).masked, in_view(session)
    if not results:
        raise InputError("There are no masks to review. Run the folder first.")
    at = results.index(present) if present in results else -1
    if way < 0:
        show(session, results[max(at, 0) - 1])
        return
    following = results[at + 1 :] + results[: at + 1]
    show(session, next((result for result in following if not result.is_accepted), following[0]))
