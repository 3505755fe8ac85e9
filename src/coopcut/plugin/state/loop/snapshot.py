"""From workspaces to the work that a project holds."""

from contextlib import suppress

from napari.layers import Shapes

from coopcut._shared.errors import InputError
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.roles import OBJECTS, SCRIBBLES, SEGMENTATION
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.project.file import Project
from coopcut.plugin.state.project.image_work import LOCKED, Facts, ImageWork


def snapshot(space: Workspace) -> ImageWork:
    """The arrays are the layers' own, uncopied, and a lazy one is unread."""
    source, start = space.source, space.start
    image, notes = source.image, origin.notes(source.image)
    labels = {role: space.array(role) for role in (SCRIBBLES, OBJECTS) if role in space.own}
    if space.locked:
        labels[LOCKED] = space.array(SEGMENTATION)
    boxes, initial = [], None
    if isinstance(start, Shapes):
        boxes = [
            [image.world_to_data(start.data_to_world(point)).tolist() for point in outline]
            for outline in start.data
        ]
    elif start is not None:
        with suppress(InputError):  # A layer that no longer fits must not cost the strokes.
            initial = source.first_mask(start)
    letters = [letter for letter in source.axes if letter in "ZYX"]
    facts = Facts(
        name=image.name,
        path=origin.path_of(image),
        sample=notes.get("sample"),
        is_upright=notes.get("is_upright", False),
        channel_axis=notes.get("channel_axis", "auto"),
        channels=[layer.name for layer in source.layers],
        channel_count=source.channels,
        shape=source.shape,
        axes=source.axes,
        region=source.region,
        spacing=dict(zip(letters, source.spacing, strict=True)),
        unit=source.unit,
        boxes=boxes,
        carried=list(space.carried.items()),
        locked=sorted(space.locked),
    )
    return ImageWork(facts, dict(labels), initial)


def all_work(context: Context, spaces: list[Workspace]) -> list[ImageWork]:
    """Return the work on every image, open or not. The one in hand comes last."""
    opened = [snapshot(space) for space in spaces]
    # `coopcut gui` opens a sample with strokes, which is no part of the user's study.
    others = [
        work
        for work, space in zip(opened[:-1], spaces, strict=False)
        if not work.is_empty and (space.edits or not work.facts.sample)
    ]
    return [*context.study.closed, *others, *opened[-1:]]


def whole_project(context: Context, spaces: list[Workspace]) -> Project:
    study = context.study
    return Project(
        all_work(context, spaces),
        context.settings,
        context.model,
        context.correction,
        dict(study.classes),
        study.review and study.review.model_copy(deep=True),
        study.folder_model,
    )
