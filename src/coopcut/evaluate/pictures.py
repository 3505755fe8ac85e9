"""One image's masks as pictures, coloured by where they differ from a reference."""

import base64
from collections.abc import Sequence
from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage

from coopcut.evaluate.strokes import slice_stack
from coopcut.evaluate.subjects import Subject
from coopcut.evaluate.sweeps import INKS
from coopcut.io.preview import preview

LONGEST_SIDE = 560
ZOOM = 3
# Later kinds are drawn over earlier ones when a large picture is shrunk.
COLORS = {
    "background": "#15181e",
    "unscored": "#3a404b",
    "object": "#e9ecf1",
    "second object": "#9aa2b0",
    "third object": "#5f6775",
    "fourth object": "#c2c8d2",
    "fifth object": "#7c8492",
    "swapped": "#27c4d9",
    "extra": "#f0329b",
    "missed": "#ffb000",
}
# With no truth, cooperative cut's mask is the reference, and the colours are those of the charts.
COLORS_WITHOUT_TRUTH = COLORS | {"missed": INKS["coopcut"], "extra": INKS["graphcut"]}
BACKGROUND, UNSCORED, OBJECT, SWAPPED, EXTRA, MISSED = 0, 1, 2, 7, 8, 9
BACKGROUND_STROKE = (40, 110, 255)
OBJECT_STROKES = np.array(
    [(255, 30, 40), (0, 220, 60), (255, 225, 0), (0, 225, 235), (255, 60, 255)]
)


class Views:
    """The whole picture, and a close-up of where some masks differ most, as data URIs.

    A volume's masks are seen through its whole depth, and its close-up is of one slice.

    Attributes
    ----------
    photos, captions
        Those of the two views of the image.
    colors
        That of each kind of pixel in a mask.
    """

    def __init__(
        self,
        subject: Subject,
        masks: Sequence[np.ndarray],
        reference: np.ndarray,
        background: int | None,
    ) -> None:
        truth, spacing = subject.truth, subject.spacing
        self.colors = COLORS if truth else COLORS_WITHOUT_TRUTH
        self._spacing, self._wanted = spacing, slice_stack(reference, spacing)
        self._scored = slice_stack(
            truth.scored if truth else np.ones(reference.shape, bool), spacing
        )
        disputed = slice_stack(np.any([mask != masks[0] for mask in masks], axis=0), spacing)
        interest = disputed if disputed.any() else self._wanted > 0
        self._plane = int(interest.sum(axis=(1, 2)).argmax())
        self._window = _busiest_window(interest[self._plane])

        is_volume = reference.ndim == 3
        depth_axis = int(np.argmax(spacing)) if is_volume and spacing is not None else 0
        pixels = np.moveaxis(subject.image, depth_axis, 0) if is_volume else subject.image[None]
        steps = np.ones(reference.ndim) if spacing is None else np.array(spacing, float)
        self._steps = np.delete(steps, depth_axis) if is_volume else steps
        strokes = slice_stack(subject.scribbles, spacing)
        painted = int(np.count_nonzero(strokes, axis=(1, 2)).argmax())
        whole = _photo(_as_rgb(pixels[painted]), strokes[painted], background, self._steps)
        close = _photo(_as_rgb(pixels[self._plane])[self._window], None, background, self._steps)
        self.captions = ["Whole image", "Close-up of where the methods differ most"]
        if is_volume:
            self.captions[0] = (
                f"Strokes on slice {painted}, and masks seen through all {len(strokes)} slices"
            )
            self.captions[1] += f", on slice {self._plane}"
        else:
            _outline(whole, self._window, strokes.shape[1:])
        self.photos = [_uri(whole, "jpeg"), _uri(close, "jpeg")]

    def of_mask(self, mask: np.ndarray) -> list[str]:
        """Return the two views of a mask."""
        stack, wanted, scored = slice_stack(mask, self._spacing), self._wanted, self._scored
        whole = _kinds(stack.max(axis=0), (wanted * scored).max(axis=0), scored.max(axis=0))
        close = _kinds(*(array[self._plane][self._window] for array in (stack, wanted, scored)))
        return [_uri(_drawn(kinds, self._steps, self.colors), "png") for kinds in (whole, close)]


