"""Other ways to begin than painting: a box, a mask to refine, or strokes that exist."""

from pathlib import Path

from napari.layers import Layer, Shapes

from coopcut.io.cases import Orientation
from coopcut.io.conventions import ObjectIs
from coopcut.plugin.state.layers import roles, stroke_import
from coopcut.plugin.state.session import Session


def start_from(session: Session, layer: Layer | None) -> None:
    """Start from a Shapes layer's box, or refine a Labels or probability layer."""
    space = session.need_space()
    if layer is not None and not isinstance(layer, Shapes):
        space.source.initial_mask(layer)  # Refuses one that does not fit.
    space.set_start(layer)
    space.work.note_edit()


def draw_box(session: Session) -> Shapes:
    """Give the user a rectangle tool, whose box is then the start."""
    source, layers = session.images.need_source(), session.viewer.layers
    box = session.space.start if session.space else None
    if not isinstance(box, Shapes):
        box = roles.new_box(source)
        layers.append(box)
    if session.space is not None:
        start_from(session, box)
    layers.selection.active, box.visible, box.mode = box, True, "add_rectangle"
    return box


def import_strokes(
    session: Session, path: Path, orientation: Orientation = None, object_is: ObjectIs = None
) -> None:
    stroke_import.add_strokes_file(session.need_space(), path, orientation, object_is)
    session.tell(f"Added the strokes in {path.name}.")
