"""An image together with its strokes and masks, all lined up."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut.io.axes import ChannelAxis, find_layout
from coopcut.io.formats import open_source
from coopcut.io.images import Image, read_image
from coopcut.io.labels import LabelFile, as_photo, fit
from coopcut.io.paint import share_changed

Orientation = Literal["stored", "upright"] | None


@dataclass(frozen=True, eq=False)
class Case:
    image: Image
    scribbles: np.ndarray | None = None
    mask: np.ndarray | None = None
    initial: np.ndarray | None = None


def read_case(
    image: PathLike,
    scribbles: PathLike | None = None,
    *,
    mask: PathLike | None = None,
    initial: PathLike | None = None,
    channel_axis: ChannelAxis = "auto",
    spacing: Sequence[float] | None = None,
    orientation: Orientation = None,
) -> Case:
    """Read an image and the files drawn on it, with the image turned to match them.

    Where they fit a rotated photo both ways, `orientation` must say how it was shown.
    """
    if orientation not in (None, "stored", "upright"):
        raise InputError(f"The orientation cannot be {orientation!r}. Use stored or upright.")
    paths = {"scribbles": scribbles, "mask": mask, "initial": initial}
    files = {role: LabelFile.read(path) for role, path in paths.items() if path is not None}
    guide = next(iter(files.values()), None)

    layout = find_layout(open_source(Path(image)), Path(image), channel_axis)
    if layout.guessed:
        channel_axis = _channels_or_depth(image, layout.shape, guide)
    picture = read_image(image, channel_axis=channel_axis, spacing=spacing)

    if guide is None:
        return Case(picture.upright() if orientation == "upright" else picture)
    tag = picture.orientation
    if _drawn_upright(guide, picture, orientation):
        picture = picture.upright()
        files = {role: file.upright() for role, file in files.items()}
    elif guide.source.orientation != tag:
        picture = replace(picture, orientation=1)

    files = {role: fit(file, picture) for role, file in files.items()}
    for file in files.values():
        _check_directions(file, picture)
    return Case(
        picture,
        files["scribbles"].strokes(picture) if "scribbles" in files else None,
        files["mask"].mask() if "mask" in files else None,
        files["initial"].initial() if "initial" in files else None,
    )


def _channels_or_depth(
    image: PathLike, shape: tuple[int, ...], guide: LabelFile | None
) -> int | None:
    # Three planes saved as colours are told from a painting by their small values.
    whole = None if guide is None else guide.fitted(shape)
    if guide is not None and whole and (len(guide.shape) == len(shape) or guide.pixels.max() < 128):
        return None
    axis = int(np.argmin(shape))
    if guide is not None and guide.shape == shape[:axis] + shape[axis + 1 :]:
        return axis
    raise InputError(
        f"{image} has shape {shape}, and does not say whether axis {axis} is channels or "
        f"depth. Give --channel-axis {axis} or --channel-axis none."
    )


def _drawn_upright(file: LabelFile, image: Image, orientation: Orientation) -> bool:
    if file.source.orientation == image.orientation:
        return orientation == "upright"
    if file.source.orientation != 1:
        return True
    views = {"stored": image, "upright": image.upright()}
    fitting = [name for name, view in views.items() if file.fitted(view.mask_shape)]
    if len(fitting) < 2:
        return fitting == ["upright"]
    if orientation is not None:
        return orientation == "upright"
    if file.gray() is None:
        # A painted copy of the photo shows which way up it was.
        colors = fit(file, image).rgba()[..., :3]
        changed = [share_changed(colors, as_photo(view)) for view in views.values()]
        plain = min(share_changed(colors, 0), share_changed(colors, 255))
        if min(changed) < min(0.5, plain, max(changed)) / 2:
            return changed[1] < changed[0]
    raise InputError(
        f"{image.path} has an EXIF rotation, and {file.path.name} fits it both ways. Give "
        "--orientation stored if that was made in napari or ImageJ, or --orientation upright if "
        "in a photo editor."
    )


def _check_directions(file: LabelFile, image: Image) -> None:
    if file.source.nifti_header is None or image.affine is None:
        return
    from nibabel.orientations import aff2axcodes

    theirs, ours = (
        aff2axcodes(file.source.nifti_header.get_best_affine()),
        aff2axcodes(image.affine),
    )
    if theirs != ours:
        raise InputError(
            f"The axes of {file.path} point to {theirs}, but those of {image.path} to {ours}. "
            "Save it on the image's grid, with the image's affine."
        )
