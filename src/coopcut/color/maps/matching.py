"""Match the colours of an image to those of a reference that shows other things.

Matching whole histograms fails when the specimen fills more of one frame than of the other. So
each image is split into dark, middle and light pixels, and like is matched with like.
"""

from typing import NamedTuple

import numpy as np

from coopcut._shared.errors import InputError
from coopcut.color.maps.curves import Curves, rising
from coopcut.color.maps.mesh import Mesh
from coopcut.color.pixels import sample

_CLASSES = 3
_ROUNDS = 2
_LEVELS = np.linspace(0.04, 0.96, 7)
_RANGE = (0.002, 0.998)
_EXPONENTS = np.geomspace(1 / 3, 3, 25)
_EXPONENT_COST = 1e-3
_KNOTS, _STIFFNESS = 7, 1e-3
_MIN_SLOPE = 0.05
_MAX_MIXED_CHANNELS = 6
_HARMLESS_STRETCH = 0.7
# A frame with this much less contrast than the reference, and a single mode, shows no specimen.
_EMPTY_CONTRAST = 0.2
# Nor does one with this much less, if all that stands out covers so small a share of it.
_DEBRIS_CONTRAST, _DEBRIS_SHARE = 0.4, 0.03


class Palette(NamedTuple):
    """What is kept of a reference: its classes' quantiles and shares, and its spread of colour."""

    quantiles: np.ndarray
    shares: np.ndarray
    covariance: np.ndarray


def summarize(reference: np.ndarray) -> Palette:
    pixels = sample(reference) if reference.ndim >= 2 else np.empty((0, 1))
    if len(pixels) == 0 or not (tone := _tone(pixels)).any():
        raise InputError("The reference image is blank. Choose one that shows a typical specimen.")
    classes = _classes(tone)
    shares = np.bincount(classes, minlength=_CLASSES) / len(classes)
    return Palette(_quantiles(pixels, classes), shares, _moments(pixels, classes)[1])


