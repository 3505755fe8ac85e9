"""One viewer's state. It outlives the widgets, so closing and reopening them loses nothing."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

from napari.components import ViewerModel
from psygnal import Signal

from coopcut._shared.errors import InputError
from coopcut.plugin.state.jobs.request import Request
from coopcut.plugin.state.jobs.runner import Job, Result
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.loop.images import Images
from coopcut.plugin.state.loop.live import Live
from coopcut.plugin.state.loop.object_tools import ObjectTools
from coopcut.plugin.state.loop.recovery import Recovery
from coopcut.plugin.state.loop.tracing import Tracing
from coopcut.runs.reports import Run
from coopcut.runs.summary import Row
from coopcut.settings import Settings

EXIT_SECONDS = 2
PAINT, TEACH, REVIEW, MEASURE = STEPS = "Paint", "Teach", "Review", "Measure"


class Session(Context):
    """Joins the parts. Events only mark it as changed, and the next `tick` does the work.

    Attributes
    ----------
    tasks
        Runs the long jobs other than segmenting, such as training and folders.
    step
        The one of `STEPS` that the user is at.
    trials
        The row and the picture of each image that the newest model has been tried on.
    tables
        The run that last wrote the folder's tables.
    comparisons
        How many Compare widgets are docked. Like Segment, they need an image to be chosen.
    """

    changed = Signal()
    _of_viewer: ClassVar[dict[int, Self]] = {}

    def __init__(self, viewer: ViewerModel) -> None:
        super().__init__(viewer)
        self.is_closed = self._is_ticking = False
        self.step = PAINT
        self.trials: dict[str, tuple[Row, bytes]] = {}
        self.tables: Run | None = None
        self.comparisons = 0
        self._waiting: list[Callable[[], None]] = []
        self._news: tuple[str, object] = "", None
        self.images = Images(self)
        self.live = Live(self, self.images)
        self.recovery = Recovery(self, self.images)
        self.tools = ObjectTools(self, self.images, self.live)
        self.tracing = Tracing(self, self.images, self.live, self.tools)
        self.tasks = self.new_runner()
        self.images.told.connect(self.tell)
        viewer.dims.events.point.connect(self.poke)
        viewer.layers.selection.events.active.connect(self.poke)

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
        return self.images.need_space()

    @property
    def frame(self) -> int:
        return self.images.frame

    def request(self, frame: int | None = None) -> Request:
        return self.live.request_for(self.frame if frame is None else frame)

    def go_to(self, step: str) -> None:
        """Only Review has buttons for the tools, so another step starts with the brush."""
        if step != self.step and self.space and self.tools.tool:
            self.space.take_brush(self.space.scribbles.selected_label)
        self.step = step

    def check_free(self) -> None:
        if self.tasks.is_busy:
            raise InputError("Another job is running. Wait for it, or press Stop.")

    def start_task(
        self, name: str, job: Job[Result], then: Callable[[Result], None], *, at_rest: bool = False
    ) -> None:
        """Start a long job, unless another is running. Its result can wait until `at_rest`."""
        self.check_free()
        if at_rest:
            self.tasks.start(name, job, lambda result: self.when_at_rest(partial(then, result)))
        else:
            self.tasks.start(name, job, then)

    def when_at_rest(self, action: Callable[[], None]) -> None:
        """Act once no mask is being computed and no long job runs. Nothing drops the act."""
        self._waiting.append(action)
        self.poke()

    @property
    def is_busy(self) -> bool:
        return self.live.is_busy or any(runner.is_busy for runner in self.runners)

    @property
    def is_idle(self) -> bool:
        return not (self.is_busy or self._is_poked or self._has_post or self._waiting)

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
                for runner in list(self.runners):
                    self.attempt(runner.deliver)
                is_waiting = self.tracing.pointer or self.tools.waiting
                if is_waiting or (self.live.awaited is not None and self.live.is_settled):
                    self.poke()
            if self._waiting and not (self.live.is_busy or self.tasks.is_busy):
                self.attempt(self._waiting.pop(0))
                self.poke()
            self.attempt(self.recovery.tick)
            self.live.last_change.tick()
            if was_poked or had_post or self.is_busy:
                self.changed.emit()
        finally:
            self._is_ticking = False

    def _check(self) -> None:
        if self.is_open or self.comparisons:
            self.images.follow_layers()
        self.tracing.check()
        self.study.forget_outdated_masks()
        if self.space is not None:
            self.space.background = self.settings.background
            self.space.absorb()
        try:
            self.live.check()
        except Exception:
            self.live.cancel()
            raise
        self.tools.check()

    def tell(self, news: str) -> None:
        """Put a line in the status, until the next edit."""
        self._news, self.problem = (news, self._moment()), ""
        self.poke()

    @property
    def news(self) -> str:
        return self._news[0] if self._news[1] == self._moment() else ""

    def _moment(self) -> object:
        """Return what must stay the same for news to stay true."""
        revision = self.space and self.space.work.revision
        return self.space, revision, self.settings, self.frame, self.step, self.tools.tool

    def configure(self, **changes: Any) -> None:
        """Change settings. A new preset brings all of its own defaults."""
        # Objects are separated to be counted, which needs them all, unless each has its own dab.
        if changes.get("split") and not self.settings.split and not self.live.are_instances:
            changes = {"find": "alike"} | changes
        is_new_preset = changes.get("preset", self.settings.preset) != self.settings.preset
        if is_new_preset:
            changes = {"background": self.settings.background} | changes
        self.use(Settings.of(**changes) if is_new_preset else self.settings.replace(**changes))

    def use(self, settings: Settings) -> None:
        # PyMaxflow would hold the GIL, and ends the process when memory runs out.
        self.study.settings = settings.replace(solver="grid")
        self.poke()

    def refresh(self) -> None:
        """Segment now, reading the image again in case it was changed in place."""
        self.images.version += 1
        self.live.settle()

    def stop(self) -> None:
        """Stop the work whose progress is shown."""
        if self.tasks.is_busy:
            self.tasks.cancel()
            self.tell("Stopped.")
        else:
            self.cancel()

    def cancel(self) -> None:
        self.live.cancel()
        for runner in self.runners:
            runner.cancel()
        self.poke()

    def set_open(self, is_open: bool) -> None:
        self.is_open = is_open
        if not is_open:
            self.cancel()
            self.tools.stop()
            self.live.reset()
        self.poke()

    def close(self) -> None:
        """Stop, with unsaved work on disk."""
        self.wake, self.is_closed = lambda: None, True
        self.cancel()
        self.recovery.flush()
        for runner in list(self.runners):
            runner.join(EXIT_SECONDS)
