"""The one image reader."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.limits import MOST_PIXELS
from coopcut.io.axes import ChannelAxis, Layout, find_layout
from coopcut.io.formats import decode, explained, open_source
from coopcut.io.formats.source import Source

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


@dataclass(frozen=True, eq=False)
class Image:
    """An image and what its file says about it.

    Attributes
    ----------
    data
        The pixels at full depth: a NumPy array, or a Dask array from `open_image`.
    axes
        "YX" or "ZYX", after "T" for a time series and before "C" for channels.
    spacing, unit
        The pixel size along each spatial axis, and its unit. None where unknown.
    rgb
        Whether the channels are red, green and blue.
    guessed
        The file does not say whether its short first axis is depth, as taken here, or channels.
    orientation
        The EXIF turn that `upright` would apply. 1 is none.
    """

    data: Any
    axes: str
    path: Path
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    rgb: bool = False
    guessed: bool = False
    orientation: int = 1
    dpi: tuple[float, float] | None = None
    nifti_header: Any = None

    @property
    def channel_axis(self) -> int | None:
        return -1 if "C" in self.axes else None

    @property
    def time_axis(self) -> int | None:
        return 0 if "T" in self.axes else None

    @property
    def mask_shape(self) -> tuple[int, ...]:
        """The shape of its strokes and masks: every axis but the channels."""
        return tuple(self.data.shape[: len(self.axes.removesuffix("C"))])

    @property
    def affine(self) -> np.ndarray | None:
        """A NIfTI's 4 × 4 map from array indices to world coordinates."""
        return None if self.nifti_header is None else self.nifti_header.get_best_affine()

    def upright(self) -> Self:
        """Return it as photo editors show it. napari and ImageJ show it as stored."""
        if self.orientation == 1:
            return self
        step = -1 if TURNS[self.orientation][0] else 1
        return replace(
            self,
            data=turn(self.data, self.orientation),
            spacing=self.spacing and self.spacing[::step],
            dpi=self.dpi and (self.dpi[::step][0], self.dpi[::step][1]),
            orientation=1,
        )


def turn(pixels: Any, orientation: int) -> Any:
    transposed, rows, columns = TURNS.get(orientation, (False, 1, 1))
    return (pixels.swapaxes(0, 1) if transposed else pixels)[::rows, ::columns]


def read_image(
    path: PathLike, *, channel_axis: ChannelAxis = "auto", spacing: Sequence[float] | None = None
) -> Image:
    """Read an image as stored, with channels last. Palettes and CMYK become RGB, without alpha.

    `channel_axis` and `spacing` replace what the file says.
    """
    path = Path(path)
    source = open_source(path)
    layout = find_layout(source, path, channel_axis)
    return _assemble(decode(source, path), source, layout, path, spacing)


def open_image(
    path: PathLike, *, channel_axis: ChannelAxis = "auto", spacing: Sequence[float] | None = None
) -> Image:
    """Return what `read_image` does, with a Dask array that reads only the parts sliced from it.

    That holds for Zarr, TIFF and .npy, at any size. Other formats are read whole.
    """
    import dask.array

    path = Path(path)
    source = open_source(path)
    layout = find_layout(source, path, channel_axis)
    with explained(path):
        stored = source.lazy() if source.lazy else decode(source, path)
        # Naming it after its content would read it all.
        pixels = dask.array.from_array(stored, getattr(stored, "chunks", "auto"), name=False)
        return _assemble(pixels, source, layout, path, spacing)


def image_size(path: PathLike, channel_axis: ChannelAxis = "auto") -> tuple[tuple[int, ...], int]:
    """Return one frame's spatial shape and its channels, at most, from the header alone."""
    source = open_source(Path(path))
    layout = find_layout(source, Path(path), channel_axis)
    channels = layout.shape[-1] if "C" in layout.axes else 1
    return layout.spatial_shape, channels if source.palette is None else 3


def full_scale(dtype: np.dtype) -> float:
    return np.iinfo(dtype).max if dtype.kind in "ui" else 1


def cmyk_to_rgb(inks: Any) -> Any:
    top = full_scale(inks.dtype)
    light = top - inks.astype(np.float32)
    colors = light[..., :3] * light[..., 3:4] / top
    return (colors if inks.dtype.kind == "f" else colors.round()).astype(inks.dtype)


def _assemble(
    pixels: Any, source: Source, layout: Layout, path: Path, spacing: Sequence[float] | None
) -> Image:
    pixels = layout.arrange(pixels)
    axes = layout.axes.removesuffix("C")
    pixels = _plain_colors(pixels if "C" in layout.axes else pixels[..., None], source)
    channels = pixels.shape[-1]
    stored = "".join(source.axes[axis] for axis in layout.order[: len(axes)]).removeprefix("T")
    spacing = _spacing(source, stored, path, spacing)
    colored = source.color != "plain" or source.palette is not None or pixels.dtype == np.uint8
    return Image(
        data=pixels if channels > 1 else pixels[..., 0],
        axes=axes + "C" * (channels > 1),
        path=path,
        spacing=spacing,
        unit=source.unit if spacing else None,
        rgb=channels == 3 and colored and (source.color != "plain" or "C" not in source.axes[:-1]),
        guessed=layout.guessed,
        orientation=source.orientation if source.orientation in TURNS and axes == "YX" else 1,
        dpi=source.dpi,
        nifti_header=source.nifti_header,
    )


def _plain_colors(pixels: Any, source: Source) -> Any:
    if source.palette is not None:
        colors = source.palette[:, :3]
        colors = colors[:, :1] if (colors == colors[:, :1]).all() else colors
        if isinstance(pixels, np.ndarray):
            return colors.take(pixels[..., 0], axis=0)
        parts = [pixels[..., :1].map_blocks(it.take, dtype=it.dtype) for it in colors.T]
        return np.concatenate(parts, axis=-1)
    if source.color == "cmyk" and pixels.shape[-1] >= 4:
        return cmyk_to_rgb(pixels)
    if pixels.shape[-1] > 1 and _has_alpha(pixels, source):
        pixels = pixels[..., :-1]
    if source.color == "inverted":
        return -pixels if pixels.dtype.kind == "f" else ~pixels
    return pixels


def _has_alpha(pixels: Any, source: Source) -> bool:
    if source.alpha != "if opaque":
        return source.alpha == "yes"
    middle = tuple(
        slice(max(n - ALPHA_SAMPLE, 0) // 2, (n + ALPHA_SAMPLE) // 2) for n in pixels.shape[:-1]
    )
    return pixels.shape[-1] == 4 and bool((pixels[(*middle, -1)] == full_scale(pixels.dtype)).all())


def _spacing(
    source: Source, stored_axes: str, path: Path, given: Sequence[float] | None
) -> tuple[float, ...] | None:
    if given is None:
        if "X" not in source.sizes:
            return None
        return tuple(source.sizes.get(axis, source.sizes["X"]) for axis in stored_axes)
    sizes = tuple(map(float, given)) * (len(stored_axes) if len(given) == 1 else 1)
    if len(sizes) != len(stored_axes) or not all(0 < size < math.inf for size in sizes):
        raise InputError(
            f"The spacing cannot be {tuple(given)}: {path} needs "
            f"{len(stored_axes)} positive numbers."
        )
    return sizes


def is_too_large(path: PathLike, channel_axis: ChannelAxis = "auto") -> bool:
    """Whether an image has more pixels than are segmented whole, from its header alone."""
    return math.prod(image_size(path, channel_axis)[0]) > MOST_PIXELS
