"""The region of the image to work on, and its pixel size."""

import numpy as np
from napari.layers import Shapes

from coopcut._shared.errors import InputError
from coopcut.plugin.state.actions import folder
from coopcut.plugin.state.actions.prompts import draw_box
from coopcut.plugin.state.layers import regions, roles
from coopcut.plugin.state.layers.origin import role_of
from coopcut.plugin.state.layers.roles import BOX
from coopcut.plugin.state.session import Session


def use_view(session: Session) -> None:
    session.images.change(
        region=regions.viewed_region(session.images.need_source(), session.viewer)
    )


def use_box(session: Session) -> None:
    """Work on the region in the topmost Shapes layer's box."""
    source, layers = session.images.need_source(), session.viewer.layers
    drawn = [layer for layer in layers if isinstance(layer, Shapes) and layer.nshapes]
    if not drawn:
        draw_box(session)
        session.tell("Drag a box round the region, then choose Use box again.")
        return
    session.images.change(region=source.boxed(regions.outlines_of(drawn[-1], source)))
    if role_of(drawn[-1]) == BOX and session.space is not None:
        roles.remove(layers, drawn[-1])


def use_whole(session: Session) -> None:
    if (result := folder.in_view(session)) and result.mask and not session.trials:
        folder.show(session, result)
    else:
        session.images.change(region=session.images.need_source().whole().region)


def set_spacing(session: Session, text: str) -> None:
    """Read a pixel size such as "2, 0.5, 0.5 µm". With no text, follow the layer's scale."""
    letters = [letter for letter in session.images.need_source().axes if letter in "ZYX"]
    words = text.replace(",", " ").replace("×", " ").split()
    unit = words.pop() if words and words[-1][0].isalpha() else None
    try:
        sizes = [float(word) for word in words]
    except ValueError:
        sizes = []
    if len(sizes) == 1:
        sizes *= len(letters)
    if text.strip() and (
        len(sizes) != len(letters) or not all(0 < size < np.inf for size in sizes)
    ):
        example = ", ".join(["2", "0.5", "0.5"][-len(letters) :])
        raise InputError(
            f"The pixel size cannot be {text!r}. Give {len(letters)} positive numbers and a unit, "
            f"as in {example} µm."
        )
    typed = tuple(zip(letters, sizes, strict=False))
    session.images.change(given_spacing=typed, given_unit=unit, is_spacing_typed=bool(typed))
    if folder.in_view(session):
        source = session.images.need_source()
        folder.use_spacing(session, source.spacing_text if typed else None)
        size = f"{text.strip()} for every image" if typed else "each file's own pixel size"
        session.tell(f"The folder's tables will use {size}.")
