"""Strokes, full masks and starting masks, as people save them."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut.io import paint
from coopcut.io.axes import find_layout
from coopcut.io.formats import decode, open_source
from coopcut.io.formats.source import Source
from coopcut.io.images import Image, cmyk_to_rgb, turn

# A picture with more values than this has soft edges, or is not made of labels at all.
MOST_FLAT_COLORS = 32
# In a mask, a colour whose brightest channel is below DARK gets its hue's label plus DARK_LABELS.
DARK, DARK_LABELS = 160, 10
OTHER_COLOR = 48


@dataclass(frozen=True, eq=False)
class LabelFile:
    """A decoded file of labels or colours. `pixels` always ends in a channel axis."""

    pixels: np.ndarray
    source: Source
    path: Path

    @classmethod
    def read(cls, path: PathLike) -> Self:
        path = Path(path)
        source = open_source(path)
        layout = find_layout(source, path)
        pixels = layout.arrange(decode(source, path))
        return cls(pixels if "C" in layout.axes else pixels[..., None], source, path)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape[:-1]

    def upright(self) -> Self:
        if len(self.shape) > 2:
            return self
        pixels = turn(self.pixels, self.source.orientation)
        return replace(self, pixels=pixels, source=replace(self.source, orientation=1))

    def fitted(self, shape: tuple[int, ...]) -> Self | None:
        """Return it with this shape, or None if it has another."""
        wanted = [length for length in shape if length > 1]
        if [length for length in self.shape if length > 1] == wanted:
            return replace(self, pixels=self.pixels.reshape(*shape, -1))
        # Three or four planes of labels are often saved as if they were colours.
        for pixels in (np.moveaxis(self.pixels, -1, 0), self.pixels):
            if [length for length in pixels.shape if length > 1] == wanted:
                return replace(self, pixels=pixels.reshape(*shape, 1))
        return None

    def rgba(self) -> np.ndarray:
        pixels = self.pixels
        if self.source.palette is not None:
            return self.source.palette.take(pixels[..., 0], axis=0)
        if pixels.shape[-1] > 4:
            raise InputError(f"{self.path} has {pixels.shape[-1]} channels. Save it as labels.")
        pixels = _eight_bits(cmyk_to_rgb(pixels) if self.source.color == "cmyk" else pixels)
        colors = pixels[..., :3] if pixels.shape[-1] > 2 else pixels[..., [0, 0, 0]]
        alpha = pixels[..., -1] if pixels.shape[-1] in (2, 4) else np.uint8(255)
        return np.concatenate([colors, np.broadcast_to(alpha, self.shape)[..., None]], axis=-1)

    def gray(self) -> np.ndarray | None:
        """Return the values or palette indices, or None if the file is in colour."""
        first, channels = self.pixels[..., :1], self.pixels.shape[-1]
        if channels > 2 and (channels > 4 or (self.pixels[..., :3] != first).any()):
            return None
        if channels in (2, 4):
            visible = self.pixels[..., -1] > 0
            if not visible.all() and not first[visible].any():
                return None  # Black on transparency.
            return first[..., 0] * visible
        return first[..., 0]

    def strokes(self, image: Image | None = None) -> np.ndarray:
        values = self.gray()
        if values is not None and not self._is_painted(values):
            if self.source.lossy:
                raise InputError(
                    f"{self.path} is grey and compressed, which blurs label numbers. "
                    "Save the strokes as PNG, or paint them in red and blue."
                )
            return self._whole_numbers(values)
        rgba, photo = self.rgba(), None if image is None else as_photo(image)
        labels = np.zeros(self.shape, np.uint8)
        try:
            for plane in np.ndindex(self.shape[:-2]):
                behind = None if photo is None else photo[plane]
                labels[plane] = paint.painted_labels(
                    rgba[plane], behind, self.source.lossy, self.source.palette is not None
                )
        except InputError as error:
            raise InputError(f"Cannot find strokes in {self.path}: {error}") from None
        return labels

    def mask(self) -> np.ndarray:
        values = self.gray()
        if values is None:
            return self._mask_from_colors()
        if self.source.palette is None and (self.source.lossy or _has_soft_edges(values)):
            return np.where(values > 127, 255, 0).astype(np.uint8)
        return self._whole_numbers(values)

    def initial(self) -> np.ndarray:
        values = self.gray()
        return self.mask() if values is None or self.source.lossy else values

    def _is_painted(self, values: np.ndarray) -> bool:
        """Whether a grey or palette file is a picture of strokes, where numbers mean nothing."""
        if self.source.palette is None:
            return values.dtype == np.uint8 and bool(np.mean(values > 250) > 0.5)
        counts, colors = np.bincount(values.ravel()), self.source.palette
        used = np.flatnonzero(counts)
        is_paper = (colors[: len(counts), :3].min(axis=1) >= 250) | (colors[: len(counts), 3] == 0)
        if len(used) > MOST_FLAT_COLORS:
            return bool(is_paper[0] or counts[0] < values.size / 2)
        if (counts * is_paper).max() > counts[0]:
            return True
        if not is_paper[0] or 0 not in used:
            return False
        if 1 not in used:
            return paint.BLUE in paint.name_colors(colors[used, :3])
        names = dict(zip(used[1:], paint.name_colors(colors[used[1:], :3]), strict=True))
        if names[1] != paint.BLUE and {paint.BLUE, paint.RED} <= set(names.values()):
            raise InputError(
                f"{self.path} has two readings: palette index 1 means background, and so does "
                "blue, which has another index. Save it as RGB to go by colour, or as grey labels."
            )
        # Several blues are the soft edge of one brush.
        return list(names.values()).count(paint.BLUE) > 1 and names[1] == paint.BLUE

    def _whole_numbers(self, values: np.ndarray) -> np.ndarray:
        if (
            values.min() < 0
            or not values.max() < 2**31
            or (values.dtype.kind == "f" and (values % 1).any())
        ):
            raise InputError(
                f"{self.path} holds values from {values.min()} to {values.max()} that are not all "
                "labels. Labels are whole numbers from 0 up."
            )
        return np.ascontiguousarray(values, np.min_scalar_type(int(values.max())))

    def _mask_from_colors(self) -> np.ndarray:
        rgba = self.rgba()
        packed = np.ascontiguousarray(rgba).view(np.uint32)[..., 0]
        codes, index, counts = np.unique(packed, return_inverse=True, return_counts=True)
        table = codes.view(np.uint8).reshape(-1, 4)
        colors = table[:, :3].astype(np.float32)
        if len(codes) > MOST_FLAT_COLORS:
            colors = _snap_to_main_colors(colors, counts)
        labels = paint.name_colors(colors)
        brightness = colors.max(axis=1)
        labels[(brightness < DARK) & (brightness >= paint.FAINT)] += DARK_LABELS
        clear = table[:, 3] < 128
        backdrop = [paint.BLUE]
        if not clear.any():
            gray = [paint.BLACK, paint.WHITE]
            backdrop.append(max(gray, key=lambda label: counts[labels == label].sum()))
        labels[clear | np.isin(labels, backdrop)] = 0
        _part_namesakes(labels, colors, counts)
        return labels[index].reshape(self.shape)


def _part_namesakes(labels: np.ndarray, colors: np.ndarray, counts: np.ndarray) -> None:
    """Give a label of its own to a colour that only shares its name with a commoner one."""
    for label in np.unique(labels[labels > 0]):
        named = labels == label
        commonest = colors[named][counts[named].argmax()]
        others = named & (np.abs(colors - commonest).max(axis=1) > OTHER_COLOR)
        others &= counts > counts[named].max() / 50
        labels[others] = 2 * DARK_LABELS + 1 + (colors[others] // 64) @ [16, 4, 1]


def read_strokes(path: PathLike, image: Image | None = None) -> np.ndarray:
    """Return strokes as integers: 0 unlabelled, 1 background, 2 and up objects.

    With `image`, the shapes must agree and the strokes may be painted over a copy of it.
    `read_case` also settles an EXIF rotation.
    """
    return fit(LabelFile.read(path), image).strokes(image)


def read_mask(path: PathLike, image: Image | None = None) -> np.ndarray:
    """Return a full mask or truth as integers, 0 for background. Numbers keep their values."""
    return fit(LabelFile.read(path), image).mask()


def read_initial(path: PathLike, image: Image | None = None) -> np.ndarray:
    """Return a mask or probability map to refine."""
    return fit(LabelFile.read(path), image).initial()


def fit(file: LabelFile, image: Image | None) -> LabelFile:
    if image is None:
        return file
    fitted = file.fitted(image.mask_shape)
    if fitted is None:
        raise InputError(
            f"{file.path} has shape {file.shape}, but {image.path} has shape {image.mask_shape} "
            f"({image.axes.removesuffix('C')}). They must be the same."
        )
    return fitted


def as_photo(image: Image) -> np.ndarray:
    """Return the image in 8-bit RGB: as a paint program shows it, or else stretched in grey."""
    pixels = np.asarray(image.data)
    if image.rgb:
        return _eight_bits(pixels)
    if image.channel_axis or pixels.dtype != np.uint8:
        pixels = np.nan_to_num(
            pixels.reshape(*image.mask_shape, -1).astype(np.float32), posinf=0, neginf=0
        )
        axes = tuple(range(pixels.ndim - 1))
        pixels -= pixels.min(axis=axes)
        pixels = _eight_bits((pixels / np.maximum(pixels.max(axis=axes), 1e-30)).max(axis=-1))
    return np.broadcast_to(pixels[..., None], (*pixels.shape, 3))


def _eight_bits(pixels: np.ndarray) -> np.ndarray:
    if pixels.dtype == np.uint8:
        return pixels
    top = next((top for top in (1, 255) if pixels.max() <= top), 65_535)
    return np.clip(np.nan_to_num(pixels * np.float32(255 / top)), 0, 255).round().astype(np.uint8)


def _has_soft_edges(values: np.ndarray) -> bool:
    if values.dtype != np.uint8:
        return False
    counts = np.bincount(values.ravel(), minlength=256)[1:]
    return bool(np.count_nonzero(counts) > MOST_FLAT_COLORS and counts[-1] > 5 * counts[:-1].max())


def _snap_to_main_colors(colors: np.ndarray, counts: np.ndarray) -> np.ndarray:
    main: list[np.ndarray] = []
    for index in np.argsort(-counts, kind="stable")[:MOST_FLAT_COLORS]:
        distinct = all(np.abs(colors[index] - it).max() > paint.FAINT for it in main)
        if not main or (distinct and counts[index] > counts.sum() / 500):
            main.append(colors[index])
    return np.array(main)[np.argmin([((colors - it) ** 2).sum(axis=1) for it in main], axis=0)]
