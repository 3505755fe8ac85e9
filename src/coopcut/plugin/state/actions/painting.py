"""What the painting buttons and keys do."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from napari.layers import Labels, Shapes

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.inputs.prompts import whole_numbers
from coopcut.measure.classes import read_classes
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.origin import finest, path_of
from coopcut.plugin.state.layers.roles import BOX
from coopcut.plugin.state.layers.source import Frames
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.images import first_object
from coopcut.plugin.state.loop.object_tools import TRACE
from coopcut.plugin.state.project import edits
from coopcut.plugin.state.project.history import Step
from coopcut.plugin.state.project.image_work import SCRIBBLES, SEGMENTATION
from coopcut.plugin.state.session import Session

if TYPE_CHECKING:
    from coopcut.series import Series


def paint_object(session: Session) -> None:
    space, background = session.need_space(), session.settings.background
    is_usable = space.object_label != background
    space.take_brush(space.object_label if is_usable else first_object(background))


def choose_label(session: Session, label: int) -> None:
    """Choose the label that the brush paints and the tools give. A tool stays in hand."""
    space = session.need_space()
    if session.tools.tool is None:
        space.take_brush(label)
    space.scribbles.selected_label = label


def paint_background(session: Session) -> None:
    if session.settings.background is None:
        raise InputError("No label means background. Choose one under More ▸ Advanced.")
    session.need_space().take_brush(session.settings.background)


def paint_new_object(session: Session) -> None:
    space, background = session.need_space(), session.settings.background
    label = max(set(labels_in(space.array(SCRIBBLES, session.frame))) - {background}, default=1) + 1
    space.take_brush(label + 1 if label == background else label)


def clear(session: Session) -> None:
    """Clear this frame's strokes and lock, the box, and any carry through time, as one step."""
    space = session.need_space()
    space.work.history.add(*edits.clear(space.work, session.frame), _drop_start(space))


def toggle_lock(session: Session) -> None:
    """Lock the settled mask, so that a stroke changes only what it touches, or unlock it."""
    work, frames = session.need_space().work, [session.frame]
    if session.frame not in work.locked:
        session.live.settle(lambda: work.history.add(*edits.lock(work, frames)))
        return
    if session.tools.tool == TRACE:
        paint_object(session)
    work.history.add(*edits.unlock(work, frames))


def carry(session: Session) -> None:
    """Segment every frame of a series, and lock them. Frames that the user has locked stay."""
    space, request = session.need_space(), session.request()
    work = space.work
    readers = Frames([space.source.reader(at) for at in range(space.source.frames)])
    time, kept = work.facts.time_axis or 0, work.locked - set(work.facts.carried)
    if not (work.has(SCRIBBLES) or kept or session.study.model):
        raise InputError("Segment a frame first: paint on the object and the background.")
    strokes = np.moveaxis(work.array(SCRIBBLES), time, 0).copy() if work.has(SCRIBBLES) else None
    masks = {frame: work.array(SEGMENTATION, frame).copy() for frame in kept}
    options: dict[str, Any] = (
        request.options | session.settings.model_dump() | {"box": request.box, "kept": masks}
    )
    options["kept_classes"] = edits.classes_of(work, session.settings, {})
    if work.initial is not None and work.initial.shape == work.facts.plain_shape:
        options["initial"] = np.moveaxis(np.asarray(work.initial), time, 0)

    def job(monitor: Monitor) -> "Series":
        from coopcut.series import segment_series  # It imports scikit-learn.

        return segment_series(readers, strokes, monitor=monitor, **options)

    def finish(series: "Series") -> None:
        meaning = work.change(
            is_numbered=options["split"], object_classes=edits.object_classes(series.classes)
        )
        mended = work.locked - set(work.facts.carried)
        work.history.add(meaning, *edits.carry(work, series.labels, mended))
        session.tell("Every frame has a mask. Correct any, and carry again if others need it.")

    session.start_task("Segmenting the frames", job, finish)


