"""What the painting buttons and keys do."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from napari.layers import Labels, Layer, Shapes
from skimage.measure import label as number_pieces

from coopcut._shared.errors import InputError
from coopcut.inputs.prompts import labels_in
from coopcut.plugin.state import layers as made
from coopcut.plugin.state import regions
from coopcut.plugin.state.history import Step
from coopcut.plugin.state.images import first_object
from coopcut.plugin.state.layers import BOX, OBJECTS, SCRIBBLES, SEGMENTATION
from coopcut.plugin.state.origin import NOTES, notes
from coopcut.plugin.state.session import Session
from coopcut.plugin.state.source import Source
from coopcut.plugin.state.workspace import Workspace


def _object_labels(session: Session) -> list[int]:
    painted = labels_in(session.need_space().array(SCRIBBLES, session.frame))
    return [label for label in painted if label != session.settings.background]


def paint_object(session: Session) -> None:
    """Take the brush for the present object, or else for the newest."""
    space, background = session.need_space(), session.settings.background
    label = space.scribbles.selected_label
    if label in (0, background):
        label = max(_object_labels(session), default=first_object(background))
    space.take_brush(label)


def paint_background(session: Session) -> None:
    if session.settings.background is None:
        raise InputError("No label means background. Choose one under Advanced.")
    session.need_space().take_brush(session.settings.background)


def paint_new_object(session: Session) -> None:
    label = max(_object_labels(session), default=1) + 1
    session.need_space().take_brush(label + (label == session.settings.background))


def clear(session: Session) -> None:
    """Clear this frame's strokes, the box, and any carry through time, as one step."""
    space, frame = session.need_space(), session.frame
    strokes = np.zeros_like(space.array(SCRIBBLES, frame))
    steps = [space.write(SCRIBBLES, frame, strokes)]
    for other in space.carried:
        steps.append(space.write(SEGMENTATION, other, strokes))
    space.history.add(*steps, _drop_prompts(space))


def keep_and_next(session: Session) -> None:
    """Keep the settled mask, waiting for it if need be."""
    space = session.need_space()
    keep = partial(_keep, session, session.frame, space.edits)
    session.live.settle(keep, all_frames=bool(space.carried))


def _keep(session: Session, frame: int, edits: int) -> None:
    space, background = session.need_space(), session.settings.background
    if space.edits != edits:
        raise InputError("Nothing was kept, because the strokes changed before the mask was ready.")
    # A carried object is kept in every frame, under one number.
    at = None if space.carried else frame
    is_deleted = OBJECTS in space.own and space.own[OBJECTS] not in space.layers
    kept = space.array(OBJECTS, at) * (not is_deleted)
    mask = space.array(SEGMENTATION, at)
    found = np.where(kept == 0, mask, 0)
    if not found.any():
        raise InputError("There is nothing new to keep. Paint on an object and on the background.")
    if session.settings.find == "alike" and at is not None:
        found = number_pieces(found)
    values = np.array(labels_in(found))
    first = 1 if is_deleted else int(space.array(OBJECTS).max()) + 1
    last = first + len(values) - 1
    kept = kept.astype(np.promote_types(kept.dtype, np.min_scalar_type(last)))
    kept[found > 0] = first + np.searchsorted(values, found[found > 0])
    strokes = space.array(SCRIBBLES, at)
    steps = [space.write(OBJECTS, None, np.zeros_like(space.array(OBJECTS)))] if is_deleted else []
    space.history.add(
        *steps,
        space.write(OBJECTS, at, kept),
        space.write(SEGMENTATION, at, np.zeros_like(mask)),
        space.write(SCRIBBLES, at, strokes * (strokes == background)),
        _drop_prompts(space),
    )
    if space.start is None:
        space.take_brush(first_object(background))
    numbers = f"object {first}" if first == last else f"objects {first} to {last}"
    session.tell(f"Kept {numbers}. Mark the next one; the background strokes are still there.")


def _drop_prompts(space: Workspace) -> Step:
    """Stop starting from a box, a layer or a neighbouring frame."""
    start, carried = space.start, space.carried
    box = start if isinstance(start, Shapes) and notes(start).get("role") == BOX else None
    outlines = list(box.data) if box is not None else []

    def drop() -> None:
        space.start, space.carried = box, {}
        if box is not None:
            box.data = []

    def restore() -> None:
        space.start, space.carried = start, carried
        if box is not None and outlines:
            box.data = []
            box.add_rectangles(outlines)

    drop()
    return Step(restore, drop)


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


def _need_source(session: Session) -> Source:
    if session.images.source is None:
        raise InputError("Open an image first.")
    return session.images.source


def draw_box(session: Session) -> Shapes:
    """Give the user a rectangle tool, whose box is then the start."""
    source, layers = _need_source(session), session.viewer.layers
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


def use_view(session: Session) -> None:
    session.images.change(region=regions.viewed_region(_need_source(session), session.viewer))


def use_box(session: Session) -> None:
    """Work on the region in the topmost Shapes layer's box."""
    source, layers = _need_source(session), session.viewer.layers
    drawn = [layer for layer in layers if isinstance(layer, Shapes) and layer.nshapes]
    if not drawn:
        draw_box(session)
        session.tell("Drag a box round the region, then press Use box again.")
        return
    session.images.change(region=regions.boxed_region(source, drawn[-1]))
    if notes(drawn[-1]).get("role") == BOX and session.space is not None:
        made.remove(layers, drawn[-1])


def use_whole(session: Session) -> None:
    session.images.change(region=tuple((0, size) for size in _need_source(session).shape))


def set_spacing(session: Session, text: str) -> None:
    """Read a pixel size such as "2, 0.5, 0.5 µm". With no text, follow the layer's scale."""
    letters = [letter for letter in _need_source(session).axes if letter in "ZYX"]
    words = text.replace(",", " ").replace("×", " ").split()
    unit = words.pop() if words and words[-1][0].isalpha() else None
    try:
        sizes = [float(word) for word in words] * (len(letters) if len(words) == 1 else 1)
    except ValueError:
        sizes = []
    if text.strip() and (len(sizes) != len(letters) or not all(0 < it < np.inf for it in sizes)):
        example = ", ".join(["2", "0.5", "0.5"][-len(letters) :])
        raise InputError(
            f"The pixel size cannot be {text!r}. Give {len(letters)} positive numbers and a unit, "
            f"as in {example} µm."
        )
    session.images.change(given_spacing=tuple(zip(letters, sizes, strict=False)), given_unit=unit)


KEYS: dict[str, Callable[[Session], None]] = {
    "O": paint_object,
    "B": paint_background,
    "N": paint_new_object,
    "K": keep_and_next,
}
