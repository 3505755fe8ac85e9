"""A smoothed histogram over colours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import gaussian_filter

LOW, HIGH = -0.25, 1.25
BINS = {1: 96, 2: 64, 3: 40}
UNSEEN = 1e-4  # The share of the mass that is spread evenly.


def _cells(colors: np.ndarray) -> tuple[np.ndarray, ...]:
    bins = BINS[len(colors)]
    return tuple(((colors - LOW) * (bins / (HIGH - LOW))).clip(0, bins - 1).astype(np.uint8))


def _in_threes(colors: np.ndarray) -> list[np.ndarray]:
    return [colors[first : first + 3] for first in range(0, len(colors), 3)]


@dataclass(frozen=True, eq=False)
class Histogram:
    """A joint table of log-densities for every three channels, which count as independent."""

    tables: list[np.ndarray]

    @classmethod
    def fit(cls, samples: np.ndarray) -> Self:
        tables = []
        for channels in _in_threes(samples):
            counts = np.zeros((BINS[len(channels)],) * len(channels), np.float32)
            np.add.at(counts, _cells(channels), 1 / channels.shape[1])
            mass = gaussian_filter(counts, 0.8) + UNSEEN / counts.size
            tables.append(np.log(mass * (counts.size / (HIGH - LOW) ** len(channels))))
        return cls(tables)

    def log_density(self, colors: np.ndarray) -> np.ndarray:
        parts = zip(self.tables, _in_threes(colors), strict=True)
        return np.sum([table[_cells(channels)] for table, channels in parts], axis=0)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {str(index): table for index, table in enumerate(self.tables)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        return cls([arrays[str(index)] for index in range(len(arrays))])
