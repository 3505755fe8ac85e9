"""The networks' inputs.

Stored models hold weights that were tuned on these planes, so the planes are part of the file
format. A change here, or in `prototype.py` or `overview.py`, needs a new `PLANES_VERSION` beside
this one, and new weights from `tools/train_unary.py`.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import Self

import numpy as np

from coopcut._numerics.elementary import sigmoid, signed_log_in_place
from coopcut._numerics.filters import blurred
from coopcut._numerics.grid import UNPOOLED, Triple, Window, unpool
from coopcut._numerics.kernels import in_parallel, together
from coopcut.inputs.intensity import GREYS, nearest_greys
from coopcut.unary.appearance.base import Appearance, sample_of
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.network.prototype import SURROUND, Statistics, texture_features
from coopcut.unary.overview import Overview, project
from coopcut.unary.term import SURE

f32 = np.float32
PLANES_VERSION = 1
COARSE_PLANES, FINE_PLANES, SUMMARY_SIZE = 24, 16, 38
FARTHEST = f32(4)  # In sides of the coarse image.

# The fine network's planes. `Contrasts` fills the first row, and `Guess` the second.
BRIGHTNESS, CONTRAST, RELATIVE, NEIGHBOURS, CHROMA, CHROMA_2, LUMINANCE = range(7)
COLOR_ODDS, RARITY, TEXTURE = range(7, 10)
OWN, REST, REFITTED_ODDS, GUESS, NEAR, DISTANCE = range(10, 16)


class Task(IntEnum):
    """What the networks are asked for. They are told its number."""

    SCRIBBLED = 0  # Only the objects that have a stroke.
    ALIKE = 1  # Those, and all that are like them.
    TAUGHT = 2  # All that are like a prototype from masks, which may be of other images.


@dataclass(frozen=True, eq=False)
class Contrasts:
    """How each pixel compares with an object's strokes, and with its own surround.

    The planes lie on the overview, and serve any window of the full image.
    """

    statistics: Statistics
    normal: int
    surround: np.ndarray
    gain: np.ndarray  # 1 over the usual contrast nearby
    texture: np.ndarray

    @classmethod
    def of(cls, overview: Overview, statistics: Statistics) -> Self:
        def surround_and_gain() -> tuple[np.ndarray, np.ndarray]:
            surround = project(statistics.prototype.axes[0], overview.smoothed[SURROUND])
            local = project(statistics.prototype.axes[0], overview.colors)
            local -= surround
            usual = blurred(np.abs(local, out=local), overview.grid, 4)
            usual += f32(statistics.contrast / 30)
            return surround, np.reciprocal(usual, out=usual)

        def texture() -> np.ndarray:
            odds = statistics.prototype.texture(
                texture_features(overview.smoothed, overview.texture)
            )
            return _quartered(odds, odds)

        odds, local = together(texture, surround_and_gain)
        return cls(statistics, overview.normal, *local, odds)

    def planes(self, colors: np.ndarray, factors: Triple, window: Window) -> np.ndarray:
        """Return the fine network's planes for a window, with a guess's still to be filled."""
        statistics, planes = self.statistics, np.empty((FINE_PLANES, *colors.shape[1:]), f32)

        def fill_contrasts() -> None:
            for axis, name in zip(
                statistics.prototype.axes, (BRIGHTNESS, CHROMA, CHROMA_2), strict=True
            ):
                project(axis, colors, out=planes[name])
            local = planes[CONTRAST]
            np.subtract(planes[BRIGHTNESS], unpool(self.surround, factors, window), out=local)
            np.multiply(local, unpool(self.gain, factors, window), out=planes[RELATIVE])
            np.add.reduce(colors, out=planes[LUMINANCE])
            for row, name in enumerate((BRIGHTNESS, CHROMA, CHROMA_2)):
                signed_log_in_place(
                    planes[name], statistics.centres[row], 2 / statistics.spreads[row]
                )
            signed_log_in_place(local, 0, 2 / statistics.contrast)
            signed_log_in_place(planes[RELATIVE], 0, 1 / 2)
            signed_log_in_place(planes[LUMINANCE], len(colors) / 2, 2 / len(colors))
            planes[NEIGHBOURS] = _mean_of_neighbours(local, self.normal)

        def fill_likelihoods() -> None:
            prototype = statistics.prototype
            others = {COLOR_ODDS: prototype.rest_colors, RARITY: statistics.usual_colors}
            _fill_odds(planes, colors, prototype.own_colors, others)
            planes[TEXTURE] = unpool(self.texture, factors, window)

        together(fill_likelihoods, fill_contrasts)
        return planes


@dataclass(frozen=True, eq=False)
class Placement:
    """Where the strokes lie.

    Attributes
    ----------
    own, rest, distance
        On the overview: the object's strokes, the others, and the log distance from the former.
    marks, distance_features
        On the coarse grid: both kinds of stroke, and each cell's distances from them.
    """

    own: np.ndarray
    rest: np.ndarray
    distance: np.ndarray
    marks: list[np.ndarray]
    distance_features: list[np.ndarray]

    @classmethod
    def of(cls, overview: Overview, own: np.ndarray, rest: np.ndarray) -> Self:
        coarse, marks = overview.coarse, [overview.pooled(mask) > 0 for mask in (own, rest)]
        straight = [_log_distance(coarse.distance(seeds)) for seeds in marks]
        geodesics = [
            _log_distance(coarse.distance(seeds, cost))
            for seeds in marks
            for cost in ("edges", "strong edges")
        ]
        distance_features = [*_geometry(*marks), *straight, *geodesics]
        return cls(own, rest, overview.unpooled(straight[0]), marks, distance_features)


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
        beside = blurred(overview.pooled(inside), overview.coarse.grid, 3) > 0.01
        beside = outside & (overview.unpooled(beside) > 0.5)

        def fit(masks: list[np.ndarray]) -> Mixture:
            samples = [sample_of(overview.colors, mask, 1200 // len(masks)) for mask in masks]
            colors = np.concatenate(samples, axis=1)
            return Mixture.fit(colors if colors.size else np.full((len(colors), 1), -1))

        return cls(strokes, odds, near, *in_parallel(fit, ([inside], [outside, beside])))

    def fill(self, planes: np.ndarray, colors: np.ndarray, factors: Triple, window: Window) -> None:
        """Complete the planes that `Contrasts.planes` made for a window."""

        def fill_places() -> None:
            planes[OWN] = unpool(self.strokes.own, factors, window)
            planes[REST] = unpool(self.strokes.rest, factors, window)
            planes[DISTANCE] = unpool(self.strokes.distance, factors, window)
            _quartered(unpool(self.odds, factors, window), planes[GUESS])
            _quartered(unpool(self.near, factors, window), planes[NEAR])

        together(
            lambda: _fill_odds(planes, colors, self.own, {REFITTED_ODDS: self.rest}), fill_places
        )


def summary_of(
    overview: Overview,
    statistics: Statistics,
    task: Task,
    factors: Triple = UNPOOLED,
) -> np.ndarray:
    """Return the numbers that modulate a network, on a grid so much finer than the overview."""
    spacing, normal = overview.grid.unit_spacing, overview.normal
    is_volume, in_slice = overview.grid.ndim == 3, (normal + 2) % 3
    setting = [
        task,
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
    coarse = overview.coarse

    def means() -> list[np.ndarray]:
        pooled = {name: overview.pooled(planes[name]) for name in names}
        unlike = np.square(sigmoid(-2 * (pooled[COLOR_ODDS] + pooled[TEXTURE])))
        costs = coarse.paths.crossings(unlike + f32(0.01)) / coarse.unit
        return [*pooled.values(), _log_distance(coarse.paths.distance(strokes.marks[0], costs))]

    def peaks() -> list[np.ndarray]:
        # A thin part hardly shifts a cell's mean, so its peaks are pooled too.
        heights = (np.maximum(planes[name], f32(0)) for name in (CONTRAST, COLOR_ODDS, TEXTURE))
        roughness = overview.pooled(overview.roughness) - f32(np.log(contrast))
        squares = (overview.pooled(np.square(height, out=height)) for height in heights)
        return [*map(np.sqrt, squares), roughness / 2 + f32(0.5)]

    pooled, highest = together(means, peaks)
    through_unlike = pooled.pop()
    return np.array(
        [*strokes.marks, *pooled, *highest, *strokes.distance_features, through_unlike], f32
    )


def _fill_odds(
    planes: np.ndarray, colors: np.ndarray, own: Appearance, others: Mapping[int, Appearance]
) -> None:
    """Fill some planes with the log-odds of `own` against other densities, squashed to about ±2."""
    # A grey image has far fewer levels than pixels, so its odds are looked up.
    levels = nearest_greys(colors[0]) if len(colors) == 1 else None
    points = colors if levels is None else GREYS[None]
    density = own.log_density(points)
    for name, other in others.items():
        odds = planes[name] if levels is None else np.empty_like(density)
        np.subtract(density, other.log_density(points), out=odds).clip(-50, 50, out=odds)
        signed_log_in_place(odds)
        odds *= f32(0.5)
        if levels is not None:
            odds.take(levels, out=planes[name], mode="clip")


def _quartered(odds: np.ndarray, out: np.ndarray) -> np.ndarray:
    return np.multiply(odds.clip(-SURE, SURE, out=out), f32(0.25), out=out)


def _mean_of_neighbours(plane: np.ndarray, axis: int) -> np.ndarray:
    """Return the mean of the slices before and after. In 2-D that is the plane itself."""
    if plane.shape[axis] == 1:
        return plane
    slices = np.arange(plane.shape[axis])
    before, after = (plane.take(slices + step, axis, mode="clip") for step in (-1, 1))
    return (before + after) / 2


def _log_distance(distance: np.ndarray) -> np.ndarray:
    return np.log(np.minimum(distance, FARTHEST) + f32(0.005)) / 2 + 1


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
