"""Strokes from another layer or from a file."""

from pathlib import Path

import numpy as np
from napari.layers import Labels, Layer

from coopcut import io
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut.inputs.prompts import whole_numbers
from coopcut.io.cases import Orientation
from coopcut.io.conventions import BACKGROUND, ObjectIs, check_has_background, interpret
from coopcut.io.images import turn
from coopcut.io.label_files import LabelFile, fit
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.project.image_work import SCRIBBLES

# The EXIF turns that are not their own inverse.
_TURN_BACK = {6: 8, 8: 6}


class OrientationNeeded(InputError):
    """Strokes fit a rotated photo both ways, so the user must say which was meant."""


def use_strokes_layer(space: Workspace, layer: Layer, spaces: list[Workspace]) -> None:
    """Paint on a Labels layer from now on. Strokes on any other layer are copied."""
    if layer is space.scribbles:
        return
    is_taken = any(layer in other.own.values() for other in spaces)
    if isinstance(layer, Labels) and space.source.holds(layer.data) and not is_taken:
        space.adopt(layer)
        space.take_brush(max(layer.selected_label, 2))
        return
    # napari shows a palette PNG as colours, and an 8-bit TIFF as an image.
    if not isinstance(layer, Labels) and (path := origin.path_of(layer)) is not None:
        add_strokes_file(space, path)
    else:
        _add(space, np.asarray(space.source.crop(origin.finest(layer), layer.name)))
    layer.visible = False


def add_strokes_file(
    space: Workspace, path: Path, orientation: Orientation = None, object_is: ObjectIs = None
) -> None:
    """Add a file's strokes to those present, as one step to undo."""
    source = space.source
    strokes = _read(source, path, orientation, object_is)
    # With no background, two colours would both be objects, and fill the image between them.
    if object_is is None and space.background == BACKGROUND and space.start is None:
        painted = {*labels_in(strokes), *labels_in(space.array(SCRIBBLES))}
        check_has_background(sorted(painted), path)
    _add(space, source.crop(strokes, path.name))


def _add(space: Workspace, strokes: np.ndarray) -> None:
    strokes = whole_numbers("strokes", strokes)
    space.restore_strokes_layer()
    merged = np.where(strokes > 0, strokes, space.array(SCRIBBLES))
    space.work.history.add(space.work.write(SCRIBBLES, None, merged))


def _read_on_grid(source: LayerSource, path: Path, object_is: ObjectIs) -> np.ndarray:
    """Read strokes for a layer. Where its file is known, they must lie on that file's grid."""
    geometry, image_path = origin.notes(source.image).get("geometry"), origin.path_of(source.image)
    shape = source.whole_shape
    if geometry is None or image_path is None or len(shape) != len(geometry.axes):
        return io.read_strokes(path, object_is=object_is)
    file = LabelFile.read(path)
    if not source.is_whole and file.fitted(source.plain_shape):
        shape = source.plain_shape
        geometry = io.Geometry(geometry.axes)
    blank = io.Image(np.broadcast_to(np.uint8(0), shape), geometry, image_path)
    return interpret(fit(file, blank), "scribbles", None, object_is).values


def _read(
    source: LayerSource, path: Path, orientation: Orientation, object_is: ObjectIs
) -> np.ndarray:
    photo = origin.path_of(source.image)
    if source.axes != "YX" or photo is None or io.split_name(photo)[1] not in io.SUFFIXES:
        return _read_on_grid(source, path, object_is)
    tag = io.formats.open_source(photo).orientation
    try:
        case = io.read_case(photo, path, orientation=orientation, object_is=object_is)
    except InputError:
        # Any other fault is raised.
        io.read_case(photo, path, orientation=orientation or "stored", object_is=object_is)
        raise OrientationNeeded(
            f"{photo.name} has an EXIF rotation, and {path.name} fits it both ways. "
            "Use Import strokes to say where they were painted."
        ) from None
    assert case.scribbles is not None
    were_upright = case.image.orientation != tag
    if were_upright == origin.notes(source.image).get("is_upright", False):
        return case.scribbles
    return turn(case.scribbles, _TURN_BACK.get(tag, tag) if were_upright else tag)
