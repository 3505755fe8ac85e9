"""Steps between pixels, and the places where two labels meet."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np

from coopcut._shared.errors import InputError


def pixel_size(shape: tuple[int, ...], spacing: object) -> np.ndarray:
    """Return a 2-D or 3-D mask's spacing as an array, with ones for None."""
    if len(shape) not in (2, 3):
        raise InputError(f"A mask must be 2-D or 3-D, not of shape {shape}. Give one frame.")
    sizes = np.ones(len(shape)) if spacing is None else np.asarray(spacing, float)
    if sizes.shape != (len(shape),) or not (np.isfinite(sizes) & (sizes > 0)).all():
        raise InputError(
            f"A mask of shape {shape} needs {len(shape)} positive numbers as its spacing, "
            f"not {spacing}."
        )
    return sizes


def all_offsets(ndim: int) -> np.ndarray:
    """Return the steps to the 8 or 26 neighbours. The second half mirrors the first."""
    return np.array([step for step in product((-1, 0, 1), repeat=ndim) if any(step)])


def forward_offsets(ndim: int) -> np.ndarray:
    """Return one of each pair of opposite steps."""
    return all_offsets(ndim)[3**ndim // 2 :]


def flat_steps(offsets: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Return what each offset adds to an index into the flattened array."""
    return offsets @ np.cumprod((1, *shape[:0:-1]))[::-1]


def changes(padded: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each of `forward_offsets`, yield the flat indices of both pixels where labels differ.

    The array needs a rim of one value, so that steps which wrap round a row find no change.
    """
    flat = padded.reshape(-1)
    for step in flat_steps(forward_offsets(padded.ndim), padded.shape):
        first = np.flatnonzero(flat[:-step] != flat[step:])
        yield first, first + step


def contacts(plane: np.ndarray) -> np.ndarray:
    """Return the (side, pair) flat indices of neighbouring pixels in two different objects."""
    flat, offsets, pairs = plane.reshape(-1), forward_offsets(plane.ndim), [np.empty((2, 0), int)]
    is_object = flat != 0
    for offset, step in zip(offsets, flat_steps(offsets, plane.shape), strict=True):
        if step > 0:
            meets = (flat[:-step] != flat[step:]) & is_object[:-step] & is_object[step:]
            first = np.flatnonzero(meets)
            # A flat step can wrap round a row.
            there = np.transpose(np.unravel_index(first, plane.shape)) + offset
            first = first[((there >= 0) & (there < plane.shape)).all(axis=1)]
            pairs.append(np.array([first, first + step]))
    return np.hstack(pairs)


def dilated(values: np.ndarray, reach: Sequence[int]) -> np.ndarray:
    """Return the greatest value within so many steps along each axis."""
    grown = values.copy()
    for axis, steps in enumerate(reach):
        planes = np.moveaxis(grown, axis, 0)
        for _ in range(steps):
            np.maximum(planes[1:], planes[:-1].copy(order="K"), out=planes[1:])
            np.maximum(planes[:-1], planes[1:].copy(order="K"), out=planes[:-1])
    return grown


def without_rim(padded: np.ndarray) -> np.ndarray:
    """Undo `numpy.pad(array, 1)`."""
    return padded[(slice(1, -1),) * padded.ndim]
