"""The networks' inputs. Any change here needs new weights, from `tools/train_unary.py`."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.elementary import sigmoid, squash
from coopcut._numerics.filters import widened
from coopcut._numerics.grid import Triple, Window, unpool
from coopcut._numerics.kernels import in_parallel
from coopcut.unary.appearance.base import Appearance, sample_of
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.network.statistics import SURROUND, StrokeStatistics, texture_features
from coopcut.unary.overview import CoarseImage, Overview, project
from coopcut.unary.term import SURE

f32 = np.float32
COARSE_PLANES, FINE_PLANES, SUMMARY_SIZE = 24, 16, 38
UNPOOLED = (1, 1, 1)
FARTHEST = f32(4)  # In sides of the coarse image.

# The fine network's planes. `Contrasts` fills the first row, and `Guess` the second.
BRIGHTNESS, CONTRAST, RELATIVE, NEIGHBOURS, CHROMA, CHROMA_2, LUMINANCE = range(7)
COLOR_ODDS, RARITY, TEXTURE = range(7, 10)
OWN, REST, REFITTED_ODDS, GUESS, NEAR, DISTANCE = range(10, 16)


@dataclass(frozen=True, eq=False)
class Contrasts:
    """How each pixel compares with an object's strokes, and with its own surround.

    The planes lie on the overview, and serve any window of the full image.
    """

    statistics: StrokeStatistics
    normal: int
    surround: np.ndarray
    gain: np.ndarray  # 1 over the usual contrast nearby
    texture: np.ndarray

    @classmethod
    def of(cls, overview: Overview, statistics: StrokeStatistics) -> Self:
        surround = project(statistics.axes[0], overview.smoothed[SURROUND])
        local = np.abs(project(statistics.axes[0], overview.colors) - surround)
        gain = 1 / (widened(local, overview.grid, 4) + f32(statistics.contrast / 30))
        texture = statistics.texture(texture_features(overview.smoothed, overview.texture))
        return cls(statistics, overview.normal, surround, gain, texture.clip(-SURE, SURE) / 4)

    def planes(self, colors: np.ndarray, factors: Triple, window: Window) -> np.ndarray:
        """Return the fine network's planes for a window, with a guess's still to be filled."""
        statistics, planes = self.statistics, np.empty((FINE_PLANES, *colors.shape[1:]), f32)

        def fill_contrasts() -> None:
            along = [project(axis, colors) for axis in statistics.axes]
            local = along[0] - unpool(self.surround, factors, window)
            for row, name in enumerate((BRIGHTNESS, CHROMA, CHROMA_2)):
                along[row] -= statistics.centres[row]
                planes[name] = squash(along[row] * (2 / statistics.spreads[row]))
            planes[CONTRAST] = squash(local * f32(2 / statistics.contrast))
            planes[RELATIVE] = squash(local * unpool(self.gain, factors, window) / 2)
            planes[NEIGHBOURS] = _mean_of_neighbours(planes[CONTRAST], self.normal)
            planes[LUMINANCE] = squash(2 * colors.mean(axis=0) - 1)

        def fill_likelihoods() -> None:
            own = statistics.own.log_density(colors)
            planes[COLOR_ODDS] = _compressed(own - statistics.rest.log_density(colors))
            planes[RARITY] = _compressed(own - statistics.anywhere.log_density(colors))
            planes[TEXTURE] = unpool(self.texture, factors, window)

        in_parallel(lambda fill: fill(), (fill_contrasts, fill_likelihoods))
        return planes


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the strokes lie: masks of the object's and the rest's, and the log distance."""

    own: np.ndarray
    rest: np.ndarray
    distance: np.ndarray

    @classmethod
    def of(cls, overview: Overview, own: np.ndarray, rest: np.ndarray) -> Self:
        distance = _log_distance(overview.coarse.distance(overview.pooled(own) > 0))
        return cls(own, rest, overview.unpooled(distance))


