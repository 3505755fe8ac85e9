"""The line that says what to do next."""

from napari.layers import Shapes

from coopcut._shared.wording import counted
from coopcut.plugin.state.actions.folder import in_view
from coopcut.plugin.state.jobs.compilation import COMPILING
from coopcut.plugin.state.jobs.explanations import NEXT_STROKE
from coopcut.plugin.state.loop.object_tools import HINTS, TRACE
from coopcut.plugin.state.session import MEASURE, PAINT, REVIEW, TEACH, Session
from coopcut.plugin.state.wording import in_window_words


def status(session: Session) -> str:
    line = session.problem or session.images.refusal or session.news or _next_step(session)
    return in_window_words(line)


def progress(session: Session) -> tuple[str, float] | None:
    """Return the running job's step and the fraction done."""
    if session.tasks.is_busy:
        return session.tasks.progress
    return session.live.runner.progress if session.live.is_busy else None


def _next_step(session: Session) -> str:
    space, live = session.space, session.live
    if space is None:
        return "Open an image with Project ▸ Open, or try File ▸ Open Sample ▸ CoopCut."
    if space.scribbles not in space.layers:
        return "The strokes' layer was deleted. Press Object for a new one; Undo then refills it."
    if (request := live.request) is None:
        return ""
    if session.tools.tool == TRACE and session.tracing.anchor:
        return "Click further along it. Right-click or Esc ends this part; T ends tracing."
    if session.tools.tool is not None:
        return HINTS[session.tools.tool]
    if not request.is_enough and (session.step == PAINT or not session.study.is_begun):
        return _missing(session, request.painted)
    if not live.is_settled and not (live.is_busy and request.locked is not None):
        if live.is_busy:
            is_first = live.runner.progress[0] == COMPILING
            return "Getting ready for first use. Go on painting." if is_first else "Segmenting…"
        return "The mask is not up to date. Press Update."
    advice = {PAINT: _paint, TEACH: _teach, REVIEW: _review, MEASURE: _measure}[session.step]
    return f"{live.last_change.words(space)} {advice(session)}".strip()


def _missing(session: Session, painted: list[int]) -> str:
    space, background = session.need_space(), session.settings.background
    if session.viewer.dims.ndisplay == 3:
        return "Switch to the 2-D view, and paint on the object and the background."
    if isinstance(space.start, Shapes) and space.layers.selection.active is space.start:
        return "Drag a box round the object."
    if not painted:
        where = " in a slice or two" if "Z" in space.source.axes else ""
        return f"Paint a stroke on the object{where}."
    if painted == [background]:
        return "Now press Object (O), and paint on the object."
    if background is None:
        return "Now press New label (N), and paint on another part."
    return "Now press Background (B), and paint around the object."


def _paint(session: Session) -> str:
    live, work = session.live, session.need_space().work
    if session.frame in work.locked:
        return "Locked: a stroke changes only what it touches. Unlock lets it teach all."
    if NEXT_STROKE in live.explained and live.suggestion:
        *plane, _, _ = live.suggestion
        where = f", in slice {plane[0]} (from 0)" if plane else ""
        return f"Paint in the yellow ring{where}, as object or background."
    solved = work.solved[session.frame]
    if solved.left_out:
        pieces = counted(solved.left_out, "similar piece")
        advice = f"Left out {pieces} with no stroke. Paint on one to keep it, or set Find to alike."
    elif work.facts.frames > 1 and not work.facts.carried:
        advice = "Paint where the mask is wrong, then carry it through all frames."
    elif session.study.model is not None and session.study.model.term:
        advice = "This is the model's mask. Paint where it is wrong, and then teach again."
    else:
        advice = "Paint where the mask is wrong. Then go to Teach for a folder, or to Measure."
    return " ".join([*solved.notes, advice])


def _teach(session: Session) -> str:
    study = session.study
    if session.tasks.is_busy:
        return "You can go on painting and reviewing meanwhile."
    if study.review is None:
        return "Choose the folder of your images. With only one image, go on to Review or Measure."
    if study.model is None:
        return (
            "Paint two or three images, and press Teach. The model learns their masks' widths too, "
            "so zoom in, hold H to compare, and change Wider by if need be."
        )
    return "If the model's masks are right, go to Review. If not, paint another and teach again."


def _review(session: Session) -> str:
    folder, result = session.study.review, in_view(session)
    if folder is None or not folder.masked:
        run = " Run the folder to review all its images." if folder else ""
        return f"Mend the mask with these tools. After Lock (L), a stroke changes one place.{run}"
    done = f"{len(folder.accepted):,} of {len(folder.masked):,} accepted."
    if result is None:
        return f"{done} Click a picture to open it."
    if result.is_accepted:
        return f"{done} {result.image} is one. Measure has the tables."
    check = f" ({result.check})" if result.check else ""
    return f"{done} Correct {result.image}{check}, and press Accept."


def _measure(_: Session) -> str:
    return "Click a row to go to it, or drag in the histogram to select objects. Then Export."
