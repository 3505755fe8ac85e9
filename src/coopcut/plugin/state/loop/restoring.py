"""From a project's work on an image back to layers."""

from dataclasses import replace

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels

from coopcut._shared.errors import InputError
from coopcut.plugin.state.layers import opening, origin, roles
from coopcut.plugin.state.layers.roles import OBJECTS, SCRIBBLES
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.images import Images
from coopcut.plugin.state.project.image_work import LOCKED, Facts, ImageWork
from coopcut.samples import SAMPLES


def is_image_of(facts: Facts, image: Image) -> bool:
    """Return whether a layer shows the work's file or, where that is not there, has its name."""
    if origin.shape_of(image) != facts.shape:
        return False
    if (file := facts.file) is not None:
        return origin.path_of(image) == file
    return image.name == facts.name


def find_image(viewer: ViewerModel, images: Images, facts: Facts) -> Image | None:
    """Return the work's image, opening it if need be."""
    chosen = images.source.layers if images.source else ()
    if same := [layer for layer in (*chosen, *images.pictures) if is_image_of(facts, layer)]:
        return next((layer for layer in same if layer.name == facts.name), same[0])
    if (file := facts.file) is not None:
        return opening.reopen(viewer, file, facts)
    if facts.sample in SAMPLES:
        return opening.add(viewer, opening.sample_layers(facts.sample)[:1])[0]
    return None


def source_for(images: Images, facts: Facts, image: Image) -> LayerSource:
    """Return the channels, axes, region and pixel size that the work was done with."""
    if origin.shape_of(image) != facts.shape or facts.axes not in origin.possible_axes(image):
        raise InputError(
            f"That work was done on {facts.name}, of shape {facts.shape}, but {image.name} has "
            f"shape {origin.shape_of(image)}. Open that image first."
        )
    source = LayerSource.guess(image, images.pictures)
    named = {layer.name: layer for layer in origin.alike_in_shape(image, images.pictures)}
    if image.name in facts.channels and set(facts.channels) <= set(named):
        source = replace(source, layers=tuple(named[name] for name in facts.channels))
    source = replace(source, axes=facts.axes, region=facts.region, is_guess=False)
    if source.spacing == tuple(facts.spacing.values()) and source.unit == facts.unit:
        return source
    return replace(source, given_spacing=tuple(facts.spacing.items()), given_unit=facts.unit)


def restore(space: Workspace, work: ImageWork) -> None:
    """Fill a workspace, as one step. Any work that this replaces is put aside in hidden layers."""
    space.restore_strokes_layer()
    steps = []
    for role in (SCRIBBLES, OBJECTS):
        present = space.array(role)
        saved = np.asarray(work.labels[role]) if role in work.labels else np.zeros_like(present)
        if not np.array_equal(present, saved):
            if present[present != saved].any():
                _put_aside(space, role)
            steps.append(space.write(role, None, saved))
    locked = np.asarray(work.labels.get(LOCKED, 0))
    for frame in space.locked | set(work.facts.locked):
        mask = locked[space.source.at(frame)] if frame in work.facts.locked else None
        steps.append(space.set_lock(frame, mask))
    space.history.add(*steps)
    space.carried = dict(work.facts.carried)
    _restore_start(space, work)


def _put_aside(space: Workspace, role: str) -> None:
    layer = roles.new_labels(space.source, role, space.array(role).copy())
    layer.name, layer.visible = f"earlier {role}", False
    roles.add_below(space.layers, layer, space.segmentation)


def _restore_start(space: Workspace, work: ImageWork) -> None:
    source, layer = space.source, None
    if work.facts.boxes:
        layer = roles.new_box(source)
        for outline in work.facts.boxes:
            corners = [layer.world_to_data(source.image.data_to_world(point)) for point in outline]
            layer.add(np.array(corners), shape_type="rectangle" if len(corners) == 4 else "path")
    elif (initial := work.initial) is not None:
        kind = Image if initial.dtype.kind == "f" else Labels
        if initial.shape == source.frame_shape != source.plain_shape:
            time = source.axes.replace("C", "").index("T")
            initial = np.broadcast_to(np.expand_dims(initial, time), source.plain_shape)
        data = source.spread(source.crop(initial, "The saved first mask"))
        notes = {origin.NOTES: {"role": "initial"}}
        layer = kind(data, name="initial", visible=False, metadata=notes, **source.placement())
    if layer is not None:
        roles.add_below(space.layers, layer, space.scribbles)
    space.set_start(layer)
