"""Which image is being segmented. Each has its own workspace, so switching loses nothing."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Image, Labels, Layer
from napari.utils import notifications

from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut.plugin.state import origin, regions
from coopcut.plugin.state.layers import OBJECTS, SCRIBBLES
from coopcut.plugin.state.source import Source
from coopcut.plugin.state.workspace import Workspace

if TYPE_CHECKING:
    from coopcut.plugin.state.session import Session

_GEOMETRY = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")


class Images:
    """Follows the viewer's layers.

    Attributes
    ----------
    source, space
        What is chosen, and its workspace. A source that is too large has none, and a `refusal`.
    version
        Counts changes to the images' pixels.
    """

    def __init__(self, session: "Session") -> None:
        self._session, self._layers = session, session.viewer.layers
        self.source: Source | None = None
        self.space: Workspace | None = None
        self.spaces: list[Workspace] = []
        self.refusal = ""
        self.version = 0
        self._new: list[Layer] = list(self._layers)
        self._is_stale = True
        self._layers.events.inserted.connect(self._on_inserted)
        self._layers.events.removed.connect(self._on_removed)
        self._layers.events.renamed.connect(self._on_change)

    @property
    def pictures(self) -> list[Image]:
        return [layer for layer in self._layers if origin.is_picture(layer)]

    def _on_inserted(self, event: Any) -> None:
        self._new.append(event.value)
        self._on_change()

    def _on_removed(self) -> None:
        self._session.recovery.hurry()  # Closing the window removes every layer.
        self._on_change()

    def _on_change(self) -> None:
        self._is_stale = True
        self._session.poke()

    def _on_pixels(self) -> None:
        self.version += 1
        self._on_change()

    def follow_layers(self) -> None:
        if not self._is_stale:
            return
        new = [it for it in self._new if it in self._layers]
        self._new, self._is_stale = [], False
        self._drop_deleted()
        pictures = [it for it in self.pictures if not _is_named_strokes(it)]
        arrived = [it for it in pictures if it in new]
        strokes = [it for it in new if _is_named_strokes(it) and not origin.notes(it).get("used")]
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
                self._session.tell(f"To segment {image.name} instead, choose it as the Image.")
        if (space := self.space) is not None:
            space.follow_image()
            for layer in strokes[-1:]:
                if layer is not space.scribbles and not space.array(SCRIBBLES).any():
                    self._offer(layer)

    def _offer(self, layer: Layer) -> None:
        from coopcut.plugin.state.importing import use_strokes_layer

        try:
            use_strokes_layer(self._session, layer)
        except InputError as error:
            notifications.show_warning(f"{error} It was left as it is.")

    def _drop_deleted(self) -> None:
        for space in list(self.spaces):
            if space.start is not None and space.start not in self._layers:
                space.start = None
            if (left := self._remains(space.source)) is not None:
                space.source = left
            else:
                self._session.recovery.save(space)
                self.spaces.remove(space)
                if space is self.space:
                    self._leave()
        self.source = self.source and self._remains(self.source)
        self.refusal = self.refusal if self.source else ""

    def _remains(self, source: Source) -> Source | None:
        there = [it for it in source.layers if it in self._layers]
        layers = tuple(it for it in there if origin.shape_of(it) == source.shape)
        return replace(source, layers=layers) if layers else None

    def _leave(self) -> None:
        self._session.live.reset()
        space, self.space = self.space, None
        if space is not None:
            space.withdraw()

    def choose(self, image: Image) -> None:
        """Work on an image, as it was last left or else as guessed."""
        before = self.source
        known = [it.source for it in self.spaces if image in it.source.layers]
        if before is not None and not np.array_equal(before.image.extent.world, image.extent.world):
            regions.look_at(image, self._session.viewer)
        source = known[-1] if known else self._guess(image)
        if before is not None and not known and image.ndim > before.image.ndim:
            self._centre(source)
        if before is not None and not set(before.layers) & set(source.layers):
            for layer in before.layers:
                layer.visible = False
            for layer in source.layers:
                layer.visible = True
        self.use(source)

    def _centre(self, source: Source) -> None:
        """A volume that joins flat images would open at its first slice, which is often blank."""
        middle = source.image.data_to_world([size // 2 for size in source.shape])
        for axis in source.along("Z"):
            self._session.viewer.dims.set_point(axis - len(source.axes), middle[axis])

    def _guess(self, image: Image) -> Source:
        source = Source.guess(
            image, [it for it in self._layers if it is image or self._is_free(it)]
        )
        shapes = [origin.shape_of(it) for it in self._unused_strokes()]
        # Strokes on every plane of a short first axis say that it is not channels.
        if source.axes == "CYX" and source.shape in shapes and not origin.notes(image).get("axes"):
            source = replace(source, axes="ZYX")
        viewer = self._session.viewer
        if source.is_lazy and not shapes and viewer.dims.ndisplay == 2:
            region = regions.viewed_region(source, viewer)
            if all(start < stop for start, stop in region):
                viewed = replace(source, region=region)
                # A slab through a volume that is not zoomed into is no region that anyone chose.
                if any(region[it] != source.region[it] for it in source.along("YX")):
                    source = viewed if viewed.pixels <= limits.MOST_PIXELS else source
        return source

    def _is_free(self, layer: Layer) -> bool:
        return not any(layer in it.source.layers for it in self.spaces)

    def _unused_strokes(self) -> list[Labels]:
        named = [it for it in self._layers if isinstance(it, Labels) and _is_named_strokes(it)]
        return [it for it in named if not origin.notes(it).get("used")]

    def use(self, source: Source) -> None:
        """Work on these pixels. A new region or channel axis gets new layers, with the old work."""
        old, session = self.space, self._session
        self.source, self.refusal = source, ""
        session.poke()
        for layer in source.layers:
            layer.events.data.connect(self._on_pixels)
            for name in _GEOMETRY:
                getattr(layer.events, name).connect(self._on_change)
        same = [it for it in [*self.spaces, old] if it and _share_layers(it.source, source)]
        if same and same[-1] is old:
            if old.source.axes != source.axes:
                session.live.reset()
                old.carried = {}
                old.solved.clear()
            old.source = source
            return
        self._leave()
        try:
            source.check_size()
        except InputError as error:
            reason = str(error).partition(" Crop it")[0]
            self.refusal = f"{reason} Crop it: zoom in and press Use view, or use a box."
            return
        space = same[-1] if same else self._new_space(source)
        if old is not None and old.source.image in source.layers:
            self._bring_work(old, space, is_new=not same)
        self.spaces = [*(it for it in self.spaces if it is not space), space]
        self.space, space.source = space, source
        space.appear()
        label = space.scribbles.selected_label
        is_background = label in (0, session.settings.background)
        space.take_brush(first_object(session.settings.background) if is_background else label)

    def _new_space(self, source: Source) -> Workspace:
        fitting = [it for it in self._unused_strokes() if source.holds(it.data)]
        return Workspace(self._layers, source, fitting[-1] if fitting else None, self._session.poke)

    def _bring_work(self, old: Workspace, new: Workspace, is_new: bool) -> None:
        """Copy strokes and kept objects where two workspaces on one image overlap."""
        # Strokes on a channel axis have no one slice to go back to.
        if not is_new and old.source.axes.find("C") != new.source.axes.find("C"):
            return
        steps, point = [], self._session.viewer.dims.point
        for role in (it for it in (SCRIBBLES, OBJECTS) if it in old.own):
            present = new.array(role)
            moved = regions.move_labels(old.array(role), old.source, new.source, point)
            if role == OBJECTS:
                moved = _renumbered(moved, present)
            merged = np.where(moved > 0, moved, present)
            if not np.array_equal(merged, present):
                steps.append(new.write(role, None, merged))
        if steps:
            new.history.add(*steps)

    def change(self, **changes: Any) -> None:
        """Change the chosen source's channels, axes, region or spacing."""
        if self.source is None:
            raise InputError("Open an image first.")
        source = replace(self.source, **changes)
        if not source.layers:
            raise InputError("Leave at least one channel ticked.")
        if source.axes not in origin.possible_axes(source.image) or (
            "C" in source.axes and any(layer.rgb for layer in source.layers)
        ):
            raise InputError(f"{source.image.name} cannot have the axes {source.axes}.")
        spans = zip(source.axes, source.region, source.shape, strict=True)
        region = tuple((0, size) if letter in "TC" else span for letter, span, size in spans)
        self.use(regions.within(source, region))


def first_object(background: int | None) -> int:
    return 3 if background == 2 else 2


def _renumbered(arriving: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Number arriving objects after those present, leaving out any that are there already."""
    if not present.any():
        return arriving
    values = np.setdiff1d(arriving[arriving > 0], arriving[present > 0])
    numbers = int(present.max()) + 1 + np.searchsorted(values, arriving)
    return np.isin(arriving, values) * numbers


def _is_named_strokes(layer: Layer) -> bool:
    return isinstance(layer, Labels | Image) and layer.name.lower().startswith(SCRIBBLES)


def _share_layers(one: Source, other: Source) -> bool:
    return one.footprint == other.footprint and bool(set(one.layers) & set(other.layers))
