"""How unlike a model's training images another image is, judged from a few hundred patches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from coopcut import density
from coopcut._shared.archive import folder
from coopcut.density.kernel_sums import potential
from coopcut.inputs.intensity import IntensityScale

PATCHES, SIDE, SCALES = 400, 12, 3
FOLDS = 5
# A novelty of 1 is this many standard deviations past the training images.
DEVIATIONS = 2.5
VIEWS = ("colour", "tint", "texture")
# Images differ by at least this in each measure, however alike the few training ones are.
MIN_SPREADS = np.array([0.3, 0.3, 0.3, 0.08])
GRAIN = 0.002
TEXTURE_UNIT = 0.1  # The colour difference that counts as much as a factor of e in contrast.

# A fitted `KernelPCAPotential`'s arrays. The class itself would import scikit-learn.
Potential = Mapping[str, np.ndarray]


class Unfamiliarity(NamedTuple):
    """A `score` above 1 is unlike the training images. `reason` names the largest difference."""

    score: float
    reason: str


def describe_patches(colors: np.ndarray, own_scale: IntensityScale | None) -> np.ndarray:
    """Return a row for each patch: its mean colours, then its log contrast at three scales.

    `own_scale` gave the colours, if each image has its own. Models of format 1 have one for all.
    """
    shape = np.array(colors.shape[1:])
    # A Kronecker sequence covers the image more evenly than random places do.
    shares = (0.5 + np.arange(PATCHES)[:, None] * [0.8191725, 0.6710436, 0.5497005]) % 1
    z, y, x = (
        (shares * np.maximum(shape - [0, SIDE - 1, SIDE - 1], 1)).astype(int).T[..., None, None]
    )
    rows, columns = np.ogrid[:SIDE, :SIDE]
    patches = colors[
        :, z, np.minimum(y + rows, shape[1] - 1), np.minimum(x + columns, shape[2] - 1)
    ]
    patches = own_scale.unstretched(patches) if own_scale else patches
    grey = patches.mean(axis=0)
    contrasts = [
        sum(np.diff(grey[:, ::gap, ::gap], 2, axis).std(axis=(1, 2)) for axis in (1, 2))
        for gap in range(1, SCALES + 1)
    ]
    return np.vstack([patches.mean(axis=(2, 3)), TEXTURE_UNIT * np.log(np.add(contrasts, GRAIN))]).T


@dataclass(frozen=True, eq=False)
class NoveltyDetector:
    """Potentials over the training patches, and how a training image that they lack measures."""

    potentials: list[Potential]
    usual: np.ndarray
    spreads: np.ndarray

    @property
    def color(self) -> Potential:
        return self.potentials[0]

    @classmethod
    def fit(cls, images: Sequence[np.ndarray]) -> Self:
        """Learn from what `describe_patches` says of each image."""
        parts = list(images) if len(images) > 1 else [images[0][::2], images[0][1::2]]
        folds, measures = min(FOLDS, len(parts)), []
        for fold in range(folds):
            others = _potentials(
                [part for index, part in enumerate(parts) if index % folds != fold]
            )
            measures += [_measures(others, part) for part in parts[fold::folds]]
        spreads = np.hypot(np.std(measures, axis=0), MIN_SPREADS * (1 + 2 / len(images)))
        return cls(_potentials(parts), np.mean(measures, axis=0), spreads)

    def judge(self, colors: np.ndarray, own_scale: IntensityScale | None) -> Unfamiliarity:
        patches = describe_patches(colors, own_scale)
        scores = (_measures(self.potentials, patches) - self.usual) / self.spreads
        _, tint, texture, blur = scores / DEVIATIONS
        # Blur and other colours each change the texture too, and are the more useful words.
        if blur > (0.5 if tint <= 1 else 0.75):
            reason = "blurred"
        elif texture > 1 and (tint <= 1 or blur < -0.75):  # Less blur than usual is grain.
            reason = "unfamiliar texture"
        else:
            reason = "unfamiliar colours"
        return Unfamiliarity(max(0.0, float(scores.max() / DEVIATIONS)), reason)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"usual": self.usual, "spreads": self.spreads} | {
            f"{part}/{name}": array
            for part, fitted in zip(VIEWS, self.potentials, strict=True)
            for name, array in fitted.items()
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        potentials: list[Potential] = [folder(arrays, view) for view in VIEWS]
        if not (
            (arrays["spreads"] > 0).all() and all(fitted["sigma_"] > 0 for fitted in potentials)
        ):
            raise ValueError("a spread is not positive")
        return cls(potentials, arrays["usual"], arrays["spreads"])


def fit_potential(rows: np.ndarray, sigma: float) -> Potential:
    """Fit quickly to rows in units of colour, which may be few or all alike."""
    rng = np.random.default_rng(0)
    rows = rows[np.resize(rng.permutation(len(rows)), 1000)]
    noisy = rows + rng.normal(0, 0.005, rows.shape)
    estimator = density.KernelPCAPotential(sigma, 0.98, n_basis=64)
    return estimator.fit(noisy).without_samples().to_arrays()


def _views(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return what each of `VIEWS` sees of the patches."""
    colors = rows[:, :-SCALES]
    return colors, colors - colors.mean(axis=1, keepdims=True), rows


def _potentials(images: list[np.ndarray]) -> list[Potential]:
    color, tint, texture = _views(np.vstack(images))
    # Where the tint hardly varies, as on grey asphalt, a small cast is a large change.
    of_tint = max(0.015, 0.7 * float(np.sqrt(tint.var(axis=0).sum())))
    return [fit_potential(color, 0.15), fit_potential(tint, of_tint), fit_potential(texture, 0.2)]


def _measures(potentials: list[Potential], rows: np.ndarray) -> np.ndarray:
    """Return a number for each of `VIEWS` and one for blur. They grow with the difference."""
    pairs = zip(potentials, _views(rows), strict=True)
    means = [potential(fitted, view).mean() + 0.02 for fitted, view in pairs]
    fine, _, wide = np.exp(2 * rows[:, -SCALES:] / TEXTURE_UNIT).mean(axis=0)
    return np.log([*means, np.sqrt(wide / fine)])
