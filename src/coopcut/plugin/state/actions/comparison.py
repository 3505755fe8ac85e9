"""Graph cut beside cooperative cut, on the present strokes, over a sweep of smoothness."""

from dataclasses import dataclass

import numpy as np
from napari.layers import Layer

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.evaluate.findings import answers
from coopcut.evaluate.sweeps import INKS, Sweep, Trial, sweep
from coopcut.evaluate.trade import TRADE_SCORES, TRADED, Trade
from coopcut.plugin.state.jobs.request import Request
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.overlays import Overlays
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.session import Session

COMPARED = ("graphcut", "coopcut")
TRADE = "trade"  # The curve of thin parts against flaws, which needs no truth.
SCORED = ("error", "iou", "thin_iou")
BOTH, ONLY_COOPCUT, ONLY_GRAPHCUT = 1, 2, 3
COLORS = {"both": "#ffffff", "coopcut": INKS["coopcut"], "graphcut": INKS["graphcut"]}


@dataclass(frozen=True, eq=False)
class ComparisonResult:
    request: Request
    sweep: Sweep
    trade: Trade


class ComparisonState:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.runner = session.new_runner()
        self.overlays = Overlays()
        self.outcome: ComparisonResult | None = None
        self.plotted = TRADE
        self.chosen: dict[str, Trial] = {}
        self.difference = np.zeros((1, 1), np.uint8)
        self._space: Workspace | None = None
        self._shown_with = session.settings

    def start(self, truth: Layer | None = None) -> None:
        space, request = self._session.need_space(), self._session.request()
        if not request.is_enough:
            raise InputError("Paint on an object and on the background first.")
        true = None
        if truth is not None:
            true = space.source.crop(origin.finest(truth), truth.name)
            true = true[space.source.at(request.frame)].copy()

        def work(monitor: Monitor) -> ComparisonResult:
            swept = sweep(
                request.read(),
                request.strokes if request.painted else None,
                None if true is None else np.asarray(true),
                box=request.box,
                initial=None if request.initial is None else np.asarray(request.initial),
                methods=TRADED,
                scores=(*TRADE_SCORES, *SCORED),
                monitor=monitor,
                **request.options,
            )
            return ComparisonResult(request, swept, Trade([swept]))

        def finish(outcome: ComparisonResult) -> None:
            self.outcome, self._space = outcome, space
            self.plot(self.plotted if outcome.sweep.is_scored else TRADE)

        self.runner.start("Comparing", work, finish)

    def plot(self, name: str) -> None:
        """Choose the curve, `TRADE` or a score, and show each method at its best point on it."""
        self.plotted = name
        if (outcome := self.outcome) is None:
            return
        self.chosen = {
            method: outcome.sweep.at(method, outcome.trade.shown_smoothness(method))
            if name == TRADE
            else outcome.sweep.best(method, name)
            for method in COMPARED
        }
        self._show()

    def choose(self, method: str, smoothness: float) -> None:
        if self.outcome is not None and method in COMPARED:
            self.chosen = self.chosen | {method: self.outcome.sweep.at(method, smoothness)}
            self._show()

    def _show(self) -> None:
        assert self.outcome
        theirs, ours = (self.chosen[method].mask > 0 for method in COMPARED)
        kinds = np.array([0, ONLY_GRAPHCUT, ONLY_COOPCUT, BOTH], np.uint8)
        self.difference = kinds[theirs + 2 * ours.view(np.uint8)]
        if (space := self._space) is not None and space is self._session.space:
            colormap = ["transparent", *COLORS.values()]
            frame = self.outcome.request.frame
            self.overlays.show(
                space, frame, "difference", self.difference, colormap=colormap, opacity=0.9
            )
            space.segmentation.visible = False  # Its colours would muddy these.
            self._shown_with = self._session.settings

    def follow(self) -> None:
        """Forget a comparison of other prompts, or of another image."""
        if self.outcome is not None:
            old, new = self.outcome.request, self._session.live.request
            has_changed = new and (new.digests, new.box) != (old.digests, old.box)
            if self._space is not self._session.space or has_changed:
                self.clear()
            elif self._shown_with != self._session.settings:
                self._give_way()

    def _give_way(self) -> None:
        if self.overlays.layers and (space := self._space) and space is self._session.space:
            space.segmentation.visible = True
        self.overlays.clear()

    def clear(self) -> None:
        self._give_way()
        self.outcome, self.chosen, self._space = None, {}, None

    def set_open(self, is_open: bool) -> None:
        self._session.comparisons += 1 if is_open else -1
        if not is_open:
            self.runner.cancel()
            self.clear()

    def summary(self) -> str:
        if self.outcome is None:
            return "Paint strokes in the Segment widget, then press Compare."
        counts = np.bincount(self.difference.ravel(), minlength=4)
        shown = (
            f"As shown, only cooperative cut keeps {counts[ONLY_COOPCUT]:,} pixels (blue), "
            f"and only graph cut {counts[ONLY_GRAPHCUT]:,} (orange)."
        )
        return " ".join([*answers(self.outcome.trade), shown])
