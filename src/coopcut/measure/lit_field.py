"""The part of a picture that is lit: a retina within its camera's black corners, a dish, a leaf."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from coopcut._numerics.components import label_components
from coopcut._numerics.filters import smooth
from coopcut.measure.neighbors import without_rim

MAX_SIDE = 1024  # A larger picture is studied at every second, third... pixel.
LIT_FROM = 0.15  # Of the way from the corners' level to the bright level.
RIM = 0.01  # Of the field's diameter. The edge fades there, and is easily taken for a vessel.
# A camera's field stop is a circle to this share of its radius, across this share of the picture.
MAX_WOBBLE, MIN_SPAN = 0.02, 0.75


@dataclass(frozen=True, eq=False)
class LitField:
    """`inside` has a value for every `step` rows and columns."""

    inside: np.ndarray
    step: int

    def at(self, rows: range, columns: range) -> np.ndarray:
        """Return whether each of these pixels of the picture is in the field."""
        return self.inside[np.ix_(np.array(rows) // self.step, np.array(columns) // self.step)]


def sampling_step(rows: int, columns: int) -> int:
    return -(-max(rows, columns) // MAX_SIDE)


def find_lit_field(small: np.ndarray, step: int, must_be_round: bool) -> LitField | None:
    """Return a picture's largest lit part, from every `step` of its (..., rows, columns, channel).

    It is None unless the picture's corners are dark and, if asked, a camera's field stop bounds it.
    """
    gray = np.nan_to_num(small.reshape(-1, *small.shape[-3:]).mean(axis=(0, -1), dtype=np.float32))
    side = max(1, min(gray.shape) // 32)
    ends = slice(side), slice(-side, None)
    corners = [np.median(gray[rows, columns]) for rows in ends for columns in ends]
    dark, bright = np.median(corners), np.percentile(gray[::4, ::4], 90)
    threshold = dark + LIT_FROM * (bright - dark)
    # Cells on a dark ground are told from a round field here, before the slower steps.
    min_lit = min(gray.shape) ** 2 / 3 if must_be_round else 1
    if not 0 <= dark < bright / 2 or np.count_nonzero(gray > threshold) < min_lit:
        return None
    pieces, count = label_components(smooth(gray[None], (0, 1, 1)) > threshold, corners=False)
    sizes = np.bincount(pieces.reshape(-1))[1:]
    if not count or sizes.max() < min_lit / 2:
        return None
    is_rest = np.pad(pieces[0] != 1 + sizes.argmax(), 1, constant_values=True)
    rest, _ = label_components(is_rest[None], corners=False)
    # The first piece of the rest lies outside, and the others are holes.
    field = without_rim(rest[0]) != 1
    if field.all():
        return None
    outline = np.argwhere(field & ~ndimage.binary_erosion(field, border_value=1))
    if must_be_round and not _is_large_circle(outline, min(gray.shape)):
        return None
    diameter = 2 * np.sqrt(np.count_nonzero(field) / np.pi)
    inside = ndimage.distance_transform_edt(field) > RIM * diameter + 1
    return LitField(inside, step) if inside.any() else None


def _is_large_circle(outline: np.ndarray, side: int) -> bool:
    """Fit |p|² = 2 p·c + k by least squares, and see whether most of the outline keeps to it."""
    design = np.column_stack([2 * outline, np.ones(len(outline))])
    center = np.linalg.lstsq(design, (outline**2).sum(axis=1))[0][:2]
    radii = np.linalg.norm(outline - center, axis=1)
    radius = np.median(radii)
    wobble = np.percentile(np.abs(radii - radius), 90) / max(radius, 1)
    # A straight edge fits a vast circle, so the arcs must also lie all round the centre.
    quadrants = np.unique(outline > center, axis=0)
    return bool(wobble < MAX_WOBBLE and 2 * radius > MIN_SPAN * side and len(quadrants) == 4)
