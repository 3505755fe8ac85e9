"""Telling a mask's file from a picture's, so that a mask opens as Labels over its image."""

from pathlib import Path

import numpy as np
from napari.layers import Image, Labels
from napari.utils import notifications

from coopcut import io
from coopcut.plugin.state.layers import origin, roles
from coopcut.plugin.state.layers.opening import LayerData, file_layers, read_result, scenes

# Of the pixels that are not 0, the least share that equal the next one in their row, and the
# most that meet another value there. A thin part gives the first, and touching cells the second.
MIN_SAME, MAX_OTHER = 0.3, 0.2
MAX_SCENES = 8


def looks_like_mask(pixels: object) -> bool:
    """Return whether a single channel of whole numbers is flat regions on 0, or is blank."""
    if not isinstance(pixels, np.ndarray) or pixels.dtype.kind not in "biu" or pixels.min() != 0:
        return False
    here, following = pixels[..., :-1], pixels[..., 1:]
    is_marked, is_same = here != 0, here == following
    marked = np.count_nonzero(is_marked)
    same = np.count_nonzero(is_marked & is_same)
    other = np.count_nonzero(is_marked & ~is_same & (following != 0))
    return bool(same >= MIN_SAME * marked and other <= MAX_OTHER * same)


def is_mask_file(layer: Image) -> bool:
    """Return whether an Image layer shows the whole of a mask's file."""
    is_one_of_several = origin.notes(layer).get("channels", 1) > 1 or layer.blending == "additive"
    if origin.path_of(layer) is None or layer.multiscale or is_one_of_several:
        return False
    # napari shows a palette PNG in its colours.
    return looks_like_mask(layer.data[..., :3].max(axis=-1) if layer.rgb else layer.data)


def as_labels(mask: Image, photo: Image) -> Labels:
    """Return a layer that `is_mask_file` as Labels that lie on the photo."""
    path = origin.path_of(mask)
    labels = read_result(path) if mask.rgb and path else mask.data
    return Labels(labels, name=mask.name, **roles.mask_style(), **origin.placement(photo))


def read_layers(path: str | Path) -> list[LayerData]:
    """Return a layer for each of a file's first images, as Labels if it is a mask."""
    found = scenes(Path(path))
    if len(found) > MAX_SCENES:
        notifications.show_warning(
            f"Opened {MAX_SCENES} of this file's {len(found):,} images. For another, run, say: "
            f'coopcut gui "{found[-1]}"'
        )
    layers = [(file_layers(scene)[0], scene) for scene in found[:MAX_SCENES]]
    return [_as_labels_data(layer, scene) or layer for layer, scene in layers]


def _as_labels_data(layer: LayerData, path: Path) -> LayerData | None:
    """Return what our reader gave as a Labels layer's data, if it is a mask."""
    data, arguments, _ = layer
    if "channel_axis" in arguments or not isinstance(data, np.ndarray):
        return None
    if arguments["rgb"]:
        # A drawing or a plot has flat colours too, but only a palette numbers them.
        if io.formats.open_source(path).palette is None or not looks_like_mask(data.max(axis=-1)):
            return None
        data = read_result(path)
    elif not looks_like_mask(data):
        return None
    kept = {name: value for name, value in arguments.items() if name != "rgb"}
    return data, kept | roles.mask_style(), "labels"
