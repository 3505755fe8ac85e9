"""One image cut by each method at each smoothness (λ), all on the same unary terms."""

import math
import time
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.evaluate.scores import LOWER_IS_BETTER, SCORES, Truth
from coopcut.segmentation.segmenter import Segmenter
from coopcut.settings import Settings

METHODS = {
    "graphcut": "Graph cut",
    "one-group": "Cooperative cut, one group",
    "coopcut": "Cooperative cut",
}
# Graph cut pays full price for boundary, so its best λ lies far below the cooperative cut's.
GRID_POWERS = np.arange(-7, 5) / 3
MOST_SMOOTHNESS = 10_000


@dataclass(frozen=True, eq=False)
class Trial:
    """One cut. `seconds` leaves out the work that all share, and `scores` needs a truth."""

    method: str
    smoothness: float
    energy: float
    seconds: float
    scores: dict[str, float]
    _packed: tuple[bytes, np.dtype, tuple[int, ...]] = field(repr=False)

    @property
    def mask(self) -> np.ndarray:
        """The labels. They are kept compressed, since a sweep holds dozens."""
        data, dtype, shape = self._packed
        return np.frombuffer(bytearray(zlib.decompress(data)), dtype).reshape(shape)


@dataclass(frozen=True, eq=False)
class Sweep:
    """The trials of one image, by method and then by rising smoothness."""

    trials: list[Trial]
    settings: Settings

    @property
    def is_scored(self) -> bool:
        return bool(self.trials[0].scores)

    def of(self, method: str) -> list[Trial]:
        return [trial for trial in self.trials if trial.method == method]

    def at(self, method: str, smoothness: float) -> Trial:
        """Return the method's trial nearest to this smoothness."""
        return min(self.of(method), key=lambda trial: abs(trial.smoothness - smoothness))

    def best(self, method: str, by: str = "iou") -> Trial:
        """Return the method's trial with the best score."""
        if not self.is_scored:
            raise InputError("Choosing the best smoothness needs a truth.")
        trials = self.of(method)
        return trials[best_index([trial.scores[by] for trial in trials], by)]

    def closest(self, method: str, mask: np.ndarray) -> Trial:
        """Return the method's trial that differs least from a mask: a fair rival with no truth."""
        return min(self.of(method), key=lambda trial: np.count_nonzero(trial.mask != mask))


def best_index(scores: Sequence[float], name: str) -> int:
    merits = np.multiply(scores, -1 if name in LOWER_IS_BETTER else 1)
    return int(np.nan_to_num(merits, nan=-math.inf).argmax())


def smoothness_grid(centre: float) -> list[float]:
    """Return λ from a 200th of `centre` to twenty times it, three to a decade."""
    centre = centre or Settings().smoothness
    values = (float(f"{centre * 10**power:.2g}") if power else centre for power in GRID_POWERS)
    return sorted({min(value, MOST_SMOOTHNESS) for value in values})


def sweep(
    image: ArrayLike,
    scribbles: ArrayLike,
    truth: ArrayLike | Truth | None = None,
    *,
    methods: Iterable[str] = METHODS,
    grid: Iterable[float] | None = None,
    scores: Iterable[str] = SCORES,
    monitor: Monitor | None = None,
    **options: Any,
) -> Sweep:
    """Segment one image by each method at each smoothness, and score the masks against a truth.

    `grid` lists the values of λ, and is by default the `smoothness_grid` round the settings'.
    `options` are those of `Segmenter`.
    """
    monitor, methods, scores = monitor or Monitor(), list(methods), list(scores)
    segmenter = Segmenter(image, **options)
    segmenter.configure(split=False)  # The scores are of kinds, whatever a model would number.
    settings = segmenter.settings
    values = smoothness_grid(settings.smoothness) if grid is None else sorted(set(grid))
    if not values or not methods or not set(methods) <= set(METHODS):
        raise InputError(f"Give at least one smoothness, and methods from {', '.join(METHODS)}.")
    if truth is not None and not isinstance(truth, Truth):
        truth = Truth(truth, scribbles, settings.background)

    trials: list[Trial] = []
    count = len(methods) * len(values)
    for method in methods:
        segmenter.configure(
            method="graphcut" if method == "graphcut" else "coopcut",
            groups=1 if method == "one-group" else settings.groups,
            smoothness=0,
        )
        # This quick cut fills the caches, so that no trial's time includes them.
        done = len(trials) / count
        segmenter.update(scribbles, monitor=monitor.part(done, done, METHODS[method]))
        for smoothness in values:
            within = monitor.part(len(trials) / count, len(trials) / count, METHODS[method])
            within.report(METHODS[method], 0)
            segmenter.configure(smoothness=smoothness)
            start = time.perf_counter()
            mask = segmenter.update(scribbles, monitor=within)
            seconds = time.perf_counter() - start
            marks = {} if truth is None else truth.score(mask, scores)
            packed = zlib.compress(mask.tobytes(), 1), mask.dtype, mask.shape
            trials.append(Trial(method, smoothness, segmenter.energy, seconds, marks, packed))
    monitor.report("Compared", 1.0)
    return Sweep(trials, settings)
