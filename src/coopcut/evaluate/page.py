"""The comparison as one HTML file, with its charts and pictures inside it."""

import base64
import hashlib
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from io import BytesIO
from typing import Any

import jinja2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from coopcut._numerics.kernels import in_parallel
from coopcut._shared.progress import Monitor
from coopcut.evaluate import charts, findings, pictures
from coopcut.evaluate.scores import LOWER_IS_BETTER, SCORES, mean_of_known
from coopcut.evaluate.shadings import SHADINGS
from coopcut.evaluate.subjects import Loaders, Subject
from coopcut.evaluate.summary import Summary, gain, mean_score
from coopcut.evaluate.sweeps import CUTS, INKS, METHODS, Sweep, Trial, removed_size
from coopcut.evaluate.trade import TRADED, Trade
from coopcut.settings import Settings

MAX_PICTURED = 20  # Each image's sliders take about half a megabyte.
# Pixel errors in percent on their own shaded images, by Jegelka and Bilmes (CVPR 2011).
PUBLISHED = {
    "Grey": (14.03, 11.58, 3.63),
    "Colour": (3.41, 2.95, 1.69),
    "High-frequency": (2.56, 1.49, 1.27),
}
SLIDERS = """
for (const slider of document.querySelectorAll("input[type=range]")) {
  const frames = slider.parentElement.querySelectorAll(".frame");
  slider.oninput = () => frames.forEach((frame, at) => frame.hidden = at != slider.value);
}
"""


@dataclass(frozen=True)
class Section:
    """What was found under one shading: each image's sweep, and the paper's model's."""

    shading: str | None
    sweeps: dict[str, Sweep]
    trades: list[Trade]
    published: Summary | None


def render(
    sections: Sequence[Section],
    loaders: Loaders,
    problems: Sequence[tuple[str, str]],
    settings: Settings,
    monitor: Monitor,
) -> str:
    """Return the page."""
    parts = [
        _section(section, loaders, monitor.part(index / len(sections), (index + 1) / len(sections)))
        for index, section in enumerate(sections)
    ]
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(number=_number, interval=findings.interval)
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    return template.render(
        sections=parts,
        problems=problems,
        changes=settings.changes(),
        methods=METHODS,
        cuts=CUTS,
        scores=SCORES,
        lower_is_better=LOWER_IS_BETTER,
        published=PUBLISHED,
        script=SLIDERS,
        script_hash=base64.b64encode(hashlib.sha256(SLIDERS.encode()).digest()).decode(),
    )


def _number(value: float, digits: int = 1) -> str:
    return "–" if math.isnan(value) else f"{value:,.{digits}f}".replace("-", "−")


def _setting(method: str, smoothness: float) -> str:
    if method == "remove-small":
        return f"≤ {removed_size(smoothness)} pixels"
    return f"λ {smoothness:g}"


def _section(section: Section, loaders: Loaders, monitor: Monitor) -> dict[str, Any]:
    names = sorted(section.sweeps, key=lambda name: -_dispute(section.sweeps[name]))
    pictured, images, first = names[:MAX_PICTURED], [], section.trades[0]
    for done, name in enumerate(pictured):
        monitor.report("Drawing", done / len(pictured))
        subject, result = loaders[name]().under(section.shading), section.sweeps[name]
        images.append(_image(name, subject, result))
    return {
        "shading": section.shading and SHADINGS[section.shading],
        "count": len(names),
        "report": findings.report(section.trades, section.published),
        "trades": [_trade(trade) for trade in section.trades],
        "best": _best(first) if first.is_scored else None,
        "paper": _paper(section.published) if section.published else None,
        "images": images,
    }


def _dispute(result: Sweep) -> float:
    """Return the share of their pixels on which the two cuts differ, when equally clean."""
    trade = Trade([result])
    theirs, ours = (
        result.at("graphcut", trade.shown_smoothness("graphcut")).mask,
        trade.ours[0].mask,
    )
    return int(np.count_nonzero(theirs != ours)) / (int(np.count_nonzero(theirs | ours)) or 1)