def match(pixels: np.ndarray, palette: Palette) -> list[Curves | Mesh]:
    """Return the stages that give finite `pixels` (n, channels) the reference's colours."""
    wanted, shares, covariance = palette
    if len(pixels) == 0:
        raise InputError("The image has no finite values to match to the reference.")
    tone = _tone(pixels)
    own = _quantiles(pixels, _classes(tone))
    if not tone.any() or _is_empty(tone, _contrast(own) / _contrast(wanted)):
        backdrop = wanted.reshape(len(wanted), _CLASSES, -1)[:, shares.argmax(), len(_LEVELS) // 2]
        return [_gains(np.median(pixels, axis=0), backdrop)]
    ends = np.quantile(pixels, _RANGE, axis=0).T
    curves, error = _fit_curves(own, wanted, ends)
    # A tone curve moves the bounds between classes, so they are found again once it is undone.
    for _ in range(_ROUNDS):
        classes = _classes(_tone(curves(pixels)))
        curves, error = _fit_curves(_quantiles(pixels, classes), wanted, ends)
    # Two views of one scene have the same shares, and those pair the pixels more exactly.
    tone = _tone(curves(pixels))
    alike = np.searchsorted(np.quantile(tone, np.cumsum(shares)[:-1].clip(0, 1)), tone)
    same_curves, same_error = _fit_curves(_quantiles(pixels, alike), wanted, ends)
    if same_error < error / 2:
        curves, classes = same_curves, alike
    return [curves, *_without_false_hues(*_moments(curves(pixels), classes), covariance)]


def _moments(pixels: np.ndarray, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean and the covariance, with each class given the same weight."""
    weights = 1 / np.bincount(classes)[classes]
    mean = np.average(pixels, axis=0, weights=weights)
    return mean, (pixels - mean).T * weights @ (pixels - mean) / weights.sum()


def _without_false_hues(mean: np.ndarray, own: np.ndarray, wanted: np.ndarray) -> list[Mesh]:
    """Return the affine map, if one is needed, that narrows colours spread far wider than wanted.

    Separate curves can pull the channels apart, into hues that neither image has. The optimal
    transport between two Gaussians is A = S^(−½) (S^½ T S^½)^½ S^(−½), and only its strong
    contractions are kept.
    """

    def root(matrix: np.ndarray) -> np.ndarray:
        values, vectors = np.linalg.eigh(matrix)
        return vectors * np.sqrt(values.clip(0)) @ vectors.T

    if not 2 <= len(mean) <= _MAX_MIXED_CHANNELS:
        return []
    noise = 1e-4 * np.trace(wanted) * np.eye(len(mean))
    half = root(own + noise)
    back = np.linalg.inv(half)
    stretch, axes = np.linalg.eigh(back @ root(half @ (wanted + noise) @ half) @ back)
    if stretch.min() >= _HARMLESS_STRETCH:
        return []
    matrix = axes * np.clip((stretch / _HARMLESS_STRETCH) ** 1.5, 0.1, 1) @ axes.T
    return [Mesh.affine(matrix, mean - mean @ matrix)]


def _tone(pixels: np.ndarray) -> np.ndarray:
    """Return the mean of the channels, each scaled to run from 0 to 1, so that no cast moves it."""
    low, high = np.quantile(pixels, _RANGE, axis=0)
    return ((pixels - low) / np.where(high > low, high - low, np.inf)).clip(0, 1).mean(axis=1)


def _classes(tone: np.ndarray) -> np.ndarray:
    """Return k-means classes. They start evenly spaced, however few pixels lie near each."""
    centres = np.linspace(tone.min(), tone.max(), _CLASSES)
    for _ in range(15):
        classes = np.searchsorted((centres[1:] + centres[:-1]) / 2, tone)
        sizes = np.bincount(classes, minlength=_CLASSES)
        np.divide(np.bincount(classes, tone, _CLASSES), sizes, out=centres, where=sizes > 0)
    return classes


def _quantiles(pixels: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return (channels, classes × levels). An empty class lies midway between the others."""
    found = np.empty((_CLASSES, len(_LEVELS), pixels.shape[1]))
    present = np.unique(classes)
    own = [np.quantile(pixels[classes == k], _LEVELS, axis=0) for k in present]
    found[:], found[present] = np.mean(own, axis=0), own
    return found.reshape(-1, pixels.shape[1]).T


def _contrast(quantiles: np.ndarray) -> float:
    return float(np.ptp(quantiles, axis=1).sum() / np.abs(quantiles).max(axis=1).sum())


def _is_empty(tone: np.ndarray, contrast: float) -> bool:
    """Whether a frame, with this share of the reference's contrast, is only noise or debris."""
    classes = _classes(tone)
    means = np.bincount(classes, tone) / np.maximum(np.bincount(classes), 1)
    # Three classes leave 19% of a Gaussian's variance, and 11% of an even spread's.
    has_one_mode = np.var(tone - means[classes]) > 0.1 * np.var(tone)
    is_bare = np.mean(np.abs(tone - np.median(tone)) > 0.5) < _DEBRIS_SHARE
    return bool(contrast < (_DEBRIS_CONTRAST if is_bare else _EMPTY_CONTRAST * has_one_mode))


def _gains(own: np.ndarray, wanted: np.ndarray) -> Curves:
    """Return the lines through zero that send `own` to `wanted`, or else plain shifts."""
    scalable = (own > 0) & (wanted > 0)
    runs, rises = np.where(scalable, own, 1), np.where(scalable, wanted, 1)
    return Curves(np.c_[own, own + runs], np.c_[wanted, wanted + rises])


def _fit_curves(own: np.ndarray, wanted: np.ndarray, ends: np.ndarray) -> tuple[Curves, float]:
    fits = [_fit_curve(*channel) for channel in zip(own, wanted, ends, strict=True)]
    p, q, errors = (np.array(part) for part in zip(*fits, strict=True))
    return Curves(p, q), float(errors.sum())


def _fit_curve(x: np.ndarray, y: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the knots of a power law, bent a little to pass near the pairs, and its error."""
    steps = np.linspace(0, 1, 33)
    if np.ptp(x) <= 1e-9 * np.abs(x).max():
        line = _gains(x[:1], np.median(y, keepdims=True))
        return line.p[0, 0] + steps * np.ptp(line.p), line.q[0, 0] + steps * np.ptp(line.q), y.var()
    p = min(ends[0], x.min()) + steps * np.ptp([*ends, *x])
    black = min(p[0], 0)
    powers = ((np.r_[x, p] - black) / (p[-1] - black)) ** _EXPONENTS[:, None]
    across = powers[:, : len(x)] - powers[:, : len(x)].mean(axis=1, keepdims=True)
    explained = (across @ y) ** 2 / np.square(across).sum(axis=1) / (len(y) * y.var() or 1)
    power = powers[np.argmax(explained - _EXPONENT_COST * np.log(_EXPONENTS) ** 2)]

    place = (power - power[: len(x)].min()) / np.ptp(power[: len(x)]) * (_KNOTS - 1)
    piece = place.astype(int).clip(0, _KNOTS - 2)
    hats = np.eye(_KNOTS)
    design = hats[piece] + (place - piece)[:, None] * (hats[piece + 1] - hats[piece])
    seen, bends = design[: len(x)], np.diff(hats, 2, axis=0)
    values = np.linalg.solve(seen.T @ seen + _STIFFNESS * len(x) * bends.T @ bends, seen.T @ y)
    rise = np.ptp(y) or 1e-3 * (abs(y[0]) or 1)
    q = rising(p, design[len(x) :] @ values, _MIN_SLOPE * rise / np.ptp(p))
    return p, q, np.square(seen @ values - y).mean()
