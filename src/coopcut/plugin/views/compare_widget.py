"""The Compare widget."""

from functools import partial
from typing import Any

from napari.components import ViewerModel
from napari.layers import Image, Labels

from coopcut.evaluate.scores import SCORES
from coopcut.plugin.state.actions.comparison import SCORED, TRADE, ComparisonState
from coopcut.plugin.state.layers import origin
from coopcut.plugin.views import parts
from coopcut.plugin.views.compare_plot import ComparePlot
from coopcut.plugin.views.docked import Docked


class CompareWidget(Docked):
    """Graph cut beside cooperative cut, on the present strokes."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        session = self.session
        self.comparison = comparison = ComparisonState(session)
        self._drawn: Any = None
        self.truth = parts.Choice(session, "Truth", "A true mask to score both methods against.")
        self.score = parts.Choice(session, "Plot", "The curve to choose by.", comparison.plot)
        button = partial(parts.button, session)
        self.compare = button(
            "Compare",
            "Cut the present strokes by both methods, over a range of smoothness.",
            lambda: comparison.start(self.truth.chosen),
        )
        self.cancel = button("Cancel", "Stop comparing.", comparison.runner.cancel)
        self.adopt = button(
            "Use this smoothness",
            "Give the Segment widget the cooperative cut's smoothness shown here.",
            lambda: session.configure(smoothness=comparison.chosen["coopcut"].smoothness),
        )
        self.summary = parts.Paragraph()
        self.plot = ComparePlot(parts.acting(session, comparison.choose))
        self._figure = parts.stack()
        self._figure.native.layout().addWidget(self.plot.canvas)
        self.lay_out(
            [parts.row(self.compare, self.bar, self.cancel)],
            parts.page(
                parts.stack(self.truth, self.score, labels=True),
                self._figure,
                self.summary,
                self.adopt,
            ),
        )

    def set_open(self, is_open: bool) -> None:
        self.comparison.set_open(is_open)

    def refresh(self) -> None:
        session, comparison = self.session, self.comparison
        comparison.follow()
        used = session.images.source.layers if session.images.source else ()
        masks = origin.users_layers(session.viewer.layers, Image | Labels)
        masks = [layer for layer in masks if layer not in used]
        truth = self.truth.chosen if self.truth.chosen in masks else None
        self.truth.offer_layers(masks, truth, "none")
        is_busy, outcome = comparison.runner.is_busy, comparison.outcome
        self.show_progress(comparison.runner.progress if is_busy else None)
        self.cancel.enabled = is_busy
        self.summary.value = comparison.summary()
        curves = [("Thin parts against flaws", TRADE), *((SCORES[name], name) for name in SCORED)]
        self.score.offer(curves, comparison.plotted)
        parts.show(self.score, outcome is not None and outcome.sweep.is_scored)
        parts.show(self._figure, outcome is not None)
        parts.show(self.adopt, outcome is not None)
        if (drawn := (comparison.chosen, comparison.plotted)) != self._drawn:
            self._drawn = drawn
            self.plot.draw(comparison)
