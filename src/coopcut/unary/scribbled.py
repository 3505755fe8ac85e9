"""The objects that the prompts point at, found on the pooled image by the networks."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from coopcut._numerics.components import label_components
from coopcut._numerics.kernels import together
from coopcut._shared.progress import Monitor
from coopcut.inputs.prepared_image import PooledImage
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.implied_seeds import (
    held_to_initial,
    pull_of_box,
    pull_of_initial,
    seeded_by_box,
    seeded_by_initial,
)
from coopcut.unary.network.planes import Placement
from coopcut.unary.network.runtime import shipped_networks
from coopcut.unary.network.stages import Stages
from coopcut.unary.network.statistics import StrokeStatistics
from coopcut.unary.network.term import NetworkTerm
from coopcut.unary.overview import Overview
from coopcut.unary.sam.guide import best_logits
from coopcut.unary.sam.weighing import overruled
from coopcut.unary.seeds import PooledPrompts, PooledSeeds
from coopcut.unary.shape.feedback import shape_odds, visibility
from coopcut.unary.term import SURE

if TYPE_CHECKING:
    from coopcut.unary.shape.prior import ShapePrior

SIZEABLE = 0.05  # The least area of a look-alike, as a share of the mask.

_overviews: WeakKeyDictionary[PooledImage, Overview] = WeakKeyDictionary()


def overview_of(image: PooledImage) -> Overview:
    """Return the features that strokes do not change, kept for as long as the image lives."""
    if image not in _overviews:
        _overviews[image] = Overview(image.colors, image.grid, image.axis)
    return _overviews[image]


class ScribbledObjects:
    """Finds each object that has a stroke, a box or a first mask. Each stage runs once.

    `appearance` names the appearance model, and `sam` its weights if SAM is used. With `alike`,
    an object includes all that is like it.
    """

    def __init__(
        self,
        image: PooledImage,
        prompts: PooledPrompts,
        appearance: str,
        sam: str | None,
        shapes: "ShapePrior | None",
        alike: bool,
    ) -> None:
        self.overview, self._factors, self._prompts = overview_of(image), image.factors, prompts
        self._sam, self._shapes, self._alike = sam, shapes, alike
        self.model = appearance_model(appearance)
        self._stages: dict[int, Stages] = {}
        self._answers: dict[int, np.ndarray] = {}

    @cached_property
    def seeds(self) -> PooledSeeds:
        """The strokes, with the seeds that a box or a first mask implies."""
        seeds, prompts = self._prompts.strokes, self._prompts
        if prompts.initial is not None:
            seeds = seeded_by_initial(seeds, self.overview, prompts.initial)
        if prompts.inside is not None:
            seeds = seeded_by_box(seeds, self.overview, prompts.inside)
        return seeds

    @property
    def labels(self) -> list[int]:
        """The objects' labels among the seeds."""
        return sorted(self.seeds.cells.keys() - {BACKGROUND})

    def stages(self, label: int, monitor: Monitor) -> Stages:
        """Return the networks' stages for one label against all the others."""
        monitor.check()
        if label not in self._stages:
            overview, own, rest = self.overview, self.seeds.cells[label], self.seeds.rest(label)
            statistics, strokes = together(
                lambda: StrokeStatistics.of(overview, own, rest, self.model),
                lambda: Placement.of(overview, own, rest),
            )
            monitor.check()
            networks = shipped_networks()
            self._stages[label] = Stages(networks, overview, statistics, strokes, self._alike)
            monitor.check()
        return self._stages[label]

    def pull(self, label: int) -> np.ndarray | None:
        """Return the log-odds that a first mask adds to this label, if any."""
        if self._prompts.initial is None or label != FIRST_OBJECT:
            return None
        return pull_of_initial(self.overview, self._prompts.initial, self._prompts.strokes)

    def answers(self, monitor: Monitor) -> list[np.ndarray]:
        """Return, on the overview, each object's log-odds and those of a border within it."""
        for done, label in enumerate(self.labels):
            if label not in self._answers:
                monitor.report("Tracing the outline", 0.2 + 0.4 * done / len(self.labels))
                self._answers[label] = self._answer(label, monitor)
        return list(self._answers.values())

    def _answer(self, label: int, monitor: Monitor) -> np.ndarray:
        stages, pull, prompts = self.stages(label, monitor), self.pull(label), self._prompts
        answer = stages.fine(0.0 if pull is None else pull).clip(-SURE, SURE)
        odds = answer[0]
        if prompts.inside is not None and label not in prompts.strokes.cells and pull is None:
            odds = odds + pull_of_box(self.overview, stages.strokes.own)
        if self._sam:
            logits = best_logits(self.overview, stages.strokes, odds, self._sam, monitor)
            overruling = overruled(odds, logits, self.overview.grid)
            # SAM is asked only about the object under the strokes.
            odds = np.maximum(odds, overruling) if self._alike else overruling
        if prompts.initial is not None and pull is not None:
            odds = held_to_initial(self.overview, odds + pull, prompts.initial, prompts.strokes)
        if self._shapes:
            colors = ColorTerm.fit(Mixture, self.seeds.colors)
            # The odds fade far from the strokes, where only appearance shows the rest of it.
            guide = (odds + stages.likeness) / 2
            odds = odds + self.shape_change([label], odds, guide, colors, monitor, not self._alike)
        answer[0] = odds
        return answer

    def shape_change(
        self,
        labels: Sequence[int],
        odds: np.ndarray,
        guide: np.ndarray,
        colors: ColorTerm,
        monitor: Monitor,
        only_seeded: bool = False,
    ) -> np.ndarray:
        """Return what the shape prior adds, on the overview, to the log-odds of these labels.

        Shapes are placed on the log-odds in `guide`.
        """
        assert self._shapes
        nothing = np.zeros(odds.shape, bool)
        strokes, inside = self._prompts.strokes.cells, self._prompts.inside
        others = [cells for other, cells in strokes.items() if other not in labels]
        own = np.logical_or.reduce([strokes.get(label, nothing) for label in labels])
        rest = np.logical_or.reduce([nothing if inside is None else ~inside, *others])
        visible, grid = visibility(colors, self.overview.colors), self.overview.grid
        likely = shape_odds(self._shapes, visible * guide, own, rest, grid, only_seeded, monitor)
        return (visible - 1) * odds + likely if likely.any() else likely

    def sam_logits(self, monitor: Monitor) -> list[np.ndarray]:
        """Return SAM's own log-odds for each object, on the overview."""
        assert self._sam
        return [
            best_logits(self.overview, stages.strokes, stages.quick_odds(), self._sam, monitor)
            for stages in (self.stages(label, monitor) for label in self.labels)
        ]

    def term(self, monitor: Monitor) -> NetworkTerm:
        """Return the objects' log-odds as a term for any window of the full image."""
        odds = [answer[0] for answer in self.answers(monitor)]
        enlargements = [
            self.stages(label, monitor).enlargement(plane, self._factors)
            for label, plane in zip(self.labels, odds, strict=True)
            if max(self._factors) > 1
        ]
        return NetworkTerm(odds, enlargements, BACKGROUND in self.seeds.cells)

    def count_look_alikes(self, mask: np.ndarray) -> int:
        """Return how many sizeable regions look like an object, but miss a pooled mask."""
        found, count = self.overview.pooled(mask), 0
        for stages in self._stages.values():
            numbers, _ = label_components(stages.coarse_alike[0] > 0)
            sizes = np.bincount(numbers.reshape(-1))
            is_seen = (found > 0) | (self.overview.pooled(stages.strokes.rest) > 0)
            sizes[0] = sizes[numbers[is_seen]] = 0
            count += int((sizes >= max(4, SIZEABLE * found.sum())).sum())
        return count
