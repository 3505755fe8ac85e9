"""Small pieces that every stage of the fusion uses."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from coopcut._numerics.elementary import squash
from coopcut._numerics.filters import scales
from coopcut._numerics.grid import Grid
from coopcut._numerics.kernels import in_parallel
from coopcut.unary.appearance.base import Appearance, sample_of

Evidence = dict[str, np.ndarray | float]
Value = TypeVar("Value")

SURE = 8.0  # Log-odds are clipped here.
f32 = np.float32


def gather(*sources: Callable[[], Mapping[str, Value]]) -> dict[str, Value]:
    """Collect evidence from several sources, on every core."""
    parts = in_parallel(lambda source: source(), sources)
    return {name: value for part in parts for name, value in part.items()}


def mean_in(plane: np.ndarray, mask: np.ndarray) -> float:
    return float(plane[mask].mean(dtype=float))


def widened(plane: np.ndarray, grid: Grid, levels: int) -> np.ndarray:
    *_, widest = scales(plane, grid, levels)
    return widest


@dataclass(frozen=True)
class Coloring:
    """The appearance of an object and of the rest."""

    own: Appearance
    rest: Appearance

    @classmethod
    def fit(cls, model: type[Appearance], own: np.ndarray, rest: np.ndarray) -> Self:
        return cls(*in_parallel(model.fit, (own, rest)))

    def evidence(self, name: str, colors: np.ndarray) -> dict[str, np.ndarray]:
        """Return the log-ratio, and how unlike each side a colour is, all squashed."""
        own, rest = self.own.log_density(colors), self.rest.log_density(colors)
        flat = f32(2 * len(colors))  # About the log-density of one flat colour.
        return {
            name: squash(own - rest),
            f"{name} own": squash(own - flat),
            f"{name} rest": squash(rest - flat),
        }


def guessed_samples(
    planes: np.ndarray, likely: np.ndarray, near: np.ndarray, own: np.ndarray, rest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return samples of the object and the rest: seeds and, beyond them, where a guess is sure.

    Half of the rest come from `near` the object, where the boundary will be decided.
    """
    unlikely = (likely < 0.15) & ~own | rest
    rests = [sample_of(planes, unlikely, 700), sample_of(planes, unlikely & near, 700)]
    return sample_of(planes, (likely > 0.6) & ~rest | own, 1200), np.concatenate(rests, axis=1)


@dataclass(frozen=True, eq=False)
class LocalColors:
    """The mean colour of the object and of the rest near each cell, and the rest's spread."""

    own: np.ndarray
    rest: np.ndarray
    spread: np.ndarray

    @classmethod
    def fit(cls, colors: np.ndarray, likely: np.ndarray, grid: Grid) -> Self:
        def means(planes: np.ndarray, weight: np.ndarray, levels: int) -> np.ndarray:
            # Where a side has no pixels nearby, its mean over the whole image takes over.
            overall = [(plane * weight).sum() / weight.sum() for plane in planes]
            total = widened(weight, grid, levels) + f32(1e-3)
            return np.array(
                [
                    (widened(plane * weight, grid, levels) + f32(1e-3) * mean) / total
                    for plane, mean in zip(planes, overall, strict=True)
                ]
            )

        unlikely = np.square(np.square(1 - likely)) + f32(1e-9)
        rest = means(colors, unlikely, 2)
        spread = means(np.square(colors - rest).sum(axis=0)[None], unlikely, 3)[0]
        return cls(means(colors, likely * likely + f32(1e-9), 4), rest, spread)

    def resampled(self, resample: Callable[[np.ndarray], np.ndarray]) -> Self:
        own, rest = (np.array(list(map(resample, planes))) for planes in (self.own, self.rest))
        return type(self)(own, rest, resample(self.spread))

    def evidence(self, colors: np.ndarray) -> dict[str, np.ndarray]:
        """Return how far each colour lies from the local rest towards the local object."""
        axis, offset = self.own - self.rest, colors - self.rest
        contrast = np.einsum("c...,c...->...", axis, axis) + f32(1e-3)
        along = np.einsum("c...,c...->...", axis, offset)
        away = np.einsum("c...,c...->...", offset, offset) + f32(1e-4)
        blend = along / contrast
        return {
            "local blend": blend.clip(-1, 2),
            "local contrast": np.log(contrast),
            "local offset": np.log(away),
            "local spread": np.log(self.spread + f32(1e-4)),
            "local stray": np.log(np.maximum(away - blend * along, f32(1e-4))),
        }
