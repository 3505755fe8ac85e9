"""Saving and reopening work, and exporting masks."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from napari.layers import Image, Labels

from coopcut import io
from coopcut._shared.errors import InputError
from coopcut.io.formats import is_on_disk
from coopcut.io.overwriting import Inputs
from coopcut.io.units import length_unit
from coopcut.learning.model import Model
from coopcut.plugin.state.actions import painting, prompts
from coopcut.plugin.state.layers import opening, origin, roles
from coopcut.plugin.state.layers.roles import OBJECTS, SCRIBBLES, SEGMENTATION
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.snapshot import snapshot
from coopcut.plugin.state.loop.work import Facts, Work
from coopcut.plugin.state.session import Session
from coopcut.samples import SAMPLES
from coopcut.settings import Settings


def check_not_an_image(session: Session, path: Path) -> None:
    opened = [origin.path_of(layer) for layer in session.images.pictures]
    if Inputs(opened).include(path):
        raise InputError(f"{path} is an image that is open. Choose another name.")


def save_work(session: Session, path: Path) -> None:
    space = session.need_space()
    check_not_an_image(session, path)
    snapshot(session, space).save(path)
    session.recovery.note_saved(space, path)
    session.tell(f"Saved {path.name}.")


def open_work(session: Session, path: Path) -> None:
    """Open saved work on its image. Any work that it replaces is put aside in hidden layers."""
    work = Work.load(path)
    facts, arrays = work.facts, work.arrays
    model = Model.from_bytes(arrays["model"].tobytes()) if "model" in arrays else None
    source = _source_for(session, facts, path)
    session.images.choose(source.image)
    session.images.use(source)
    space = session.need_space()
    session.recovery.save(space, in_background=False)
    space.restore_strokes_layer()
    steps = []
    for role in (SCRIBBLES, OBJECTS):
        present = space.array(role)
        saved = arrays.get(role, np.zeros_like(present))
        if not np.array_equal(present, saved):
            if (present != 0)[present != saved].any():
                _put_aside(space, role)
            steps.append(space.write(role, None, saved))
    space.history.add(*steps)
    session.model, session.model_path = model, None
    session.use(Settings.of(**facts.settings))
    space.carried = dict(facts.carried)
    _restore_start(session, space, work)
    session.recovery.note_opened(space, path)
    session.live.settle(all_frames=True)
    session.tell(f"Opened the work on {facts.name}.")


def _put_aside(space: Workspace, role: str) -> None:
    layer = roles.new_labels(space.source, role, space.array(role).copy())
    layer.name, layer.visible = f"earlier {role}", False
    roles.add_below(space.layers, layer, space.segmentation)


def _restore_start(session: Session, space: Workspace, work: Work) -> None:
    source, space.start = space.source, None
    if work.facts.boxes:
        box = prompts.draw_box(session)
        for outline in work.facts.boxes:
            corners = [box.world_to_data(source.image.data_to_world(point)) for point in outline]
            box.add(np.array(corners), shape_type="rectangle" if len(corners) == 4 else "path")
        painting.paint_object(session)
    elif (initial := work.arrays.get("initial")) is not None:
        kind = Image if initial.dtype.kind == "f" else Labels
        if initial.shape == source.frame_shape != source.plain_shape:
            time = source.axes.replace("C", "").index("T")
            initial = np.broadcast_to(np.expand_dims(initial, time), source.plain_shape)
        data = source.spread(source.crop(initial, "The saved first mask"))
        notes = {origin.NOTES: {"role": "initial"}}
        layer = kind(data, name="initial", visible=False, metadata=notes, **source.placement())
        roles.add_below(space.layers, layer, space.segmentation)
        prompts.start_from(session, layer)


def _source_for(session: Session, facts: Facts, path: Path) -> LayerSource:
    image = _find_image(session, facts, path)
    if origin.shape_of(image) != facts.shape or facts.axes not in origin.possible_axes(image):
        raise InputError(
            f"{path.name} was made on {facts.name}, of shape {facts.shape}, but {image.name} has "
            f"shape {origin.shape_of(image)}. Open that image first."
        )
    pictures = session.images.pictures
    source = LayerSource.guess(image, pictures)
    named = {layer.name: layer for layer in origin.possible_channels(image, pictures)}
    if image.name in facts.channels and set(facts.channels) <= set(named):
        source = replace(source, layers=tuple(named[name] for name in facts.channels))
    source = replace(source, axes=facts.axes, region=facts.region, is_guess=False)
    if source.spacing == tuple(facts.spacing.values()) and source.unit == facts.unit:
        return source
    return replace(source, given_spacing=tuple(facts.spacing.items()), given_unit=facts.unit)


def _find_image(session: Session, facts: Facts, path: Path) -> Image:
    """Return the work's image if it is open or can be opened, and else the chosen one."""
    chosen = session.images.source
    pictures = [*(chosen.layers if chosen else ()), *session.images.pictures]
    # The two files may have been moved together.
    files = [Path(facts.path), path.parent / Path(facts.path).name] if facts.path else []
    files = [file.absolute() for file in files if is_on_disk(file)]
    fitting = [layer for layer in pictures if origin.shape_of(layer) == facts.shape]
    same = [layer for layer in fitting if origin.path_of(layer) in files]
    same = same or [layer for layer in fitting if layer.name == facts.name and not files]
    if same:
        return next((layer for layer in same if layer.name == facts.name), same[0])
    if files:
        return opening.reopen(session.viewer, files[0], facts)
    if facts.sample in SAMPLES:
        return opening.add(session.viewer, opening.sample_layers(facts.sample)[:1])[0]
    if chosen is None:
        raise InputError(f"Open the image {facts.name} first, and then {path.name}.")
    return chosen.image


