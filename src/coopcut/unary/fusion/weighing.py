"""The fixed perceptrons that turn each stage's evidence into log-odds."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from coopcut._numerics.perceptron import Perceptron
from coopcut._shared import archive
from coopcut._shared.files import PathLike
from coopcut.unary.fusion.evidence import SURE, Evidence

WEIGHTS = Path(__file__).with_name("weights.npz")
KIND = "fusion weights"

Weighers = Mapping[str, Callable[[Evidence], np.ndarray]]


@dataclass(frozen=True)
class Weigher:
    names: list[str]
    perceptron: Perceptron

    def __call__(self, evidence: Evidence) -> np.ndarray:
        return self.perceptron([evidence[name] for name in self.names]).clip(-SURE, SURE)


def save_weighers(path: PathLike, weighers: Mapping[str, Weigher]) -> None:
    arrays = {
        f"{stage}/{name}": array
        for stage, weigher in weighers.items()
        for name, array in weigher.perceptron.to_arrays().items()
    }
    archive.save(path, KIND, {stage: weigher.names for stage, weigher in weighers.items()}, arrays)


def load_weighers(path: PathLike) -> dict[str, Weigher]:
    names, arrays = archive.load(path, KIND)
    return {
        stage: Weigher(names[stage], Perceptron.from_arrays(archive.folder(arrays, stage)))
        for stage in names
    }


@cache
def shipped() -> Weighers:
    return load_weighers(WEIGHTS)
