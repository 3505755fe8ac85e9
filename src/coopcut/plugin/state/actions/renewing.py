"""Bringing the masks that are not in view up to date with their strokes and the settings."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.plugin.state.jobs.request import Answer, Request, Worker
from coopcut.plugin.state.project.image_work import ROLES, ImageWork
from coopcut.plugin.state.session import Session
from coopcut.settings import Settings


def renew(session: Session, then: Callable[[], None], only: ImageWork | None = None) -> None:
    """Give each painted frame, or every frame of `only` one work, its present mask, and then act.

    A mask that the user has locked, corrected or accepted stays as it is.
    """
    study, choices = session.study, session.study.choices
    study.forget_outdated_masks()
    wanted = []
    for work in [only] if only else filter(study.is_users, study.works):
        if work.is_open or work.facts.file:
            requests = _unsolved(session, work, only is not None)
            requests += [] if only else _locked_by_teach(session, work)
            wanted += [(work, work.revision, request) for request in requests]

    def job(monitor: Monitor) -> list[tuple[ImageWork, int, Answer]]:
        answers = []
        for done, (work, revision, request) in enumerate(wanted):
            part = monitor.part(done / len(wanted), (done + 1) / len(wanted))
            try:
                answers.append((work, revision, Worker().settled(request, part)))
            except InputError:  # Opening another image will say what is wrong with it.
                if only:
                    raise
        return answers

    def take(answers: list[tuple[ImageWork, int, Answer]]) -> None:
        if session.study is not study:
            return
        if study.choices != choices or any(work.revision != was for work, was, _ in answers):
            renew(session, then, only)
            return
        for work, _, answer in answers:
            _take(work, answer, study.settings)
        then()

    if wanted:
        session.start_task("Segmenting", job, take, at_rest=True)
    else:
        then()


def settle_all_frames(session: Session, then: Callable[[], None]) -> None:
    """Act once each frame of the image in view has its mask, unless another is chosen first."""
    work = session.need_space().work

    def act() -> None:
        if session.space is not None and session.space.work is work:
            then()

    session.live.settle(partial(renew, session, act, work))


def _unsolved(session: Session, work: ImageWork, all_frames: bool) -> list[Request]:
    frames = sorted(set(range(work.facts.frames)) - work.locked)
    if work.facts.frames > 1 and not all_frames:
        frames = [at for at in frames if any(work.array(role, at).any() for role in ROLES)]
    if session.space is not None and session.space.work is work:
        # Its channels, or the strokes on other frames, may have changed.
        return [request for request in map(session.request, frames) if not request.is_solved(work)]
    return [
        Request.of(work, frame, session.study, session.images.reader(work, frame))
        for frame in frames
        if frame not in work.solved
    ]


def _locked_by_teach(session: Session, work: ImageWork) -> list[Request]:
    """Teach locks a mask against the model, and not against what the user changes later."""
    study, facts, result = session.study, work.facts, session.study.result_of(work)
    if not facts.taught or (result and result.is_accepted):
        return []
    changes = dict(set(study.settings) - set(Settings.of(**facts.taught_with)))
    if not changes.keys() - {"effort"}:
        return []
    (unlocked := work.copy()).change(locked=[])
    requests = []
    for frame, own in facts.taught.items():
        choices = study
        if own is not None:
            choices = replace(study, model=None, settings=Settings.of(**own).replace(**changes))
        requests.append(Request.of(unlocked, frame, choices, session.images.reader(work, frame)))
    return requests


def _take(work: ImageWork, answer: Answer, settings: Settings) -> None:
    request = answer.request
    if request.frame in work.locked:
        own = None if request.model else request.settings.changes()
        taught = work.facts.taught | {request.frame: own}
        facts = work.change(taught=taught, taught_with=settings.changes(), **answer.meaning)
        work.history.add(facts, work.set_lock(request.frame, answer.mask))
    else:
        answer.give_to(work)
    if not work.is_open:
        work.close()