def export_mask(session: Session, path: Path) -> None:
    """Write the settled mask. Kept objects come too, with the present ones numbered after them."""
    space = session.need_space()
    io.writing.check_mask_name(path)
    check_not_an_image(session, path)

    def write() -> None:
        write_labels(space.source, path, all_objects(space))
        session.tell(f"Wrote {path.name}.")

    session.live.settle(write, all_frames=True)


def all_objects(space: Workspace) -> np.ndarray:
    mask, kept = space.array(SEGMENTATION), space.array(OBJECTS)
    if space.own.get(OBJECTS) not in space.layers or not kept.any():
        return mask
    values = np.unique(mask[mask > 0])
    labels = kept.astype(np.promote_types(kept.dtype, np.uint32))
    is_new = (mask > 0) & (kept == 0)
    labels[is_new] = int(kept.max()) + 1 + np.searchsorted(values, mask[is_new])
    return labels


def write_labels(source: LayerSource, path: Path, labels: np.ndarray) -> None:
    """Write a plain array or a frame, with the image's geometry."""
    axes = source.axes.replace("C", "")
    if labels.ndim < len(axes):
        axes = axes.replace("T", "")
    elif "T" in axes:
        labels, axes = np.moveaxis(labels, axes.index("T"), 0), "T" + axes.replace("T", "")
    is_sized = source.unit != "px" or set(source.spacing) != {1}
    geometry = origin.notes(source.image).get("geometry") if source.is_whole else None
    if geometry is None or geometry.spatial_axes != axes.removeprefix("T"):
        geometry = io.Geometry(axes)
    spacing = source.spacing if is_sized else None
    if spacing != geometry.spacing or source.unit != (geometry.unit or "px"):
        unit = None if source.unit == "px" else length_unit(source.unit)
        geometry = replace(geometry.in_unit(unit), spacing=spacing, unit=unit)
        geometry = replace(geometry, is_depth_assumed=False)
    io.write_mask(path, labels, replace(geometry, axes=axes))
