"""The curves of a comparison, drawn on the page's axes or the widget's."""

from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import FixedLocator, NullLocator

from coopcut.evaluate.scores import COUNTED, SCORES
from coopcut.evaluate.summary import Summary
from coopcut.evaluate.sweeps import METHODS
from coopcut.evaluate.trade import Trade

DASHED = ("one-group", "remove-small")
FLAW_TICKS = (0, 1, 3, 10, 30, 100, 300, 1000, 10_000, 100_000)


def draw_trade(axes: Axes, trade: Trade, inks: Mapping[str, str]) -> None:
    """Draw what each method keeps against its flaws. A star is where the methods are compared."""
    for method, ink in inks.items():
        flaws, kept = trade.curve(method)
        at = trade.summary.grid.index(trade.shown_smoothness(method))
        _draw_curve(axes, method, ink, flaws, kept, at)
    axes.set_xscale("symlog", linthresh=1, linscale=0.6)
    axes.xaxis.set_major_locator(FixedLocator(FLAW_TICKS))
    axes.margins(0.06, 0.1)
    axes.autoscale_view()
    _label(axes, *trade.axis_names)


def draw_score(axes: Axes, summary: Summary, name: str, inks: Mapping[str, str]) -> None:
    """Draw a score against λ. A star is the best point of each curve."""
    for method, ink in inks.items():
        at = summary.grid.index(summary.best_single(method, name)[0].smoothness)
        _draw_curve(axes, method, ink, summary.grid, summary.curve(method, name), at)
    axes.set_xscale("log")
    _label(axes, "Smoothness (λ)", SCORES[name] if name in COUNTED else f"{SCORES[name]} (%)")


def _draw_curve(axes: Axes, method: str, ink: str, x: Any, y: Any, marked: int) -> None:
    style = ".--" if method in DASHED else ".-"
    axes.plot(x, y, style, color=ink, label=METHODS[method], gid=method, picker=True, pickradius=5)
    axes.plot(x[marked], y[marked], "*", color=ink, markersize=13, gid=f"{method} best", zorder=3)


def _label(axes: Axes, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel=y)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.spines[["top", "right"]].set_visible(False)
