"""The comparison as one HTML file, with its charts and pictures inside it."""

import math
from collections.abc import Sequence
from importlib.resources import files
from io import BytesIO
from typing import Any

import jinja2
import numpy as np
from matplotlib.figure import Figure

from coopcut._shared.progress import Monitor
from coopcut.evaluate import findings, pictures
from coopcut.evaluate.scores import LOWER_IS_BETTER, SCORES, mean_of_known
from coopcut.evaluate.shadings import SHADINGS
from coopcut.evaluate.subjects import Loaders, Subject
from coopcut.evaluate.summary import Summary, gain, mean_score
from coopcut.evaluate.sweeps import METHODS, Sweep, Trial
from coopcut.settings import Settings

INKS = {"graphcut": "#6b7280", "one-group": "#7fb2e5", "coopcut": "#0b5cad"}
CHARTS = {"error": "Wrong pixels (%)", "thin_error": "Thin parts missed (%)"}
# Pixel errors in percent on their own shaded images, by Jegelka and Bilmes (CVPR 2011).
PUBLISHED = {
    "Grey": (14.03, 11.58, 3.63),
    "Colour": (3.41, 2.95, 1.69),
    "High-frequency": (2.56, 1.49, 1.27),
}


def render(
    sweeps: dict[str | None, dict[str, Sweep]],
    loaders: Loaders,
    problems: Sequence[tuple[str, str]],
    settings: Settings,
    monitor: Monitor,
) -> str:
    sections: list[dict[str, Any]] = []
    for shading, results in sweeps.items():
        scored = [it for it in results.values() if it.is_scored]
        summary = Summary(scored) if scored else None
        images: list[dict[str, Any]] = []
        best = {it: summary.best_single(it)[0].smoothness for it in METHODS} if summary else {}
        for name, result in results.items():
            monitor.report("Drawing", (len(sections) + len(images) / len(results)) / len(sweeps))
            images.append(_image(name, loaders[name]().under(shading), result, best))
        section = {"shading": shading and SHADINGS[shading], "images": images, "summary": summary}
        sections.append(section | (_scores(summary, settings) if summary else {}))

    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters.update(number=_number, interval=findings.interval)
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    return template.render(
        sections=sections,
        problems=problems,
        changes=settings.changes(),
        methods=METHODS,
        scores=SCORES,
        lower_is_better=LOWER_IS_BETTER,
        inks=INKS,
        colors=pictures.COLORS,
        published=PUBLISHED,
    )


def _number(value: float, digits: int = 1) -> str:
    return "–" if math.isnan(value) else f"{value:,.{digits}f}".replace("-", "−")


def _scores(summary: Summary, settings: Settings) -> dict[str, Any]:
    single = {method: summary.best_single(method) for method in METHODS}
    each = {method: summary.best_each(method) for method in METHODS}
    ends = summary.grid[0], summary.grid[-1]
    lowest = (summary.best_single(method, "error") for method in ("coopcut", "graphcut"))
    return {
        "ordering": findings.ordering(summary),
        "headlines": findings.headlines(summary),
        "charts": [
            (label, _chart(summary, name, single))
            for name, label in CHARTS.items()
            if not math.isnan(mean_score(single["coopcut"], name))
        ],
        "single": _table(single),
        "each": _table(each),
        "yours": _row("coopcut", summary.at("coopcut", settings.smoothness)),
        "at_an_end": [METHODS[it] for it in METHODS if single[it][0].smoothness in ends],
        "error_gain": gain(next(lowest), next(lowest), "error"),
    }


def _row(method: str, trials: list[Trial]) -> dict[str, Any]:
    values = sorted({trial.smoothness for trial in trials})
    return {
        "method": method,
        "smoothness": f"{values[0]:g}" + f" to {values[-1]:g}" * (len(values) > 1),
        "scores": {name: mean_score(trials, name) for name in SCORES},
        "energy": mean_of_known(trial.energy for trial in trials),
        "seconds": mean_of_known(trial.seconds for trial in trials),
    }


def _table(chosen: dict[str, list[Trial]]) -> dict[str, Any]:
    rivals = {"graphcut": "minus graph cut", "one-group": "minus one group"}
    return {
        "rows": [_row(method, trials) for method, trials in chosen.items()],
        "gains": {
            words: {name: gain(chosen["coopcut"], chosen[rival], name) for name in SCORES}
            for rival, words in rivals.items()
        },
    }


def _chart(summary: Summary, name: str, single: dict[str, list[Trial]]) -> str:
    figure = Figure(figsize=(5.6, 3.1), layout="constrained")
    panel = figure.subplots()
    for method, title in METHODS.items():
        style = "--" if method == "one-group" else "-"
        curve, ink = summary.curve(method, name), INKS[method]
        panel.plot(summary.grid, curve, style, color=ink, linewidth=2.2, label=title, clip_on=False)
        best = single[method][0].smoothness
        panel.plot(best, curve[summary.grid.index(best)], "o", color=ink, clip_on=False)
    panel.set(xscale="log", xlabel="Smoothness (λ)", ylabel=CHARTS[name], ylim=(0, None))
    panel.xaxis.set_major_formatter("{x:g}")
    panel.spines[["top", "right"]].set_visible(False)
    panel.grid(axis="y", color="#e5e7eb")
    figure.legend(loc="outside upper center", ncols=3, frameon=False, fontsize=9, columnspacing=1)
    file = BytesIO()
    figure.savefig(file, format="png", dpi=200)
    return pictures.data_uri(file.getvalue(), "png")


def _image(name: str, subject: Subject, result: Sweep, best: dict[str, float]) -> dict[str, Any]:
    truth = subject.truth
    if truth is None:
        ours = result.at("coopcut", result.settings.smoothness)
        reference = ours.mask
        trials = [ours if it == "coopcut" else result.closest(it, reference) for it in METHODS]
        masks = [trial.mask for trial in trials]
    else:
        trials = [result.at(method, best[method]) for method in METHODS]
        reference, masks = truth.labels, [truth.as_labels(trial.mask) for trial in trials]
    return {
        "name": name,
        "has_truth": truth is not None,
        "has_unscored": truth is not None and not truth.scored.all(),
        "has_several": len(np.unique(reference[reference > 0])) > 1,
        "simulated": subject.simulated,
        "trials": [
            (trial, np.count_nonzero(mask != reference))
            for trial, mask in zip(trials, masks, strict=True)
        ],
        "strips": pictures.strips(subject, masks, reference, result.settings.background),
    }
