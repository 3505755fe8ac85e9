"""The log-odds of each object in an image that is held whole, for one set of hints."""

from functools import cached_property

import numpy as np

from coopcut._numerics.grid import pool, unpool
from coopcut._shared.progress import Monitor
from coopcut.inputs.prepared_image import PreparedImage
from coopcut.inputs.prompts import Prompts
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.finding import Finding
from coopcut.unary.fusion.evidence import SURE
from coopcut.unary.pixel_classifier import MOST_POINTS, PixelClassifier, TrainingSet
from coopcut.unary.priors import Priors
from coopcut.unary.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED, PooledSeeds
from coopcut.unary.term import UnaryTerm, whole_odds


class Reading:
    """Joins a canvas and hints, and keeps the odds of the last term that was asked for."""

    def __init__(self, image: PreparedImage, prompts: Prompts, priors: Priors) -> None:
        self.image, self.prompts, self.priors = image, prompts, priors
        self.odds: dict[str, np.ndarray] = {}

    @cached_property
    def finding(self) -> Finding:
        image, prompts = self.image, self.prompts
        inside = None if prompts.inside is None else pool(prompts.inside, image.factors) > 0
        initial = None if prompts.initial is None else pool(prompts.initial, image.factors)
        strokes = PooledSeeds.of(prompts.marks, image.colors, image.factors)
        model = appearance_model(self.priors.unary)
        return Finding(image.overview, image.factors, strokes, model, inside, initial, self.priors)

    def odds_of(self, term: UnaryTerm, monitor: Monitor) -> np.ndarray:
        return whole_odds(term, self.image.colors, self.image.grid, monitor)

    def add_shapes(self, odds: np.ndarray, taught: ColorTerm | None, monitor: Monitor) -> None:
        """Pull the odds of a term that knows no shapes towards likely ones, in place.

        A model's kinds of object, whose looks are `taught`, are parts of one shape.
        """
        factors, looks = self.image.factors, taught or self.finding.color_term()
        marks = range(FIRST_OBJECT, FIRST_OBJECT + len(odds))
        np.clip(odds, -SURE, SURE, out=odds)
        for rows in [slice(None)] if taught else [slice(it, it + 1) for it in range(len(odds))]:
            pooled = pool(odds[rows].max(axis=0), factors)
            change = self.finding.shape_change(marks[rows], pooled, pooled, looks, monitor)
            odds[rows] += unpool(change, factors, self.image.grid.whole)

    def grown_marks(self, monitor: Monitor) -> np.ndarray:
        """Return the strokes, grown to wherever the default term is sure, to teach from."""
        finding, image = self.finding, self.image
        if len(finding.sketch.cells) < 2:
            return self.prompts.marks
        is_clear = unpool(finding.surely_background(monitor), image.factors, image.grid.whole)
        odds = self.odds_of(finding.fused_term(monitor), monitor)
        marks = np.where((is_clear == 1) & (odds.max(axis=0) < 0), np.uint8(BACKGROUND), UNSEEDED)
        for mark, plane in zip(finding.finders, odds, strict=True):
            marks[plane > 0.5] = mark
        for mark, cells in finding.sketch.cells.items():
            if not (marks == mark).any():
                marks[unpool(cells, image.factors, image.grid.whole) > 0] = mark
        return np.where(self.prompts.marks == UNSEEDED, marks, self.prompts.marks)

    def alike_term(self, monitor: Monitor) -> UnaryTerm:
        image, marks = self.image, self.grown_marks(monitor)
        axis = image.overview.axis
        training_set = TrainingSet.of(image.colors, image.grid, axis, marks, MOST_POINTS)
        classifier = PixelClassifier.fit(training_set, axis, self.finding.model, monitor)
        return self.finding.with_scribbled(classifier, monitor)
