"""Numbering the objects of a mask, with no size given."""

from collections.abc import Sequence

import numpy as np

from coopcut.measure.colors import number_apart
from coopcut.measure.neighbors import pixel_size
from coopcut.measure.splitting.merging import Hills
from coopcut.measure.splitting.relief import build_relief

SPECK = 0.08  # As a share of the usual object.


def split_objects(
    labels: np.ndarray,
    image: np.ndarray | None = None,
    *,
    spacing: Sequence[float] | None = None,
    borders: np.ndarray | None = None,
    usual_pixels: float | None = None,
    speck: float = SPECK,
) -> np.ndarray:
    """Number each object of a mask, touching ones too."""
    sizes = pixel_size(labels.shape, spacing)
    if not labels.any():
        return np.zeros(labels.shape, np.uint8)
    hills = Hills(labels, build_relief(labels, image, sizes, borders), sizes)
    owners, pixels = hills.merge(usual_pixels or usual_size(hills.merge()[1]))
    owners[pixels[owners] < speck * usual_size(pixels)] = 0
    return number_apart(owners.astype(np.int32)[hills.numbers])


def usual_size(sizes: np.ndarray) -> float:
    """Return a weighted median of sizes, which neither many specks nor one clump can move far."""
    sizes = np.sort(sizes)
    weights = np.cumsum(sizes**0.75)
    return float(sizes[np.searchsorted(weights, weights[-1] / 2)])
