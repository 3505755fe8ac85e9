"""The quantities that tiles share, each equal to what the whole image would give."""

from functools import partial

import numpy as np

from coopcut._numerics.grid import Window
from coopcut._shared.archive import folder
from coopcut.inputs.intensity import SAMPLED_EDGES, IntensityScale
from coopcut.inputs.prepared_image import PooledImage, brightness_axis, pooling_factors
from coopcut.runs.tiles import work
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.strokes import Strokes
from coopcut.runs.tiles.tiling import LazyImage
from coopcut.unary.seeds import PooledSeeds, drawn


def sample_intensities(passes: Passes, image: LazyImage) -> tuple[np.ndarray, np.ndarray]:
    """Return the raw (end, edge, channel) values of the sampled edges, and the extremes."""
    name = "Sampling intensities"
    passes.run(name, lambda window: partial(work.sample_tile, image, window))
    answers = [answer for _, answer in passes.answers(name)]
    places, values, extremes = (
        np.concatenate([answer[part] for answer in answers])
        for part in ("ends", "values", "extremes")
    )
    return values[np.argsort(places)].reshape(2, SAMPLED_EDGES, -1), extremes


def pooled_image_and_seeds(
    passes: Passes, image: LazyImage, scale: IntensityScale, ends: np.ndarray, strokes: Strokes
) -> tuple[PooledImage, PooledSeeds]:
    """Return the image and the strokes at the size at which the strokes are studied."""
    name, factors = "Making an overview", pooling_factors(image.grid)
    grid = image.grid.pooled(factors)

    def work_for(window: Window) -> partial:
        seeds = strokes.prompts_at(window).seeds
        return partial(work.pool_tile, image, scale, factors, window, seeds)

    passes.run(name, work_for)
    colors = np.empty((len(ends), *grid.shape), np.float32)
    cells: dict[int, np.ndarray] = {}
    pixels: dict[int, np.ndarray] = {}
    samples: dict[int, np.ndarray] = {}
    for window, answer in passes.answers(name):
        region = [
            slice(part.start // by, -(-part.stop // by))
            for part, by in zip(window, factors, strict=True)
        ]
        colors[:, *region] = answer["pooled"]
        for text, touched in folder(answer, "cells").items():
            label, places, seen = int(text), answer[f"pixels/{text}"], answer[f"colors/{text}"]
            cells.setdefault(label, np.zeros(grid.shape, bool))[*region] = touched
            if label in pixels:
                places = np.concatenate([pixels[label], places])
                seen = np.concatenate([samples[label], seen], axis=1)
            pixels[label], order = drawn(places), np.argsort(places)
            samples[label] = seen[:, order[np.isin(places[order], pixels[label])]]
    pooled = PooledImage(colors, grid, factors, brightness_axis(ends))
    return pooled, PooledSeeds(dict(sorted(cells.items())), samples)
