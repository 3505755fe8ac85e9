"""The Trace tool: clicks on a thin part become a stroke, and the part joins the locked mask."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Points
from napari.utils.events import Event

from coopcut.plugin.state.jobs.request import Change
from coopcut.plugin.state.jobs.runner import Job
from coopcut.plugin.state.layers.tool_layer import Pixel, ToolLayer
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.loop.images import Images
from coopcut.plugin.state.loop.live import Live
from coopcut.plugin.state.loop.object_tools import TRACE, ObjectTools
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.image_work import SCRIBBLES, SEGMENTATION
from coopcut.segmentation.lock.numbering import number_at
from coopcut.tracing.tracer import Trace, trace, trace_path


def _along(follow: Callable[..., Any], space: Workspace, frame: int, ends: list[Pixel]) -> Job[Any]:
    read, layout = space.source.reader(frame), space.source.layout
    like = space.array(SEGMENTATION, frame)
    return lambda _: follow(read(), ends, like=like, **layout)


class Tracing:
    """Shows the path from the last click to the pointer, and adds it at the next.

    Attributes
    ----------
    anchor, pointer
        The last click with its frame, from which the next leg starts, and the pixel to lead to.
    """

    def __init__(self, context: Context, images: Images, live: Live, tools: ObjectTools) -> None:
        self._context, self._images, self._live, self._tools = context, images, live, tools
        self.anchor: tuple[int, Pixel] | None = None
        self.pointer: Pixel | None = None
        self._follower = context.new_runner(lambda _: None)  # The click will report any fault.
        images.outdated.connect(self.end_path)

    @property
    def _tool(self) -> ToolLayer | None:
        return self._tools.pointer if self._tools.tool == TRACE else None

    def start(self) -> None:
        layer = self._tools.take(TRACE, self._on_click).layer
        layer.mouse_move_callbacks.append(self._on_move)
        layer.mouse_double_click_callbacks.append(lambda *_: self.end_path())
        layer.bind_key("Escape", lambda _: self.end_path())
        self.end_path()

    def end_path(self) -> None:
        """Let the next click start another part."""
        self._follower.cancel()
        self.anchor = self.pointer = None
        self._draw(np.zeros(0))
        self._context.poke()

    def _on_click(self, path: list[Pixel]) -> None:
        if path:
            self.click(path[0])
        else:
            self.end_path()

    def _on_move(self, _: Points, event: Event) -> None:
        if self._tool and self.anchor and (pixel := self._tool.pixel_under(event)) is not None:
            self.hover(pixel)

    def click(self, pixel: Sequence[int]) -> None:
        """Trace from the last click to this pixel of the frame in view."""
        frame, before = self._images.frame, self.anchor
        self.end_path()
        self.anchor = frame, tuple(pixel)
        self._draw(np.array([pixel]))
        if before is not None and before[0] == frame and before != self.anchor:
            self._tools.waiting.append(partial(self._trace, frame, [before[1], tuple(pixel)]))

    def hover(self, pixel: Sequence[int]) -> None:
        self.pointer = tuple(pixel)
        self._context.poke()

    def _trace(self, frame: int, ends: list[Pixel]) -> None:
        job = _along(trace, space := self._images.need_space(), frame, ends)
        self._tools.finder.start("Tracing", job, partial(self._add, space, frame))

    def check(self) -> None:
        """Start the path to where the pointer now is."""
        # A path that is on its way is not cancelled, or none would show while the pointer moves.
        if self.anchor and self.pointer and not self._follower.is_busy:
            frame, ends = self.anchor[0], [self.anchor[1], self.pointer]
            job, self.pointer = _along(trace_path, self._images.need_space(), frame, ends), None
            self._follower.start("Tracing", job, self._draw)

    def _draw(self, path: np.ndarray) -> None:
        if self._tool is not None:
            self._tool.draw(path)

    def _add(self, space: Workspace, frame: int, traced: Trace) -> None:
        """Paint the path, and add the part to the mask. It is locked, so that nothing spreads."""
        label = space.object_label
        space.absorb()
        strokes = space.array(SCRIBBLES, frame).astype(np.uint32)
        before = space.array(SEGMENTATION, frame).copy()
        strokes[tuple(traced.path.T)] = label
        is_added = traced.mask & (before == 0) & ((strokes == 0) | (strokes == label))
        if edits.has_numbers(space.work, self._context.settings):
            mask = np.where(is_added, np.uint32(number_at(before, traced.path)), before)
        else:
            is_added[tuple(traced.path.T)] = True
            mask = np.where(is_added, np.uint32(label), before)
        work = space.work
        painted = work.write(SCRIBBLES, frame, strokes)
        work.history.add(painted, *edits.mend(work, frame, mask, self._context.settings))
        if change := Change.between(before, mask):
            self._live.last_change.show(space, frame, change)
