"""Other ways to begin than painting: a box, a mask to refine, or strokes that exist."""

from dataclasses import replace
from pathlib import Path

from napari.layers import Labels, Layer, Shapes

from coopcut._shared.errors import InputError
from coopcut.io.cases import Orientation
from coopcut.plugin.state.layers import stroke_import
from coopcut.plugin.state.layers.origin import NOTES
from coopcut.plugin.state.layers.roles import BOX
from coopcut.plugin.state.session import Session


def start_from(session: Session, layer: Layer | None) -> None:
    """Start from a Shapes layer's box, or refine a Labels or probability layer."""
    space = session.need_space()
    before, space.start = space.start, layer
    try:
        session.request()
    except InputError:
        space.start = before
        raise
    if layer is not None:
        layer.events.data.connect(space.note_edit)
    if isinstance(layer, Labels):
        layer.events.paint.connect(space.note_edit)
        layer.events.set_data.connect(session.poke)  # Undo has no event of its own.
    space.note_edit()


def draw_box(session: Session) -> Shapes:
    """Give the user a rectangle tool, whose box is then the start."""
    source, layers = session.images.need_source(), session.viewer.layers
    box = session.space.start if session.space else None
    if not isinstance(box, Shapes):
        placement = replace(source, region=tuple((0, n) for n in source.shape)).placement()
        box = Shapes(
            name=BOX,
            ndim=len(placement["scale"]),
            face_color="transparent",
            edge_color="yellow",
            edge_width=max(1, max(source.frame_shape) / 400),
            metadata={NOTES: {"role": BOX}},
            **placement,
        )
        layers.append(box)
    if session.space is not None:
        start_from(session, box)
    layers.selection.active, box.visible, box.mode = box, True, "add_rectangle"
    return box


def use_strokes_layer(session: Session, layer: Layer) -> None:
    stroke_import.use_strokes_layer(session.need_space(), layer, session.images.spaces)


def import_strokes(session: Session, path: Path, orientation: Orientation = None) -> None:
    stroke_import.add_strokes_file(session.need_space(), path, orientation)
    session.tell(f"Added the strokes in {path.name}.")
