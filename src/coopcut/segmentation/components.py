"""Leaving out the pieces of a mask that the user did not point at."""

import numpy as np
from scipy import ndimage

from coopcut._numerics.grid import Grid, Triple, pool
from coopcut.inputs.prompts import Prompts
from coopcut.unary.finding import Finding
from coopcut.unary.seeds import FIRST_OBJECT

BRIDGED = 0.025  # As a share of the image's side.
LONGEST_REACH = 16
SIZEABLE = 0.05  # As a share of the mask.


def label_pieces(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the pieces of a plane. Pixels that touch at a corner are joined."""
    squeezed = mask[0] if len(mask) == 1 else mask
    pieces, count = ndimage.label(squeezed, np.ones((3,) * squeezed.ndim))
    return pieces.reshape(mask.shape), count


def bridging_reach(grid: Grid) -> Triple:
    """Return half of the gap that still joins two pieces: a faint leg often breaks for a pixel."""
    return grid.gaps(min(grid.side * BRIDGED / 2, LONGEST_REACH))


def bridged_pieces(mask: np.ndarray, reach: Triple) -> tuple[np.ndarray, int]:
    """Number the pieces of a mask that has been grown by a reach along each axis."""
    grown = mask.copy()
    for axis, steps in enumerate(reach):
        planes = np.moveaxis(grown, axis, 0)
        for _ in range(steps):
            planes[1:] |= planes[:-1].copy("K")
            planes[:-1] |= planes[1:].copy("K")
    return label_pieces(grown)


def keep_pointed_at(indices: np.ndarray, prompts: Prompts, grid: Grid) -> tuple[np.ndarray, int]:
    """Return the pieces that a stroke or the first mask touches, and the number of others."""
    kept, left_out, reach = indices.copy(), 0, bridging_reach(grid)
    for index, window in enumerate(ndimage.find_objects(indices)):
        if window is None:
            continue
        mask, pointed = indices[window] == index + 1, prompts.marks[window] == FIRST_OBJECT + index
        if index == 0 and prompts.initial is not None:
            pointed |= mask & (prompts.initial[window] > 0.5)
        if not pointed.any():
            continue
        pieces, count = bridged_pieces(mask, reach)
        is_dropped = np.ones(count + 1, bool)
        is_dropped[0] = is_dropped[pieces[pointed]] = False
        if is_dropped.any():
            kept[window][is_dropped[pieces] & mask] = 0
        left_out += int(is_dropped.sum())
    return kept, left_out


def count_look_alikes(finding: Finding, indices: np.ndarray) -> int:
    """Return how many sizeable regions look like an object, but have no stroke and no mask."""
    overview = finding.overview
    found = overview.pooled(pool(indices > 0, finding.factors))
    count = 0
    for finder in finding.finders.values():
        pieces, _ = label_pieces(finder.look_alikes())
        sizes = np.bincount(pieces.reshape(-1))
        sizes[0] = sizes[pieces[(found > 0) | finder.locator.rest]] = 0
        count += int((sizes >= max(4, SIZEABLE * found.sum())).sum())
    return count
