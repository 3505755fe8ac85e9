"""From a workspace to saved work."""

import numpy as np
from napari.layers import Shapes

from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.roles import OBJECTS, SCRIBBLES
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.loop.work import Facts, Work


def snapshot(context: Context, space: Workspace) -> Work:
    """The arrays are the layers' own, uncopied, and a lazy one is unread."""
    source, start = space.source, space.start
    image, path = source.image, origin.path_of(source.image)
    arrays = {role: space.array(role) for role in (SCRIBBLES, OBJECTS) if role in space.own}
    boxes = []
    if isinstance(start, Shapes):
        boxes = [
            [image.world_to_data(start.data_to_world(point)).tolist() for point in outline]
            for outline in start.data
        ]
    elif start is not None:
        initial = origin.finest(start)
        is_frame = tuple(initial.shape) == source.frame_shape
        arrays["initial"] = initial if is_frame else source.crop(initial, start.name)
    if context.model is not None:
        arrays["model"] = np.frombuffer(context.model.to_bytes(), np.uint8)
    facts = Facts(
        name=image.name,
        path=str(path) if path else None,
        sample=origin.notes(image).get("sample"),
        is_upright=origin.notes(image).get("is_upright", False),
        is_x_last=True,
        channels=[layer.name for layer in source.layers],
        shape=source.shape,
        axes=source.axes,
        region=source.region,
        spacing=dict(
            zip([letter for letter in source.axes if letter in "ZYX"], source.spacing, strict=True)
        ),
        unit=source.unit,
        settings=context.settings.model_dump(),
        boxes=boxes,
        carried=list(space.carried.items()),
    )
    return Work(facts, arrays)
