"""Trying a new model on a few of the folder's images, before any run."""

from collections.abc import Iterator

from coopcut import io
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import counted
from coopcut.plugin.state.actions import teaching
from coopcut.plugin.state.actions.folder import in_view, options_for, own_images
from coopcut.plugin.state.project.study import Result
from coopcut.plugin.state.session import Session
from coopcut.runs.doubt import rate_doubt
from coopcut.runs.folder_tasks import Answer, cut_whole, needs_tiles
from coopcut.runs.job import Job
from coopcut.runs.summary import Row

MAX_TRIED = 9


def teach_and_try(session: Session) -> None:
    """Teach, and then show the model on some of the images that have not been painted."""
    teaching.teach(session, lambda taught: _try(session, taught))


def _try(session: Session, taught: str) -> None:
    study, folder = session.study, session.study.review
    if folder is None:
        session.tell(f"{taught} Open another image to see the model on it.".strip())
        return
    own = own_images(session)
    others = sorted(result.image for result in folder.results if result.image not in own)
    count = min(len(others), MAX_TRIED)
    names = [others[index * len(others) // count] for index in range(count)]
    job = Job.of(**options_for(session, folder, study.model))
    session.trials, rows = {}, list[Row]()

    def work(monitor: Monitor) -> Iterator[Answer | str | None]:
        for done, name in enumerate(names):
            monitor.report("Trying other images", done / len(names))
            pair = io.Pair(name, io.split_name(name)[0], folder.images / name)
            if not needs_tiles(job, pair):
                yield cut_whole(job, pair, "auto")
        yield None

    def show(answer: Answer | str | None) -> None:
        if isinstance(answer, str):
            failures.append(answer)
        elif answer is not None:
            rows.append(answer.row)
            rate_doubt(rows)
            session.trials[answer.row.image] = answer.row, answer.picture
        else:
            tried = f"This is the model on {counted(len(rows), 'other image')}."
            advice = "If the masks are right, go to Review. If not, paint another and teach again."
            session.tell(f"{taught} {tried} {failures[0] if failures else advice}".strip())

    failures: list[str] = []
    session.check_free()
    session.tasks.stream("Trying other images", work, show)


def best_to_paint(session: Session) -> Result | None:
    """Return the image that would teach most: the most doubtful that is not yet the user's own."""
    if (folder := session.study.review) is None:
        return None
    own, shown = own_images(session), in_view(session)
    others = [other for other in folder.results if other.image not in own and other is not shown]

    def worth(result: Result) -> tuple[float, float]:
        if session.trials:
            row, _ = session.trials.get(result.image, (Row(""), b""))
            return row.doubt or 0, row.novelty or 0
        return result.doubt or 0, 0

    # With nothing to tell them apart, one from far along the folder is the least like the first.
    return max(others[len(others) // 2 :] + others, key=worth, default=None)
