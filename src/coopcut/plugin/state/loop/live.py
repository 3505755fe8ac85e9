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
    """Keeps the viewed frame's mask up to date.

    Attributes
    ----------
    request
        The newest inputs, whether they are solved, running, cancelled or failed.
    are_instances
        Whether the last strokes' labels were each taken for one object.
    awaited
        A frame to settle, whether or not live update is on.
    """

    def __init__(self, context: Context, images: Images) -> None:
        self._context, self._images = context, images
        images.outdated.connect(self.reset)
        self.runner = context.new_runner(self._fail)
        self.is_on = True
        self.request: Request | None = None
        self.awaited: int | None = None
        self.explained: tuple[str, ...] = ()
        self.overlays = Overlays()
        self.last_change = LastChange()
        self.are_instances = False
        self.suggestion: tuple[int, ...] | None = None
        self._worker = Worker()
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
        return self.runner.is_busy or self.awaited is not None

    @property
    def is_settled(self) -> bool:
        space, request = self._images.space, self.request
        return space is not None and request is not None and request.is_solved(space.work)

    def check(self) -> None:
        """Start whatever work the present inputs call for."""
        context, space = self._context, self._images.space
        if space is None or space.scribbles not in space.layers:
            self.cancel()
            self.request = self._asked = None
            return
        is_awaited = self.awaited is not None
        frame = self._images.frame if self.awaited is None else self.awaited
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
                if not (is_awaited or (self.is_on and context.is_open)):
                    self._asked = None
                    return
                explain = self.explained if frame == self._images.frame else ()
                viewed = not is_awaited and regions.viewed_plane(space.source, context.viewer)
                shown = space.array(SEGMENTATION, frame)
                plane = ViewedPlane(*viewed, shown.copy()) if viewed else None
                work = partial(self._worker.answer, request, True, plane, explain)
                self.runner.stream("Segmenting", work, partial(self._show, space))
            self._asked = asked
        if is_awaited and self.is_settled:
            then, self._then, self.awaited = self._then, None, None
            context.poke()
            if then is not None:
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
        self.awaited = self._then = None

    def reset(self) -> None:
        """Forget the last image."""
        self.cancel()
        self.overlays.clear()
        self.last_change.clear()
        self.request = self._asked = None
        self._worker = Worker()

    def settle(self, then: Callable[[], None] | None = None) -> None:
        """Bring the mask up to date, live or not, and then act. Stop or an error drops the act."""
        self._images.need_space()
        self._context.poke()
        if self.awaited is None or then is not None:
            self.awaited, self._then = self._images.frame, then
        if not self.runner.is_busy:
            self._asked = None

    def explain(self, name: str, is_shown: bool) -> None:
        others = tuple(other for other in self.explained if other != name)
        self.explained = (*others, name) if is_shown else others
        if not is_shown:
            self.overlays.remove(name)
        elif (space := self._images.space) is not None:
            space.work.solved.pop(self._images.frame, None)
            self._asked = None
            self.settle()