def data_uri(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _kinds(mask: np.ndarray, wanted: np.ndarray, scored: np.ndarray) -> np.ndarray:
    """Return each pixel's index into `COLORS`."""
    greys = OBJECT + np.searchsorted(np.unique(wanted[wanted > 0]), wanted) % (SWAPPED - OBJECT)
    kinds = np.where(mask == wanted, greys.astype(np.uint8), np.uint8(SWAPPED))
    kinds[wanted == 0] = EXTRA
    kinds[mask == 0] = MISSED
    kinds[(mask == 0) & (wanted == 0)] = BACKGROUND
    kinds[~scored] = UNSCORED
    return kinds


def _busiest_window(interest: np.ndarray) -> tuple[slice, ...]:
    sides = np.array(interest.shape)
    size = np.minimum(np.clip(sides // ZOOM, 24, None), sides)
    if size.max() > LONGEST_SIDE:
        size = np.maximum(size * LONGEST_SIDE // size.max(), 1)
    # Smoothing twice weights the middle most, which centres the window on what it holds.
    density = interest.astype(np.float32)
    for _ in range(2):
        density = ndimage.uniform_filter(density, (size + 1) // 2, mode="constant")
    corner = np.clip(
        np.unravel_index(density.argmax(), interest.shape) - size // 2, 0, sides - size
    )
    return tuple(map(slice, corner, corner + size))


def _size(shape: tuple[int, ...], steps: np.ndarray) -> tuple[int, int]:
    """Return a (width, height) with square pixels."""
    extent = np.array(shape[:2]) * steps / steps.min()
    height, width = np.maximum(1, (extent * min(1, LONGEST_SIDE / extent.max())).round())
    return int(width), int(height)


def _as_rgb(plane: np.ndarray) -> np.ndarray:
    plane = np.atleast_3d(plane)
    return preview(plane, rgb=plane.shape[-1] == 3)


def _covered(pixels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resize a mask so that a line one pixel wide stays visible."""
    shares = Image.fromarray(pixels.astype(np.float32)).resize(size, Image.Resampling.BOX)
    return np.asarray(shares) >= min(0.5, 0.9 * size[0] / pixels.shape[1])


def _photo(
    rgb: np.ndarray, strokes: np.ndarray | None, background: int | None, steps: np.ndarray
) -> Image.Image:
    size = _size(rgb.shape, steps)
    shown = np.array(Image.fromarray(np.ascontiguousarray(rgb)).resize(size))
    for label in np.unique(strokes[strokes > 0]) if strokes is not None else ():
        color = OBJECT_STROKES[(int(label) - 2) % len(OBJECT_STROKES)]
        shown[_covered(strokes == label, size)] = (
            BACKGROUND_STROKE if label == background else color
        )
    return Image.fromarray(shown)


def _outline(picture: Image.Image, window: tuple[slice, ...], shape: tuple[int, ...]) -> None:
    rows, columns = window
    corners = np.array([(columns.start, rows.start), (columns.stop, rows.stop)])
    box = (corners * np.divide(picture.size, shape[::-1])).ravel().tolist()
    ImageDraw.Draw(picture).rectangle(box, outline="white", width=max(picture.size) // 250 or 1)


def _drawn(kinds: np.ndarray, steps: np.ndarray, colors: dict[str, str]) -> Image.Image:
    size = _size(kinds.shape, steps)
    shown = kinds
    if size != kinds.shape[::-1]:
        shown = np.zeros(size[::-1], np.uint8)
        for kind in np.flatnonzero(np.bincount(kinds.ravel())):
            shown[_covered(kinds == kind, size)] = kind
    picture = Image.fromarray(shown)
    picture.putpalette(bytes.fromhex("".join(color[1:] for color in colors.values())))
    return picture


def _uri(picture: Image.Image, kind: str) -> str:
    file = BytesIO()
    picture.save(file, kind, quality=85, subsampling=0)
    return data_uri(file.getvalue(), kind)
