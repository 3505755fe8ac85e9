"""What one set of hints says about an image, worked out on its overview."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from coopcut._numerics.grid import Triple
from coopcut._shared.progress import Monitor
from coopcut.unary.appearance.base import Appearance
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.fusion import weighing
from coopcut.unary.fusion.locate import likeness
from coopcut.unary.fusion.overview import Overview
from coopcut.unary.fusion.term import Finder, FusedTerm
from coopcut.unary.implied_seeds import (
    held_to_initial,
    influence,
    pull_of_initial,
    seeded_by_box,
    seeded_by_initial,
)
from coopcut.unary.priors import MODELS_OF_TEXTURE, Priors, texture_odds
from coopcut.unary.sam.guide import best_logits
from coopcut.unary.sam.weighing import overruled
from coopcut.unary.seeds import BACKGROUND, FIRST_OBJECT, PooledSeeds
from coopcut.unary.shape.feedback import shape_odds, visibility
from coopcut.unary.term import Adjusted, UnaryTerm

CORRECTION = 14.0  # The log-odds with which a stroke overrules a model near it.


class Finding:
    """Makes unary terms from strokes and, given on the overview, any box or first mask."""

    def __init__(
        self,
        overview: Overview,
        factors: Triple,
        strokes: PooledSeeds,
        model: type[Appearance],
        inside: np.ndarray | None = None,
        initial: np.ndarray | None = None,
        priors: Priors | None = None,
    ) -> None:
        self.overview, self.factors, self.strokes, self.model = overview, factors, strokes, model
        self._inside, self._initial, self.priors = inside, initial, priors or Priors()
        self._traced: list[np.ndarray] = []

    @cached_property
    def sketch(self) -> PooledSeeds:
        """The strokes, with the seeds that a box or a first mask implies."""
        sketch = self.strokes
        if self._initial is not None:
            sketch = seeded_by_initial(sketch, self.overview, self._initial)
        if self._inside is not None:
            sketch = seeded_by_box(sketch, self.overview, self._inside)
        return sketch

    @cached_property
    def finders(self) -> dict[int, Finder]:
        return {
            mark: Finder(self.overview, self.sketch.seeds(mark), self.model, weighing.shipped())
            for mark in sorted(self.sketch.cells)
            if mark != BACKGROUND
        }

    def _pull(self, mark: int) -> np.ndarray | None:
        if self._initial is None or mark != FIRST_OBJECT:
            return None
        return pull_of_initial(self.overview, self._initial, self.strokes)

    def traced(self, monitor: Monitor) -> list[np.ndarray]:
        """Return each object's log-odds on the overview."""
        for mark, finder in list(self.finders.items())[len(self._traced) :]:
            monitor.report("Tracing the outline", 0.2 + 0.4 * len(self._traced) / len(self.finders))
            self._traced.append(self._trace(mark, finder, monitor))
        return self._traced

    def _trace(self, mark: int, finder: Finder, monitor: Monitor) -> np.ndarray:
        pull, seeds = self._pull(mark), finder.locator.seeds
        if self.priors.unary in MODELS_OF_TEXTURE:
            texture = texture_odds(self.overview, seeds, self.model)
            pull = texture if pull is None else pull + texture
        odds = finder.traced(monitor, pull)
        if self.priors.sam:
            logits = best_logits(self.overview, seeds, odds, self.priors.sam, monitor)
            odds = overruled(odds, logits, self.overview.grid)
        if self._initial is not None and mark == FIRST_OBJECT:
            odds = held_to_initial(self.overview, odds, self._initial, self.strokes)
        if self.priors.shapes:
            looks = ColorTerm.fit(Mixture, self.sketch.colors)
            # The odds fade far from the strokes, where only its looks show the rest of the object.
            guide = (odds + likeness(finder.locator.looks)) / 2
            odds = odds + self.shape_change([mark], odds, guide, looks, monitor, only_marked=True)
        return odds

    def shape_change(
        self,
        marks: Sequence[int],
        odds: np.ndarray,
        guide: np.ndarray,
        looks: ColorTerm,
        monitor: Monitor,
        only_marked: bool = False,
    ) -> np.ndarray:
        """Return what the shape prior adds, on the overview, to the log-odds of these marks.

        Shapes are placed on the log-odds in `guide`.
        """
        assert self.priors.shapes
        nothing = np.zeros(odds.shape, bool)
        others = [cells for other, cells in self.strokes.cells.items() if other not in marks]
        own = np.logical_or.reduce([self.strokes.cells.get(mark, nothing) for mark in marks])
        rest = np.logical_or.reduce([nothing if self._inside is None else ~self._inside, *others])
        visible, grid = visibility(looks, self.overview.colors), self.overview.grid
        seen = visible * guide
        likely = shape_odds(self.priors.shapes, seen, own, rest, grid, only_marked, monitor)
        return (visible - 1) * odds + likely if likely.any() else likely

    def color_term(self) -> ColorTerm:
        return ColorTerm.fit(self.model, self.sketch.colors)

    def paper_term(self, monitor: Monitor) -> UnaryTerm:
        """Return the colour term, with the network's log-odds added if it is chosen."""
        term = self.color_term()
        if not self.priors.sam:
            return term
        changes = [
            best_logits(self.overview, it.locator.seeds, it.sketched(), self.priors.sam, monitor)
            for it in self.finders.values()
        ]
        return Adjusted(term, range(len(changes)), changes, self.factors)

    def fused_term(self, monitor: Monitor) -> FusedTerm:
        term = FusedTerm(self.factors)
        for finder, odds in zip(self.finders.values(), self.traced(monitor), strict=True):
            term.add(finder, odds)
        return term

    def surely_background(self, monitor: Monitor) -> np.ndarray:
        """Return the overview's pixels that are no object, scribbled on or not."""
        pairs = zip(self.finders.values(), self.traced(monitor), strict=True)
        is_clear = np.logical_and.reduce([finder.surely_not(odds) for finder, odds in pairs])
        return is_clear & (BACKGROUND in self.sketch.cells)

    def with_scribbled(self, term: UnaryTerm, monitor: Monitor) -> Adjusted:
        """Return a term that finds look-alikes, made sure of the objects that were scribbled on."""
        changes = [np.maximum(odds, 0) for odds in self.traced(monitor)]
        return Adjusted(term, range(len(changes)), changes, self.factors)

    def correcting(self, term: UnaryTerm, rows: list[int | None]) -> Adjusted:
        """Return a model's term, overruled near the strokes. `rows` is as for `Adjusted`."""
        near = {mark: influence(self.overview, cells) for mark, cells in self.strokes.cells.items()}
        changes = []
        for mark in range(FIRST_OBJECT, FIRST_OBJECT + len(rows)):
            pull = self._pull(mark)
            change = np.zeros(self.overview.grid.shape, np.float32) if pull is None else 2 * pull
            for other, plane in near.items():
                change += (CORRECTION if other == mark else -CORRECTION) * plane
            changes.append(change)
        return Adjusted(term, rows, changes, self.factors)
