"""One image's strokes, mask and kept objects, as layers with one undo history."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from napari.components import LayerList
from napari.layers import Labels, Layer
from napari.utils.events import Event

from coopcut.plugin.state.layers import roles
from coopcut.plugin.state.layers.history import History, Step
from coopcut.plugin.state.layers.origin import NOTES, notes
from coopcut.plugin.state.layers.roles import OBJECTS, SCRIBBLES, SEGMENTATION
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.project.run_lengths import RunLengths


class Solved(NamedTuple):
    """The key of the request that a mask answers, and how many pieces it left out."""

    key: object
    left_out: int


class Workspace:
    """Layers are held by identity, and stay here even if they are deleted from the viewer.

    Attributes
    ----------
    start
        A Shapes layer with a box, or a Labels or probability layer to refine.
    carried
        For frames of a time series, the neighbouring frame whose mask each starts from.
    locked
        The frames whose mask is locked, so that a stroke changes only what it touches.
    solved
        The frames whose mask is settled.
    edits
        Counts the user's changes.
    background
        The stroke that erasing on the mask stands for.
    chores
        Changes to the viewer's layers that can wait. napari stalls for each, so they take turns.
    """

    def __init__(
        self,
        layers: LayerList,
        source: LayerSource,
        strokes: Labels | None,
        poke: Callable[[], None],
    ) -> None:
        self.layers, self.source, self._poke = layers, source, poke
        self.history = History(self.absorb_paint, self.note_edit)
        self.start: Layer | None = None
        self.carried: dict[int, int] = {}
        self.solved: dict[int, Solved] = {}
        self.locked: set[int] = set()
        self.edits = 0
        self.chores: list[Callable[[], None]] = []
        self.background: int | None = 1
        self.own: dict[str, Labels] = {}
        self._arrays: dict[str, np.ndarray] = {}
        # The mask as it was last shown. Where the layer differs, someone has painted on it.
        self._shown = np.zeros(source.plain_shape, np.uint16)
        self._is_mask_painted = self._is_background_brush = False
        self._other_brush = max(
            roles.BRUSH, round(max(source.frame_shape) * roles.BACKGROUND_BRUSH)
        )
        self._use(SCRIBBLES, strokes or roles.new_labels(source, SCRIBBLES))
        self._use(SEGMENTATION, roles.new_labels(source, SEGMENTATION))
        self.scribbles.bounding_box.visible = not source.is_whole
        if strokes is not None:
            self.history.inherit(strokes)

    @property
    def scribbles(self) -> Labels:
        return self.own[SCRIBBLES]

    @property
    def segmentation(self) -> Labels:
        return self.own[SEGMENTATION]

    def array(self, role: str, frame: int | None = None) -> np.ndarray:
        """Return a plain view of a layer's data, or of one frame."""
        if role not in self.own:
            return np.broadcast_to(np.uint16(0), self.array(SCRIBBLES, frame).shape)
        plain = self._arrays[role]
        return plain if frame is None else plain[self.source.at(frame)]

    @property
    def has_objects_layer(self) -> bool:
        return self.own.get(OBJECTS) in self.layers

    def has_work(self) -> bool:
        return any(self.array(role).any() for role in self.own if role != SEGMENTATION)

    def note_edit(self) -> None:
        self.edits += 1
        self._poke()

    def _use(self, role: str, layer: Labels) -> None:
        if (old := self.own.get(role)) is not None:
            self._release(old)
        self.own[role], self._arrays[role] = layer, self.source.plain(layer.data)
        layer.metadata[NOTES] = notes(layer) | {"role": role, "used": True}
        roles.place(layer, self.source)
        self.history.serve(layer)
        layer.events.paint.connect(self._on_paint)
        layer.events.data.connect(self._on_data)
        if role == SCRIBBLES:
            layer.colormap = roles.style(role)["colormap"]
            layer.events.set_data.connect(self._on_refresh)
            layer.events.selected_label.connect(self._on_label)
            if layer.brush_size == roles.NAPARI_BRUSH:
                layer.brush_size = roles.BRUSH

    def _release(self, layer: Labels) -> None:
        layer.events.disconnect(self)
        self.history.release(layer)

    def adopt(self, strokes: Labels) -> None:
        """Paint on another layer. The present one stays, hidden, unless it is empty."""
        old, was_empty = self.scribbles, not self.array(SCRIBBLES).any()
        self._use(SCRIBBLES, strokes)
        self.history.inherit(strokes)
        old.visible = False
        if was_empty:
            roles.remove(self.layers, old)
        self.appear()
        self._poke()

    def _on_refresh(self) -> None:
        self._poke()

    def _on_label(self) -> None:
        label = self.scribbles.selected_label
        self._widen(SEGMENTATION, label)
        self.segmentation.selected_label = label
        self._poke()

    def _on_paint(self, event: Event) -> None:
        if event.source is self.segmentation:
            self._is_mask_painted = True
            self._poke()
        else:
            self.history.add_paint(event.source)

    def _on_data(self, event: Event) -> None:
        """Someone assigned `layer.data`, so the steps in the history no longer apply."""
        layer = event.source
        role = next(role for role, other in self.own.items() if other is layer)
        self.history.clear()
        if role != SEGMENTATION and self.source.holds(layer.data):
            self._arrays[role] = self.source.plain(layer.data)
        else:  # That layer is theirs now. Ours goes on as it was.
            self._use(role, roles.new_labels(self.source, role, self._arrays[role].copy()))
            roles.add_below(self.layers, self.own[role], layer)
        self.note_edit()

    def _widen(self, role: str, highest: int) -> None:
        array = self._arrays[role]
        if highest > np.iinfo(array.dtype).max:
            wider = np.promote_types(array.dtype, np.min_scalar_type(highest))
            self._arrays[role] = array.astype(wider)
            self._shown = self._shown.astype(wider) if role == SEGMENTATION else self._shown
            with self.own[role].events.data.blocker(self._on_data):
                self.own[role].data = self.source.spread(self._arrays[role])

    def write(self, role: str, frame: int | None, labels: np.ndarray) -> Step:
        """Replace one frame of a layer, or all. Add the step to the history to allow undo."""
        if role not in self.own:
            self._use(role, roles.new_labels(self.source, role))
        where = np.flatnonzero(self.array(role, frame) != labels)
        old, new = self.array(role, frame).flat[where], labels.flat[where]
        self._widen(role, int(new.max(initial=0)))

        def put(values: np.ndarray) -> None:
            self.array(role, frame).flat[where] = values
            if role == SEGMENTATION:
                self._shown[... if frame is None else self.source.at(frame)].flat[where] = values
                self.solved = {
                    index: was for index, was in self.solved.items() if frame not in (None, index)
                }
            self._refresh(role)

        put(new)
        return Step(lambda: put(old), lambda: put(new))

    def set_lock(self, frame: int, mask: np.ndarray | None) -> Step:
        """Lock a frame with this mask, or unlock it. Add the step to the history to allow undo."""

        def put(locked: RunLengths | None) -> None:
            self.solved.pop(frame, None)
            if locked is None:
                self.locked.discard(frame)
            else:
                self.locked.add(frame)
                self.write(SEGMENTATION, frame, np.asarray(locked))

        old = RunLengths.of(self.mask(frame)) if frame in self.locked else None
        new = None if mask is None else RunLengths.of(mask)
        put(new)
        return Step(partial(put, old), partial(put, new))

    def set_start(self, layer: Layer | None) -> None:
        """Start from this layer, and follow its changes."""
        self.start = layer
        if layer is not None:
            layer.events.data.connect(self.note_edit)
        if isinstance(layer, Labels):
            layer.events.paint.connect(self.note_edit)
            layer.events.set_data.connect(self._on_refresh)  # Undo has no event of its own.
        self.note_edit()

    def _refresh(self, role: str) -> None:
        if role != SCRIBBLES:
            roles.add_below(self.layers, self.own[role], self.scribbles)
        self.own[role].refresh(extent=False)

    def mask(self, frame: int) -> np.ndarray:
        return self._shown[self.source.at(frame)]

    def show_mask(self, frame: int, mask: np.ndarray) -> None:
        self._absorb(frame)
        self.solved.pop(frame, None)
        if not np.array_equal(self.mask(frame), mask):
            self._widen(SEGMENTATION, int(mask.max()))
            self.mask(frame)[...] = self.array(SEGMENTATION, frame)[...] = mask
            self._refresh(SEGMENTATION)

    def correct_mask(self, frame: int, mask: np.ndarray) -> Step:
        """Do as `show_mask` does, in a way that can be undone."""
        self._absorb(frame)
        return self.write(SEGMENTATION, frame, mask)

    def absorb_paint(self) -> None:
        """Turn paint on the mask into strokes, and move the brush to where it belongs."""
        if self._is_mask_painted:
            self._is_mask_painted = False
            for frame in range(self.source.frames):
                self._absorb(frame)
            if self.layers.selection.active is self.segmentation:
                self.take_brush(self.segmentation.selected_label)

    def _absorb(self, frame: int) -> None:
        drawn, shown = self.array(SEGMENTATION, frame), self.mask(frame)
        if (changed := drawn != shown).any():
            self.restore_strokes_layer()
            strokes = np.where(changed, drawn, self.array(SCRIBBLES, frame))
            strokes[changed & (drawn == 0)] = self.background or 0
            self.history.add(self.write(SCRIBBLES, frame, strokes))
            drawn[...] = shown
            self._refresh(SEGMENTATION)

    def restore_strokes_layer(self) -> None:
        """Bring back a deleted strokes layer, empty. Undo then brings back its strokes."""
        if self.scribbles not in self.layers:
            self.layers.append(self.scribbles)
            self.clear_strokes(None)

    def clear_strokes(self, frame: int | None) -> None:
        if (strokes := self.array(SCRIBBLES, frame)).any():
            self.history.add(self.write(SCRIBBLES, frame, np.zeros_like(strokes)))

    def take_brush(self, label: int) -> None:
        self.restore_strokes_layer()
        self._widen(SCRIBBLES, label)
        # Objects can be thin and the background seldom is, so each has its own brush size.
        if self._is_background_brush != (label == self.background):
            self._is_background_brush = not self._is_background_brush
            self.scribbles.brush_size, self._other_brush = (
                self._other_brush,
                self.scribbles.brush_size,
            )
        self.layers.selection.active = self.scribbles
        self.scribbles.visible, self.scribbles.selected_label = True, label
        self.scribbles.mode = "paint"
        self._on_label()

    def look_like(self, other: "Workspace") -> None:
        """Show the mask as the user chose to on another image."""
        self.segmentation.contour = other.segmentation.contour
        self.segmentation.opacity = other.segmentation.opacity

    def appear(self) -> None:
        """Show the layers, with the strokes on top."""
        if self.scribbles not in self.layers:
            self.layers.append(self.scribbles)
        self.chores = [self._add_mask_layer]
        self._arrange()

    def _add_mask_layer(self) -> None:
        roles.add_below(self.layers, self.segmentation, self.scribbles)
        self._arrange()

    def _arrange(self) -> None:
        if self.start is not None and notes(self.start).get("role") == roles.BOX:
            self.start.visible = True
        top = max(map(self.layers.index, self.source.layers))
        for role, layer in sorted(self.own.items(), key=lambda item: item[0] == SCRIBBLES):
            if layer in self.layers:
                if not layer.visible:  # Setting it again would take the brush away.
                    layer.visible = True
                if layer.name.startswith((f"{role} [", f"{role} of ")) and role not in self.layers:
                    layer.name = role
                if self.layers.index(layer) < top:
                    self.layers.move(self.layers.index(layer), len(self.layers))
                    top = max(map(self.layers.index, self.source.layers))

    def withdraw(self) -> None:
        """Hide the layers, or take them away if nothing is on them."""
        self.absorb_paint()
        if self.start is not None and notes(self.start).get("role") == roles.BOX:
            self.start.visible = False
        for role, layer in self.own.items():
            layer.visible = False
            if layer.name == role:
                layer.name = f"{role} of {self.source.image.name}"
        self.chores = [partial(self._remove_if_empty, role) for role in self.own]

    def _remove_if_empty(self, role: str) -> None:
        if not self.array(role).any():
            roles.remove(self.layers, self.own[role])

    def follow_image(self) -> None:
        for layer in self.own.values():
            roles.place(layer, self.source)
