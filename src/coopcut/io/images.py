"""The one image reader."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypedDict, Unpack

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.limits import MAX_PIXELS
from coopcut.io.axes import AxisOrder, ChannelAxis, find_axes
from coopcut.io.formats import decode, explained, open_source
from coopcut.io.formats.slices import Stack
from coopcut.io.formats.source import StoredImage, as_dask
from coopcut.io.geometry import Geometry
from coopcut.io.units import Spacing

# For each EXIF orientation: whether to transpose, then the steps along rows and columns.
TURNS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}
ALPHA_SAMPLE = 256
# ITU-R BT.601, which is TIFF's default. The rows are Y, Cb and Cr.
YCBCR_TO_RGB = np.array([[1, 1, 1], [0, -0.344136, 1.772], [1.402, -0.714136, 0]], np.float32)


class ImageOptions(TypedDict, total=False):
    """What a user may say about an image file. See `read_image`."""

    channel_axis: ChannelAxis
    spacing: Spacing | None
    scene: str | int | None
    stack: Stack | None


@dataclass(frozen=True, eq=False)
class Image:
    """An image and what its file says about it.

    Attributes
    ----------
    data
        The pixels at full depth, with any channels last: a NumPy array, or a Dask array from
        `open_image`.
    geometry
        Its axes, pixel size, place in the world and frame interval.
    path
        Where it was read from.
    rgb
        Whether the channels are red, green and blue.
    guessed
        The file does not say whether its short first axis is depth, as taken here, or channels.
    channel_names
        A name for each channel, or none.
    icc_profile
        The colour profile that its numbers are in.
    """

    data: Any
    geometry: Geometry
    path: Path
    rgb: bool = False
    guessed: bool = False
    channel_names: tuple[str, ...] = ()
    icc_profile: bytes | None = None

    @property
    def axes(self) -> str:
        """YX or ZYX, after T for a time series and before C for channels."""
        return self.geometry.axes + ("" if self.channel_axis is None else "C")

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The pixel size along each spatial axis, in `unit`."""
        return self.geometry.spacing

    @property
    def unit(self) -> str | None:
        """The symbol of the spacing's unit, such as "µm"."""
        return self.geometry.unit

    @property
    def orientation(self) -> int:
        """The EXIF turn that `upright` would apply. 1 is none."""
        return self.geometry.orientation

    @property
    def channel_axis(self) -> int | None:
        """-1 if it has channels, as `segment` takes it."""
        return -1 if self.data.ndim > len(self.geometry.axes) else None

    @property
    def time_axis(self) -> int | None:
        """0 for a time series."""
        return 0 if "T" in self.geometry.axes else None

    @property
    def mask_shape(self) -> tuple[int, ...]:
        """The shape of its strokes and masks: every axis but the channels."""
        return tuple(self.data.shape[: len(self.geometry.axes)])

    @property
    def channels_last(self) -> Any:
        """The pixels with a last axis of channels, even if there is only one."""
        return self.data if self.channel_axis else self.data[..., None]

    def upright(self) -> Self:
        """Return it as photo editors show it. napari and ImageJ show it as stored."""
        if self.orientation == 1:
            return self
        geometry = replace(self.geometry, orientation=1)
        if TURNS[self.orientation][0]:
            spacing, dpi = geometry.spacing, geometry.dpi
            geometry = replace(geometry, spacing=spacing and spacing[::-1], dpi=dpi and dpi[::-1])
        return replace(self, data=turn(self.data, self.orientation), geometry=geometry)


def turn(pixels: Any, orientation: int) -> Any:
    transposed, rows, columns = TURNS.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if transposed else pixels)[::rows, ::columns]


def read_image(path: PathLike, **options: Unpack[ImageOptions]) -> Image:
    """Read an image as stored, with channels last. Palettes and CMYK become RGB, without alpha.

    Parameters
    ----------
    path
        A file, a Zarr, a DICOM series' folder, or a folder of slices.
    channel_axis
        The axis that holds channels, or None for none, in place of what the file says.
    spacing
        The pixel size in place of the file's: numbers in the file's unit, or text with a unit of
        its own, such as "2,0.5,0.5 um".
    scene
        The name, or number from 0, of one image in a file of several.
    stack
        Whether a folder's slices are "depth", which is the default, or "time".

    Returns
    -------
    Image
        The pixels and their geometry.
    """
    path, source, order = read_header(path, **options)
    return assemble(decode(source, path), source, order, path, options.get("spacing"))


def open_image(path: PathLike, **options: Unpack[ImageOptions]) -> Image:
    """Open an image of any size, to read only the parts that are sliced from it.

    That holds for Zarr, TIFF, .npy, HDF5, MRC, ND2, LIF and folders of slices. Other formats are
    read whole.

    Parameters
    ----------
    path, **options
        As for `read_image`.

    Returns
    -------
    Image
        With a Dask array as its `data`.
    """
    path, source, order = read_header(path, **options)
    with explained(path):
        pixels = as_dask(source.lazy() if source.lazy else decode(source, path))
        return assemble(pixels, source, order, path, options.get("spacing"))


