"""Making and arranging the plugin's layers."""

from typing import Any

import numpy as np
from napari.components import LayerList
from napari.layers import Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap

from coopcut.plugin.state.layers.origin import NOTES
from coopcut.plugin.state.layers.source import LayerSource

SCRIBBLES, SEGMENTATION, OBJECTS, BOX = "scribbles", "segmentation", "objects", "box"
BRUSH = 3
NAPARI_BRUSH = 10
BACKGROUND_BRUSH = 1 / 150  # of the image's side
BACKGROUND_COLOR = "#2f7bff"
OBJECT_COLORS = ["#ff3b30", "#ffd60a", "#30d158", "#e04bff", "#ff9500", "#ff8fb8", "#b5e61d"]
KEPT_COLORS = ["#00e5c8", "#9d8cff", "#7fdc5a", "#4fc3ff", "#f2e6b1", "#1f9e6e"]


def style(role: str) -> dict[str, Any]:
    """Return a Labels layer's look. As in stroke files, 1 is blue and 2 is red."""
    common = {"name": role, "metadata": {NOTES: {"role": role}}}
    if role == OBJECTS:
        colors = ["transparent", *KEPT_COLORS * 8]
        return common | {"colormap": CyclicLabelColormap(colors=colors), "opacity": 0.5}
    colors = ["transparent", BACKGROUND_COLOR, *OBJECT_COLORS * 7]
    opacity = 0.85 if role == SCRIBBLES else 0.45
    return common | {"colormap": CyclicLabelColormap(colors=colors), "opacity": opacity}


def new_labels(source: LayerSource, role: str, plain: np.ndarray | None = None) -> Labels:
    plain = np.zeros(source.plain_shape, np.uint16) if plain is None else plain
    layer = Labels(source.spread(plain), multiscale=False, **style(role), **source.placement())
    layer.brush_size = BRUSH
    return layer


def place(layer: Layer, source: LayerSource, frame: int = 0) -> None:
    for name, value in source.placement(frame).items():
        now = layer.affine.affine_matrix if name == "affine" else getattr(layer, name)
        if not (now == value if isinstance(value, tuple) else np.array_equal(now, value)):
            setattr(layer, name, value)


def add_below(layers: LayerList, layer: Layer, above: Layer) -> None:
    """Add a layer if it is missing, and leave the brush where it is."""
    if layer not in layers:
        selected = list(layers.selection)
        layers.insert(layers.index(above) if above in layers else len(layers), layer)
        layers.selection = selected


def remove(layers: LayerList, layer: Layer | None) -> None:
    if layer is not None and layer in layers:
        selected = [other for other in layers.selection if other is not layer]
        layers.remove(layer)
        if selected:
            layers.selection = selected
