"""From raw intensities to colours that span about 0 to 1, learned from a sample of edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np

from coopcut._numerics.grid import Grid
from coopcut._numerics.kernels import over_spans
from coopcut._shared.errors import InputError
from coopcut.inputs.seeds import BACKGROUND, Samples

SAMPLED_EDGES = 24_000
OUTLYING = 0.002  # The share at each end that does not set the range, such as hot pixels.
LEVELS = 4096
MAX_COLORS = 8
TELLING_CHANNELS = 3  # Past `MAX_COLORS`, so many that strokes point at are kept as they are.
LOWEST, HIGHEST = -2, 3  # Colors are clipped here.
GREYS = np.arange(LOWEST * LEVELS, HIGHEST * LEVELS + 1, dtype=np.float32) / LEVELS
PIXELS_AT_ONCE = 32_768
MIN_SPAN_IN_NOISE = 16  # Pure noise spans 5.5 of its own steps, so it stays far from any object.
MOSTLY_NOISE = (12, 20)  # In those steps, a range that is all noise, and one that is not.
MAX_IMBALANCE = 1.3


@lru_cache(4)
def sample_edges(grid: Grid) -> np.ndarray:
    """Return the coordinates (axis, end, edge) of a seeded sample of directed edges."""
    rng = np.random.default_rng(0)
    offsets, shape = grid.neighbour_offsets, np.array(grid.shape)[:, None]
    steps = np.concatenate([offsets, -offsets]).T[:, np.arange(SAMPLED_EDGES) % (2 * len(offsets))]
    tails = (rng.random((3, SAMPLED_EDGES)) * shape).astype(np.intp)
    heads = np.where((tails + steps >= 0) & (tails + steps < shape), tails + steps, tails - steps)
    edges = np.stack([tails, heads.clip(0, shape - 1)], axis=1)
    edges.flags.writeable = False
    return edges


def nearest_greys(plane: np.ndarray) -> np.ndarray:
    """Return each value's index in `GREYS`, the levels that a channel of colours can have."""
    places = plane * np.float32(LEVELS)
    places += np.float32(0.5 - LOWEST * LEVELS)
    return places.astype(np.intp)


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
    def fit(
        cls, ends: np.ndarray, extremes: np.ndarray | None = None, strokes: Samples | None = None
    ) -> Self:
        """Learn from raw (end, edge, channel) values.

        `extremes` (least or greatest, channel) gives a range to a channel that is flat in them.
        The raw values under any `strokes` are kept within the range, and within the projection.
        """
        low, span = robust_range(ends)
        if extremes is not None:
            span = np.where(span > 0, span, np.ptp(extremes.astype(float), axis=0))
        span = np.where(span > 0, span, 1.0)
        objects = [values for label, values in (strokes or {}).items() if label != BACKGROUND]
        scale = cls(*_widened_to(objects, low, span))
        if len(low) <= MAX_COLORS:
            return scale
        telling = _telling_channels(objects, ends)
        tails, heads = (scale.apply(end[None])[:, 0] for end in ends)
        others = np.setdiff1d(np.arange(len(low)), telling)
        shared = shared_axes(tails[others], heads[others])[: MAX_COLORS - len(telling)]
        identity = np.eye(len(low))
        return cls(scale.low, scale.span, np.vstack([identity[telling], shared @ identity[others]]))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, IntensityScale):
            return NotImplemented
        return all(map(np.array_equal, vars(self).values(), vars(other).values()))

    def apply_to_samples(self, samples: Samples) -> Samples:
        """Return the colors of raw samples."""
        return {label: self.apply(raw.T[None])[:, 0] for label, raw in samples.items()}

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """Return float32 (colour, ...) for raw (..., channel) values."""
        rows = raw.reshape(-1, *raw.shape[-2:])
        count = len(self.low if self.projection is None else self.projection)
        out, tables = np.empty((count, *rows.shape[:2]), np.float32), self._tables_for(raw)
        at_once = max(1, PIXELS_AT_ONCE // rows.shape[1])

        def convert(start: int, stop: int) -> None:
            for first in range(start, stop, at_once):
                part = slice(first, min(first + at_once, stop))
                values = np.moveaxis(rows[part], -1, 0)
                if tables is None:
                    out[:, part] = self._colors(values)
                else:
                    for table, plane, colors in zip(tables, values, out[:, part], strict=True):
                        table.take(plane, out=colors, mode="clip")

        over_spans(convert, len(rows), smallest=at_once)
        return out.reshape(count, *raw.shape[:-1])

    def unstretched(self, colors: np.ndarray) -> np.ndarray:
        """Return (colour, ...) with all channels on one range, from black to the image's white.

        A range for each channel would hide a cast, and make the noise of a dull image look large.
        """
        if self.projection is not None:
            return colors
        # Black is 0, unless a camera's offset or the unit puts that far from the values.
        black = np.clip(0, self.low.min() - 2 * self.span.mean(), self.low.min())
        width = (self.low + self.span).mean() - black
        return ((colors.T * self.span + self.low - black) / width).T

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"low": self.low, "span": self.span}
        return arrays if self.projection is None else arrays | {"projection": self.projection}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["low"], arrays["span"], arrays.get("projection"))

    def _tables_for(self, raw: np.ndarray) -> np.ndarray | None:
        """Return the color of each value that the type can hold, if those are fewer than pixels."""
        if raw.dtype not in (np.uint8, np.uint16) or self.projection is not None:
            return None
        count = np.iinfo(raw.dtype).max + 1
        if raw.size <= 4 * count * len(self.low):
            return None
        values = np.tile(np.arange(count), (len(self.low), 1, 1))
        return self._colors(values)[:, 0].astype(np.float32)

    def _colors(self, raw: np.ndarray) -> np.ndarray:
        # Fixed levels make a rescaled image give the very same colours. The odd offset keeps
        # whole-numbered intensities off the borders between levels, where rounding would decide.
        levels = raw.astype(float, order="C")
        levels -= self.low[:, None, None]
        levels *= (LEVELS / self.span)[:, None, None]
        levels += 2**0.5 - 1
        np.floor(levels, out=levels).clip(LOWEST * LEVELS, HIGHEST * LEVELS, out=levels)
        levels /= LEVELS
        if self.projection is None:
            return levels
        return np.einsum("kc,c...->k...", self.projection, levels - 0.5) + 0.5


