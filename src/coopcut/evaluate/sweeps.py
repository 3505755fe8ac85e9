"""One image cut by each method at each smoothness (λ), all on the same unary terms."""

import math
import time
import zlib
from collections.abc import Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import count
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coopcut._numerics.kernels import in_parallel
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.evaluate.scores import LOWER_IS_BETTER, SCORES, Truth
from coopcut.evaluate.topology import count_parts, without_small_parts
from coopcut.inputs.prompts import Box
from coopcut.segmentation.segmenter import Segmenter
from coopcut.settings import Settings

METHODS = {
    "graphcut": "Graph cut",
    "one-group": "Cooperative cut, one group",
    "coopcut": "Cooperative cut",
    "remove-small": "Removing small objects",
}
# Each method's colour, in the report and in the widget. They show on white and on black.
INKS = {
    "graphcut": "#f07800",
    "one-group": "#7fb2e5",
    "coopcut": "#1685f0",
    "remove-small": "#6b7280",
}
CUTS = ("graphcut", "one-group", "coopcut")
PIXELS_A_SMOOTHNESS = 4  # So that one grid serves both, and the default λ stands for 40 pixels.
# Graph cut pays full price for boundary, so its best λ lies far below the cooperative cut's.
GRID_POWERS = np.arange(-6, 4) / 3
MAX_SMOOTHNESS = 10_000


@dataclass(frozen=True, eq=False)
class Trial:
    """One mask of a sweep.

    Attributes
    ----------
    method, smoothness, energy
    seconds
        Without the work that all trials share.
    scores
        Against the truth, if there is one.
    counts
        Of pieces, holes and skeleton pixels, if there is none.
    """

    method: str
    smoothness: float
    energy: float
    seconds: float
    scores: dict[str, float]
    _packed: tuple[bytes, np.dtype, tuple[int, ...]] = field(repr=False)
    counts: dict[str, float] = field(default_factory=dict)

    @property
    def mask(self) -> np.ndarray:
        """The labels. They are kept compressed, since a sweep holds dozens."""
        data, dtype, shape = self._packed
        return np.frombuffer(bytearray(zlib.decompress(data)), dtype).reshape(shape)


@dataclass(frozen=True, eq=False)
class Sweep:
    """The trials of one image, by method and then by rising smoothness.

    Attributes
    ----------
    trials
    settings
        Those that the methods share.
    uncut
        The threshold of the unary term, from which every method starts.
    """

    trials: list[Trial]
    settings: Settings
    uncut: Trial | None = None

    @property
    def is_scored(self) -> bool:
        return bool(self.trials[0].scores)

    def of(self, method: str) -> list[Trial]:
        """Return one method's trials.

        Parameters
        ----------
        method
            A key of `METHODS`.

        Returns
        -------
        list of Trial
            By rising smoothness.
        """
        return [trial for trial in self.trials if trial.method == method]

    def at(self, method: str, smoothness: float) -> Trial:
        """Return the method's trial nearest to this smoothness.

        Parameters
        ----------
        method
            A key of `METHODS`.
        smoothness

        Returns
        -------
        Trial
        """
        return min(self.of(method), key=lambda trial: abs(trial.smoothness - smoothness))

    def best(self, method: str, by: str = "iou") -> Trial:
        """Return the method's trial with the best score.

        Parameters
        ----------
        method
            A key of `METHODS`.
        by
            A key of `SCORES`.

        Returns
        -------
        Trial
        """
        if not self.is_scored:
            raise InputError("Choosing the best smoothness needs a truth.")
        trials = self.of(method)
        return trials[best_index([trial.scores[by] for trial in trials], by)]


def best_index(scores: Sequence[float], name: str) -> int:
    """Return the place of the best value of this score."""
    merits = np.multiply(scores, -1 if name in LOWER_IS_BETTER else 1)
    return int(np.nan_to_num(merits, nan=-math.inf).argmax())


def smoothness_grid(centre: float) -> list[float]:
    """Return λ from a hundredth of `centre` to ten times it, three to a decade.

    Parameters
    ----------
    centre
        A smoothness, which the grid holds exactly.

    Returns
    -------
    list of float
    """
    centre = centre or Settings().smoothness
    values = (float(f"{centre * 10**power:.2g}") if power else centre for power in GRID_POWERS)
    return sorted({min(value, MAX_SMOOTHNESS) for value in values})