def image_size(
    path: PathLike, channel_axis: ChannelAxis = "auto", stack: Stack | None = None
) -> tuple[tuple[int, ...], int]:
    """Measure an image from its header alone.

    Parameters
    ----------
    path, channel_axis, stack
        As for `read_image`.

    Returns
    -------
    shape : tuple of int
        One frame's spatial shape.
    channels : int
        The most channels that it may have.
    """
    _, source, order = read_header(path, channel_axis=channel_axis, stack=stack)
    channels = order.shape[-1] if "C" in order.axes else 1
    return order.spatial_shape, channels if source.palette is None else 3


def is_too_large(
    path: PathLike, channel_axis: ChannelAxis = "auto", stack: Stack | None = None
) -> bool:
    """Whether an image has more pixels than are segmented whole, from its header alone."""
    return math.prod(image_size(path, channel_axis, stack)[0]) > MAX_PIXELS


def with_scene(path: PathLike, scene: str | int | None) -> Path:
    """Return the path of one image in a file of several."""
    return Path(path) if scene is None else Path(path, str(scene).strip("/"))


def read_header(
    path: PathLike, **options: Unpack[ImageOptions]
) -> tuple[Path, StoredImage, AxisOrder]:
    if unknown := options.keys() - ImageOptions.__annotations__.keys():
        raise InputError(f"There is no option {min(unknown)!r} for reading an image.")
    path = with_scene(path, options.get("scene"))
    source = open_source(path, options.get("stack"))
    return path, source, find_axes(source, path, options.get("channel_axis", "auto"))


def assemble(
    pixels: Any, source: StoredImage, order: AxisOrder, path: Path, spacing: Spacing | None
) -> Image:
    """Return the image that a file's array, as stored, stands for."""
    pixels = order.arrange(pixels)
    pixels = _plain_colors(pixels if "C" in order.axes else pixels[..., None], source)
    channels = pixels.shape[-1]
    # Three unnamed channels of 8 bits are colours, unless the file has them as planes.
    may_be_rgb = source.palette is not None or pixels.dtype == np.uint8
    rgb = source.color != "plain" or (may_be_rgb and "C" not in source.axes[:-1])
    try:
        geometry = order.geometry(source).with_spacing(spacing)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    has_names = len(source.channel_names) == channels and any(source.channel_names)
    # A profile's header names its colour space, which for CMYK no longer holds.
    profile = source.icc_profile or b""
    has_profile = profile[16:20] == {1: b"GRAY", 3: b"RGB "}.get(channels)
    return Image(
        data=pixels if channels > 1 else pixels[..., 0],
        geometry=geometry,
        path=path,
        rgb=channels == 3 and rgb,
        guessed=order.guessed,
        channel_names=tuple(source.channel_names) if has_names else (),
        icc_profile=profile if has_profile else None,
    )


def largest_value(dtype: np.dtype) -> float:
    return np.iinfo(dtype).max if dtype.kind in "ui" else 1


def as_shown(pixels: Any, source: StoredImage) -> Any:
    """Return stored inks, luma and chroma, or WhiteIsZero values as RGB or grey."""
    top = largest_value(pixels.dtype)
    if source.color == "inverted":
        return -pixels if pixels.dtype.kind == "f" else ~pixels
    if source.color == "cmyk" and pixels.shape[-1] >= 4:
        light = top - pixels.astype(np.float32)
        colors = light[..., :3] * light[..., 3:4] / top
    elif source.color == "ycbcr" and pixels.shape[-1] == 3:
        neutral = np.array([0, top + 1, top + 1], np.float32) / 2
        colors = ((pixels - neutral) @ YCBCR_TO_RGB).clip(0, top)
    else:
        return pixels
    return (colors if pixels.dtype.kind == "f" else colors.round()).astype(pixels.dtype)


def _plain_colors(pixels: Any, source: StoredImage) -> Any:
    if source.palette is not None:
        colors = source.palette[:, :3]
        colors = colors[:, :1] if (colors == colors[:, :1]).all() else colors
        if isinstance(pixels, np.ndarray):
            return colors.take(pixels[..., 0], axis=0)
        parts = [pixels[..., :1].map_blocks(table.take, dtype=table.dtype) for table in colors.T]
        return np.concatenate(parts, axis=-1)
    if pixels.shape[-1] > 1 and _has_alpha(pixels, source):
        pixels = pixels[..., :-1]
    return as_shown(pixels, source)


def _has_alpha(pixels: Any, source: StoredImage) -> bool:
    if source.alpha != "if opaque":
        return source.alpha == "yes"
    middle = tuple(
        slice(max(n - ALPHA_SAMPLE, 0) // 2, (n + ALPHA_SAMPLE) // 2) for n in pixels.shape[:-1]
    )
    opaque = largest_value(pixels.dtype)
    return pixels.shape[-1] == 4 and bool((pixels[(*middle, -1)] == opaque).all())
