"""The tools that delete, merge, cut, add and reclass objects with a click or a drag."""

from collections.abc import Callable
from functools import partial

import numpy as np

import coopcut
from coopcut import objects
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.objects import Edit, NumberedMask
from coopcut.objects.numbered import box_round
from coopcut.plugin.state.jobs.request import Change
from coopcut.plugin.state.layers import regions
from coopcut.plugin.state.layers.tool_layer import Pixel, ToolLayer
from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.loop.images import Images
from coopcut.plugin.state.loop.live import Live
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.image_work import OBJECTS, SEGMENTATION

DELETE, MERGE, CUT, ADD, RECLASS, TRACE = "delete", "merge", "cut", "add", "class", "trace"
CLICKED = ADD, TRACE  # With these, a drag pans the view.
REACH = 6  # A click this many screen pixels from an object is on it.
HINTS = {
    DELETE: "Click an object to delete it, or drag across several.",
    MERGE: "Drag across the pieces of one object to merge them.",
    CUT: "Draw a line right across an object to cut it.",
    ADD: "Click in the middle of an object that was missed.",
    RECLASS: "Click an object to give it the chosen class.",
    TRACE: "Click along a faint root, vessel or neurite to add it at its own width.",
}


def _nearest_object(
    mask: np.ndarray, pixel: Pixel, reach: float, viewed: tuple[int, int] | None
) -> Pixel:
    """Return the nearest pixel of an object in the viewed slice, or else the same pixel."""
    window = list(box_round(np.array([pixel]), int(reach)))
    if viewed is not None:
        window[viewed[0]] = slice(viewed[1], viewed[1] + 1)
    places = np.argwhere(mask[*window]) + [span.start for span in window]
    return tuple(places[np.square(places - pixel).sum(axis=1).argmin()]) if len(places) else pixel


class ObjectTools:
    """Each click or drag waits for the one before, and for the mask to settle.

    Attributes
    ----------
    tool
        The one in hand, if any.
    finder
        Runs the search for an object to add, or for a path.
    """

    def __init__(self, context: Context, images: Images, live: Live) -> None:
        self._context, self._images, self._live = context, images, live
        self.tool: str | None = None
        self.pointer: ToolLayer | None = None
        self.waiting: list[Callable[[], None]] = []
        self.finder = context.new_runner()
        images.outdated.connect(self._forget)

    def take(self, tool: str, on_path: Callable[[list[Pixel]], None] | None = None) -> ToolLayer:
        self.stop()
        viewer, space, draws = self._context.viewer, self._images.need_space(), tool not in CLICKED
        self.tool = tool
        self.pointer = ToolLayer(viewer, space, tool, on_path or self.use, draws=draws)
        return self.pointer

    def stop(self) -> None:
        pointer, self.pointer, self.tool = self.pointer, None, None
        if pointer is not None:
            pointer.remove()

    def _forget(self) -> None:
        self.finder.cancel()
        self.waiting = []
        self.stop()

    def use(self, path: list[Pixel]) -> None:
        """Use the tool in hand on these pixels of the frame in view."""
        if path and self.tool:
            act = self._find if self.tool == ADD else partial(self._apply, self.tool)
            self.waiting.append(partial(act, self._images.frame, path))
            self._context.poke()

    def check(self) -> None:
        if self.pointer is not None and not self.pointer.is_in_hand:
            self.stop()
        if self.waiting and not (self.finder.is_busy or self._live.is_busy):
            self._context.poke()
            self.waiting.pop(0)()

    def _apply(self, tool: str, frame: int, path: list[Pixel]) -> None:
        space = self._images.need_space()
        viewed = regions.viewed_plane(space.source, self._context.viewer)
        if len(set(path)) == 1:
            zoom = self._context.viewer.scene.camera.zoom * abs(space.segmentation.scale[-1])
            shown = space.array(SEGMENTATION, frame)
            path = [_nearest_object(shown, path[0], REACH / zoom, viewed)]

        def make(mask: NumberedMask) -> Edit:
            if tool == CUT:
                return objects.cut_objects(mask, path, axis=viewed[0] if viewed else 0)
            numbers = objects.numbers_along(mask, path)
            if tool == RECLASS:
                return objects.set_class(mask, numbers, space.object_label)
            edit = objects.merge_objects if tool == MERGE else objects.delete_objects
            return edit(mask, numbers)

        is_on_kept, is_on_mask = (
            space.array(role, frame)[*np.transpose(path)].any() for role in (OBJECTS, SEGMENTATION)
        )
        role = OBJECTS if is_on_kept and not is_on_mask else SEGMENTATION
        self._edit(frame, make, role, needs_numbers=tool in (MERGE, CUT))

    def _find(self, frame: int, path: list[Pixel]) -> None:
        space = self._images.need_space()
        read, mask = space.source.reader(frame), space.array(SEGMENTATION, frame).copy()
        layout, value = space.source.layout, space.object_label

        def find(monitor: Monitor) -> np.ndarray:
            return coopcut.find_object(read(), mask, path[0], monitor=monitor, **layout)

        def add(pixels: np.ndarray) -> None:
            self._edit(frame, lambda numbered: objects.add_object(numbered, pixels, value))

        self.finder.start("Outlining", find, add)

    def _edit(
        self,
        frame: int,
        make: Callable[[NumberedMask], Edit],
        role: str = SEGMENTATION,
        needs_numbers: bool = False,
    ) -> None:
        space = self._images.need_space()
        work, settings = space.work, self._context.settings
        try:
            steps, edit = edits.edit_objects(work, frame, role, make, settings, needs_numbers)
        except InputError as miss:  # It is too common to be shown as an error.
            self._images.told.emit(str(miss))
            return
        work.history.add(*steps)
        moves = (edit.before == 0) | (edit.after == 0)
        if change := Change.at(edit.pixels[moves], edit.after[moves]):
            self._live.last_change.show(space, frame, change)
        self._images.told.emit(edit.summary)