def removed_size(smoothness: float) -> int:
    """Return the size, in pixels, of the largest piece or hole that "remove-small" removes."""
    return int(PIXELS_A_SMOOTHNESS * smoothness)


def sweep(
    image: ArrayLike,
    scribbles: ArrayLike | None,
    truth: ArrayLike | Truth | None = None,
    *,
    box: Box | None = None,
    initial: ArrayLike | None = None,
    methods: Iterable[str] = METHODS,
    grid: Iterable[float] | None = None,
    scores: Iterable[str] = SCORES,
    monitor: Monitor | None = None,
    **options: Any,
) -> Sweep:
    """Segment one image by each method at each smoothness, on the same unary terms.

    Parameters
    ----------
    image, scribbles, box, initial, monitor
        As for `segment`.
    truth
        A true mask. With none, each mask's pieces, holes and skeleton are counted.
    methods
        Some of `METHODS`.
    grid
        The values of λ. By default it is the `smoothness_grid` round the settings'.
    scores
        Some of `SCORES`.
    **options
        Those of `Segmenter`.

    Returns
    -------
    Sweep
    """
    monitor, methods, names = monitor or Monitor(), list(methods), list(scores)
    segmenter = Segmenter(image, **options)
    segmenter.configure(split=False)  # The scores are of kinds, whatever a model would number.
    settings = segmenter.settings
    values = smoothness_grid(settings.smoothness) if grid is None else sorted(set(grid))
    if not values or not methods or not set(methods) <= set(METHODS):
        raise InputError(f"Give at least one smoothness, and methods from {', '.join(METHODS)}.")
    if truth is not None and not isinstance(truth, Truth):
        truth = Truth(truth, scribbles, settings.background)
    judge = _Judge(truth, names)

    def cut(own: Segmenter, method: str, smoothness: float, within: Monitor) -> Trial:
        own.configure(**_settings_of(method), smoothness=smoothness)
        start = time.perf_counter()
        mask = own.update(scribbles, box=box, initial=initial, monitor=within)
        return judge.trial(method, smoothness, own.energy, time.perf_counter() - start, mask)

    def remove_small(smoothness: float) -> Trial:
        start = time.perf_counter()
        mask = without_small_parts(uncut.mask, removed_size(smoothness))
        return judge.trial("remove-small", smoothness, math.nan, time.perf_counter() - start, mask)

    def trials_of(method: str) -> list[Trial]:
        own, trials = copy(segmenter), []
        for smoothness in values:
            with reporting:
                monitor.report("Comparing", next(begun) / (len(methods) * len(values)))
            is_cut = method != "remove-small"
            trials.append(
                cut(own, method, smoothness, silent) if is_cut else remove_small(smoothness)
            )
        return trials

    # This also fills the caches, so that no other trial's time includes the unary term.
    uncut = cut(segmenter, "threshold", 0, monitor.part(0, 0, "Learning from the strokes"))
    begun, reporting, silent = count(), Lock(), Monitor()
    silent.check = monitor.check  # type: ignore[method-assign]
    trials = [trial for found in in_parallel(trials_of, methods) for trial in found]
    monitor.report("Compared", 1.0)
    return Sweep(trials, settings, uncut)


def _settings_of(method: str) -> dict[str, Any]:
    if method == "one-group":
        return {"method": "coopcut", "groups": 1, "grouping": "difference"}
    return {"method": "coopcut" if method == "coopcut" else "graphcut"}


class _Judge:
    """Makes trials, and measures each distinct mask once."""

    def __init__(self, truth: Truth | None, names: list[str]) -> None:
        self._truth, self._names = truth, names
        self._seen: dict[bytes, dict[str, float]] = {}

    def trial(
        self, method: str, smoothness: float, energy: float, seconds: float, mask: np.ndarray
    ) -> Trial:
        data, truth = zlib.compress(mask.tobytes(), 1), self._truth
        if data not in self._seen:
            self._seen[data] = truth.score(mask, self._names) if truth else count_parts(mask)
        scores, counts = (self._seen[data], {}) if truth else ({}, self._seen[data])
        packed = data, mask.dtype, mask.shape
        return Trial(method, smoothness, energy, seconds, scores, packed, counts)