@dataclass(frozen=True, eq=False)
class TaughtScale:
    """How a model scales an image: by its own range, so that bit depth and exposure do not matter.

    An image with few objects or none has a range that is mostly noise. That is widened towards
    the taught images' range, in units of the noise.

    Attributes
    ----------
    spans : (channel,)
        The taught images' least range, in mean steps between neighbours.
    grounds : (channel,)
        Where in that range their median lay.
    projection
        As in `IntensityScale`.
    """

    spans: np.ndarray
    grounds: np.ndarray
    projection: np.ndarray | None = None

    @classmethod
    def of(cls, scales: Sequence[IntensityScale], each_ends: Sequence[np.ndarray]) -> Self:
        """Learn from each image's own scale, and its raw (end, edge, channel) values."""
        pairs = list(zip(scales, each_ends, strict=True))
        spans = [scale.span / np.maximum(_noise(ends), scale.span / 1000) for scale, ends in pairs]
        grounds = [(np.median(ends[0], axis=0) - scale.low) / scale.span for scale, ends in pairs]
        return cls(np.min(spans, axis=0), np.mean(grounds, axis=0), scales[0].projection)

    def for_image(self, ends: np.ndarray) -> IntensityScale:
        """Return the scale of an image, given its raw (end, edge, channel) values."""
        (low, own), noise = robust_range(ends), _noise(ends)
        # The second value from each end passes over a hot pixel.
        extremes = np.partition(ends[0], [1, -2], axis=0)[[1, -2]].astype(float)
        needed = np.maximum(np.ptp(extremes, axis=0), MIN_SPAN_IN_NOISE * noise)
        usual = np.where(noise > 0, self.spans * noise, np.inf)
        # A range that is far wider than the noise has been set by the objects, and stands.
        in_noise = np.divide(own, noise, out=np.where(own > 0, np.inf, 0), where=noise > 0)
        share = np.interp(in_noise, MOSTLY_NOISE, [1, 0])
        span = own + share * np.maximum(np.minimum(needed, 0.7 * usual) - own, 0)
        span = np.where(span > 0, span, 1.0)
        if len(span) > 2 and noise.all():
            # A channel that is far wider than the others holds something that was not taught.
            expected = usual * np.median(span / usual)
            span = np.where(span > MAX_IMBALANCE * expected, expected, span)
        ground = np.median(ends[0], axis=0) - self.grounds * span
        low = ground.clip(*np.sort([low, low + own - span], axis=0))
        return IntensityScale(low, span, self.projection)

    def to_arrays(self) -> dict[str, np.ndarray]:
        arrays = {"spans": self.spans, "grounds": self.grounds}
        return arrays if self.projection is None else arrays | {"projection": self.projection}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(arrays["spans"], arrays["grounds"], arrays.get("projection"))


def _noise(ends: np.ndarray) -> np.ndarray:
    """Return each channel's mean step between neighbours, with the largest tenth clipped."""
    steps = np.abs(np.subtract(ends[0], ends[1], dtype=float))
    return np.minimum(steps, np.quantile(steps, 0.9, axis=0)).mean(axis=0)


def _widened_to(
    objects: list[np.ndarray], low: np.ndarray, span: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return a range that holds objects too sparse to have set it.

    It grows by doublings, so that one more stroke seldom changes it.
    """
    if not objects:
        return low, span
    usual = (np.array([np.median(values.astype(float), axis=1) for values in objects]) - low) / span
    above, below = (
        2 ** np.floor(np.log2(np.maximum(1.5 * far, 1)) + 1e-6) - 1
        for far in (usual.max(axis=0), 1 - usual.min(axis=0))
    )
    return low - below * span, span * (1 + above + below)


def _telling_channels(objects: list[np.ndarray], ends: np.ndarray) -> np.ndarray:
    """Return the channels in which some object differs most from the image as a whole."""
    if not objects:
        return np.zeros(0, int)
    means = np.array([values.mean(axis=1, dtype=float) for values in objects])
    spread = ends[0].std(axis=0, dtype=float)
    gaps = np.abs(means - ends[0].mean(axis=0, dtype=float)).max(axis=0)
    scores = np.divide(gaps, spread, out=np.where(gaps > 0, np.inf, 0), where=spread > 0)
    return np.sort(np.argsort(-scores.round(6), kind="stable")[:TELLING_CHANNELS])


def robust_range(ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the low end and the width of each channel's range."""
    outlying = int(OUTLYING * ends.shape[1])
    # "stable" is a radix sort for bytes.
    ordered = np.sort(ends[0].T.copy(), kind="stable" if ends.itemsize == 1 else None)
    low, high = ordered[:, [outlying, -1 - outlying]].T.astype(float)
    return low, high - low


def shared_axes(tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Return colour axes (axis, colour), first those along which neighbours vary together.

    Unlike principal components, these pass over a channel that holds only noise.
    """
    together = np.cov(tails, heads)[: len(tails), len(tails) :]
    axes = np.linalg.eigh(together + together.T)[1].T[::-1]
    return axes * np.where(axes.sum(axis=1, keepdims=True) < 0, -1, 1)
