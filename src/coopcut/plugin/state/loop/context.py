"""What every part of a session shares: the user's choices, the error in view, and the clock."""

import logging
import weakref
from collections.abc import Callable

from napari.components import ViewerModel
from napari.utils import notifications

from coopcut._shared.errors import InputError
from coopcut.plugin.state.jobs.runner import Runner
from coopcut.plugin.state.project.study import ColorCorrection, Study
from coopcut.plugin.state.wording import in_window_words
from coopcut.settings import Settings


class Context:
    """The base of `Session`, and all that its parts know of it.

    An event handler does no work itself: it calls `poke`, which asks the view for a tick.

    Attributes
    ----------
    wake
        Set by the view. It has the session's `tick` called soon, on the main thread.
    corrections
        All the colour corrections that were fitted or opened.
    problem
        The last error, until the inputs change.
    is_open
        Whether a Segment widget is docked. With none, the mask is not kept up to date.
    runners
        All that `new_runner` made. Each tick delivers their results.
    """

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer: ViewerModel = weakref.proxy(viewer)
        self.wake: Callable[[], None] = lambda: None
        self.corrections: list[ColorCorrection] = []
        self.study = Study()
        self.problem = ""
        self.is_open = False
        self.runners: list[Runner] = []
        self._is_poked = True
        self._has_post = False

    @property
    def settings(self) -> Settings:
        return self.study.settings

    def poke(self) -> None:
        """Note that something may have changed."""
        if not self._is_poked:
            self._is_poked = True
            self.wake()

    def new_runner(self, on_error: Callable[[Exception], None] | None = None) -> Runner:
        """Return a runner for background jobs. By default, their errors are notifications."""
        self.runners.append(Runner(self._post, on_error or self.report))
        return self.runners[-1]

    def _post(self) -> None:
        """Note, on any thread, that a runner has something to deliver."""
        self._has_post = True
        self.wake()

    def attempt(self, action: Callable[..., object], *arguments: object) -> None:
        """Run an action, and turn any error into a notification."""
        try:
            action(*arguments)
        except Exception as error:
            self.report(error)

    def report(self, error: Exception) -> None:
        if isinstance(error, MemoryError):
            text = "Out of memory. Your strokes are intact. Work on a smaller region."
        elif isinstance(error, InputError | OSError):
            text = in_window_words(str(error))
        else:
            logging.getLogger("coopcut").error("Unexpected error", exc_info=error)
            text = f"Unexpected {error!r}. Your strokes are intact."
        if text != self.problem:
            notifications.show_error(text)
        self.problem = text
