"""One viewer's state. It outlives the widgets, so closing and reopening them loses nothing."""

import logging
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, ClassVar, Self

from napari.components import ViewerModel
from napari.utils import notifications
from psygnal import Signal

from coopcut._shared.errors import InputError
from coopcut.plugin.state.images import Images
from coopcut.plugin.state.live import Live
from coopcut.plugin.state.recovery import Recovery
from coopcut.plugin.state.runner import Runner
from coopcut.plugin.state.solving import Request
from coopcut.plugin.state.workspace import Workspace
from coopcut.settings import Settings

EXIT_SECONDS = 2


class Session:
    """Events only `poke`. The work is done by `tick`, which a view calls soon after each `wake`.

    Attributes
    ----------
    tasks
        Runs the long jobs other than segmenting, such as training and folders.
    runners
        `tasks`, and one for each open Compare widget.
    problem
        The last error, until the inputs change.
    is_open
        Whether a Segment widget is docked. With none, the mask is not kept up to date.
    """

    changed = Signal()
    _of_viewer: ClassVar[dict[int, Any]] = {}

    def __init__(self, viewer: ViewerModel) -> None:
        self.viewer: ViewerModel = weakref.proxy(viewer)
        self.wake: Callable[[], None] = lambda: None
        self.settings = Settings()
        self.model: Any = None
        self.model_path: Path | None = None
        self.model_bytes = b""
        self.problem = ""
        self.is_open = self.is_closed = False
        self._news: tuple[str, Any] = "", None
        self._is_poked = True
        self._is_ticking = self._has_post = False
        self.tasks = Runner(self.post, self.report)
        self.runners = [self.tasks]
        self.live = Live(self)
        self.recovery = Recovery(self)
        self.images = Images(self)
        viewer.dims.events.point.connect(self._on_slider)

    @classmethod
    def of(cls, viewer: ViewerModel) -> Self:
        # Layers seen through napari's proxy would have no stable identity.
        viewer = getattr(viewer, "__wrapped__", viewer)
        if id(viewer) not in cls._of_viewer:
            session = cls._of_viewer[id(viewer)] = cls(viewer)
            weakref.finalize(viewer, session.close)
            weakref.finalize(viewer, cls._of_viewer.pop, id(viewer))
        return cls._of_viewer[id(viewer)]

    @property
    def space(self) -> Workspace | None:
        return self.images.space

    def need_space(self) -> Workspace:
        if self.space is None:
            raise InputError(self.images.refusal or "Open an image first.")
        self.space.absorb_paint()
        return self.space

    @property
    def frame(self) -> int:
        return self.space.source.frame_at(self.viewer.dims.point) if self.space else 0

    def request(self, frame: int | None = None) -> Request:
        frame = self.frame if frame is None else frame
        return Request.of(self.need_space(), frame, self.settings, self.model, self.images.version)

    @property
    def is_busy(self) -> bool:
        runners = self.live.runner, *self.runners
        return bool(self.live.queue) or any(runner.is_busy for runner in runners)

    @property
    def is_idle(self) -> bool:
        return not (self.is_busy or self._is_poked or self._has_post)

    def poke(self) -> None:
        """Note that something may have changed."""
        if not self._is_poked:
            self._is_poked = True
            self.wake()

    def post(self) -> None:
        """Note, on any thread, that a runner has something to deliver."""
        self._has_post = True
        self.wake()

    def _on_slider(self) -> None:
        self.poke()

    def tick(self) -> None:
        if self._is_ticking:  # napari lets events run while it adds a layer.
            return
        self._is_ticking = True
        try:
            was_poked, self._is_poked = self._is_poked, False
            had_post, self._has_post = self._has_post, False
            if was_poked:
                # Checking comes first, so that no answer to older strokes is shown.
                self.attempt(self._check)
            if had_post:
                for runner in (self.live.runner, *self.runners):
                    self.attempt(runner.deliver)
                if self.live.queue and self.live.is_settled:
                    self.poke()
            self.attempt(self.recovery.tick)
            if was_poked or had_post or self.is_busy:
                self.changed.emit()
        finally:
            self._is_ticking = False

    def _check(self) -> None:
        if self.is_open or len(self.runners) > 1:
            self.images.follow_layers()
        if self.space is not None:
            self.space.background = self.settings.background
            self.space.absorb_paint()
        try:
            self.live.check()
        except Exception:
            self.live.cancel()
            raise

    def attempt(self, action: Callable[..., object], *arguments: Any) -> None:
        """Run an action, and turn any error into a notification."""
        try:
            action(*arguments)
        except Exception as error:
            self.report(error)

    def report(self, error: Exception) -> None:
        if isinstance(error, MemoryError):
            text = "Out of memory. Your strokes are intact. Work on a smaller region."
        elif isinstance(error, InputError | OSError):
            text = str(error)
        else:
            logging.getLogger("coopcut").error("Unexpected error", exc_info=error)
            text = f"Unexpected {error!r}. Your strokes are intact."
        if text != self.problem:
            notifications.show_error(text)
        self.problem = text

    def tell(self, news: str) -> None:
        """Put a line in the status, until the next edit."""
        self._news, self.problem = (news, self._moment()), ""
        self.poke()

    @property
    def news(self) -> str:
        return self._news[0] if self._news[1] == self._moment() else ""

    def _moment(self) -> Any:
        return self.space, self.space and self.space.edits, self.settings, self.frame

    def configure(self, **changes: Any) -> None:
        """Change settings. A new preset brings all of its own defaults."""
        is_new_preset = changes.get("preset", self.settings.preset) != self.settings.preset
        if is_new_preset:
            changes = {"background": self.settings.background} | changes
        self.use(Settings.of(**changes) if is_new_preset else self.settings.replace(**changes))

    def use(self, settings: Settings) -> None:
        # PyMaxflow would hold the GIL, and ends the process when memory runs out.
        self.settings = settings.replace(solver="grid")
        self.poke()

    def refresh(self) -> None:
        """Segment now, reading the image again in case it was changed in place."""
        self.images.version += 1
        self.live.settle()

    def cancel(self) -> None:
        self.live.cancel()
        for runner in self.runners:
            runner.cancel()
        self.poke()

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        if not is_open:
            self.cancel()
            self.live.reset()
        self.poke()

    def close(self) -> None:
        """Stop, with unsaved work on disk."""
        self.wake, self.is_closed = lambda: None, True
        self.cancel()
        self.recovery.flush()
        for runner in (self.live.runner, *self.runners):
            runner.join(EXIT_SECONDS)
