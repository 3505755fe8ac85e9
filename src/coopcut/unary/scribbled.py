"""The objects that the prompts point at, found on the pooled image by the fusion."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

from coopcut._numerics.components import label_components
from coopcut._numerics.elementary import sigmoid
from coopcut._shared.progress import Monitor
from coopcut.inputs.prepared_image import PooledImage
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.unary.appearance.base import Appearance, appearance_model, sample_of
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.fusion import weighing
from coopcut.unary.fusion.evidence import Coloring
from coopcut.unary.fusion.locate import likeness
from coopcut.unary.fusion.overview import Overview
from coopcut.unary.fusion.term import Finder, FusedTerm
from coopcut.unary.implied_seeds import (
    held_to_initial,
    pull_of_initial,
    seeded_by_box,
    seeded_by_initial,
)
from coopcut.unary.sam.guide import best_logits
from coopcut.unary.sam.weighing import overruled
from coopcut.unary.seeds import PooledPrompts, PooledSeeds, Seeds
from coopcut.unary.shape.feedback import shape_odds, visibility

if TYPE_CHECKING:
    from coopcut.unary.shape.prior import ShapePrior

MODELS_OF_TEXTURE = ("kernel-pca", "gibbs")
TEXTURE_GAIN = 0.1  # The fusion has seen the colours and the texture already, though not jointly.
SIZEABLE = 0.05  # The least area of a look-alike, as a share of the mask.

_overviews: WeakKeyDictionary[PooledImage, Overview] = WeakKeyDictionary()


def overview_of(image: PooledImage) -> Overview:
    """Return the features that strokes do not change, kept for as long as the image lives."""
    if image not in _overviews:
        _overviews[image] = Overview(image.colors, image.grid, image.axis)
    return _overviews[image]


def texture_odds(overview: Overview, seeds: Seeds, model: type[Appearance]) -> np.ndarray:
    """Return log-odds on the overview, from joint densities of colour and roughness."""
    planes = np.concatenate([overview.coarse.colors, 1 + overview.roughness[None] / 8])
    own = sample_of(planes, overview.pooled(seeds.own) > 0)
    rest = sample_of(planes, overview.pooled(seeds.rest) > 0)
    odds = Coloring.fit(model, own, rest).evidence("odds", planes)["odds"]
    return overview.unpooled(TEXTURE_GAIN * odds)


class ScribbledObjects:
    """Finds each object that has a stroke, a box or a first mask. Each stage runs once.

    `appearance` names the appearance model, and `sam` the network's weights if it is used.
    """

    def __init__(
        self,
        image: PooledImage,
        prompts: PooledPrompts,
        appearance: str,
        sam: str | None,
        shapes: "ShapePrior | None",
    ) -> None:
        self.overview, self._factors, self._prompts = overview_of(image), image.factors, prompts
        self._appearance, self._sam, self._shapes = appearance, sam, shapes
        self.model = appearance_model(appearance)
        self._traced: list[np.ndarray] = []

    @cached_property
    def seeds(self) -> PooledSeeds:
        """The strokes, with the seeds that a box or a first mask implies."""
        seeds, prompts = self._prompts.strokes, self._prompts
        if prompts.initial is not None:
            seeds = seeded_by_initial(seeds, self.overview, prompts.initial)
        if prompts.inside is not None:
            seeds = seeded_by_box(seeds, self.overview, prompts.inside)
        return seeds

    @cached_property
    def _finders(self) -> dict[int, Finder]:
        weighers = weighing.shipped()
        return {
            label: Finder(self.overview, self.seeds.against_rest(label), self.model, weighers)
            for label in sorted(self.seeds.cells)
            if label != BACKGROUND
        }

    def pull(self, label: int) -> np.ndarray | None:
        """Return the log-odds that a first mask adds to this label, if any."""
        if self._prompts.initial is None or label != FIRST_OBJECT:
            return None
        return pull_of_initial(self.overview, self._prompts.initial, self._prompts.strokes)

    def coarse_probabilities(self, monitor: Monitor) -> np.ndarray:
        """Return the first stage's (object, *coarse shape) probabilities."""
        for finder in self._finders.values():
            finder.study(monitor)
        return sigmoid(np.array([finder.rough for finder in self._finders.values()]))

    def quick_odds(self) -> list[np.ndarray]:
        """Return each object's log-odds on the overview, from the first stage and its colours."""
        return [finder.sketched() for finder in self._finders.values()]

    def traced(self, monitor: Monitor) -> list[np.ndarray]:
        """Return each object's log-odds on the overview."""
        for label, finder in list(self._finders.items())[len(self._traced) :]:
            done = len(self._traced) / len(self._finders)
            monitor.report("Tracing the outline", 0.2 + 0.4 * done)
            self._traced.append(self._trace(label, finder, monitor))
        return self._traced

    def _trace(self, label: int, finder: Finder, monitor: Monitor) -> np.ndarray:
        pull, seeds, prompts = self.pull(label), finder.locator.seeds, self._prompts
        if self._appearance in MODELS_OF_TEXTURE:
            texture = texture_odds(self.overview, seeds, self.model)
            pull = texture if pull is None else pull + texture
        odds = finder.traced(monitor, pull)
        if self._sam:
            logits = best_logits(self.overview, seeds, odds, self._sam, monitor)
            odds = overruled(odds, logits, self.overview.grid)
        if prompts.initial is not None and label == FIRST_OBJECT:
            odds = held_to_initial(self.overview, odds, prompts.initial, prompts.strokes)
        if self._shapes:
            colors = ColorTerm.fit(Mixture, self.seeds.colors)
            # The odds fade far from the strokes, where only appearance shows the rest of it.
            guide = (odds + likeness(finder.locator.looks)) / 2
            odds = odds + self.shape_change([label], odds, guide, colors, monitor, only_seeded=True)
        return odds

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
            best_logits(self.overview, finder.locator.seeds, finder.sketched(), self._sam, monitor)
            for finder in self._finders.values()
        ]

    def term(self, monitor: Monitor) -> FusedTerm:
        """Return the objects' log-odds as a term for any window of the full image."""
        term = FusedTerm(self._factors)
        for finder, odds in zip(self._finders.values(), self.traced(monitor), strict=True):
            term.add(finder, odds)
        return term

    def surely_background(self, monitor: Monitor) -> np.ndarray:
        """Return the overview's pixels that are no object, scribbled on or not."""
        pairs = zip(self._finders.values(), self.traced(monitor), strict=True)
        is_clear = np.logical_and.reduce([finder.surely_not(odds) for finder, odds in pairs])
        return is_clear & (BACKGROUND in self.seeds.cells)

    def count_look_alikes(self, mask: np.ndarray) -> int:
        """Return how many sizeable regions look like an object, but miss a pooled mask."""
        found, count = self.overview.pooled(mask), 0
        for finder in self._finders.values():
            numbers, _ = label_components(finder.look_alikes())
            sizes = np.bincount(numbers.reshape(-1))
            sizes[0] = sizes[numbers[(found > 0) | finder.locator.rest]] = 0
            count += int((sizes >= max(4, SIZEABLE * found.sum())).sum())
        return count
