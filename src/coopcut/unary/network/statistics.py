"""What sets the pixels under an object's strokes apart, in a form that holds no position."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from coopcut._numerics.elementary import squash
from coopcut._numerics.kernels import together
from coopcut._numerics.perceptron import Perceptron
from coopcut.unary.appearance.base import Appearance, points_at, spread_evenly
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.overview import Overview

f32 = np.float32
POINTS = 1500
SURROUND = 3  # The scale (σ ≈ 9) against which local contrast is measured.
LEAST_CONTRAST = 3e-3


def texture_features(
    smoothed: np.ndarray, texture: Sequence[np.ndarray] | np.ndarray
) -> list[np.ndarray]:
    """Return the inputs of the texture classifier, for planes or for points."""
    return [*smoothed[0], *(smoothed[1] - smoothed[SURROUND]), *smoothed[2], *texture]


@dataclass(frozen=True, eq=False)
class Points:
    """An overview's values at some pixels, each array with the pixels on its last axis."""

    colors: np.ndarray
    smoothed: np.ndarray
    texture: np.ndarray

    @classmethod
    def of(cls, overview: Overview, where: np.ndarray | None = None) -> Self:
        """Sample a mask evenly, or else the whole overview."""
        pixels = np.arange(overview.grid.size) if where is None else np.flatnonzero(where)
        pixels = spread_evenly(pixels, POINTS)
        smoothed = np.array([points_at(colors, pixels) for colors in overview.smoothed])
        return cls(
            points_at(overview.colors, pixels), smoothed, points_at(overview.texture, pixels)
        )

    @cached_property
    def local(self) -> np.ndarray:
        """Each color less its surround."""
        return self.smoothed[0] - self.smoothed[SURROUND]

    @cached_property
    def features(self) -> np.ndarray:
        return np.array(texture_features(self.smoothed, self.texture))

    def bands(self, axis: np.ndarray) -> np.ndarray:
        """Return the differences between successive scales, along an axis of color space."""
        return -np.diff(axis @ np.concatenate([self.colors[None], self.smoothed]), axis=0)


@dataclass(frozen=True, eq=False)
class StrokeStatistics:
    """The terms in which the networks see an image.

    Attributes
    ----------
    axes : (3, color)
        First the axis along which the object is brighter than its surround, then two across it.
    centres, spreads : (3,)
        Along each axis, the object's mean, and the unit in which distance from it is told.
    contrast : float
        How far the object stands out from its surround.
    own, rest, anywhere
        The color densities under the object's strokes, under the others, and over the image.
    texture
        A classifier of the object against the rest.
    summary : (number,)
        The object's width, roughness and distinctness, which modulate the networks.
    """

    axes: np.ndarray
    centres: np.ndarray
    spreads: np.ndarray
    contrast: float
    own: Appearance
    rest: Appearance
    anywhere: Appearance
    texture: Perceptron
    summary: np.ndarray

    @classmethod
    def of(
        cls,
        overview: Overview,
        own_mask: np.ndarray,
        rest_mask: np.ndarray,
        model: type[Appearance],
    ) -> Self:
        """Learn from two masks on one overview."""
        own, rest = Points.of(overview, own_mask), Points.of(overview, rest_mask)
        anywhere, usual_colors = _unmarked(overview)
        axes = _color_axes(own, rest, anywhere)
        densities, texture = together(
            lambda: (model.fit(own.colors), model.fit(rest.colors)),
            lambda: _texture_classifier(own, rest, anywhere),
        )
        own_colors, rest_colors = densities
        inside, outside, overall = (axes @ it.smoothed[0] for it in (own, rest, anywhere))
        centres = inside.mean(axis=1)
        gaps = np.abs(centres - np.median(outside, axis=1))
        spreads = np.sqrt(gaps**2 + inside.var(axis=1) + overall.var(axis=1) / 4) + 0.01
        spreads[1:] = spreads[1:].max() / 2 + spreads[0] / 6
        contrast = LEAST_CONTRAST + max(
            np.quantile(axes[0] @ own.local, 0.7),
            2 * np.median(np.abs(axes[0] @ anywhere.local)),
            gaps[0] / 8,
        )

        summary = [np.log([contrast, spreads[0]]) / 2 + 1, squash(gaps / spreads)]
        summary.append(squash(4 * own.bands(axes[0]).mean(axis=1) / contrast))
        for points in (own, rest, anywhere):
            summary.append(squash(4 * points.bands(axes[0]).std(axis=1) / contrast))
            odds = own_colors.log_density(points.colors) - rest_colors.log_density(points.colors)
            shares = (odds > 0).mean(), (texture(points.features) > 0).mean()
            summary.append(2 * np.array(shares) - 1)
        summary.append(np.array([len(own.colors) > 1]))
        numbers = np.concatenate(summary).astype(f32)
        scalars = centres.astype(f32), spreads.astype(f32), float(contrast)
        return cls(axes, *scalars, own_colors, rest_colors, usual_colors, texture, numbers)


_unmarked_of: WeakKeyDictionary[Overview, tuple[Points, Mixture]] = WeakKeyDictionary()


def _unmarked(overview: Overview) -> tuple[Points, Mixture]:
    """Return a sample of the whole overview and its density, which no stroke changes."""
    if overview not in _unmarked_of:
        anywhere = Points.of(overview)
        _unmarked_of[overview] = anywhere, Mixture.fit(anywhere.colors)
    return _unmarked_of[overview]


def _color_axes(own: Points, rest: Points, anywhere: Points) -> np.ndarray:
    """Return Fisher's axis for the object's contrast, and the two widest axes across it."""
    count = len(own.colors)
    mean = own.smoothed[0].mean(axis=1)
    # The image as a whole has a say, so that a stroke on something odd cannot turn the axis.
    others = np.concatenate([rest.smoothed[0], anywhere.smoothed[0]], axis=1)
    gap = mean - np.median(others, axis=1)
    signal = 6 * own.local.mean(axis=1) + gap
    clutter = np.atleast_2d(np.cov(anywhere.local, bias=True))
    clutter += np.eye(count) * (clutter.trace() / count / 2 + 1e-8)
    axes = np.zeros((3, count))
    axes[0] = np.linalg.solve(clutter, signal + 1e-9)
    axes[0] /= np.linalg.norm(axes[0])
    across = np.eye(count) - np.outer(axes[0], axes[0])
    scatter = np.atleast_2d(np.cov(others, bias=True)) + np.outer(gap, gap)
    widest = np.linalg.eigh(across @ scatter @ across)[1].T[::-1][: min(count - 1, 2)] @ across
    axes[1 : 1 + len(widest)] = widest * np.where(widest @ gap < 0, -1, 1)[:, None]
    return axes.astype(f32)


def _texture_classifier(own: Points, rest: Points, anywhere: Points) -> Perceptron:
    """Tell the object from the rest, for which the unmarked image stands in part.

    What is common in the image then stays background, however the other strokes are spread.
    """
    features = [points.features for points in (own, rest, anywhere)]
    counts = np.array([points.shape[1] for points in features])
    return Perceptron.fit(
        np.concatenate(features, axis=1),
        np.repeat([1.0, 0.0, 0.0], counts),
        np.repeat(np.array([1, 0.7, 0.3]) / counts, counts),
        hidden=[8],
        steps=80,
        rate=0.04,
        decay=3e-3,
    )