@dataclass(frozen=True, eq=False)
class Guess:
    """An earlier stage's answer on the overview, with the color densities that it implies."""

    strokes: Placement
    odds: np.ndarray
    near: np.ndarray  # the log-odds that the object comes within a coarse cell
    own: Appearance
    rest: Appearance

    @classmethod
    def of(cls, overview: Overview, strokes: Placement, odds: np.ndarray, near: np.ndarray) -> Self:
        inside = (odds > 0.5) & ~strokes.rest | strokes.own
        outside = (odds < -1.5) & ~strokes.own | strokes.rest
        # Half of the rest come from beside the object, where the boundary will be decided.
        beside = widened(overview.pooled(inside), overview.coarse.grid, 3) > 0.01
        beside = outside & (overview.unpooled(beside) > 0.5)

        def fit(masks: list[np.ndarray]) -> Mixture:
            samples = [sample_of(overview.colors, mask, 1200 // len(masks)) for mask in masks]
            colors = np.concatenate(samples, axis=1)
            return Mixture.fit(colors if colors.size else np.full((len(colors), 1), -1))

        return cls(strokes, odds, near, *in_parallel(fit, ([inside], [outside, beside])))

    def fill(self, planes: np.ndarray, colors: np.ndarray, factors: Triple, window: Window) -> None:
        """Complete the planes that `Contrasts.planes` made for a window."""
        planes[OWN] = unpool(self.strokes.own, factors, window)
        planes[REST] = unpool(self.strokes.rest, factors, window)
        planes[DISTANCE] = unpool(self.strokes.distance, factors, window)
        planes[GUESS] = unpool(self.odds, factors, window).clip(-SURE, SURE) / 4
        planes[NEAR] = unpool(self.near, factors, window).clip(-SURE, SURE) / 4
        odds = self.own.log_density(colors) - self.rest.log_density(colors)
        planes[REFITTED_ODDS] = _compressed(odds)


def summary_of(
    overview: Overview,
    statistics: StrokeStatistics,
    *,
    alike: bool,
    factors: Triple = UNPOOLED,
) -> np.ndarray:
    """Return the numbers that modulate a network, on a grid so much finer than the overview.

    With `alike`, the networks find objects that have no stroke too.
    """
    spacing, normal = overview.grid.unit_spacing, overview.normal
    is_volume, in_slice = overview.grid.ndim == 3, (normal + 2) % 3
    setting = [
        alike,
        is_volume,
        is_volume * np.log(spacing[normal] / spacing[in_slice]) / 2,
        np.log(min(overview.factors[in_slice], 6)) / 2,
        np.log(min(factors[in_slice], 4)),
        max(factors) > 1,
    ]
    return np.concatenate([statistics.summary, np.array(setting, f32)])


def coarse_planes(
    overview: Overview, planes: np.ndarray, contrast: float, strokes: Placement
) -> np.ndarray:
    """Return the coarse network's planes, the strokes first, given the overview's fine ones."""
    names = BRIGHTNESS, CONTRAST, CHROMA, CHROMA_2, LUMINANCE, COLOR_ODDS, RARITY, TEXTURE
    pooled = {name: overview.pooled(planes[name]) for name in names}
    own, rest, coarse = (
        overview.pooled(strokes.own) > 0,
        overview.pooled(strokes.rest) > 0,
        overview.coarse,
    )

    def appearance() -> list[np.ndarray]:
        # A thin part hardly shifts a cell's mean, so its peaks are pooled too.
        peaks = [
            np.sqrt(overview.pooled(np.square(np.maximum(planes[name], 0))))
            for name in (CONTRAST, COLOR_ODDS, TEXTURE)
        ]
        roughness = overview.pooled(overview.roughness) - f32(np.log(contrast))
        return [*pooled.values(), *peaks, roughness / 2 + f32(0.5), *_geometry(own, rest)]

    def distances() -> list[np.ndarray]:
        unlike = np.square(sigmoid(-2 * (pooled[COLOR_ODDS] + pooled[TEXTURE])))
        through_unlike = coarse.paths.crossings(unlike + f32(0.01)) / coarse.unit
        return [
            _log_distance(coarse.distance(own)),
            _log_distance(coarse.distance(rest)),
            *_geodesics(coarse, own),
            *_geodesics(coarse, rest),
            _log_distance(coarse.paths.distance(own, through_unlike)),
        ]

    first, second = in_parallel(lambda make: make(), (appearance, distances))
    return np.array([own, rest, *first, *second], f32)


def _compressed(odds: np.ndarray) -> np.ndarray:
    return squash(odds.clip(-50, 50)) / 2


def _mean_of_neighbours(plane: np.ndarray, axis: int) -> np.ndarray:
    """Return the mean of the slices before and after. In 2-D that is the plane itself."""
    if plane.shape[axis] == 1:
        return plane
    slices = np.arange(plane.shape[axis])
    before, after = (plane.take(slices + step, axis, mode="clip") for step in (-1, 1))
    return (before + after) / 2


def _log_distance(distance: np.ndarray) -> np.ndarray:
    return np.log(np.minimum(distance, FARTHEST) + f32(0.005)) / 2 + 1


def _geodesics(coarse: CoarseImage, seeds: np.ndarray) -> list[np.ndarray]:
    return [_log_distance(coarse.distance(seeds, cost)) for cost in ("edges", "strong edges")]


def _geometry(own: np.ndarray, rest: np.ndarray) -> list[np.ndarray]:
    """Return how each cell lies among the strokes: enclosed by them, and within their ellipse."""
    marks = np.where(own, np.int32(1), np.int32(2) * rest)
    axes = [axis for axis, side in enumerate(own.shape) if side > 1]
    places = np.indices(own.shape, np.int32)
    hits = np.zeros((2, *own.shape), f32)
    for axis in axes:
        for way in (1, -1):
            # Each ray carries the last stroke that it met, in the low bits of a rising count.
            view = (slice(None),) * axis + (slice(None, None, way),)
            met = (4 * places[axis] + marks[view]) * (marks[view] > 0)
            last = np.maximum.accumulate(met, axis)[view] & 3
            hits += [last == 1, last == 2]
    ellipse = np.full(own.shape, 2, f32)
    if own.any():
        points = sample_of(places, own).astype(float)
        spread = np.cov(points, bias=True)
        spread += np.eye(3) * (spread.trace() / 8 + 0.5)
        whitener = np.linalg.inv(np.linalg.cholesky(spread)).astype(f32)
        offsets = (places - points.mean(axis=1)[:, None, None, None]).astype(f32)
        squares = np.square(np.einsum("ab,b...->a...", whitener, offsets)).sum(axis=0)
        ellipse = np.minimum(np.log(squares + f32(0.3)) / 2 - f32(0.5), ellipse)
    return [*(hits / max(len(axes), 1)), ellipse]
