"""From raw intensities to colours that span about 0 to 1, learned from a sample of edges."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.grid import Grid
from coopcut._numerics.kernels import over_spans
from coopcut._shared.errors import InputError

SAMPLED_EDGES = 24_000
OUTLYING = 0.002  # The share at each end that does not set the range, such as hot pixels.
LEVELS = 4096
MOST_COLORS = 8
PIXELS_AT_ONCE = 32_768


def sample_edges(grid: Grid) -> np.ndarray:
    """Return the coordinates (axis, end, edge) of a seeded sample of directed edges."""
    rng = np.random.default_rng(0)
    offsets, shape = grid.neighbour_offsets, np.array(grid.shape)[:, None]
    steps = np.concatenate([offsets, -offsets]).T[:, np.arange(SAMPLED_EDGES) % (2 * len(offsets))]
    tails = (rng.random((3, SAMPLED_EDGES)) * shape).astype(np.intp)
    heads = np.where((tails + steps >= 0) & (tails + steps < shape), tails + steps, tails - steps)
    return np.stack([tails, heads.clip(0, shape - 1)], axis=1)


def check_finite(raw: np.ndarray) -> None:
    """Refuse raw (..., channel) values that hold NaN or infinity."""
    if raw.dtype.kind == "f" and not np.isfinite([raw.min(), raw.max()]).all():
        count = sum(np.count_nonzero(~np.isfinite(row)) for row in raw.reshape(-1, *raw.shape[-2:]))
        raise InputError(
            f"The image holds NaN or infinity ({count:,} values). Replace them first, "
            "for example with numpy.nan_to_num(image, posinf=0, neginf=0)."
        )


@dataclass(frozen=True, eq=False)
class IntensityScale:
    """Each channel's range and, past eight channels, their projection on to eight colours."""

    low: np.ndarray
    span: np.ndarray
    projection: np.ndarray | None = None  # (colour, channel)

    @classmethod
    def fit(cls, ends: np.ndarray, extremes: np.ndarray | None = None) -> Self:
        """Learn from raw (end, edge, channel) values.

        `extremes` (least or greatest, channel) gives a range to a channel that is flat in them.
        """
        low, span = robust_range(ends)
        if extremes is not None:
            span = np.where(span > 0, span, np.ptp(extremes.astype(float), axis=0))
        scale = cls(low, np.where(span > 0, span, 1.0))
        if len(low) <= MOST_COLORS:
            return scale
        return cls(scale.low, scale.span, shared_axes(*map(scale.apply, ends))[:MOST_COLORS])

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """Return float32 (colour, ...) for raw (..., channel) values."""
        rows = raw.reshape(-1, *raw.shape[-2:])
        count = len(self.low if self.projection is None else self.projection)
        out = np.empty((count, *rows.shape[:2]), np.float32)
        at_once = max(1, PIXELS_AT_ONCE // rows.shape[1])

        def convert(start: int, stop: int) -> None:
            for first in range(start, stop, at_once):
                part = slice(first, min(first + at_once, stop))
                out[:, part] = self._colors(np.moveaxis(rows[part], -1, 0))

        over_spans(convert, len(rows), smallest=at_once)
        return out.reshape(count, *raw.shape[:-1])

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"low": self.low, "span": self.span}
        return arrays if self.projection is None else arrays | {"projection": self.projection}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["low"], arrays["span"], arrays.get("projection"))

    def _colors(self, raw: np.ndarray) -> np.ndarray:
        # Fixed levels make a rescaled image give the very same colours. The odd offset keeps
        # whole-numbered intensities off the borders between levels, where rounding would decide.
        levels = raw.astype(float, order="C")
        levels -= self.low[:, None, None]
        levels *= (LEVELS / self.span)[:, None, None]
        levels += 2**0.5 - 1
        np.floor(levels, out=levels).clip(-2 * LEVELS, 3 * LEVELS, out=levels)
        levels /= LEVELS
        if self.projection is None:
            return levels
        return np.einsum("kc,c...->k...", self.projection, levels - 0.5) + 0.5


def robust_range(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the low end and the width of each channel's range."""
    ordered = np.sort(ends[0].T.astype(float, order="C"), axis=1)
    outlying = int(OUTLYING * ordered.shape[1])
    return ordered[:, outlying], ordered[:, -1 - outlying] - ordered[:, outlying]


def shared_axes(tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Return colour axes (axis, colour), first those along which neighbours vary together.

    Unlike principal components, these pass over a channel that holds only noise.
    """
    together = np.cov(tails, heads)[: len(tails), len(tails) :]
    axes = np.linalg.eigh(together + together.T)[1].T[::-1]
    return axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
