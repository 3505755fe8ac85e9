"""The third step: correcting masks, and for a folder accepting them one by one."""

from functools import partial

from coopcut.plugin.state.actions import folder, review
from coopcut.plugin.state.actions.gallery import Thumbnails
from coopcut.plugin.state.actions.mask_files import Winner
from coopcut.plugin.state.loop.object_tools import ADD, CUT, DELETE, HINTS, MERGE, RECLASS, TRACE
from coopcut.plugin.state.session import Session
from coopcut.plugin.views import parts
from coopcut.plugin.views.file_panels import ask_for_images
from coopcut.plugin.views.gallery_view import GalleryView
from coopcut.plugin.views.image_panel import LabelChoice
from coopcut.plugin.views.tool_buttons import ToolButtons


def accept(session: Session) -> None:
    review.accept(session, _ask_which)


def _ask_which(conflict: str) -> Winner:
    choices: dict[str, Winner] = {"Keep what is shown": "shown", "Use the file": "file"}
    return parts.ask_to_choose(f"{conflict} Which mask is right?", choices)


class ReviewStep:
    def __init__(self, session: Session, thumbnails: Thumbnails) -> None:
        self._session, button = session, partial(parts.button, session)
        self.tools = ToolButtons(session, "object", "background", "lock", *HINTS)
        self.accept = button(
            "Accept (A)",
            "Keep this mask, with your corrections, and go to the next.",
            partial(accept, session),
        )
        self.run = button(
            "",
            "Learn from your corrections, and segment every image whose mask is not your own. A "
            "run that is stopped resumes.",
            self._run,
        )
        self.label = LabelChoice(session)
        self.gallery = GalleryView(session, thumbnails)
        self.back = button(
            "Back", "Go to the result before this.", partial(review.step, session, -1)
        )
        self.next = button("Next", "Leave this one for later.", partial(review.step, session, 1))
        self.more = parts.Fold(
            session,
            "More",
            "Lock, change a class, or step without accepting.",
            self.tools.row("lock", RECLASS),
            parts.row(self.back, self.next),
        )
        self.widget = parts.page(
            parts.row(self.accept, self.run),
            self.tools.row("object", "background", TRACE),
            self.tools.row(DELETE, MERGE, CUT, ADD),
            self.label,
            self.gallery,
            self.more,
            growing=self.gallery,
        )

    def _run(self) -> None:
        if self._session.study.review is not None or ask_for_images(self._session):
            review.run_folder(self._session)

    def refresh(self) -> None:
        session, chosen = self._session, self._session.study.review
        has_run, result = bool(chosen and chosen.masked), folder.in_view(session)
        self.run.text = (
            "Teach and rerun" if has_run else "Run the folder" if chosen else "Run a folder…"
        )
        self.run.enabled = not session.tasks.is_busy
        self.accept.enabled = bool(result and result.mask)
        self.back.enabled = self.next.enabled = has_run
        self.label.refresh()
        parts.show(self.label, len(self.label.choices) > 1)
        self.tools.refresh()
        self.gallery.refresh()
