"""The pieces, holes and skeleton of a mask, which need no truth."""

import numpy as np
from scipy import ndimage
from skimage.morphology import skeletonize
from skimage.segmentation import expand_labels

from coopcut._numerics.components import label_components
from coopcut._shared.label_values import labels_in

COUNTS = ("pieces", "holes", "skeleton")


def label_pieces(mask: np.ndarray, corners: bool = True) -> tuple[np.ndarray, int]:
    """Number a boolean mask's pieces, which join at corners too, and count them."""
    numbers, count = label_components(mask.reshape((1, 1, *mask.shape)[-3:]), corners)
    return numbers.reshape(mask.shape), count


def label_gaps(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the pieces of what a mask leaves out, which join only at faces, and count them."""
    return label_pieces(~mask, corners=False)


def count_touched(numbers: np.ndarray, where: np.ndarray) -> int:
    """Return how many of the numbered regions have a pixel here."""
    return int(np.count_nonzero(np.bincount(numbers[where])[1:]))


def skeleton(mask: np.ndarray) -> np.ndarray:
    """Return a mask's centre lines."""
    lines = np.zeros(mask.shape, bool)
    if not mask.any():
        return lines
    # Each round of thinning reads every pixel that it is given.
    (box,) = ndimage.find_objects(mask.astype(bool).view(np.uint8))
    lines[box] = skeletonize(mask[box])
    if lines.any():
        return lines
    # Thinning in 3-D can erase a block of even width altogether.
    depth = ndimage.distance_transform_edt(mask)
    return depth == depth.max()


def count_parts(labels: np.ndarray) -> dict[str, float]:
    """Return the `COUNTS` of all objects together. A hole does not reach the image's border."""
    mask = np.squeeze(labels) > 0
    gaps, count = label_gaps(mask)
    border = np.ones(mask.shape, bool)
    border[(slice(1, -1),) * mask.ndim] = False
    return {
        "pieces": label_pieces(mask)[1],
        "holes": count - count_touched(gaps, border),
        "skeleton": int(np.count_nonzero(skeleton(mask))),
    }


def without_small_parts(labels: np.ndarray, most_pixels: int) -> np.ndarray:
    """Remove each object's pieces of at most so many pixels, and then fill such holes."""
    cleaned, objects = labels.copy(), labels_in(labels)
    for label in objects:
        pieces, _ = label_pieces(labels == label)
        cleaned[_is_small(pieces, most_pixels)] = 0
    is_filled = _is_small(label_gaps(cleaned > 0)[0], most_pixels)
    if is_filled.any() and cleaned.any():
        several = len(objects) > 1
        cleaned[is_filled] = expand_labels(cleaned, np.inf)[is_filled] if several else objects[0]
    return cleaned


def _is_small(numbers: np.ndarray, most_pixels: int) -> np.ndarray:
    is_small = np.bincount(numbers.ravel()) <= most_pixels
    is_small[0] = False
    return is_small[numbers]
