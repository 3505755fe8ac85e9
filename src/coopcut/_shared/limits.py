"""The largest jobs that are taken whole, and their refusal before anything large is allocated."""

from math import prod

import psutil

from coopcut._shared.errors import InputError

MOST_PIXELS = 64_000_000
MOST_OBJECTS = 254
MOST_CHANNELS = 1024


def memory_needed(spatial_shape: tuple[int, ...], channels: int, labels: int) -> int:
    """Return a generous estimate of a segmentation's peak bytes, beyond the image itself."""
    several_objects = 16 * labels + 110 if labels > 2 else 0
    # The evidence from strokes is gathered on a grid of bounded size.
    evidence = 400 * min(prod(spatial_shape), 2_200_000)
    return prod(spatial_shape) * (110 + 8 * min(channels, 8) + several_objects) + evidence


def check_size(spatial_shape: tuple[int, ...], channels: int, labels: int) -> None:
    needed = memory_needed(spatial_shape, channels, labels)
    job = f"An image of shape {spatial_shape} needs about {needed / 1e9:,.1f} GB of memory"
    advice = "Crop it, or cut it alone in tiles: `coopcut segment IMAGE --out MASK.zarr`."
    if prod(spatial_shape) > MOST_PIXELS:
        raise InputError(f"{job}, and is too large: the limit is {MOST_PIXELS:,} pixels. {advice}")
    if needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"{job} for {labels} labels, but {available / 1e9:.1f} GB is free. "
            "Crop it, close other programs, or cut it in tiles with `coopcut segment --tile 1024`."
        )
