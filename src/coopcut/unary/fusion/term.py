"""The stages of the fusion in order, as a unary term."""

from functools import cached_property

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.grid import Grid, Triple, Window
from coopcut._shared.progress import Monitor
from coopcut.unary.appearance.base import Appearance
from coopcut.unary.fusion.evidence import widened
from coopcut.unary.fusion.locate import Locator, likeness
from coopcut.unary.fusion.overview import Overview
from coopcut.unary.fusion.sharpen import Sharpener
from coopcut.unary.fusion.trace import Tracer, refit_coloring
from coopcut.unary.fusion.weighing import Weighers
from coopcut.unary.seeds import Seeds

FAINTLY_ALIKE, CLEARLY_ALIKE = 0.5, 0.85
COARSE_SAY = np.float32(3)


class Finder:
    """Finds one object on the overview, a stage at a time."""

    def __init__(
        self, overview: Overview, seeds: Seeds, model: type[Appearance], weighers: Weighers
    ) -> None:
        self.overview, self.weighers = overview, weighers
        self.locator = Locator(overview, seeds, model)

    @cached_property
    def rough(self) -> np.ndarray:
        """The first stage's log-odds, on the coarse grid."""
        return self.weighers["locate"](self.locator.first)

    def study(self, monitor: Monitor) -> None:
        """Do the slow steps that `rough` needs, with a chance to stop after each."""
        for owner, step in ((self.overview, "bank"), (self.locator, "looks"), (self, "rough")):
            getattr(owner, step)
            monitor.check()

    def sketched(self) -> np.ndarray:
        """Return the first stage's log-odds on the overview, with the colours' detail."""
        color = self.locator.looks["colour"]
        detail = color - self.overview.unpooled(np.asarray(self.locator.first["colour"]))
        return self.overview.unpooled(self.rough) + detail

    def traced(self, monitor: Monitor, pull: np.ndarray | None = None) -> np.ndarray:
        """Return the last stage's log-odds, on the overview.

        `pull` is log-odds there from another source, such as a first mask. It is added to each
        stage's answer.
        """
        self.study(monitor)
        rough = self.rough if pull is None else self.rough + self.overview.pooled(pull)
        guess = self.overview.unpooled(self.weighers["relocate"](self.locator.again(rough)))
        monitor.check()
        guess += 0 if pull is None else pull
        tracer = Tracer(self.locator, guess, monitor)
        evidence = tracer.evidence()
        monitor.check()
        odds = self.weighers["trace"](evidence)
        # Over wide regions the coarse stages are the better judges.
        odds += COARSE_SAY * widened(tracer.likely - sigmoid(odds), self.overview.grid, 4)
        return odds if pull is None else odds + pull

    def sharpener(self, odds: np.ndarray, factors: Triple) -> Sharpener:
        look = refit_coloring(self.locator, sigmoid(odds))
        return Sharpener(odds, self.overview.colors, self.overview.grid, factors, look)

    def surely_not(self, odds: np.ndarray) -> np.ndarray:
        """Return the overview's pixels that are neither the object nor another one like it."""
        grid = self.overview.grid
        alike = widened(sigmoid(likeness(self.locator.looks)), grid, 2)
        # Beside the object its outline has been traced, so less doubt is needed.
        beside = widened((odds > 0).astype(np.float32), grid, 3) > 0.05
        return (odds < -1) & (alike < np.where(beside, CLEARLY_ALIKE, FAINTLY_ALIKE))

    def look_alikes(self) -> np.ndarray:
        """Return the coarse cells that look like the object, wherever they are."""
        first = self.locator.first
        return np.minimum(first["colour nearby"], first["texture nearby"]) > 0.5


class FusedTerm:
    """Each object's odds on the overview, sharpened where the image is larger than that."""

    def __init__(self, factors: Triple) -> None:
        self._factors = factors
        self._objects: list[tuple[np.ndarray, Sharpener | None, Weighers]] = []

    def reach(self, grid: Grid) -> int:
        return 0

    def add(self, finder: Finder, odds: np.ndarray) -> None:
        sharpener = finder.sharpener(odds, self._factors) if max(self._factors) > 1 else None
        self._objects.append((odds, sharpener, finder.weighers))

    def odds(self, colors: np.ndarray, grid: Grid, window: Window) -> np.ndarray:
        return np.array(
            [
                weighers["sharpen"](sharpener.evidence(colors, window))
                if sharpener
                else odds[window]
                for odds, sharpener, weighers in self._objects
            ]
        )
