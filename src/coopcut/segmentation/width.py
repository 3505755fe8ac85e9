"""Moving the cut's outline: to the half maximum of a thin band, and then by the setting `width`.

Only simple pixels change, and never the end of a line. So no part is erased, broken or joined.
"""

from dataclasses import dataclass
from math import prod
from typing import Self

import numpy as np

from coopcut._numerics.filters import blurred, smooth
from coopcut._numerics.grid import Grid, Triple
from coopcut._numerics.kernels import together
from coopcut.inputs.prompts import Prompts
from coopcut.learning.model import Model
from coopcut.measure.depth import object_depth
from coopcut.measure.neighbors import all_offsets, flat_steps
from coopcut.measure.skeleton.thinning import flip_simple_pixels
from coopcut.settings import Settings
from coopcut.unary.choose import UnaryRecipe

f32 = np.float32
# These are shares of the mask blurred to σ = 2.2 pixels. A band 7 pixels wide reaches 0.9.
MAX_COVER, GROUND_COVER = 0.9, 0.01
MIN_CONTRAST = 6  # Of a band, in standard deviations of its ground after smoothing.
# The variance of the smoothed ground over that of the detail which smoothing removed. For white
# noise it is 0.09. Real parts fade into a textured ground, so only a plain one narrows a band.
PLAIN_GROUND, EVEN_GROUND = 0.11, 0.5
FAINT_GROUND = 0.0005  # Of the squared contrast: a variance that does not matter.
CELL = 1, 4, 4
RING_GAP = 0.9  # In pixels, on average, between the centres on the two sides of an outline.


@dataclass(frozen=True)
class Widening:
    """Whether bands go to their half maximum, and how many pixels wider every part then gets."""

    to_half_maximum: bool
    pixels: float

    @classmethod
    def of(cls, settings: Settings, model: Model | None) -> Self:
        """A model has learned the width of the masks that taught it."""
        learned = model.settings.width if model and model.term else 0
        return cls(UnaryRecipe.of(settings, model).is_painted, settings.width - learned)

    def apply(
        self,
        indices: np.ndarray,
        colors: np.ndarray,
        odds: np.ndarray,
        prompts: Prompts,
        grid: Grid,
    ) -> np.ndarray:
        """Return a plane of object indices with its outline against the background moved."""
        objects = range(1, len(odds) + 1) if prompts.has_background else ()
        for index in objects if self.to_half_maximum and grid.ndim == 2 else ():
            moves = _to_half_maximum(indices, index, colors, grid)
            indices = _moved(indices, index, *moves, prompts, grid)
        for index in objects if self.pixels else ():
            moves = _by_distance(indices == index, odds[index - 1], grid, self.pixels / 2)
            indices = _moved(indices, index, *moves, prompts, grid)
        return indices


def _moved(
    indices: np.ndarray,
    index: int,
    pixels: np.ndarray,
    inwardness: np.ndarray,
    prompts: Prompts,
    grid: Grid,
) -> np.ndarray:
    """Give an object the background pixels whose `inwardness` is positive, and take the others."""
    now, is_free = indices.take(pixels), prompts.fixed().take(pixels) == 0
    changes = np.where(inwardness > 0, now == 0, now == index) & is_free
    if not changes.any():
        return indices
    pixels = pixels[changes][np.argsort(-np.abs(inwardness[changes]), kind="stable")]
    shape = indices.shape[-grid.ndim :]
    return flip_simple_pixels(indices.reshape(shape), index, pixels).reshape(indices.shape)


