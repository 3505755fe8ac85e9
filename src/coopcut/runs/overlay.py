"""A small picture of a mask over its image: for a volume, the plane with the most object."""

from dataclasses import replace
from io import BytesIO
from typing import Any

import numpy as np
import PIL.Image
import PIL.ImageColor

from coopcut.io import Image
from coopcut.io.preview import preview
from coopcut.measure.colors import LABEL_COLORS, colors_against
from coopcut.measure.neighbors import dilated

SIDE = 320


def overlay(image: Image, labels: np.ndarray) -> bytes:
    """Return a JPEG."""
    pixels, plane = _fullest_plane(image, labels)
    height, width = np.multiply(plane.shape, (image.spacing or (1, 1))[-2:])
    size = tuple(max(1, round(SIDE * side / max(height, width))) for side in (width, height))
    is_photo = image.rgb and pixels.dtype == np.uint8
    channels = (channel.astype(np.float32) for channel in np.moveaxis(pixels, -1, 0))
    small = np.stack([_resized(channel, size) for channel in channels], axis=-1)
    shown = preview(small, image.rgb, (0, 255) if is_photo else None).astype(np.float32)
    colors = np.array(list(map(PIL.ImageColor.getrgb, colors_against(shown.astype(np.uint8)))))
    tints = _tints(plane, size)
    is_outline = (dilated(tints, (1, 1)) != tints) | (dilated(~tints, (1, 1)) != ~tints)
    opacity = np.where(is_outline, 0.9, 0.3) * (tints > 0)
    shown += opacity[..., None] * (colors[tints.astype(int) - 1] - shown)
    file = BytesIO()
    PIL.Image.fromarray(shown.clip(0, 255).astype(np.uint8)).save(file, "JPEG", subsampling=0)
    return file.getvalue()


def sparse_overlay(image: Image, labels: Any) -> bytes:
    """Return a JPEG of an image that is too large to read, from a sample of its middle plane."""
    *planes, rows, columns = labels.shape
    step = slice(None, None, max(rows, columns) // (4 * SIDE) + 1)
    shown = (*(side // 2 for side in planes), step, step)
    return overlay(replace(image, data=np.asarray(image.data[shown])), np.asarray(labels[shown]))


def edge_contrast(image: Image, labels: np.ndarray) -> float:
    """Return the mean step across the mask's outline, over the mean step between neighbours."""
    pixels, plane = _fullest_plane(image, labels)
    across, everywhere, count = 0.0, 0.0, 0
    for axis in (0, 1):
        outline = np.diff(plane, axis=axis) != 0
        count += int(np.count_nonzero(outline))
        for channel in np.moveaxis(pixels, -1, 0) if outline.size else ():
            steps = np.abs(np.diff(channel.astype(np.float32), axis=axis))
            across += float(steps[outline].sum())
            everywhere += float(steps.mean()) / 2
    return across / count / everywhere if count and everywhere else 0.0


def _fullest_plane(image: Image, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    counts = np.count_nonzero(labels, axis=(-2, -1))
    index = np.unravel_index(np.argmax(counts), np.shape(counts))
    return np.atleast_3d(image.data[index]), labels[index]


def _tints(plane: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    """Return each picture pixel's colour, counted from 1, or 0 where it shows no object."""
    steps = np.divide(plane.shape, size[::-1])
    middles = (
        ((np.arange(n) + 0.5) * by).astype(int) for n, by in zip(size[::-1], steps, strict=True)
    )
    # Dilating, and a low threshold, keep parts that are thinner than a pixel of the picture.
    labels = dilated(plane, np.ceil((steps - 1) / 2).astype(int))[np.ix_(*middles)].astype(int)
    is_shown = (labels > 0) & (_resized((plane > 0) * np.uint8(255), size) > 0.15 * 255)
    return (((labels - 1) % len(LABEL_COLORS) + 1) * is_shown).astype(np.uint8)


def _resized(plane: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
    picture = PIL.Image.fromarray(plane)
    return np.array(picture.resize((size[0], size[1]), PIL.Image.Resampling.BOX))
