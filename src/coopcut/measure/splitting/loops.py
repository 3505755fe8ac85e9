"""Pieces that are known by their holes: rings, such as myelin sheaths, and meshes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from coopcut._numerics.grid import Window
from coopcut.measure.neighbors import without_rim
from coopcut.measure.splitting.hills import Hills
from coopcut.measure.splitting.nets import Pieces

MIN_MESH_HOLES = 0.5  # As a share of the mesh's own area.
MIN_CORE = 1.2  # The area within a ring, in squares of its wall's thickness.
OVAL = 0.9  # A hole's area over that of the ellipse with its moments. A triangle has 0.83.
# The area of a wall round each core, over the piece's. A mesh has more: its walls are shared.
MIN_WALLS, MIN_FILLED_WALLS, MAX_WALLS = 0.55, 0.25, 1.2
WALL_REACH = 1.25  # In thicknesses.


@dataclass(frozen=True, eq=False)
class Loops:
    """Which pieces are meshes or have rings, and the flat index and ring of each pixel in one."""

    is_mesh: np.ndarray
    has_rings: np.ndarray
    pixels: np.ndarray
    rings: np.ndarray

    @classmethod
    def of(cls, hills: Hills, parts: np.ndarray, pieces: Pieces) -> Self:
        """Look at the pieces in doubt, given the object that each hill would belong to."""
        is_mesh, has_rings = pieces.may_be_meshes(), pieces.may_be_rings() & (len(hills.steps) == 2)
        is_doubted, rings, count = is_mesh | has_rings, np.zeros(hills.numbers.shape, np.int32), 0
        numbers = (np.cumsum(is_doubted, dtype=np.int32) * is_doubted)[pieces.of_hill]
        boxes = ndimage.find_objects(numbers.take(hills.numbers)) if is_doubted.any() else []
        for index, box in zip(np.flatnonzero(is_doubted), boxes, strict=True):
            piece = pieces.of_hill.take(hills.numbers[box]) == index
            shadow = piece.reshape(-1, *piece.shape[-2:]).any(axis=0)
            holes, enclosed = _holes(shadow, box[-2:], hills.numbers.shape[-2:])
            is_mesh[index] &= enclosed.sum() > MIN_MESH_HOLES * np.count_nonzero(shadow)
            # A line's pixels lie a quarter of its thickness deep, and half a pixel more.
            thickness = 4 * (pieces.radii[index] / 3 - 0.5)
            has_rings[index] &= enclosed.max() * hills.steps.prod() > MIN_CORE * thickness**2
            if has_rings[index]:
                cores = _cores(hills, box, piece, holes, enclosed, thickness)
                has_rings[index] = cores.any()
            if has_rings[index]:
                walls = _walls(cores, piece, parts[hills.numbers[box]], thickness, hills.steps)
                np.copyto(rings[box], count + walls, where=walls > 0)
                count += walls.max()
        pixels = np.flatnonzero(rings) if count else np.zeros(0, int)
        return cls(is_mesh, has_rings, pixels, rings.take(pixels))


def _holes(piece: np.ndarray, box: Window, shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Number a flat piece's holes, with those that the image's edge cuts open.

    Return too the pixels of each that the piece encloses by itself, or 0.
    """
    is_open = [(span.start > 0, span.stop < side) for span, side in zip(box, shape, strict=True)]
    gaps = ndimage.label(np.pad(~piece, 1, constant_values=is_open))[0]
    holes = without_rim(gaps)
    is_outside = np.zeros(gaps.max() + 1, bool)
    is_outside[gaps[[0, -1]]] = is_outside[gaps[:, [0, -1]]] = True
    holes = holes * ~is_outside.take(holes)
    enclosed = np.bincount(holes[holes > 0], minlength=1)
    enclosed[holes[[0, -1]]] = enclosed[holes[:, [0, -1]]] = 0
    return holes, enclosed


def _cores(
    hills: Hills,
    box: Window,
    piece: np.ndarray,
    holes: np.ndarray,
    enclosed: np.ndarray,
    thickness: float,
) -> np.ndarray:
    """Keep the wide and oval holes, if the piece is mostly walls that each go round one."""
    y, x = np.nonzero(holes)
    hole, pixel = holes[y, x], hills.steps.prod()
    pixels = np.bincount(hole)
    mean_y, mean_x, yy, xx, xy, filled = (
        np.bincount(hole, term) / pixels.clip(1)
        for term in (y, x, y * y, x * x, x * y, hills.numbers[box][y, x] > 0)
    )
    spread = (yy - mean_y**2) * (xx - mean_x**2) - (xy - mean_y * mean_x) ** 2
    is_oval = pixels > OVAL * 4 * np.pi * np.sqrt(spread.clip(0))
    is_core = is_oval & (pixels * pixel > MIN_CORE * thickness**2)
    # If another class fills some holes, as axons do, then the empty ones lie between the rings.
    is_filled = is_core & (filled > 0.5)
    is_core, least = (is_filled, MIN_FILLED_WALLS) if is_filled.any() else (is_core, MIN_WALLS)
    radii = np.sqrt(enclosed[is_core & (enclosed > 0)] * pixel / np.pi)
    walls = np.sum(np.pi * thickness * (2 * radii + thickness)) / (np.count_nonzero(piece) * pixel)
    return holes * (is_core & (least < walls < MAX_WALLS))[holes]


def _walls(
    cores: np.ndarray, piece: np.ndarray, parts: np.ndarray, thickness: float, steps: np.ndarray
) -> np.ndarray:
    """Give each pixel of a piece's walls the number of the nearest core."""
    distance, nearest = ndimage.distance_transform_edt(cores == 0, steps, return_indices=True)
    is_wall, part = piece & (distance <= WALL_REACH * thickness), parts[piece]
    # A part that is mostly wall leaves no sliver behind.
    is_wall[piece] |= (2 * np.bincount(part, is_wall[piece]) > np.bincount(part))[part]
    return cores[*nearest] * is_wall