def toggle_tool(session: Session, tool: str) -> None:
    """Take Trace or an object tool, or go back to the brush.

    Another program's mask becomes ours to edit, if it is selected or we have none.
    """
    if session.tools.tool == tool:
        paint_object(session)
        return
    layers, work = session.viewer.layers, session.space.work if session.space else None
    has_own = work is not None and (work.has(SEGMENTATION) or work.has_strokes)
    offered = layers.selection if has_own else [layer for layer in layers if layer.visible]
    if tool != TRACE and (masks := origin.users_layers(offered, Labels)):
        if session.images.source is None:  # A mask with no image stands in for one.
            placement = origin.placement(masks[-1])
            shape = (np.asarray(finest(masks[-1])) > 0).view(np.uint8)
            session.viewer.add_image(shape, name=f"{masks[-1].name} shape", rgb=False, **placement)
            session.images.follow_layers()
        use_as_mask(session, masks[-1])
    if tool == TRACE:
        session.live.settle(session.tracing.start)
    else:
        session.tools.take(tool)
        session.live.settle()


def use_as_mask(session: Session, layer: Labels) -> None:
    """Copy a layer into the mask, and lock it. Several labels number its objects."""
    space, settings = session.need_space(), session.settings
    labels = whole_numbers(layer.name, np.asarray(space.source.crop(finest(layer), layer.name)))
    classes = read_classes(path) if (path := path_of(layer)) else None
    if classes is not None:
        is_numbered = classes.of_label is not None
        session.study.classes = {**classes.names, **session.study.classes}
    elif not (is_numbered := len(labels_in(labels)) > 1 and settings.labels_are != "classes"):
        is_binary = len(labels_in(labels)) == 1
        labels = (labels > 0) * first_object(settings.background) if is_binary else labels
    meaning = space.work.change(
        is_numbered=is_numbered, object_classes=edits.object_classes(classes)
    )
    space.work.history.add(meaning, *edits.take_mask(space.work, labels, settings))
    layer.visible = False


def class_names(session: Session) -> dict[int, str]:
    """Return the name of each label that the study uses as a class."""
    study, found = session.study, set(session.study.classes)
    if study.model is not None:
        found |= set(study.model.objects)
    if (space := session.space) is not None:
        found |= {space.object_label, *(space.work.facts.object_classes or {}).values()}
    if session.live.request is not None and not session.live.are_instances:
        found |= set(session.live.request.painted)
    labels = sorted(found - {session.settings.background, 0})
    return {label: study.classes.get(label) or f"label {label}" for label in labels}


def name_class(session: Session, name: str) -> None:
    """Name the object label in hand."""
    session.study.classes[session.need_space().object_label] = name.strip()
    session.study.edits += 1


def keep_and_next(session: Session) -> None:
    """Keep the settled mask, waiting for it if need be."""
    work = session.need_space().work
    session.live.settle(partial(_keep, session, session.frame, work.revision))


def _keep(session: Session, frame: int, revision: int) -> None:
    space = session.need_space()
    if space.work.revision != revision:
        raise InputError("Nothing was kept, because the strokes changed before the mask was ready.")
    steps, numbers = edits.keep(space.work, frame, session.settings)
    space.work.history.add(*steps, _drop_start(space))
    if space.start is None:
        space.take_brush(first_object(session.settings.background))
    kept = f"objects {numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else f"object {numbers[0]}"
    session.tell(f"Kept {kept}. Mark the next one; the background strokes are still there.")


def _drop_start(space: Workspace) -> Step:
    """Stop starting from a box or a layer."""
    start = space.start
    box = start if isinstance(start, Shapes) and origin.role_of(start) == BOX else None
    outlines = list(box.data) if box is not None else []

    def drop() -> None:
        space.start = box
        if box is not None:
            box.data = []

    def restore() -> None:
        space.start = start
        if box is not None and outlines:
            box.data = []
            box.add_rectangles(outlines)

    drop()
    return Step(restore, drop)
