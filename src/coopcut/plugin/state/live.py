"""The loop from strokes to mask: notice a change, solve in the background, show the answer."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from coopcut._shared.errors import InputError
from coopcut.plugin.state.explanations import EXPLANATIONS
from coopcut.plugin.state.overlays import Overlays
from coopcut.plugin.state.runner import Runner
from coopcut.plugin.state.solving import Answer, Request, Worker
from coopcut.plugin.state.workspace import Workspace

if TYPE_CHECKING:
    from coopcut.plugin.state.session import Session


class Live:
    """Keeps the viewed frame's mask up to date, and other frames' on demand.

    Attributes
    ----------
    request
        The newest inputs, whether they are solved, running, cancelled or failed.
    queue
        The frames still to settle, whether or not live update is on.
    """

    def __init__(self, session: "Session") -> None:
        self._session = session
        self.runner = Runner(session.post, self._fail)
        self.is_on = True
        self.request: Request | None = None
        self.queue: list[int] = []
        self.explained: tuple[str, ...] = ()
        self.overlays = Overlays()
        self.suggestion: tuple[int, ...] | None = None
        self._worker = Worker()
        self._plan: list[int] = []
        self._planned_for: Any = None
        self._then: Callable[[], None] | None = None
        self._asked: Any = None
        self._seen: Any = None

    @property
    def is_settled(self) -> bool:
        space, request = self._session.space, self.request
        if space is None or request is None:
            return False
        return space.solved.get(request.frame, (None,))[0] == request.key

    def check(self) -> None:
        """Start whatever work the present inputs call for."""
        session, space = self._session, self._session.space
        if space is None or space.scribbles not in space.layers:
            self.cancel()
            self.request = self._asked = None
            return
        if self.queue and self._planned_for != (inputs := self._inputs(space)):
            self.queue, self._planned_for = list(self._plan), inputs
        frame = self.queue[0] if self.queue else session.frame
        request = self.request = session.request(frame)
        if (asked := (request.key, space.edits)) != self._seen:
            self._seen, session.problem = asked, ""
        if asked != self._asked:
            self.runner.cancel()
            if not request.is_enough:
                self._show(space, Answer(request, np.zeros_like(space.mask(frame)), True))
            elif not self.is_settled:
                if not (self.queue or (self.is_on and session.is_open)):
                    self._asked = None
                    return
                explain = self.explained if frame == session.frame else ()
                work = partial(self._worker.answer, request, len(self.queue) < 2, explain)
                self.runner.start("Segmenting", work, partial(self._show, space))
            self._asked = asked
        if self.queue and self.is_settled:
            self._advance()

    def _inputs(self, space: Workspace) -> Any:
        session = self._session
        return (
            space.edits,
            space.source,
            session.settings,
            id(session.model),
            session.images.version,
        )

    def _advance(self) -> None:
        del self.queue[0]
        self._session.poke()
        if not self.queue and (then := self._then) is not None:
            self._then = None
            then()

    def _show(self, space: Workspace, answer: Answer) -> None:
        request = answer.request
        space.show_mask(request.frame, answer.mask)
        if answer.is_settled:
            space.solved[request.frame] = request.key, answer.left_out
            self.suggestion = answer.suggestion
            for name in self.explained:
                if (array := (answer.explanations or {}).get(name)) is not None:
                    style = EXPLANATIONS[name].style
                    self.overlays.show(space, request.frame, name, array, **style)
                elif request.frame == self._session.frame:
                    self.overlays.remove(name)

    def _fail(self, error: Exception) -> None:
        self.cancel()
        self._worker = Worker()  # This frees its memory.
        self._session.report(error)

    def cancel(self) -> None:
        self.runner.cancel()
        self.queue, self._then = [], None

    def reset(self) -> None:
        """Forget the last image."""
        self.cancel()
        self.overlays.clear()
        self.request = self._asked = None
        self._worker = Worker()

    def settle(self, then: Callable[[], None] | None = None, *, all_frames: bool = False) -> None:
        """Bring masks up to date, live or not, and then act. Cancel or an error drops the act."""
        space = self._session.need_space()
        if self.queue and then is None and not all_frames:
            self._session.poke()  # The work in hand goes on, and takes in any change.
            return
        frames = range(space.source.frames) if all_frames else [self._session.frame]
        # Each frame comes after the neighbour that it starts from.
        self._plan = [it for it in frames if it not in space.carried]
        self._plan += [it for it in space.carried if it in frames]
        self.queue, self._planned_for, self._then = list(self._plan), self._inputs(space), then
        if not self.runner.is_busy:
            self._asked = None
        self._session.poke()

    @property
    def progress(self) -> tuple[str, float]:
        if len(self._plan) > 1 and self.queue:
            done = len(self._plan) - len(self.queue)
            return f"Frame {done + 1} of {len(self._plan)}", done / len(self._plan)
        return self.runner.progress

    def carry(self) -> None:
        """Segment every frame, outwards from this one, each starting from its neighbour's mask."""
        space, frame = self._session.need_space(), self._session.frame
        if not self._session.request(frame).is_enough:
            raise InputError("Segment this frame first: paint on the object and the background.")
        # From a frame that was itself carried, the same carry runs again with the corrections.
        if frame not in space.carried:
            space.carried = {it: it - 1 for it in range(frame + 1, space.source.frames)}
            space.carried |= {it: it + 1 for it in reversed(range(frame))}
            space.note_edit()
        self.settle(all_frames=True)

    def explain(self, name: str, is_shown: bool) -> None:
        self.explained = (*(it for it in self.explained if it != name), *[name] * is_shown)
        if not is_shown:
            self.overlays.remove(name)
        elif (space := self._session.space) is not None:
            space.solved.pop(self._session.frame, None)
            self._asked = None
            self.settle()
