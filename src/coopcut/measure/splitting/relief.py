"""What shape and image say about where one object ends and the next begins."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from coopcut._numerics.kernels import kernel
from coopcut.measure.depth import object_depth
from coopcut.measure.neighbors import all_offsets, flat_steps, without_rim

# Lengths are in units of the finest pixel side.
BLUR = 0.8
RIM_WIDTH = 3
LINE_RADII = 2, 10  # A wider valley is no line: it is cytoplasm between the lobes of a nucleus.
FAINTEST_CONTRAST = 0.3  # As a share of the usual object's, so that noise makes no borders.
CLEAR_BORDER = 0.35
FAINT_BORDER = 0.12
BESIDE_NETWORK = 0.5  # What the image's own lines count for, where borders are predicted too.
BORDER_HEIGHT = 4.0


@dataclass(frozen=True, eq=False)
class Relief:
    """Three planes, shaped as the mask.

    Attributes
    ----------
    depth
        The distance to the mask's outline. It falls at a neck.
    border
        From 0 to 1: how much a pixel looks like a line between two objects.
    height
        Objects are its hills, and they meet in its valleys.
    """

    depth: np.ndarray
    border: np.ndarray
    height: np.ndarray


def build_relief(
    labels: np.ndarray, image: np.ndarray | None, spacing: np.ndarray, borders: np.ndarray | None
) -> Relief:
    """Return the relief of a mask that is not empty. The image has channels last, or none."""
    steps, mask = np.round(spacing / spacing.min(), 6), labels != 0
    depth = object_depth(labels, steps)
    border = np.zeros(labels.shape, np.float32)
    if image is not None:
        likeness = _object_likeness(image.reshape(*mask.shape, -1), mask, steps)
        border = _valleys(likeness, np.clip(np.percentile(depth[mask], 90), *LINE_RADII), steps)
        # A line between objects leads out to the background. A nucleolus or a gut does not.
        valleys, count = ndimage.label((border > FAINT_BORDER) | ~mask)
        is_enclosed = np.bincount(valleys[~mask], minlength=count + 1) == 0
        border[(valleys > 0) & is_enclosed[valleys]] = 0
    if borders is not None:
        # The network reads slices, and so misses the borders that lie between two of them.
        share = BESIDE_NETWORK if labels.ndim == 2 else 1
        border = np.maximum(share * border, borders, dtype=np.float32)
    between_borders = object_depth(labels * (border < CLEAR_BORDER), steps)
    height = ndimage.gaussian_filter(between_borders, 1 / steps) - BORDER_HEIGHT * border
    return Relief(depth, border, height)


def _box(reach: float, steps: np.ndarray) -> list[int]:
    return [2 * round(reach / step) + 1 for step in steps]


def _object_likeness(image: np.ndarray, mask: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Mix the channels so that the usual object is 1 and what surrounds it is 0."""
    rim = ndimage.maximum_filter(mask, _box(RIM_WIDTH, steps)) & ~mask
    likeness, total = np.zeros(mask.shape, np.float32), 0.0
    for channel in np.moveaxis(image, -1, 0) if rim.any() else ():
        plane = ndimage.gaussian_filter(np.nan_to_num(channel.astype(np.float32)), BLUR / steps)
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


def find_hills(labels: np.ndarray, height: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Number each pixel by the summit that steepest ascent reaches without leaving its label."""
    padded, offsets = np.pad(labels.astype(np.int32), 1), all_offsets(labels.ndim)
    hills = _climb(
        padded.reshape(-1),
        np.pad(height.astype(np.float32), 1).reshape(-1),
        flat_steps(offsets, padded.shape),
        np.linalg.norm(offsets * np.round(spacing / spacing.min(), 6), axis=1),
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
