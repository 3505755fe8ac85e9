"""Which image is being segmented. Each has its own workspace, so switching loses nothing."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils import notifications
from napari.utils.events import Event
from psygnal import Signal

from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut.plugin.state.layers import masks, opening, origin, regions, roles
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.layers.stroke_import import use_strokes_layer
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.project.facts import Facts
from coopcut.plugin.state.project.image_work import (
    OBJECTS,
    SCRIBBLES,
    SEGMENTATION,
    ImageWork,
    renumbered,
)
from coopcut.plugin.state.wording import in_window_words


class Images:
    """Follows the viewer's layers.

    Attributes
    ----------
    source, space
        What is chosen, and its workspace. A source that is too large has none, and a `refusal`.
    version
        Counts changes to the images' pixels.
    outdated
        Emitted when the pixels that were being segmented no longer are.
    closed
        Emitted with a work whose layers have gone.
    told
        Emitted with a line for the status.
    """

    outdated = Signal()
    closed = Signal(ImageWork)
    told = Signal(str)

    def __init__(self, context: Context) -> None:
        self._context, self._layers = context, context.viewer.layers
        self.source: LayerSource | None = None
        self.space: Workspace | None = None
        self.spaces: list[Workspace] = []
        self.refusal = ""
        self.version = 0
        self._new: list[Layer] = list(self._layers)
        self._left: list[Workspace] = []
        self._is_stale = True
        self._layers.events.inserted.connect(self._on_inserted)
        self._layers.events.removed.connect(self._on_change)
        self._layers.events.renamed.connect(self._on_change)

    @property
    def pictures(self) -> list[Image]:
        return origin.users_layers(self._layers, Image)

    @property
    def frame(self) -> int:
        """The time in view."""
        return self.space.source.frame_at(self._context.viewer.dims.point) if self.space else 0

    def need_source(self) -> LayerSource:
        if self.source is None:
            raise InputError("Open an image first.")
        return self.source

    def need_space(self) -> Workspace:
        if self.space is None:
            raise InputError(self.refusal or "Open an image first.")
        self.space.absorb()
        return self.space

    def reader(self, work: ImageWork, frame: int) -> Callable[[], np.ndarray]:
        """Return a function for any thread, which reads a frame of a work, open or not."""
        for space in self.spaces:
            if space.work is work:
                return space.source.reader(frame)
        assert work.facts.path is not None
        return partial(opening.read_closed, work.facts.path, work.facts, frame)

    def _on_inserted(self, event: Event) -> None:
        self._new.append(event.value)
        self._on_change()

    def _on_change(self) -> None:
        self._is_stale = True
        self._context.poke()

    def _on_pixels(self) -> None:
        self.version += 1
        self._on_change()

    def follow_layers(self) -> None:
        """Act on the layers that came and went, or else do one of the workspaces' chores."""
        waiting = [space for space in (self.space, *self._left) if space and space.chores]
        self._left = [space for space in self._left if space.chores]
        if waiting:
            self._context.poke()
        if not self._is_stale:
            if waiting:
                waiting[0].chores.pop(0)()
            return
        new = [layer for layer in self._new if layer in self._layers]
        self._new, self._is_stale = [], False
        self._drop_deleted()
        self._show_masks_as_labels(new)
        self._lay_masks_on_image(new)
        pictures = [layer for layer in self.pictures if not _is_named_strokes(layer)]
        arrived = [layer for layer in pictures if layer in new]
        strokes = list(filter(_are_unused_strokes, new))
        if self.source is None and pictures:
            active = self._layers.selection.active
            self.choose(active if active in pictures else pictures[-1])
        elif arrived and self.source is not None and arrived[-1] not in self.source.layers:
            # One of the same shape may be a probability map, or made from the present one.
            image = arrived[-1]
            is_next_file = origin.path_of(image) is not None and np.dtype(image.dtype).kind != "f"
            if is_next_file or strokes or origin.shape_of(image) != self.source.shape:
                self.choose(image)
            else:
                self.told.emit(f"To segment {image.name} instead, choose it as the Image.")
        if (space := self.space) is not None:
            space.follow_layers()
            for layer in strokes[-1:]:
                if layer is not space.scribbles and not space.work.has(SCRIBBLES):
                    try:
                        self.use_strokes(layer)
                    except InputError as error:
                        notifications.show_warning(in_window_words(f"{error} It was not used."))

    def _show_masks_as_labels(self, new: list[Layer]) -> None:
        """A mask that napari has opened as an Image would hide its photo, and be segmented."""
        pictures = [layer for layer in self.pictures if not _is_named_strokes(layer)]
        for layer in (layer for layer in pictures if layer in new and self._is_free(layer)):
            photos = [
                other for other in origin.alike_in_shape(layer, pictures) if other is not layer
            ]
            if not (photos and masks.is_mask_file(layer)):
                continue
            photos = [photo for photo in photos if not masks.is_mask_file(photo)]
            if photos:
                chosen = self.source and self.source.image
                labels = masks.as_labels(layer, chosen if chosen in photos else photos[-1])
                self._layers.remove(layer)
                self._layers.append(labels)
                self.told.emit(
                    f"Opened {layer.name} as a mask. To edit it, take a tool under Review."
                )

    def _lay_masks_on_image(self, new: list[Layer]) -> None:
        """A mask's file may say less of its place than its image's does."""
        if (source := self.source) is not None:
            for layer in new:
                is_from_file = isinstance(layer, Labels) and "path" in origin.notes(layer)
                if is_from_file and origin.shape_of(layer) == source.whole_shape:
                    roles.place(layer, source.whole())

    def close(self, source: LayerSource) -> None:
        """Remove an image and the layers that were made on it."""
        self.close_work(source)
        for layer in source.layers:
            roles.remove(self._layers, layer)
        self._drop_deleted()

    def close_work(self, source: LayerSource) -> None:
        """Remove the layers that were made on an image, and choose it no longer."""
        for space in [space for space in self.spaces if space.source.image in source.layers]:
            space.absorb()
            self._drop(space)
            start = [space.start] if origin.role_of(space.start) else []
            for layer in (*space.own.values(), *start):
                roles.remove(self._layers, layer)
        if self.source is not None and self.source.image in source.layers:
            self.source = None
            self._on_change()

    def _drop(self, space: Workspace) -> None:
        self.spaces.remove(space)
        if space is self.space:
            self._leave()
        study = self._context.study
        if not (study.is_begun and study.is_worth_keeping(space.work)):
            study.works.remove(space.work)
        self.closed.emit(space.work.close())

    def use_strokes(self, layer: Layer) -> None:
        use_strokes_layer(self.need_space(), layer, self.spaces)

    def _drop_deleted(self) -> None:
        for space in list(self.spaces):
            if space.start is not None and space.start not in self._layers:
                space.start = None
            if (left := self._remains(space.source)) is not None:
                space.source = left
            else:
                self._drop(space)
        self.source = self.source and self._remains(self.source)
        self.refusal = self.refusal if self.source else ""

    def _remains(self, source: LayerSource) -> LayerSource | None:
        there = [layer for layer in source.layers if layer in self._layers]
        layers = tuple(layer for layer in there if origin.shape_of(layer) == source.shape)
        return replace(source, layers=layers) if layers else None

    def _leave(self) -> None:
        self.outdated.emit()
        space, self.space = self.space, None
        if space is not None:
            space.withdraw()
            self._left.append(space)

    def show(self, work: ImageWork, image: Image) -> ImageWork:
        """Choose an image with stored work. Return that, or the open work that has taken it in."""
        source, works = LayerSource.of(work.facts, image, self.pictures), self._context.study.works
        works[:] = [*(other for other in works if other is not work), work]
        self.choose(image, source)
        if (space := self.need_space()).work is not work:
            works.remove(work)
            space.replace_work(work)
        return space.work

    def choose(self, image: Image, source: LayerSource | None = None) -> None:
        """Work on an image, as it was last left or else as guessed."""
        before, is_stored = self.source, source is not None
        known = [space.source for space in self.spaces if image in space.source.layers]
        if before is not None and not np.array_equal(before.image.extent.world, image.extent.world):
            regions.look_at(image, self._context.viewer)
        source = source or (known[-1] if known else self._guess(image))
        if before is not None and not known and image.ndim > before.image.ndim:
            self._centre(source)
        if before is not None and not set(before.layers) & set(source.layers):
            # The Colour widget's layers would hide the next image too.
            made_of = str(before.image.unique_id)
            for layer in self._layers:
                if layer in before.layers or origin.notes(layer).get("of") == made_of:
                    layer.visible = False
            for layer in source.layers:
                layer.visible = True
        self.use(source, bring_work=not is_stored)
        if not known and (remarks := origin.notes(image).get("remarks")):
            self.told.emit(remarks)

    def _centre(self, source: LayerSource) -> None:
        """A volume that joins flat images would open at its first slice, which is often blank."""
        middle = source.image.data_to_world([size // 2 for size in source.shape])
        for axis in source.along("Z"):
            self._context.viewer.dims.set_point(axis - len(source.axes), middle[axis])

    def _closed_works(self, image: Image) -> list[ImageWork]:
        closed = self._context.study.closed
        return [work for work in closed if origin.is_image_of(work.facts, image)]

    def _guess(self, image: Image) -> LayerSource:
        if works := self._closed_works(image):
            return LayerSource.of(works[-1].facts, image, self.pictures)
        source = LayerSource.guess(
            image, [layer for layer in self._layers if layer is image or self._is_free(layer)]
        )
        shapes = [origin.shape_of(layer) for layer in self._unused_strokes()]
        # Strokes on every plane of a short first axis say that it is not channels.
        if source.axes == "CYX" and source.shape in shapes and not origin.notes(image).get("axes"):
            source = replace(source, axes="ZYX")
        viewer = self._context.viewer
        if source.is_lazy and not shapes and viewer.dims.ndisplay == 2:
            region = regions.viewed_region(source, viewer)
            if all(start < stop for start, stop in region):
                viewed = replace(source, region=region)
                # A slab through a volume that is not zoomed into is no region that anyone chose.
                if any(region[axis] != source.region[axis] for axis in source.along("YX")):
                    source = viewed if viewed.pixels <= limits.MAX_PIXELS else source
        return source

    def _is_free(self, layer: Layer) -> bool:
        return not any(layer in space.source.layers for space in self.spaces)

    def _unused_strokes(self) -> list[Labels]:
        return [
            layer
            for layer in self._layers
            if isinstance(layer, Labels) and _are_unused_strokes(layer)
        ]

    def use(self, source: LayerSource, bring_work: bool = True) -> None:
        """Work on these pixels. A new region or channel axis gets new layers, with the old work."""
        old, background = self.space, self._context.settings.background
        self.source, self.refusal = source, ""
        self._context.poke()
        for layer in source.layers:
            layer.events.data.connect(self._on_pixels)
            for name in (*origin.GEOMETRY, "blending"):
                getattr(layer.events, name).connect(self._on_change)
        same = [
            space for space in [*self.spaces, old] if space and _share_layers(space.source, source)
        ]
        if same and same[-1] is old:
            if old.source.axes != source.axes:
                self.outdated.emit()
                old.work.change(
                    carried=[], locked=list(range(source.frames) if old.work.locked else ())
                )
                old.work.solved.clear()
            old.source = source
            old.absorb()
            return
        self._leave()
        try:
            source.check_size()
        except InputError as error:
            reason = str(error).partition(" Crop it")[0]
            self.refusal = f"{reason} Crop it: zoom in and choose Use view, or use a box."
            return
        space = same[-1] if same else self._new_space(source)
        if old is not None and not same:
            space.look_like(old)
        space.source = source
        space.absorb()
        if bring_work and old is not None and old.source.image in source.layers:
            self._bring_work(old, space, is_new=not same)
        self.spaces = [*(other for other in self.spaces if other is not space), space]
        self.space, works = space, self._context.study.works
        works[:] = [*(other for other in works if other is not space.work), space.work]
        space.appear()
        label = space.scribbles.selected_label
        is_background = label in (0, background)
        space.take_brush(first_object(background) if is_background else label)

    def _new_space(self, source: LayerSource) -> Workspace:
        """Show the study's work on these pixels, or begin one with any strokes that wait."""
        strokes = None
        for work in reversed(self._closed_works(source.image)):
            if work.facts.footprint == source.footprint:
                break
        else:
            work = ImageWork(Facts(**source.describe()))
            fitting = [layer for layer in self._unused_strokes() if source.holds(layer.data)]
            strokes = fitting[-1] if fitting else None
        return Workspace(self._layers, source, work, strokes, self._context.poke)

    def _bring_work(self, old: Workspace, new: Workspace, is_new: bool) -> None:
        """Copy strokes, kept objects and locks where two workspaces on one image overlap."""
        # Strokes on a channel axis have no one slice to go back to.
        if not is_new and old.source.axes.find("C") != new.source.axes.find("C"):
            return
        steps, point = [], self._context.viewer.dims.point
        for role in (role for role in (SCRIBBLES, OBJECTS) if role in old.own):
            present = new.array(role)
            moved = regions.move_labels(old.array(role), old.source, new.source, point)
            if role == OBJECTS:
                moved = renumbered(moved, present)
            merged = np.where(moved > 0, moved, present)
            if not np.array_equal(merged, present):
                steps.append(new.work.write(role, None, merged))
        if old.work.locked and old.source.axes == new.source.axes:
            mask = old.array(SEGMENTATION)
            moved, is_covered = (
                regions.move_labels(labels, old.source, new.source, point)
                for labels in (mask, np.ones(mask.shape, bool))
            )
            merged = np.where(is_covered, moved, new.array(SEGMENTATION))
            steps += [
                new.work.set_lock(frame, merged[new.source.at(frame)]) for frame in old.work.locked
            ]
        if steps:
            new.work.history.add(*steps)

    def set_spacing(
        self, work: ImageWork, sizes: dict[str, float], unit: str, is_typed: bool
    ) -> None:
        """Give any work a pixel size, on which its mask depends."""
        work.change(spacing=sizes, unit=unit, is_spacing_typed=is_typed)
        work.solved.clear()
        work.note_edit()
        for space in (space for space in self.spaces if space.work is work):
            space.source = space.source.sized(sizes, unit, is_typed)
            self.source = space.source if space is self.space else self.source

    def change(self, **changes: Any) -> None:
        """Change the chosen source's channels, axes, region or spacing."""
        source = replace(self.need_source(), **changes)
        if not source.layers:
            raise InputError("Leave at least one channel ticked.")
        if source.axes not in origin.possible_axes(source.image) or (
            "C" in source.axes and any(layer.rgb for layer in source.layers)
        ):
            raise InputError(f"{source.image.name} cannot have the axes {source.axes}.")
        if source.region is None or any(start >= stop for start, stop in source.region):
            raise InputError(f"That region holds no pixel of {source.image.name}.")
        spans = zip(source.axes, source.region, source.shape, strict=True)
        region = tuple((0, size) if letter in "TC" else span for letter, span, size in spans)
        self.use(replace(source, region=region))


def first_object(background: int | None) -> int:
    return 3 if background == 2 else 2


def _is_named_strokes(layer: Layer) -> bool:
    return isinstance(layer, Labels | Image) and layer.name.lower().startswith(SCRIBBLES)


def _are_unused_strokes(layer: Layer) -> bool:
    return _is_named_strokes(layer) and not origin.notes(layer).get("used")


def _share_layers(one: LayerSource, other: LayerSource) -> bool:
    return one.footprint == other.footprint and bool(set(one.layers) & set(other.layers))
