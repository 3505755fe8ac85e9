"""The landscape in which each object is a hill: from the networks, or from shape and image."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from coopcut._numerics.kernels import kernel, over_spans
from coopcut.measure.depth import object_depth
from coopcut.measure.neighbors import all_offsets, flat_steps, without_rim

# Lengths are in units of the finest pixel side.
BLUR = 0.7
FEWEST_LINES = 64  # That are worth a thread of their own.
RIM_WIDTH = 3
LINE_RADII = 2, 10  # A wider valley is no line: it is cytoplasm between the lobes of a nucleus.
FAINTEST_CONTRAST = 0.3  # As a share of the usual object's, so that noise makes no borders.
MAX_TEXTURE = 1  # In contrasts. Lines tell nothing in rougher objects, as in phase contrast.
CLEAR_BORDER = 0.35
FAINT_BORDER = 0.12
# With no networks, height is of the logarithms of depth, so that a dip is the same at any size.
SHAPE_HEIGHT, BETWEEN_HEIGHT, BORDER_HEIGHT = 0.7, 0.08, 0.8


@dataclass(frozen=True, eq=False)
class Relief:
    """Two arrays, shaped as the mask.

    Attributes
    ----------
    height
        Objects are its hills, and they meet in its valleys. A hill is about 1 high, at any size.
    border
        From 0 to 1: how much a pixel looks like a line between two objects.
    """

    height: np.ndarray
    border: np.ndarray

    @classmethod
    def predicted(cls, labels: np.ndarray, levels: np.ndarray, steps: np.ndarray) -> Self:
        """Take the networks' borders, depth and coarse depth, each from 0 to 255.

        The fine network follows long objects better, and the coarse one sees large ones whole.
        """
        border = levels[0] / np.float32(255)
        depth = np.add(levels[1], levels[2], dtype=np.float32) / np.float32(2 * 255)
        height = _blurred(depth * (1 - border) * (labels != 0), steps)
        return cls(height, border)

    @classmethod
    def of_shape(cls, labels: np.ndarray, steps: np.ndarray, *borders: np.ndarray | None) -> Self:
        """Stand in for the networks, with any borders that are known."""
        known = [np.zeros(labels.shape, np.float32), *(one for one in borders if one is not None)]
        border = np.max(known, axis=0).astype(np.float32)
        height = -BORDER_HEIGHT * border
        between = labels * (border < CLEAR_BORDER)
        for region, weight in ((labels, SHAPE_HEIGHT), (between, BETWEEN_HEIGHT)):
            depth = _blurred(object_depth(region, steps), steps)
            height += weight * np.log(depth + 0.5)
        return cls(height, border)


def finest_steps(spacing: np.ndarray) -> np.ndarray:
    """Return a spacing in units of its finest step, rounded so that the unit changes nothing."""
    return np.round(spacing / spacing.min(), 6)


def lines_in(image: np.ndarray | None, labels: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Return how much each pixel looks like a line of background between objects.

    The image has channels last, or none.
    """
    mask = labels != 0
    if image is None or not mask.any():
        return np.zeros(mask.shape, np.float32)
    depth = object_depth(labels, steps)
    radius = np.clip(np.percentile(depth[mask], 90), *LINE_RADII)
    likeness = _object_likeness(image.reshape(*mask.shape, -1), mask, steps)
    cores = likeness[depth >= min(radius / 2, depth.max())]
    if np.subtract(*np.percentile(cores, [50, 10])) > MAX_TEXTURE:
        return np.zeros_like(likeness)
    border = _valleys(likeness, radius, steps)
    # A line between objects leads out to the background. A nucleolus or a gut does not.
    valleys, count = ndimage.label((border > FAINT_BORDER) | ~mask)
    is_enclosed = np.bincount(valleys[~mask], minlength=count + 1) == 0
    border[(valleys > 0) & is_enclosed[valleys]] = 0
    return border


def _blurred(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Blur a new array in place, and return it. The cores share the lines along each axis."""

    def blur(start: int, stop: int, lines: np.ndarray, sigma: float) -> None:
        part = lines[..., start:stop]
        ndimage.gaussian_filter1d(part, sigma, axis=0, output=part)

    for axis, step in enumerate(steps):
        lines = np.moveaxis(values, axis, 0)
        over_spans(blur, lines.shape[-1], lines, BLUR / step, smallest=FEWEST_LINES)
    return values


def _box(reach: float, steps: np.ndarray) -> list[int]:
    return [2 * round(reach / step) + 1 for step in steps]


def _object_likeness(image: np.ndarray, mask: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Mix the channels so that the usual object is 1 and what surrounds it is 0."""
    rim = ndimage.maximum_filter(mask, _box(RIM_WIDTH, steps)) & ~mask
    likeness, total = np.zeros(mask.shape, np.float32), 0.0
    for channel in np.moveaxis(image, -1, 0) if rim.any() else ():
        plane = _blurred(np.nan_to_num(channel.astype(np.float32)), steps)
        inside, outside = plane[mask], plane[rim]
        surroundings = float(np.median(outside))
        contrast = float(np.median(inside)) - surroundings
        if contrast:
            # Fisher's discriminant, with the channels taken as independent.
            weight = contrast**2 / (inside.var() + outside.var() + 1e-6 * contrast**2)
            likeness += weight * (plane - surroundings) / contrast
            total += weight
    return likeness / np.float32(total or 1)


def _valleys(likeness: np.ndarray, radius: float, steps: np.ndarray) -> np.ndarray:
    """Return how far each pixel sinks from the objects on both sides towards the background."""
    filled = ndimage.grey_closing(likeness, _box(radius, steps))
    return ((filled - likeness) / np.maximum(filled, FAINTEST_CONTRAST)).clip(0, 1)


def find_hills(labels: np.ndarray, height: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Number each pixel by the summit that steepest ascent reaches without leaving its label."""
    padded, offsets = np.pad(labels.astype(np.int32), 1), all_offsets(labels.ndim)
    hills = _climb(
        padded.reshape(-1),
        np.pad(height.astype(np.float32), 1).reshape(-1),
        flat_steps(offsets, padded.shape),
        np.linalg.norm(offsets * steps, axis=1),
    )
    return without_rim(hills.reshape(padded.shape))


@kernel
def _climb(
    labels: np.ndarray, height: np.ndarray, steps: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    hills, path, count = np.zeros(labels.size, np.int32), np.empty(labels.size, np.int64), 0
    for start in range(labels.size):
        here, walked = start, 0
        while labels[here] and not hills[here]:
            path[walked] = here
            walked += 1
            best, steepest = here, 0.0
            for k in range(len(steps)):
                there = here + steps[k]
                if labels[there] == labels[here]:
                    slope = (height[there] - height[here]) / lengths[k]
                    # A plateau drains towards its last pixel.
                    if slope > steepest or (slope == steepest and there > best):
                        best, steepest = there, slope
            if best == here:
                count += 1
                hills[here] = count
            here = best
        for index in range(walked):
            hills[path[index]] = hills[here]
    return hills
