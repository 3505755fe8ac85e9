"""The Compare widget's figure: the two masks side by side, over the λ sweep."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from skimage.measure import block_reduce

from coopcut.evaluate.scores import SCORES
from coopcut.evaluate.sweeps import METHODS
from coopcut.plugin.state.actions.comparison import COLORS, COMPARED, ComparisonState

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
        self.canvas.setToolTip("Click a point to see that method at that smoothness.")

        def pick(event: Any) -> None:
            on_pick(event.artist.get_gid(), event.artist.get_xdata()[event.ind[0]])

        self.canvas.mpl_connect("pick_event", pick)

    def draw(self, comparison: ComparisonState, score: str) -> None:
        self.figure.clear()
        if comparison.outcome is not None:
            self._draw_masks(comparison)
            self._draw_sweep(comparison, score)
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

    def _draw_sweep(self, comparison: ComparisonState, score: str) -> None:
        outcome = comparison.outcome
        assert outcome
        axes = self.figure.add_axes((0.18, 0.12, 0.79, 0.38), facecolor="none", xscale="log")
        for method in COMPARED:
            trials, color = outcome.sweep.of(method), COLORS[method]
            x = [trial.smoothness for trial in trials]
            y = (
                [trial.scores[score] for trial in trials]
                if outcome.sweep.is_scored
                else outcome.areas[method]
            )
            axes.plot(x, y, ".-", color=color, gid=method, picker=True, pickradius=5)
            at = trials.index(comparison.chosen[method])
            axes.plot(x[at], y[at], "o", color=color, fillstyle="none", markersize=9)
        name = SCORES[score] if outcome.sweep.is_scored else "Area kept"
        axes.set_xlabel("Smoothness (λ)", color=INK, fontsize=8, labelpad=1)
        axes.set_ylabel(f"{name} (%)", color=INK, fontsize=8)
        axes.xaxis.set_major_formatter("{x:g}")
        axes.minorticks_off()
        axes.tick_params(colors=INK, labelsize=7)
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color(INK)


def _small(mask: np.ndarray) -> np.ndarray:
    """Project a volume, and shrink so that thin parts still show."""
    flat = mask.any(axis=0) if mask.ndim == 3 else mask
    return block_reduce(flat, max(1, max(flat.shape) // THUMBNAIL), np.max)
