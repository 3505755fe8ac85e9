"""The Compare widget's figure: the two masks side by side, over the λ sweep."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from skimage.measure import block_reduce

from coopcut.evaluate.charts import draw_score, draw_trade
from coopcut.evaluate.sweeps import METHODS
from coopcut.plugin.state.actions.comparison import COLORS, COMPARED, TRADE, ComparisonState

THUMBNAIL = 160
HEIGHT = 330
INK = "#9aa0a6"  # legible in napari's dark and light themes


class ComparePlot:
    """`on_pick` gets the method and λ of a clicked point."""

    def __init__(self, on_pick: Callable[[str, float], None]) -> None:
        self.figure = Figure(facecolor="none")
        self.canvas = FigureCanvasQTAgg(self.figure)
        self.canvas.setStyleSheet("background: transparent")
        self.canvas.setFixedHeight(HEIGHT)
        self.canvas.setToolTip(
            "A star is a curve's best point, and a ring the one shown. Click another to see it."
        )
        self._grid: list[float] = []

        def pick(event: Any) -> None:
            on_pick(event.artist.get_gid(), self._grid[event.ind[0]])

        self.canvas.mpl_connect("pick_event", pick)

    def draw(self, comparison: ComparisonState) -> None:
        self.figure.clear()
        if comparison.outcome is not None:
            self._draw_masks(comparison)
            self._draw_sweep(comparison)
        self.canvas.draw_idle()

    def _draw_masks(self, comparison: ComparisonState) -> None:
        masks = [comparison.chosen[method].mask > 0 for method in COMPARED]
        for side, method in enumerate(COMPARED):
            picture = np.zeros((*_small(masks[side]).shape, 3))
            picture[_small(masks[side] & masks[1 - side])] = to_rgb(COLORS["both"])
            picture[_small(masks[side] & ~masks[1 - side])] = to_rgb(COLORS[method])
            axes = self.figure.add_axes((0.01 + side / 2, 0.54, 0.48, 0.39))
            axes.imshow(picture)
            axes.set_axis_off()
            title = f"{METHODS[method]}, λ {comparison.chosen[method].smoothness:g}"
            axes.set_title(title, color=COLORS[method], fontsize=8, pad=3)

    def _draw_sweep(self, comparison: ComparisonState) -> None:
        assert comparison.outcome
        trade, inks = comparison.outcome.trade, {method: COLORS[method] for method in COMPARED}
        self._grid = trade.summary.grid
        axes = self.figure.add_axes((0.18, 0.12, 0.79, 0.38), facecolor="none")
        if comparison.plotted == TRADE:
            draw_trade(axes, trade, {"remove-small": INK} | inks)
            removal = [line for line in axes.lines if line.get_gid() == "remove-small"]
            axes.legend(handles=removal, fontsize=7, frameon=False, labelcolor=INK)
        else:
            draw_score(axes, trade.summary, comparison.plotted, inks)
        for line in [line for line in axes.lines if line.get_gid() in COMPARED]:
            trial = comparison.chosen[str(line.get_gid())]
            x, y = np.asarray(line.get_xydata())[self._grid.index(trial.smoothness)]
            axes.plot(x, y, "o", color=line.get_color(), fillstyle="none", markersize=14)
        for axis in (axes.xaxis, axes.yaxis):
            axis.label.set(color=INK, fontsize=8)
        axes.xaxis.labelpad = 1
        axes.tick_params(colors=INK, labelsize=7)
        axes.spines[["left", "bottom"]].set_color(INK)


def _small(mask: np.ndarray) -> np.ndarray:
    """Project a volume, and shrink so that thin parts still show."""
    flat = mask.any(axis=0) if mask.ndim == 3 else mask
    return block_reduce(flat, max(1, max(flat.shape) // THUMBNAIL), np.max)
