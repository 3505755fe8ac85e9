"""The quantities that tiles share, each equal to what the whole image would give."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from coopcut._numerics.grid import Triple, Window
from coopcut._shared.archive import folder
from coopcut.cut import Discount
from coopcut.inputs.intensity import SAMPLED_EDGES
from coopcut.runs.tiles import work
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.tiling import LazyImage
from coopcut.unary.seeds import PooledSeeds, drawn

if TYPE_CHECKING:
    from coopcut.color import Correction

Marks = Callable[[Window], np.ndarray]

MOST_ROUNDS = 12
SETTLED = 0.01  # Rates that change by less than this share have settled.


def survey(
    passes: Passes, source: LazyImage, correction: "Correction | None"
) -> tuple[LazyImage, np.ndarray, np.ndarray]:
    """Return the corrected source, its sampled (end, edge, channel) values, and its extremes."""
    name = "Sampling intensities"
    passes.run(name, lambda window: partial(work.survey, source, window))
    answers = [answer for _, answer in passes.answers(name)]
    places, values, extremes = (
        np.concatenate([answer[part] for answer in answers])
        for part in ("ends", "values", "extremes")
    )
    ends = values[np.argsort(places)].reshape(2, SAMPLED_EDGES, -1)
    if correction is None:
        return source, ends, extremes
    correct = correction.fitted_to(ends[0])
    return replace(source, correct=correct), correct(ends), correct(extremes)


def overview_and_sketch(
    passes: Passes, source: LazyImage, scale: work.IntensityScale, factors: Triple, marks: Marks
) -> tuple[np.ndarray, PooledSeeds]:
    """Return the overview's colours, on which geodesics cross every border, and the strokes."""
    name, shape = "Making an overview", source.grid.pooled(factors).shape
    passes.run(name, lambda it: partial(work.condense, source, scale, factors, it, marks(it)))
    overview, sketch = np.empty(0, np.float32), PooledSeeds({}, {})
    pixels: dict[int, np.ndarray] = {}
    for window, answer in passes.answers(name):
        cells = [
            slice(it.start // by, -(-it.stop // by)) for it, by in zip(window, factors, strict=True)
        ]
        if not overview.size:
            overview = np.empty((len(answer["overview"]), *shape), np.float32)
        overview[:, *cells] = answer["overview"]
        for text, touched in folder(answer, "cells").items():
            mark, places, colors = int(text), answer[f"pixels/{text}"], answer[f"colours/{text}"]
            sketch.cells.setdefault(mark, np.zeros(shape, bool))[*cells] = touched
            if mark in pixels:
                places = np.concatenate([pixels[mark], places])
                colors = np.concatenate([sketch.colors[mark], colors], axis=1)
            pixels[mark], order = drawn(places), np.argsort(places)
            sketch.colors[mark] = colors[:, order[np.isin(places[order], pixels[mark])]]
    return overview, PooledSeeds(dict(sorted(sketch.cells.items())), sketch.colors)


def cut_in_rounds(
    passes: Passes, cutter: work.Cutter, discount: Discount, from_empty_cut: bool, marks: Marks
) -> str:
    """Run the tangent search with the cut weights of all tiles summed. Return its last pass."""

    def rates_after(name: str, rates: np.ndarray | None) -> np.ndarray:
        passes.run(name, lambda it: partial(cutter, it, marks(cutter.solved_window(it)), rates))
        cut, totals = np.sum([it["sums"] for _, it in passes.answers(name, "sums")], axis=0)
        return np.append(1.0, discount.rate(cut[1:], totals[1:]))

    groups = len(cutter.edge_model.centres)
    rates = np.append(1.0, discount.rate(np.zeros(groups), np.ones(groups)))
    if not from_empty_cut and (discount.rate(np.ones(groups), np.ones(groups)) < rates[1:]).any():
        rates = rates_after("Weighing edges", None)
    for round_number in range(1, MOST_ROUNDS + 1):
        name, before = f"Cutting, round {round_number}", rates
        rates = rates_after(name, before)
        if np.allclose(rates, before, rtol=SETTLED, atol=0):
            break
    return name
