"""The log-odds of each object in an image that is held whole, for one set of hints."""

from functools import cached_property

import numpy as np

from coopcut._numerics.grid import pool, unpool
from coopcut._shared.progress import Monitor
from coopcut.inputs.prepared_image import Canvas
from coopcut.inputs.prompts import Hints
from coopcut.unary.appearance.base import appearance_model
from coopcut.unary.appearance.color_term import ColourTerm
from coopcut.unary.finding import Finding
from coopcut.unary.fusion.evidence import SURE
from coopcut.unary.pixel_classifier import MOST_POINTS, Lesson, Recogniser
from coopcut.unary.priors import Priors
from coopcut.unary.sketch import BACKGROUND, FIRST_OBJECT, UNMARKED, Sketch
from coopcut.unary.term import UnaryTerm, whole_odds


class Reading:
    """Joins a canvas and hints, and keeps the odds of the last term that was asked for."""

    def __init__(self, canvas: Canvas, hints: Hints, priors: Priors) -> None:
        self.canvas, self.hints, self.priors = canvas, hints, priors
        self.odds: dict[str, np.ndarray] = {}

    @cached_property
    def finding(self) -> Finding:
        canvas, hints = self.canvas, self.hints
        inside = None if hints.inside is None else pool(hints.inside, canvas.factors) > 0
        initial = None if hints.initial is None else pool(hints.initial, canvas.factors)
        strokes = Sketch.of(hints.marks, canvas.colours, canvas.factors)
        model = appearance_model(self.priors.unary)
        return Finding(
            canvas.overview, canvas.factors, strokes, model, inside, initial, self.priors
        )

    def odds_of(self, term: UnaryTerm, monitor: Monitor) -> np.ndarray:
        return whole_odds(term, self.canvas.colours, self.canvas.grid, monitor)

    def add_shapes(self, odds: np.ndarray, taught: ColourTerm | None, monitor: Monitor) -> None:
        """Pull the odds of a term that knows no shapes towards likely ones, in place.

        A model's kinds of object, whose looks are `taught`, are parts of one shape.
        """
        factors, looks = self.canvas.factors, taught or self.finding.colour_term()
        marks = range(FIRST_OBJECT, FIRST_OBJECT + len(odds))
        np.clip(odds, -SURE, SURE, out=odds)
        for rows in [slice(None)] if taught else [slice(it, it + 1) for it in range(len(odds))]:
            pooled = pool(odds[rows].max(axis=0), factors)
            change = self.finding.shape_change(marks[rows], pooled, pooled, looks, monitor)
            odds[rows] += unpool(change, factors, self.canvas.grid.whole)

    def grown_marks(self, monitor: Monitor) -> np.ndarray:
        """Return the strokes, grown to wherever the default term is sure, to teach from."""
        finding, canvas = self.finding, self.canvas
        if len(finding.sketch.cells) < 2:
            return self.hints.marks
        is_clear = unpool(finding.surely_background(monitor), canvas.factors, canvas.grid.whole)
        odds = self.odds_of(finding.fused_term(monitor), monitor)
        marks = np.where((is_clear == 1) & (odds.max(axis=0) < 0), np.uint8(BACKGROUND), UNMARKED)
        for mark, plane in zip(finding.finders, odds, strict=True):
            marks[plane > 0.5] = mark
        for mark, cells in finding.sketch.cells.items():
            if not (marks == mark).any():
                marks[unpool(cells, canvas.factors, canvas.grid.whole) > 0] = mark
        return np.where(self.hints.marks == UNMARKED, marks, self.hints.marks)

    def alike_term(self, monitor: Monitor) -> UnaryTerm:
        canvas, marks = self.canvas, self.grown_marks(monitor)
        axis = canvas.overview.axis
        lesson = Lesson.of(canvas.colours, canvas.grid, axis, marks, MOST_POINTS)
        recogniser = Recogniser.fit(lesson, axis, self.finding.model, monitor)
        return self.finding.with_scribbled(recogniser, monitor)
