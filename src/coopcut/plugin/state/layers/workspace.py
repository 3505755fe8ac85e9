"""The layers that show one image's work, and pass what is painted on them back to it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
from napari.components import LayerList
from napari.layers import Labels, Layer, Shapes
from napari.utils.events import Event

from coopcut._shared.errors import InputError
from coopcut.measure.colors import colors_against
from coopcut.plugin.state.layers import regions, roles
from coopcut.plugin.state.layers.origin import NOTES, notes, role_of
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.history import Step
from coopcut.plugin.state.project.image_work import (
    OBJECTS,
    SCRIBBLES,
    SEGMENTATION,
    ImageWork,
    Window,
)


class Workspace:
    """Layers are held by identity, and stay here even if they are deleted from the viewer.

    The strokes' and the kept objects' layers share the work's arrays. The mask's has a copy, so
    that paint on it can be told from the mask.

    Attributes
    ----------
    start
        A Shapes layer with a box, or a Labels or probability layer to refine.
    object_label
        The last label in hand that was not the background's.
    colors
        Of the labels from 1 on. They stand out from the image.
    background
        The stroke that erasing on the mask stands for.
    chores
        Changes to the viewer's layers that can wait. napari stalls for each, so they take turns.
    """

    def __init__(
        self,
        layers: LayerList,
        source: LayerSource,
        work: ImageWork,
        strokes: Labels | None,
        poke: Callable[[], None],
    ) -> None:
        self.layers, self.source, self.work, self._poke = layers, source, work, poke
        self.start: Layer | None = None
        self.chores: list[Callable[[], None]] = []
        self.background: int | None = 1
        self.object_label = 2
        self.colors = colors_against(
            np.concatenate([layer.thumbnail[..., :3] for layer in source.layers])
        )
        self.own: dict[str, Labels] = {}
        self._arrays: dict[str, np.ndarray] = {}
        self._is_mask_painted = self._is_background_brush = False
        self._other_brush = max(
            roles.BRUSH, round(max(source.frame_shape) * roles.BACKGROUND_BRUSH)
        )
        work.on_write, work.on_edit = self._show, poke
        self._use(SCRIBBLES, strokes)
        self._use(SEGMENTATION)
        if work.has(OBJECTS):
            self._show(OBJECTS)
        self.scribbles.bounding_box.visible = not source.is_whole
        self._show_start()

    @property
    def scribbles(self) -> Labels:
        return self.own[SCRIBBLES]

    @property
    def segmentation(self) -> Labels:
        return self.own[SEGMENTATION]

    def array(self, role: str, frame: int | None = None) -> np.ndarray:
        return self.work.array(role, frame)

    def _use(self, role: str, layer: Labels | None = None) -> None:
        """Show a role in a new layer, or take its labels from one that exists."""
        if (old := self.own.get(role)) is not None:
            old.events.disconnect(self)
            del old.undo, old.redo
        if layer is None:
            array = self.work.unpacked(role)
            array = array.copy() if role == SEGMENTATION else array
            layer = roles.new_labels(self.source, role, array, self.colors)
        else:
            array = self.work.labels[role] = self.source.plain(layer.data)
            self.work.history.clear(older=_paint_step(layer))
            layer.colormap = ["transparent", *self.colors]
        self.own[role], self._arrays[role] = layer, array
        layer.metadata[NOTES] = notes(layer) | {"role": role, "used": True}
        roles.place(layer, self.source)
        # napari has no undo event, and its keys call these methods.
        layer.undo, layer.redo = self.undo, self.redo
        layer.events.paint.connect(self._on_paint)
        layer.events.data.connect(self._on_data)
        if role == SCRIBBLES:
            layer.events.set_data.connect(self._on_refresh)
            layer.events.selected_label.connect(self._on_label)
            if layer.brush_size == roles.NAPARI_BRUSH:
                layer.brush_size = roles.BRUSH

    def _show(self, role: str, frame: int | None = None, window: Window = ()) -> None:
        """Bring a layer up to date with the work."""
        if role not in self.own:
            self._use(role)
        self._fit(role)
        if role == SEGMENTATION:
            self._arrays[role][self.work.facts.at(frame)][window] = self.array(role, frame)[window]
        if role != SCRIBBLES and self.own[role] not in self.layers and self.work.has(role):
            roles.add_below(self.layers, self.own[role], self.scribbles)
        self.own[role].refresh(extent=False)

    def _fit(self, role: str, highest: int = 0) -> None:
        """Give a layer a type that holds its role's labels, and this one too."""
        array = self.work.unpacked(role, highest)
        if array.dtype != self._arrays[role].dtype:
            self._arrays[role] = array.copy() if role == SEGMENTATION else array
            with self.own[role].events.data.blocker(self._on_data):
                self.own[role].data = self.source.spread(self._arrays[role])

    def undo(self) -> None:
        self.absorb()
        self.work.history.undo()

    def redo(self) -> None:
        self.absorb()
        self.work.history.redo()

    def adopt(self, strokes: Labels) -> None:
        """Paint on another layer. The present one stays, hidden, unless it is empty."""
        old, was_empty = self.scribbles, not self.work.has(SCRIBBLES)
        self._use(SCRIBBLES, strokes)
        old.visible = False
        if was_empty:
            roles.remove(self.layers, old)
        self.appear()
        self._poke()

    def replace_work(self, other: ImageWork, *, put_aside: bool = True) -> None:
        """Take stored work, as one step. Labels that it replaces can stay in hidden layers."""
        self.restore_strokes_layer()
        for role in (SCRIBBLES, OBJECTS) if put_aside else ():
            present = self.array(role)
            if present[present != other.array(role)].any():
                layer = roles.new_labels(self.source, role, present.copy(), self.colors)
                layer.name, layer.visible = f"earlier {role}", False
                roles.add_below(self.layers, layer, self.segmentation)
        self.work.history.add(*edits.replace(self.work, other))
        self._show_start()

    def _show_start(self) -> None:
        if (layer := roles.new_start(self.source, self.work)) is not None:
            roles.add_below(self.layers, layer, self.scribbles)
        self.set_start(layer)

    def set_start(self, layer: Layer | None) -> None:
        """Start from this layer, and follow its changes."""
        self.start = layer
        if layer is not None:
            layer.events.data.connect(self.work.note_edit)
        if isinstance(layer, Labels):
            layer.events.paint.connect(self.work.note_edit)
            layer.events.set_data.connect(self._on_refresh)  # Undo has no event of its own.

    def _on_refresh(self) -> None:
        self._poke()

    def _on_label(self) -> None:
        label = self.scribbles.selected_label
        if label not in (0, self.background):
            self.object_label = label
        self._fit(SEGMENTATION, label)
        self.segmentation.selected_label = label
        self._poke()

    def _on_paint(self, event: Event) -> None:
        if event.source is self.segmentation:
            self._is_mask_painted = True
            self._poke()
        else:
            self.work.history.add(_paint_step(event.source))

    def _on_data(self, event: Event) -> None:
        """Someone assigned `layer.data`, so the steps in the history no longer apply."""
        layer = event.source
        role = next(role for role, other in self.own.items() if other is layer)
        self.work.history.clear()
        if role != SEGMENTATION and self.source.holds(layer.data):
            self._arrays[role] = self.work.labels[role] = self.source.plain(layer.data)
        else:  # That layer is theirs now. Ours goes on as it was.
            self.work.labels[role] = self.array(role).copy()
            self._use(role)
            roles.add_below(self.layers, self.own[role], layer)
        self.work.note_edit()

    def absorb(self) -> None:
        """Tell the work all that has changed in the layers."""
        boxes, self.work.initial = [], None
        if isinstance(start := self.start, Shapes):
            boxes = regions.outlines_of(start, self.source)
        elif start is not None:
            with suppress(InputError):  # A layer that no longer fits must not cost the strokes.
                self.work.initial = self.source.initial_mask(start)
        self.work.change(**self.source.describe(), boxes=boxes)
        if self._is_mask_painted:
            self._is_mask_painted = False
            for frame in range(self.source.frames):
                self.absorb_mask_paint(frame)
            if self.layers.selection.active is self.segmentation:
                self.take_brush(self.segmentation.selected_label)

    def absorb_mask_paint(self, frame: int) -> None:
        """Turn paint on the mask into strokes."""
        drawn = self._arrays[SEGMENTATION][self.work.facts.at(frame)]
        if (changed := drawn != self.array(SEGMENTATION, frame)).any():
            self.restore_strokes_layer()
            strokes = np.where(changed, drawn, self.array(SCRIBBLES, frame))
            strokes[changed & (drawn == 0)] = self.background or 0
            self.work.history.add(self.work.write(SCRIBBLES, frame, strokes))
            self._show(SEGMENTATION, frame)

    def restore_strokes_layer(self) -> None:
        """Bring back a deleted strokes layer, empty. Undo then brings back its strokes."""
        if self.scribbles not in self.layers:
            self.layers.append(self.scribbles)
            if steps := edits.erase(self.work, SCRIBBLES):
                self.work.history.add(*steps)

    def take_brush(self, label: int) -> None:
        self.restore_strokes_layer()
        self._fit(SCRIBBLES, label)
        # Objects can be thin and the background seldom is, so each has its own brush size.
        if self._is_background_brush != (label == self.background):
            self._is_background_brush = not self._is_background_brush
            size, self._other_brush = self._other_brush, self.scribbles.brush_size
            self.scribbles.brush_size = size
        self.layers.selection.active = self.scribbles
        self.scribbles.visible, self.scribbles.selected_label = True, label
        self.scribbles.mode = "paint"
        self._on_label()

    def look_like(self, other: "Workspace") -> None:
        """Show the mask as the user chose to on another image."""
        self.segmentation.contour = other.segmentation.contour
        if other.segmentation.opacity != roles.opacity(SEGMENTATION, other.colors):
            self.segmentation.opacity = other.segmentation.opacity

    def show_outlines(self, is_outlined: bool) -> None:
        for role in self.own.keys() - {SCRIBBLES}:
            self.own[role].contour = int(is_outlined)
            self.own[role].opacity = 1 if is_outlined else roles.opacity(role, self.colors)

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
        if self.start is not None and role_of(self.start) == roles.BOX:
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
        self.absorb()
        if self.start is not None and role_of(self.start) == roles.BOX:
            self.start.visible = False
        for role, layer in self.own.items():
            layer.visible = False
            if layer.name == role:
                layer.name = f"{role} of {self.source.image.name}"
        self.chores = [partial(self._remove_if_empty, role) for role in self.own]

    def _remove_if_empty(self, role: str) -> None:
        if not self.work.has(role):
            roles.remove(self.layers, self.own[role])

    def follow_layers(self) -> None:
        """Lie where the image does. Kept objects go with their layer, until Undo."""
        for layer in self.own.values():
            roles.place(layer, self.source)
        if self.work.has(OBJECTS) and self.own[OBJECTS] not in self.layers:
            self.work.history.add(*edits.erase(self.work, OBJECTS))


def _paint_step(layer: Labels) -> Step:
    return Step(partial(Labels.undo, layer), partial(Labels.redo, layer))
