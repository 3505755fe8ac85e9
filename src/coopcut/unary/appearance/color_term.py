"""The paper's unary term: each label's colour density, and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.grid import Grid, Window
from coopcut._shared.archive import folder, in_folders
from coopcut._shared.progress import Monitor
from coopcut.inputs.seeds import BACKGROUND
from coopcut.unary.appearance.base import Appearance
from coopcut.unary.term import ColorReader, Prediction, predict_in_strips


@dataclass(frozen=True)
class ColorTerm:
    """The appearance of each label."""

    appearances: dict[int, Appearance]

    @classmethod
    def fit(cls, model: type[Appearance], samples: Mapping[int, np.ndarray]) -> Self:
        return cls({label: model.fit(samples[label]) for label in sorted(samples)})

    def predict(
        self, read: ColorReader, grid: Grid, window: Window, monitor: Monitor
    ) -> Prediction:
        def predict(strip: Window) -> Prediction:
            return Prediction(self._odds(read(strip)))

        return predict_in_strips(predict, (0, 0, 0), grid, window, monitor)

    def log_densities(self, colors: np.ndarray) -> dict[int, np.ndarray]:
        return {label: model.log_density(colors) for label, model in self.appearances.items()}

    def _odds(self, colors: np.ndarray) -> np.ndarray:
        logs = self.log_densities(colors)
        background = logs.pop(BACKGROUND, np.float32(0))
        return np.array([log - background for log in logs.values()])

    def relative_odds(self, colors: np.ndarray) -> list[np.ndarray]:
        """Return each object's log-density less that of the likeliest other label."""
        logs = self.log_densities(colors)
        best = second = np.full(colors.shape[1:], -np.inf, np.float32)
        for log in logs.values():
            best, second = np.maximum(best, log), np.maximum(second, np.minimum(best, log))
        return [
            log - np.where(log == best, second, best)
            for label, log in logs.items()
            if label != BACKGROUND
        ]

    def to_arrays(self) -> dict[str, np.ndarray]:
        pairs = self.appearances.items()
        return in_folders({str(label): appearance.to_arrays() for label, appearance in pairs})

    @classmethod
    def from_arrays(
        cls, arrays: Mapping[str, np.ndarray], model: type[Appearance], labels: Sequence[int]
    ) -> Self:
        return cls({label: model.from_arrays(folder(arrays, str(label))) for label in labels})
