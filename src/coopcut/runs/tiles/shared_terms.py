"""The quantities that tiles share, each equal to what the whole image would give."""

from functools import partial

import numpy as np

from coopcut._numerics.grid import Window
from coopcut._shared.archive import folder
from coopcut.inputs.intensity import SAMPLED_EDGES, IntensityScale
from coopcut.inputs.prepared_image import PooledImage, brightness_axis, pooling_factors
from coopcut.inputs.seeds import Samples, drawn
from coopcut.runs.tiles import work
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.strokes import Strokes
from coopcut.runs.tiles.tiling import LazyImage


def sample_intensities(
    passes: Passes, image: LazyImage, strokes: Strokes
) -> tuple[np.ndarray, np.ndarray, Samples]:
    """Return raw values: (end, edge, channel) of sampled edges, the extremes, and the strokes'."""
    name = "Sampling intensities"

    def work_for(window: Window) -> partial:
        return partial(work.sample_tile, image, window, strokes.prompts_at(window).seeds)

    passes.run(name, work_for)
    answers = [answer for _, answer in passes.answers(name)]
    places, values, extremes = (
        np.concatenate([answer[part] for answer in answers])
        for part in ("ends", "values", "extremes")
    )
    samples = {}
    for label in sorted({int(text) for answer in answers for text in folder(answer, "pixels")}):
        pixels, seen = (
            np.hstack([it[f"{part}/{label}"] for it in answers if f"{part}/{label}" in it])
            for part in ("pixels", "strokes")
        )
        order = np.argsort(pixels)
        samples[label] = seen[:, order[np.isin(pixels[order], drawn(pixels))]]
    return values[np.argsort(places)].reshape(2, SAMPLED_EDGES, -1), extremes, samples


def pooled_image_and_cells(
    passes: Passes, image: LazyImage, scale: IntensityScale, ends: np.ndarray, strokes: Strokes
) -> tuple[PooledImage, dict[int, np.ndarray]]:
    """Return the image at the size at which the strokes are studied, and each label's cells."""
    name, factors = "Making an overview", pooling_factors(image.grid)
    grid = image.grid.pooled(factors)

    def work_for(window: Window) -> partial:
        seeds = strokes.prompts_at(window).seeds
        return partial(work.pool_tile, image, scale, factors, window, seeds)

    passes.run(name, work_for)
    colors = np.empty((len(ends), *grid.shape), np.float32)
    cells: dict[int, np.ndarray] = {}
    for window, answer in passes.answers(name):
        region = [
            slice(part.start // by, -(-part.stop // by))
            for part, by in zip(window, factors, strict=True)
        ]
        colors[:, *region] = answer["pooled"]
        for label, touched in folder(answer, "cells").items():
            cells.setdefault(int(label), np.zeros(grid.shape, bool))[*region] = touched
    return PooledImage(colors, grid, factors, brightness_axis(ends)), dict(sorted(cells.items()))
