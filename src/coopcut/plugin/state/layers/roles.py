"""Making and arranging the plugin's layers."""

from contextlib import nullcontext
from typing import Any

import numpy as np
from napari.components import LayerList
from napari.layers import Image, Labels, Layer, Shapes

from coopcut.measure.colors import LABEL_COLORS
from coopcut.plugin.state.layers.origin import NOTES
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.project.image_work import OBJECTS, SCRIBBLES, SEGMENTATION, ImageWork

BOX, INITIAL = "box", "initial"
BRUSH = 3
NAPARI_BRUSH = 10
BACKGROUND_BRUSH = 1 / 150  # of the image's side
OPACITIES = {SCRIBBLES: 0.85, SEGMENTATION: 0.45, OBJECTS: 0.5}


def style(role: str) -> dict[str, Any]:
    """Return a Labels layer's look, and the note of its role."""
    named = {"name": role, "metadata": {NOTES: {"role": role}}}
    return mask_style() | named | {"opacity": OPACITIES[role]}


def opacity(role: str, colors: list[str]) -> float:
    """A strongly coloured image, which has changed the colours, also tints a thin veil of them."""
    return OPACITIES[role] if colors == list(LABEL_COLORS) else max(OPACITIES[role], 0.75)


def new_labels(source: LayerSource, role: str, plain: np.ndarray, colors: list[str]) -> Labels:
    look = style(role) | {"colormap": ["transparent", *colors], "opacity": opacity(role, colors)}
    layer = Labels(source.spread(plain), multiscale=False, **look, **source.placement())
    layer.brush_size = BRUSH
    return layer


def mask_style() -> dict[str, Any]:
    """Return the look in which each label has the colour that it has in reports."""
    return {"colormap": ["transparent", *LABEL_COLORS], "opacity": OPACITIES[OBJECTS]}


def new_box(source: LayerSource) -> Shapes:
    """Return a layer for boxes, on the whole image."""
    return new_shapes(BOX, max(source.frame_shape), source.whole().placement())


def new_shapes(role: str, side: int, placement: dict[str, Any]) -> Shapes:
    return Shapes(
        name=role,
        ndim=len(placement["scale"]),
        face_color="transparent",
        edge_color="yellow",
        edge_width=max(1, side / 400),
        metadata={NOTES: {"role": role}},
        **placement,
    )


def new_start(source: LayerSource, work: ImageWork) -> Layer | None:
    """Return a layer that shows a work's box or initial mask, if it has one."""
    if work.facts.boxes:
        box = new_box(source)
        for outline in work.facts.boxes:
            corners = [box.world_to_data(source.image.data_to_world(point)) for point in outline]
            box.add(np.array(corners), shape_type="rectangle" if len(corners) == 4 else "path")
        return box
    if (initial := work.initial) is None:
        return None
    if initial.shape == source.frame_shape and (time := work.facts.time_axis) is not None:
        initial = np.broadcast_to(np.expand_dims(initial, time), source.plain_shape)
    data = source.spread(source.crop(initial, "The saved initial mask"))
    kind, notes = Image if initial.dtype.kind == "f" else Labels, {NOTES: {"role": INITIAL}}
    return kind(data, name=INITIAL, visible=False, metadata=notes, **source.placement())


def place(layer: Layer, source: LayerSource, frame: int = 0) -> None:
    for name, value in source.placement(frame).items():
        now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not (now == value if isinstance(value, tuple) else np.array_equal(now, value)):
            setattr(layer, name, value)


def add_below(layers: LayerList, layer: Layer, above: Layer) -> None:
    """Add a layer if it is missing, and leave the brush where it is."""
    if layer not in layers:
        insert(layers, layers.index(above) if above in layers else len(layers), layer)


def insert(layers: LayerList, index: int, layer: Layer) -> None:
    selected = list(layers.selection)
    # napari redraws as it inserts, before its list has a row for where the top layer now is.
    with layers[-1].events.blocker() if layers else nullcontext():
        layers.insert(index, layer)
    layers.selection = selected


def remove(layers: LayerList, layer: Layer | None) -> None:
    if layer is not None and layer in layers:
        selected = [other for other in layers.selection if other is not layer]
        layers.remove(layer)
        if selected:
            layers.selection = selected
