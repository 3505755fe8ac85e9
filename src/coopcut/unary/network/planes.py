"""The networks' inputs. Any change here needs new weights, from `tools/train_unary.py`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from coopcut._numerics.elementary import sigmoid, squash
from coopcut._numerics.filters import widened
from coopcut._numerics.grid import Triple, Window, unpool
from coopcut._numerics.kernels import in_parallel
from coopcut.unary.appearance.base import sample_of
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.network.statistics import SURROUND, StrokeStatistics, texture_features
from coopcut.unary.overview import CoarseImage, Overview, project

f32 = np.float32
SURE = 8.0  # Log-odds are clipped here.
COARSE_PLANES, FINE_PLANES, SUMMARY_SIZE = 24, 16, 39
UNPOOLED = (1, 1, 1)

# The fine network's planes. Those up to TEXTURE depend on the strokes' statistics alone.
BRIGHTNESS, CONTRAST, RELATIVE_CONTRAST, NEIGHBOURS, CHROMA, OTHER_CHROMA, LUMINANCE = range(7)
COLOR_ODDS, RARITY, TEXTURE, OWN, REST, REFITTED_ODDS, GUESS, NEAR, DISTANCE = range(7, 16)


@dataclass(frozen=True, eq=False)
class Guess:
    """An earlier stage's answer on the overview, with the color densities that it implies."""

    odds: np.ndarray
    near: np.ndarray  # the log-odds that the object comes within a coarse cell
    own: Mixture
    rest: Mixture

    @classmethod
    def of(cls, planes: "Planes", odds: np.ndarray, near: np.ndarray) -> Self:
        overview = planes.overview
        inside = (odds > 0.5) & ~planes.rest | planes.own
        outside = (odds < -1.5) & ~planes.own | planes.rest
        # Half of the rest come from beside the object, where the boundary will be decided.
        beside = widened(overview.pooled(inside), overview.coarse.grid, 3) > 0.01
        beside = outside & (overview.unpooled(beside) > 0.5)

        def fit(masks: list[np.ndarray]) -> Mixture:
            samples = [sample_of(overview.colors, mask, 1200 // len(masks)) for mask in masks]
            colors = np.concatenate(samples, axis=1)
            return Mixture.fit(colors if colors.size else np.full((len(colors), 1), -1))

        own, rest = in_parallel(fit, ([inside], [outside, beside]))
        return cls(odds, near, own, rest)


class Planes:
    """An image as the networks see it, for one object against the rest.

    `own` and `rest` are the strokes, as masks on the overview. Both are empty where a model
    supplies the statistics. With `alike`, the networks find objects that have no stroke too.
    """

    def __init__(
        self,
        overview: Overview,
        statistics: StrokeStatistics,
        own: np.ndarray,
        rest: np.ndarray,
        alike: bool,
    ) -> None:
        self.overview, self.statistics, self.alike = overview, statistics, alike
        self.own, self.rest = own, rest

    def summary(self, factors: Triple = UNPOOLED) -> np.ndarray:
        """Return the numbers that modulate a network, on a grid so much finer than the overview."""
        overview, normal = self.overview, self.overview.normal
        spacing = overview.grid.unit_spacing
        is_volume, in_slice = overview.grid.ndim == 3, (normal + 2) % 3
        setting = [
            self.alike,
            is_volume,
            is_volume * np.log(spacing[normal] / spacing[in_slice]) / 2,
            np.log(min(overview.factors[in_slice], 6)) / 2,
            np.log(min(factors[in_slice], 4)),
            max(factors) > 1,
            self.own.any(),
        ]
        return np.concatenate([self.statistics.summary, setting]).astype(f32)

    def coarse(self) -> np.ndarray:
        """Return the coarse network's (plane, depth, rows, columns), with the strokes first."""
        overview, planes = self.overview, self._overview_planes
        looks = [BRIGHTNESS, CONTRAST, CHROMA, OTHER_CHROMA, LUMINANCE, COLOR_ODDS, RARITY, TEXTURE]
        pooled = {name: overview.pooled(planes[name]) for name in looks}
        own, rest = self._coarse_strokes

        def appearance() -> list[np.ndarray]:
            # A thin part hardly shifts a cell's mean, so its peaks are pooled too.
            peaks = [
                np.sqrt(overview.pooled(np.square(np.maximum(planes[name], 0))))
                for name in (CONTRAST, COLOR_ODDS, TEXTURE)
            ]
            roughness = overview.pooled(overview.roughness) - f32(np.log(self.statistics.contrast))
            return [*pooled.values(), *peaks, roughness / 2 + f32(0.5), *_geometry(own, rest)]

        def distances() -> list[np.ndarray]:
            coarse = overview.coarse
            unlike = np.square(sigmoid(-2 * (pooled[COLOR_ODDS] + pooled[TEXTURE])))
            through_unlike = coarse.paths.crossings(unlike + f32(0.01)) / coarse.unit
            return [
                self._distance_from_own,
                _log_distance(coarse.distance(rest)),
                *_geodesics(coarse, own),
                *_geodesics(coarse, rest),
                _log_distance(coarse.paths.distance(own, through_unlike)),
            ]

        first, second = in_parallel(lambda make: make(), (appearance, distances))
        return np.array([own, rest, *first, *second], f32)

    def fine(self, guess: Guess) -> np.ndarray:
        """Return the fine network's (plane, depth, rows, columns) for the overview."""
        planes, window = self._overview_planes, self.overview.grid.whole
        self._fill_from_guess(planes, guess, self.overview.colors, UNPOOLED, window)
        return planes

    def enlarged(
        self, guess: Guess, colors: np.ndarray, factors: Triple, window: Window
    ) -> np.ndarray:
        """Return the fine network's planes for a window of an image larger than its overview."""
        planes = np.empty((FINE_PLANES, *colors.shape[1:]), f32)
        self._fill_from_statistics(planes, colors, factors, window)
        self._fill_from_guess(planes, guess, colors, factors, window)
        return planes

    @cached_property
    def _overview_planes(self) -> np.ndarray:
        overview = self.overview
        planes = np.empty((FINE_PLANES, *overview.grid.shape), f32)
        self._fill_from_statistics(planes, overview.colors, UNPOOLED, overview.grid.whole)
        return planes

    @cached_property
    def _coarse_strokes(self) -> tuple[np.ndarray, np.ndarray]:
        return self.overview.pooled(self.own) > 0, self.overview.pooled(self.rest) > 0

    @cached_property
    def _distance_from_own(self) -> np.ndarray:
        return _log_distance(self.overview.coarse.distance(self._coarse_strokes[0]))

    @cached_property
    def _surround(self) -> tuple[np.ndarray, np.ndarray]:
        """The brightness around each pixel of the overview, and 1 over the usual contrast there."""
        overview, axis = self.overview, self.statistics.axes[0]
        surround = project(axis, overview.smoothed[SURROUND])
        activity = widened(np.abs(project(axis, overview.colors) - surround), overview.grid, 4)
        return surround, 1 / (activity + f32(self.statistics.contrast / 30))

    @cached_property
    def _texture(self) -> np.ndarray:
        features = texture_features(self.overview.smoothed, self.overview.texture)
        return self.statistics.texture(features).clip(-SURE, SURE) / 4

    @cached_property
    def _distance_on_overview(self) -> np.ndarray:
        return self.overview.unpooled(self._distance_from_own)

    def _fill_from_statistics(
        self, planes: np.ndarray, colors: np.ndarray, factors: Triple, window: Window
    ) -> None:
        statistics, normal = self.statistics, self.overview.normal

        def contrasts() -> None:
            surround, gain = (unpool(plane, factors, window) for plane in self._surround)
            for row, name in enumerate((BRIGHTNESS, CHROMA, OTHER_CHROMA)):
                along = project(statistics.axes[row], colors)
                if name == BRIGHTNESS:
                    local = along - surround
                along -= statistics.centres[row]
                planes[name] = squash(along * (2 / statistics.spreads[row]))
            planes[CONTRAST] = squash(local * f32(2 / statistics.contrast))
            planes[RELATIVE_CONTRAST] = squash(local * gain / 2)
            planes[NEIGHBOURS] = _mean_of_neighbours(planes[CONTRAST], normal)
            planes[LUMINANCE] = squash(2 * colors.mean(axis=0) - 1)

        def likelihoods() -> None:
            own = statistics.own.log_density(colors)
            planes[COLOR_ODDS] = _compressed(own - statistics.rest.log_density(colors))
            planes[RARITY] = _compressed(own - statistics.anywhere.log_density(colors))
            planes[TEXTURE] = unpool(self._texture, factors, window)

        in_parallel(lambda fill: fill(), (contrasts, likelihoods))

    def _fill_from_guess(
        self, planes: np.ndarray, guess: Guess, colors: np.ndarray, factors: Triple, window: Window
    ) -> None:
        planes[OWN] = unpool(self.own, factors, window)
        planes[REST] = unpool(self.rest, factors, window)
        planes[GUESS] = unpool(guess.odds, factors, window).clip(-SURE, SURE) / 4
        planes[NEAR] = unpool(guess.near, factors, window).clip(-SURE, SURE) / 4
        planes[DISTANCE] = unpool(self._distance_on_overview, factors, window)
        planes[REFITTED_ODDS] = _compressed(
            guess.own.log_density(colors) - guess.rest.log_density(colors)
        )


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
    return np.log(np.minimum(distance, f32(4)) + f32(0.005)) / 2 + 1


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