def _trade(trade: Trade) -> dict[str, Any]:
    inks = {method: INKS[method] for method in TRADED}
    curves = [("The trade", _chart(partial(charts.draw_trade, trade=trade, inks=inks)))]
    if trade.is_scored:
        curves += _score_charts(trade.summary, ["centreline"], ["graphcut", "coopcut"])
    return {
        "heading": findings.heading(trade),
        "charts": curves,
        "is_scored": trade.is_scored,
    }


def _best(trade: Trade) -> dict[str, Any]:
    summary = trade.summary
    return {
        "count": len(trade.ours),
        "single": _table({method: summary.best_single(method) for method in METHODS}),
        "each": _table({method: summary.best_each(method) for method in METHODS}),
        "yours": _row("coopcut", trade.ours),
    }


def _paper(summary: Summary) -> dict[str, Any]:
    return {
        "errors": summary.lowest_errors(),
        "ordering": findings.ordering(summary),
        "error_gain": findings.error_gain(summary),
        "charts": _score_charts(summary, ["error", "thin_error"], CUTS),
    }


def _row(method: str, trials: list[Trial]) -> dict[str, Any]:
    low, high = (end(trial.smoothness for trial in trials) for end in (min, max))
    return {
        "method": method,
        "setting": " to ".join(dict.fromkeys(_setting(method, end) for end in (low, high))),
        "scores": {name: mean_score(trials, name) for name in SCORES},
        "seconds": mean_of_known(trial.seconds for trial in trials),
    }


def _table(chosen: dict[str, list[Trial]]) -> dict[str, Any]:
    rivals = {"graphcut": "minus graph cut", "remove-small": "minus removing"}
    return {
        "rows": [_row(method, trials) for method, trials in chosen.items()],
        "gains": {
            words: {name: gain(chosen["coopcut"], chosen[rival], name) for name in SCORES}
            for rival, words in rivals.items()
        },
    }


def _score_charts(
    summary: Summary, names: Sequence[str], methods: Sequence[str]
) -> list[tuple[str, str]]:
    inks = {method: INKS[method] for method in methods}
    return [
        (SCORES[name], _chart(partial(charts.draw_score, summary=summary, name=name, inks=inks)))
        for name in names
        if not math.isnan(summary.curve("coopcut", name)[0])
    ]


def _chart(draw: Callable[[Axes], None]) -> str:
    figure = Figure(figsize=(5.6, 3.3), layout="constrained")
    draw(axes := figure.subplots())
    axes.grid(axis="y", color="#e5e7eb")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9, columnspacing=1)
    file = BytesIO()
    figure.savefig(file, format="png", dpi=200)
    return pictures.data_uri(file.getvalue(), "png")


def _image(name: str, subject: Subject, result: Sweep) -> dict[str, Any]:
    """Return an image's pictures, with each method first shown as clean as ours is on it."""
    truth, trade = subject.truth, Trade([result])
    shown = {method: result.at(method, trade.shown_smoothness(method)) for method in TRADED}

    def labels(trial: Trial) -> np.ndarray:
        return truth.as_labels(trial.mask) if truth else trial.mask

    reference = truth.labels if truth else shown["coopcut"].mask
    masks = [labels(trial) for trial in shown.values()]
    views = pictures.Views(subject, masks, reference, result.settings.background)

    def frame(trial: Trial) -> tuple[Trial, str, list[str]]:
        return trial, _setting(trial.method, trial.smoothness), views.of_mask(labels(trial))

    return {
        "name": name,
        "has_truth": truth is not None,
        "has_unscored": truth is not None and not truth.scored.all(),
        "has_several": len(np.unique(reference[reference > 0])) > 1,
        "simulated": subject.simulated,
        "views": views,
        "columns": [
            {
                "method": method,
                "first": result.of(method).index(first),
                "frames": in_parallel(frame, result.of(method)),
            }
            for method, first in shown.items()
        ],
    }
