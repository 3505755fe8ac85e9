"""The loop from strokes to mask: notice a change, solve in the background, show the answer."""

from collections.abc import Callable
from functools import partial

from napari.layers import Image, Labels

from coopcut.plugin.state.jobs.explanations import EXPLANATIONS
from coopcut.plugin.state.jobs.request import Answer, Request, ViewedPlane, Worker
from coopcut.plugin.state.layers import regions
from coopcut.plugin.state.layers.overlays import Overlays
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.loop.images import Images
from coopcut.plugin.state.loop.last_change import LastChange
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.history import Step
from coopcut.plugin.state.project.image_work import SEGMENTATION


class Live:
    """Keeps the viewed frame's mask up to date, and other frames' on demand.

    Attributes
    ----------
    request
        The newest inputs, whether they are solved, running, cancelled or failed.
    are_instances
        Whether the last strokes' labels were each taken for one object.
    queue
        The frames still to settle, whether or not live update is on.
    """

    def __init__(self, context: Context, images: Images) -> None:
        self._context, self._images = context, images
        images.outdated.connect(self.reset)
        self.runner = context.new_runner(self._fail)
        self.is_on = True
        self.request: Request | None = None
        self.queue: list[int] = []
        self.explained: tuple[str, ...] = ()
        self.overlays = Overlays()
        self.last_change = LastChange()
        self.are_instances = False
        self.suggestion: tuple[int, ...] | None = None
        self._worker = Worker()
        self._plan: list[int] = []
        self._planned_for: object = None
        self._then: Callable[[], None] | None = None
        self._asked: object = None
        self._seen: object = None

    def request_for(self, frame: int) -> Request:
        """Return a frame's present inputs."""
        space, images = self._images.need_space(), self._images
        if isinstance(space.start, Image | Labels):
            space.source.initial_mask(space.start)  # This refuses one that no longer fits.
        read, pixels = space.source.reader(frame), (space.source, images.version)
        return Request.of(space.work, frame, self._context.study, read, pixels)

    @property
    def is_busy(self) -> bool:
        return self.runner.is_busy or bool(self.queue)

    @property
    def is_settled(self) -> bool:
        space, request = self._images.space, self.request
        if space is None or request is None:
            return False
        solved = space.work.solved.get(request.frame)
        return solved is not None and solved.key == request.key

    def check(self) -> None:
        """Start whatever work the present inputs call for."""
        context, space = self._context, self._images.space
        if space is None or space.scribbles not in space.layers:
            self.cancel()
            self.request = self._asked = None
            return
        if self.queue and self._planned_for != (inputs := self._inputs(space)):
            self.queue, self._planned_for = list(self._plan), inputs
        frame = self.queue[0] if self.queue else self._images.frame
        request = self.request = self.request_for(frame)
        if not space.work.locked:
            self.last_change.clear()
        if (asked := (request.key, space.work.revision)) != self._seen:
            self._seen, context.problem = asked, ""
        if not self.is_settled:
            space.work.solved.pop(frame, None)
        if asked != self._asked:
            self.runner.cancel()
            if not request.is_enough:
                self._show(space, Answer.empty(request))
            elif not self.is_settled:
                if not (self.queue or (self.is_on and context.is_open)):
                    self._asked = None
                    return
                explain = self.explained if frame == self._images.frame else ()
                wants_preview = len(self.queue) < 2
                viewed = not self.queue and regions.viewed_plane(space.source, context.viewer)
                plane = (
                    ViewedPlane(*viewed, space.array(SEGMENTATION, frame).copy())
                    if viewed
                    else None
                )
                work = partial(self._worker.answer, request, wants_preview, plane, explain)
                self.runner.stream("Segmenting", work, partial(self._show, space))
            self._asked = asked
        if self.queue and self.is_settled:
            self._advance()

    def _inputs(self, space: Workspace) -> object:
        """Return what a plan's frames depend on. When it changes, they are all queued again."""
        return space.work.revision, space.source, self._context.study.choices, self._images.version

    def _advance(self) -> None:
        del self.queue[0]
        self._context.poke()
        if not self.queue and (then := self._then) is not None:
            self._then = None
            then()

    def _show(self, space: Workspace, answer: Answer) -> None:
        request = answer.request
        space.absorb_mask_paint(request.frame)
        if answer.change is not None:
            # The corrected mask is the lock from now on, so the next stroke cannot change it.
            steps = edits.mend(space.work, request.frame, answer.mask, request.settings)
            space.work.history.amend(Step.of(*steps))
            self.last_change.show(space, request.frame, answer.change)
        answer.give_to(space.work)
        if answer.is_settled:
            self.suggestion, self.are_instances = answer.suggestion, answer.are_instances
            for name in self.explained:
                if (array := (answer.explanations or {}).get(name)) is not None:
                    style = EXPLANATIONS[name].style
                    self.overlays.show(space, request.frame, name, array, **style)
                elif request.frame == self._images.frame:
                    self.overlays.remove(name)

    def _fail(self, error: Exception) -> None:
        self.cancel()
        self._worker = Worker()  # This frees its memory.
        self._context.report(error)

    def cancel(self) -> None:
        self.runner.cancel()
        self.queue, self._then = [], None

    def reset(self) -> None:
        """Forget the last image."""
        self.cancel()
        self.overlays.clear()
        self.last_change.clear()
        self.request = self._asked = None
        self._worker = Worker()

    def settle(self, then: Callable[[], None] | None = None, *, all_frames: bool = False) -> None:
        """Bring masks up to date, live or not, and then act. Cancel or an error drops the act."""
        space = self._images.need_space()
        if self.queue and then is None and not all_frames:
            self._context.poke()  # The work in hand goes on, and takes in any change.
            return
        frames = range(space.source.frames) if all_frames else [self._images.frame]
        self._plan = list(frames)
        self.queue, self._planned_for, self._then = list(self._plan), self._inputs(space), then
        if not self.runner.is_busy:
            self._asked = None
        self._context.poke()

    @property
    def progress(self) -> tuple[str, float]:
        if len(self._plan) > 1 and self.queue:
            done = len(self._plan) - len(self.queue)
            return f"Frame {done + 1} of {len(self._plan)}", done / len(self._plan)
        return self.runner.progress

    def explain(self, name: str, is_shown: bool) -> None:
        others = tuple(other for other in self.explained if other != name)
        self.explained = (*others, name) if is_shown else others
        if not is_shown:
            self.overlays.remove(name)
        elif (space := self._images.space) is not None:
            space.work.solved.pop(self._images.frame, None)
            self._asked = None
            self.settle()
