"""What the painting buttons and keys do."""

from functools import partial

import numpy as np
from napari.layers import Shapes
from skimage.measure import label as number_pieces

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut.plugin.state.layers.history import Step
from coopcut.plugin.state.layers.origin import notes
from coopcut.plugin.state.layers.roles import BOX, OBJECTS, SCRIBBLES, SEGMENTATION
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.images import first_object
from coopcut.plugin.state.session import Session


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
    if label == session.settings.background:
        label += 1
    session.need_space().take_brush(label)


def clear(session: Session) -> None:
    """Clear this frame's strokes and lock, the box, and any carry through time, as one step."""
    space, frame = session.need_space(), session.frame
    strokes = np.zeros_like(space.array(SCRIBBLES, frame))
    steps = [space.set_lock(frame, None), space.write(SCRIBBLES, frame, strokes)]
    for other in space.carried.keys() - space.locked:
        steps.append(space.write(SEGMENTATION, other, strokes))
    space.history.add(*steps, _drop_prompts(space))


def toggle_lock(session: Session) -> None:
    """Lock the settled mask, so that a stroke changes only what it touches, or unlock it."""
    space, frame = session.need_space(), session.frame
    if frame not in space.locked:
        session.live.settle(partial(_lock, space, frame))
        return
    if session.tracing.layer is not None:
        toggle_trace(session)
    space.history.add(space.set_lock(frame, None))


def _lock(space: Workspace, frame: int) -> None:
    space.history.add(space.set_lock(frame, space.mask(frame)))


def toggle_trace(session: Session) -> None:
    """Take the Trace tool, once the mask has settled, or go back to the brush."""
    if session.tracing.layer is None:
        paint_object(session)
        session.live.settle(session.tracing.start)
    else:
        session.tracing.stop()
        paint_object(session)


def name_class(session: Session, name: str) -> None:
    """Name the label of the brush in hand."""
    session.study.classes[session.need_space().scribbles.selected_label] = name.strip()
    session.study.edits += 1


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
    kept = np.zeros_like(space.array(OBJECTS, at)) if is_deleted else space.array(OBJECTS, at)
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
        *(space.set_lock(locked, None) for locked in list(space.locked) if at in (None, locked)),
        space.write(OBJECTS, at, kept),
        space.write(SEGMENTATION, at, np.zeros_like(mask)),
        space.write(SCRIBBLES, at, np.where(strokes == background, strokes, 0)),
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
