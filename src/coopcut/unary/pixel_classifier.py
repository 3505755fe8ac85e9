"""A unary term that knows objects by their colour and texture alone, wherever they are."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coopcut._numerics.elementary import squash
from coopcut._numerics.grid import Grid, Triple, Window
from coopcut._numerics.perceptron import Perceptron
from coopcut._shared.archive import folder
from coopcut._shared.progress import Monitor
from coopcut.inputs.seeds import BACKGROUND
from coopcut.unary.appearance.base import Appearance, points_at, spread_evenly
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.term import SURE, object_first, strips
from coopcut.unary.texture import filter_bank, reach_of, smoothed_colors

MOST_POINTS = 24_000
BALANCE = 0.35  # 0 weighs each label by its area, and 1 weighs the labels alike.
STEPS = 500
DECAY = 2e-3
GAIN = np.float32(0.5)  # A few images make a classifier too sure, so the cut gets more say.
JITTER = 0.1  # The most by which a point's colour is shifted, as other images' will be.
CONTRAST_JITTER = 0.25  # The deviation of the logarithm of its contrast, as stains vary.
SURROUNDINGS = {2: 2, 3: 0}  # In a volume, the margin that these need would outweigh a tile.


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Pixels with known labels: (colour, point) colours, (feature, point) texture, and weights."""

    labels: np.ndarray
    colors: np.ndarray
    texture: np.ndarray
    areas: np.ndarray

    @classmethod
    def of(
        cls, colors: np.ndarray, grid: Grid, axis: np.ndarray, labels: np.ndarray, most: int
    ) -> Self:
        """Draw about `most` points from an image, as many for each label. 0 is unknown."""
        present = np.flatnonzero(np.bincount(labels.reshape(-1))[1:]) + 1
        drawn, areas = np.zeros(grid.shape, bool), np.zeros(256)
        for label in present:
            pixels = np.flatnonzero(labels == label)
            # Background varies most, and is where a classifier errs over the largest area.
            share = 3 if label == BACKGROUND else 1
            chosen = spread_evenly(pixels, share * most // (len(present) + 2) + 1)
            drawn.reshape(-1)[chosen], areas[label] = True, pixels.size / np.unique(chosen).size
        texture = []
        for strip, padded, inner in strips(grid, PixelClassifier.reach(grid)):
            here = np.zeros_like(drawn[padded])
            here[inner] = drawn[strip]
            if here.any():
                bank = filter_bank(colors[:, *padded], grid, axis, SURROUNDINGS[grid.ndim])
                texture.append(
                    (
                        points_at(bank, np.flatnonzero(here)),
                        colors[:, *padded][:, here],
                        labels[padded][here],
                    )
                )
        features, seen, known = (
            np.concatenate(part, axis=-1) for part in zip(*texture, strict=True)
        )
        return cls(known, seen, features, areas[known])

    @classmethod
    def joined(cls, training_sets: Sequence[Self]) -> Self:
        fields = zip(*(vars(training_set).values() for training_set in training_sets), strict=True)
        return cls(*(np.concatenate(field, axis=-1) for field in fields))

    def jittered(self) -> Self:
        """Give each point another colour cast, and another contrast with the lowest label."""
        rng, (channels, count) = np.random.default_rng(0), self.colors.shape
        shifts = rng.normal(size=(channels, count)) + rng.normal(0, 0.7, count)
        gains = np.exp(rng.normal(0, CONTRAST_JITTER, count)).astype(np.float32)
        ground = np.median(self.colors[:, self.labels == self.labels.min()], axis=1, keepdims=True)
        shifts = (JITTER * rng.random(count) * shifts + (1 - gains) * ground).astype(np.float32)
        texture = gains * self.texture
        texture[smoothed_colors(len(texture), channels)] += shifts
        return replace(self, colors=gains * self.colors + shifts, texture=texture)

    def color_samples(self) -> dict[int, np.ndarray]:
        return {
            label: self.colors[:, spread_evenly(np.flatnonzero(self.labels == label))]
            for label in np.unique(self.labels).tolist()
        }


@dataclass(frozen=True, eq=False)
class PixelClassifier:
    """For each object, a perceptron over the filter bank and the log-ratio of colours."""

    color: ColorTerm
    axis: np.ndarray
    classifiers: list[Perceptron]

    @staticmethod
    def reach(grid: Grid) -> Triple:
        reach = reach_of(SURROUNDINGS[grid.ndim])
        return reach, reach, reach

    @classmethod
    def fit(
        cls,
        training_set: TrainingSet,
        axis: np.ndarray,
        model: type[Appearance],
        monitor: Monitor,
        patience: int = 1,
    ) -> Self:
        """Learn from labelled pixels. `patience` multiplies the time, for a model that is kept."""
        training_set = training_set.jittered()
        color = ColorTerm.fit(model, training_set.color_samples())
        importance = (
            training_set.areas
            / np.bincount(training_set.labels, training_set.areas)[training_set.labels] ** BALANCE
        )
        objects = [label for label in color.appearances if label != BACKGROUND]
        classifiers = []
        for label, odds in zip(objects, color.relative_odds(training_set.colors), strict=True):
            monitor.check()
            points = np.concatenate([squash(odds)[None], training_set.texture])
            classifiers.append(
                Perceptron.fit(
                    points,
                    training_set.labels == label,
                    importance,
                    hidden=[16, 8],
                    steps=STEPS * patience,
                    rate=0.02,
                    decay=DECAY,
                )
            )
        return cls(color, axis, classifiers)

    def odds(self, colors: np.ndarray, grid: Grid, window: Window) -> np.ndarray:
        bank = filter_bank(colors, grid, self.axis, SURROUNDINGS[grid.ndim])
        pairs = zip(self.classifiers, self.color.relative_odds(colors), strict=True)
        logits = np.array([classify([squash(odds), *bank]) for classify, odds in pairs])
        logits = logits.clip(-SURE, SURE)
        return GAIN * (object_first(logits) if BACKGROUND in self.color.appearances else logits)

    def to_arrays(self) -> dict[str, np.ndarray]:
        parts = {"colour": self.color} | {str(i): it for i, it in enumerate(self.classifiers)}
        return {"axis": self.axis} | {
            f"{part}/{name}": array
            for part, owner in parts.items()
            for name, array in owner.to_arrays().items()
        }

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], model: type[Appearance], labels: Sequence[int]
    ) -> Self:
        count = len(labels) - (BACKGROUND in labels)
        classifiers = [Perceptron.from_arrays(folder(arrays, str(i))) for i in range(count)]
        color = ColorTerm.from_arrays(folder(arrays, "colour"), model, labels)
        return cls(color, arrays["axis"], classifiers)
