"""Local texture: a bank of filters, and a classifier over it that a few strokes can train."""

from itertools import pairwise

import numpy as np

from coopcut._numerics.filters import curvatures, scales
from coopcut._numerics.grid import Grid
from coopcut._numerics.kernels import together
from coopcut.unary.overview import project

RIDGE_SCALES = 3


def reach_of(surroundings: int) -> int:
    """Return how many pixels away the bank's widest filter looks."""
    return 32 * 2**surroundings


def smoothed_colors(planes: int, channels: int) -> slice:
    """Return those of a bank's planes that change when a constant is added to the colours."""
    return slice(3 * RIDGE_SCALES, None, (planes - 3 * RIDGE_SCALES) // channels)


def filter_bank(
    colors: np.ndarray, grid: Grid, axis: np.ndarray, surroundings: int = 0
) -> list[np.ndarray]:
    """Return the curvatures of brightness at three scales, then some planes for each colour.

    Those are the colour smoothed to σ ≈ 1, and what changes from 0 to 1, 1 to 2 and 2 to 9,
    and on to 18, 37, ... for as many `surroundings`.
    """

    def ridges() -> list[np.ndarray]:
        smoothed = scales(project(axis, colors), grid, RIDGE_SCALES)
        return [
            plane
            for level, blurred in enumerate(smoothed)
            for plane in curvatures(blurred, grid.gaps(2**level))
        ]

    def bands() -> list[np.ndarray]:
        planes = []
        for color in colors:
            fine, middle, _, *wide = scales(color, grid, 4 + surroundings)
            planes += [fine, *(a - b for a, b in pairwise([color, fine, middle, *wide]))]
        return planes

    return [plane for part in together(ridges, bands) for plane in part]