class _LocalMean:
    """Takes the mean of values at some flat pixels, the `sources`, round each of some `targets`.

    It sums them in cells and smooths those, so its σ is about one cell.
    """

    def __init__(
        self, sources: np.ndarray, targets: np.ndarray, shape: tuple[int, ...], cell: Triple
    ) -> None:
        self._shape = tuple(-(-side // step) for side, step in zip(shape, cell, strict=True))
        self._sources, self._targets = (
            self._cells(pixels, shape, cell) for pixels in (sources, targets)
        )
        self.count = self._sums(None) + f32(1e-9)  # Of sources in a cell.

    def _cells(self, pixels: np.ndarray, shape: tuple[int, ...], cell: Triple) -> np.ndarray:
        pixels = pixels.astype(np.int32)  # They divide several times as fast.
        lines = pixels // shape[2]
        planes = lines // shape[1]
        rows, columns = (
            (lines - planes * shape[1]) // cell[1],
            (pixels - lines * shape[2]) // cell[2],
        )
        cells = (planes // cell[0] * self._shape[1] + rows) * self._shape[2] + columns
        return cells.astype(np.intp)

    def _sums(self, values: np.ndarray | None) -> np.ndarray:
        sums = np.bincount(self._sources, values, prod(self._shape)).reshape(self._shape)
        return smooth(sums, (int(self._shape[0] > 1), 1, 1)).take(self._targets)

    def __call__(self, values: np.ndarray) -> np.ndarray:
        return self._sums(values) / self.count


def _to_half_maximum(
    indices: np.ndarray, index: int, colors: np.ndarray, grid: Grid
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels round an object's thin bands, and how far above half maximum each is.

    A band's crest and its ground are the local means along its middle and clear of its sides.
    """
    inside, shape = indices == index, indices.shape
    cover = blurred(inside, grid, 2)

    def find_bands() -> tuple[np.ndarray, np.ndarray]:
        pixels = np.flatnonzero((cover > 0.06) & (cover < MAX_COVER))
        # A thin part's crest is where the cover is highest. A wide one has its own a little way in.
        crest = np.flatnonzero(inside & (cover < 0.999))
        steps = flat_steps(all_offsets(2), shape[1:])
        highest = np.max([cover.take(crest + step, mode="clip") for step in steps], axis=0)
        crest = crest[cover.take(crest) >= 0.97 * highest]
        on_crest = _LocalMean(crest, pixels, shape, CELL)
        return pixels[(on_crest.count > 0.3) & (on_crest(cover.take(crest)) < MAX_COVER)], crest

    def find_ground() -> tuple[np.ndarray, list[np.ndarray]]:
        # Every second row and column is enough of the ground.
        around = blurred((indices[:, ::2, ::2] != 0), grid, 3) > 0.002
        others = cover if indices.max() == index == 1 else blurred(indices != 0, grid, 2)
        _, rows, columns = np.nonzero(around & (others[:, ::2, ::2] < GROUND_COVER))
        return 2 * (rows * shape[2] + columns), [smooth(plane, grid.gaps(1)) for plane in colors]

    (pixels, crest), (ground, smoothed) = together(find_bands, find_ground)
    on_crest, on_ground = (_LocalMean(chosen, pixels, shape, CELL) for chosen in (crest, ground))
    # The colours are projected on the way from ground to crest, whose squared length is `rise`.
    height, rise, variance = np.zeros((3, len(pixels)), f32)
    squares, details = np.zeros((2, len(ground)), f32)
    for plane, steady in zip(colors, smoothed, strict=True):
        level = on_ground(below := steady.take(ground))
        contrast = on_crest(plane.take(crest)) - level
        height += (steady.take(pixels) - level) * contrast
        rise += contrast**2
        variance -= level**2
        squares += below**2
        details += (plane.take(ground) - below) ** 2
    variance, detail = variance + on_ground(squares), on_ground(details)
    is_band = (on_ground.count > 0.2) & (rise > 0) & (rise > MIN_CONTRAST**2 * variance)
    may_widen = variance < EVEN_GROUND * detail + FAINT_GROUND * rise
    is_band &= np.where(2 * height > rise, may_widen, variance < PLAIN_GROUND * detail)
    return pixels[is_band], height[is_band] / rise[is_band] - 0.5


def _by_distance(
    inside: np.ndarray, odds: np.ndarray, grid: Grid, shift: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixels near an outline, and how far each is within it once it has moved out.

    Pixels at one distance would all change at once. So the smoothed distance and log-odds say
    where within half a pixel of that distance each one lies.
    """
    steps = grid.unit_spacing[-grid.ndim :] / grid.unit_spacing[-grid.ndim :].min()
    sides = (inside + np.uint8(1)).reshape(inside.shape[-grid.ndim :])
    distances = object_depth(sides, steps).reshape(inside.shape)
    # The outline passes about this far from the centre of the nearest pixel across it.
    distances -= np.where(distances > 1, f32(0.2), f32(0.45))
    pixels = np.flatnonzero((distances < abs(shift) + 0.5) & (inside == (shift < 0)))
    level = blurred(np.where(inside, distances, -distances) + odds.clip(-8, 8) / 16, grid, 1)
    rings = (np.flatnonzero(side & (distances < 1)) for side in (inside, ~inside))
    inner, outer = (
        _LocalMean(ring, pixels, inside.shape, (1, 2, 2))(level.take(ring)) for ring in rings
    )
    rise = np.where(inner > outer, inner - outer, np.inf)
    by_level = RING_GAP * (level.take(pixels) - (inner + outer) / 2) / rise
    by_pixels = -np.sign(shift) * distances.take(pixels)
    return pixels, np.clip(by_level, by_pixels - 0.5, by_pixels + 0.5) + shift
