"""Intensity units, and running a pointwise map over an image in small blocks."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from coopcut._numerics.kernels import in_parallel
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import counted

Pointwise = Callable[[np.ndarray], np.ndarray]

# Blocks stay in the processor's cache, and no whole copy of the image is made in float64.
_BLOCK = 16_384
_BLOCKS_PER_REPORT = 64


def full_scale(image: np.ndarray) -> float:
    """Return the value of full intensity: 255 or 65535 by type, or else 1, 255 or 65535 by size."""
    if image.dtype.kind == "u" and image.dtype.itemsize <= 2:
        return float(np.iinfo(image.dtype).max)
    values = sample(image.reshape(-1, 1))
    brightest = np.quantile(values, 0.999) if values.size else 0
    if image.dtype.kind in "fb" and brightest <= 16:
        return 1.0
    return 255.0 if brightest <= 512 else 65535.0


def sample(image: np.ndarray, most: int = 60_000) -> np.ndarray:
    """Return finite pixels as (n, channels), the same ones every time."""
    shape = image.shape[:-1]
    count = int(np.prod(shape))
    if count > most:
        image = image[np.unravel_index(np.random.default_rng(0).integers(count, size=most), shape)]
    pixels = np.asarray(image, float).reshape(-1, image.shape[-1])
    return pixels[np.isfinite(pixels).all(axis=1)]


def with_channels(image: ArrayLike, channels: int, owner: str) -> np.ndarray:
    """Return the image as an array, once it is known to end in this many channels."""
    image = np.asarray(image)
    if image.dtype.kind not in "biuf":
        raise InputError(f"Colours must be real numbers, not {image.dtype}.")
    if image.ndim < 1 or image.shape[-1] != channels:
        raise InputError(
            f"The {owner} has {counted(channels, 'channel')}, but the image has shape "
            f"{image.shape}, with its channels last. Use a {owner} made for this kind of image."
        )
    return image


def map_pixels(
    steps: Sequence[Pointwise],
    image: np.ndarray,
    dtype: DTypeLike,
    monitor: Monitor | None = None,
) -> np.ndarray:
    """Pass a channels-last image through `steps`. Integer results are rounded and clipped."""
    pixels = image.reshape(-1, image.shape[-1])
    mapped = np.empty(pixels.shape, dtype)

    def map_block(start: int) -> None:
        block: np.ndarray = pixels[start : start + _BLOCK].astype(float)
        for step in steps:
            block = step(block)
        if mapped.dtype.kind in "iu":
            limits = np.iinfo(mapped.dtype)
            np.rint(block.clip(limits.min, limits.max, out=block), out=block)
        mapped[start : start + _BLOCK] = block

    starts = range(0, len(pixels), _BLOCK)
    for first in range(0, len(starts), _BLOCKS_PER_REPORT):
        if monitor:
            monitor.report("Correcting colours", first / len(starts))
        in_parallel(map_block, starts[first : first + _BLOCKS_PER_REPORT])
    return mapped.reshape(image.shape)


def in_units(steps: Sequence[Pointwise], scale: float) -> list[Pointwise]:
    """Return steps that work on fractions of full intensity, wrapped for values up to `scale`."""
    if scale == 1:
        return list(steps)
    return [lambda block: block / scale, *steps, lambda block: block * scale]
