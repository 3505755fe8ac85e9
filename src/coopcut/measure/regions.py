"""Size, place, shape and intensity of all objects at once.

The definitions are those of scikit-image's `regionprops`. It takes about a millisecond an object,
and these sums take the same time for any number of objects.
"""

from collections.abc import Container, Sequence
from itertools import combinations_with_replacement

import numpy as np
import scipy
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.label_values import starts_run
from coopcut.measure.neighbors import all_offsets, changes, forward_offsets

Columns = dict[str, np.ndarray]
# From the ending of some columns' names to their pixels, which have a last axis of channels.
Channels = dict[str, np.ndarray]


class Regions:
    """The pixels of objects that are numbered from 1 to `count`, with no number left out.

    They are held as runs along the last axis, of which there are far fewer.
    """

    def __init__(self, numbers: np.ndarray, count: int, spacing: np.ndarray) -> None:
        self._numbers, self._count, self._spacing = numbers, count, spacing
        flat = numbers.reshape(-1)
        is_start = starts_run(flat)
        is_start[:: numbers.shape[-1]] = True
        starts = np.flatnonzero(is_start)
        is_object = flat[starts] != 0
        self.starts, self.lengths = starts[is_object], np.diff(starts, append=flat.size)[is_object]
        self.objects = flat[self.starts].astype(np.intp) - 1
        self.pixels = np.bincount(self.objects, self.lengths, count).astype(int)

    def _mean(self, of_runs: np.ndarray) -> np.ndarray:
        return np.bincount(self.objects, of_runs * self.lengths, self._count) / self.pixels

    def moments(self) -> Columns:
        """Return the centroid, and the axes of the ellipse or ellipsoid with the same moments."""
        ndim, columns, deviations = self._numbers.ndim, {}, []
        *places, first = np.unravel_index(self.starts, self._numbers.shape)
        middles = [*places, first + (self.lengths - 1) / 2]
        for name, place, size in zip("zyx"[-ndim:], middles, self._spacing, strict=True):
            center = self._mean(place)
            columns[f"centroid_{name}"] = center * size
            deviations.append((place - center[self.objects]) * size)
        covariance = np.zeros((self._count, ndim, ndim))
        for a, b in combinations_with_replacement(range(ndim), 2):
            covariance[:, b, a] = self._mean(deviations[a] * deviations[b])
        # A run of n pixels has a variance of (n² − 1) / 12 about its middle.
        covariance[:, -1, -1] += self._mean((self.lengths**2 - 1) / 12) * self._spacing[-1] ** 2
        # A semi-axis s has a variance of s² / (ndim + 2).
        axes = 2 * np.sqrt((ndim + 2) * np.linalg.eigvalsh(covariance).clip(min=0))
        names = ("major", "minor") if ndim == 2 else ("major", "middle", "minor")
        return columns | {f"{name}_axis_length": axes[:, -1 - i] for i, name in enumerate(names)}

    def intensities(self, channels: Channels) -> Columns:
        """Return the statistics of each entry, which for several channels are of their mean."""
        columns: Columns = {}
        for suffix, image in channels.items():
            values = image[self._numbers != 0].mean(axis=1, dtype=float)
            columns |= self._statistics(values, suffix)
        return columns

    def _statistics(self, values: np.ndarray, suffix: str) -> Columns:
        firsts = np.cumsum(self.lengths) - self.lengths
        least, greatest = np.full(self._count, np.inf), np.full(self._count, -np.inf)
        with np.errstate(invalid="ignore"):  # An object with a NaN gets NaN.
            mean = self._mean(np.add.reduceat(values, firsts) / self.lengths)
            np.minimum.at(least, self.objects, np.minimum.reduceat(values, firsts))
            np.maximum.at(greatest, self.objects, np.maximum.reduceat(values, firsts))
            squares = (values - np.repeat(mean[self.objects], self.lengths)) ** 2
            spread = np.sqrt(self._mean(np.add.reduceat(squares, firsts) / self.lengths))
        found = {"mean": mean, "std": spread, "min": least, "max": greatest}
        found["total"] = mean * self.pixels
        return {f"{name}_intensity{suffix}": column for name, column in found.items()}


def channels_of(
    image: ArrayLike, shape: tuple[int, ...], suffix: str = "", names: Sequence[str] = ()
) -> Channels:
    """Return all of an image's channels together and, if it has several, each by name or number."""
    pixels = np.asarray(image)
    if shape not in (pixels.shape, pixels.shape[:-1]):
        raise InputError(
            f"The image has shape {pixels.shape} and the mask {shape}. They must be the same, "
            "but for a last axis of channels."
        )
    pixels = pixels[..., None] if pixels.shape == shape else pixels
    count = pixels.shape[-1]
    if len({*names} - {""}) != count:
        names = [str(index) for index in range(count)]
    each = {f"{suffix}_{name}": pixels[..., index, None] for index, name in enumerate(names)}
    return {suffix: pixels} | (each if count > 1 else {})


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: ArrayLike = np.nan) -> np.ndarray:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def perimeters(padded: np.ndarray, count: int, spacing: np.ndarray) -> np.ndarray:
    """Return each object's perimeter or surface, holes included, by Crofton's formula.

    Lines in 4 or 13 directions cross the outline, each weighted by its share of all directions.
    """
    ndim, flat = padded.ndim, padded.reshape(-1)
    directions = all_offsets(ndim) * spacing
    cells = scipy.spatial.SphericalVoronoi(
        directions / np.linalg.norm(directions, axis=1, keepdims=True)
    )
    areas = cells.calculate_areas()[len(directions) // 2 :]
    between_lines = spacing.prod() / np.linalg.norm(forward_offsets(ndim) * spacing, axis=1)
    # The mean of |cos| between a line and a normal is 2/π in the plane and 1/2 in space.
    weights = areas / areas.sum() * between_lines * (np.pi / 2 if ndim == 2 else 2)
    total = np.zeros(count + 1)
    for weight, sides in zip(weights, changes(padded), strict=True):
        total += weight * np.bincount(flat[np.concatenate(sides)], minlength=count + 1)
    return total[1:]


def size_column(table: Container[str]) -> str:
    """Name the column that holds the objects' size.

    Parameters
    ----------
    table
        A table of objects, or an image's summary.

    Returns
    -------
    str
        "area", or "volume" in 3-D.
    """
    return "volume" if "volume" in table else "area"
