"""Uneven light to put on an image, which makes a boundary's contrast vary along its length."""

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError

SHADINGS = {
    "grey-ramp": "Ramp, in grey",
    "ramp": "Ramp",
    "shadow": "Hard-edged shadow",
    "pattern": "High-frequency pattern",
}
DARKEST = 0.15
SHADOW_LIGHT = 0.3
PATTERN_WAVES = 12


def check_shading(kind: str) -> None:
    if kind not in SHADINGS:
        raise InputError(f"There is no shading {kind!r}. Choose from {', '.join(SHADINGS)}.")


def shade(image: ArrayLike, kind: str, *, channel_axis: int | None = None) -> np.ndarray:
    """Return a darkened copy with the same shape and type. Every slice gets the same light.

    `ramp` falls from 1 on the left to 0.15 on the right, and `grey-ramp` averages the channels
    too. `shadow` is 0.3 beyond a slanted line through the centre. `pattern` swings between 0.15
    and 1 in twelve diagonal waves.

    Parameters
    ----------
    image
    kind
        A key of `SHADINGS`.
    channel_axis
        The image's axis of channels, if it has one.

    Returns
    -------
    image
    """
    check_shading(kind)
    original = np.asarray(image)
    pixels = original[None] if channel_axis is None else np.moveaxis(original, channel_axis, 0)
    y, x = np.meshgrid(*(np.linspace(0, 1, n) for n in pixels.shape[-2:]), indexing="ij")
    if kind == "shadow":
        light = np.where(x - 0.5 > 0.4 * (0.5 - y), SHADOW_LIGHT, 1)
    else:
        darkness = np.sin(np.pi * PATTERN_WAVES * (x + y) / 2) ** 2 if kind == "pattern" else x
        light = 1 - (1 - DARKEST) * darkness
    if kind == "grey-ramp":
        pixels = np.broadcast_to(pixels.mean(axis=0), pixels.shape)
    black = min(float(pixels.min()), 0)
    shaded = black + (pixels - black) * light
    shaded = (shaded if original.dtype.kind == "f" else shaded.round()).astype(original.dtype)
    return shaded[0] if channel_axis is None else np.moveaxis(shaded, 0, channel_axis)
