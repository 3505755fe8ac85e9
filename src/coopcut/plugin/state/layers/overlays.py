"""Layers that only show a result for one frame, and can be made again."""

from functools import partial
from typing import Any

import numpy as np
from napari.layers import Image, Labels, Layer

from coopcut.plugin.state.layers import roles
from coopcut.plugin.state.layers.origin import NOTES
from coopcut.plugin.state.layers.workspace import Workspace


class Overlays:
    def __init__(self) -> None:
        self.layers: dict[str, Layer] = {}
        self._space: Workspace | None = None

    def show(
        self,
        space: Workspace,
        frame: int,
        name: str,
        array: np.ndarray,
        window: tuple[slice, ...] | None = None,
        **style: Any,
    ) -> None:
        """Show an array that covers a frame, or a window of it."""
        source = space.source if window is None else space.source.within(window)
        time = source.time_axis
        data = source.spread(array if time is None else np.expand_dims(array, time))
        layer = self.layers.get(name)
        if layer is not None and layer in space.layers and space is self._space:
            layer.data, layer.editable = data, False
            roles.place(layer, source, frame)
        else:
            kind = partial(Image, rgb=False) if array.dtype.kind == "f" else Labels
            self.put(space, kind(data, name=name, **style, **source.placement(frame)))

    def put(self, space: Workspace, layer: Layer) -> None:
        """Show a layer that is ready made, in place of any of its name."""
        if space is not self._space:
            self.clear()
        self._space = space
        self.remove(layer.name)
        # The next result would replace any paint.
        layer.metadata[NOTES], layer.editable = {"role": layer.name}, False
        self.layers[layer.name] = layer
        roles.add_below(space.layers, layer, space.scribbles)

    def remove(self, name: str) -> None:
        if self._space is not None:
            roles.remove(self._space.layers, self.layers.pop(name, None))

    def clear(self) -> None:
        for name in list(self.layers):
            self.remove(name)
