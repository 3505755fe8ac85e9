"""The quantities that tiles share, each equal to what the whole image would give."""

from functools import partial

import numpy as np

from coopcut._numerics.grid import Window
from coopcut._shared.archive import folder
from coopcut.inputs.intensity import SAMPLED_EDGES, IntensityScale
from coopcut.inputs.prepared_image import pooling_factors
from coopcut.inputs.seeds import Samples, drawn
from coopcut.runs.tiles import work
from coopcut.runs.tiles.passes import Answer, Passes
from coopcut.runs.tiles.prompts import TiledPrompts
from coopcut.runs.tiles.tiling import LazyImage


def sample_intensities(
    name: str, passes: Passes, image: LazyImage, prompts: TiledPrompts, with_initial: bool = False
) -> tuple[np.ndarray, np.ndarray, Samples]:
    """Return raw values: (end, edge, channel) of sampled edges, the extremes, and the strokes'."""

    def work_for(window: Window) -> partial:
        return partial(work.sample_tile, image, window, prompts.reader(window), with_initial)

    found = passes.run(name, work_for)
    answers = found.answers
    places, values, extremes = map(found.joined, ("ends", "values", "extremes"))
    samples = {}
    for label in sorted({int(text) for answer in answers for text in folder(answer, "pixels")}):
        pixels, seen = (
            np.hstack(
                [answer[f"{part}/{label}"] for answer in answers if f"{part}/{label}" in answer]
            )
            for part in ("pixels", "strokes")
        )
        order = np.argsort(pixels)
        samples[label] = seen[:, order[np.isin(pixels[order], drawn(pixels))]]
    return values[np.argsort(places)].reshape(2, SAMPLED_EDGES, -1), extremes, samples


def pooled_planes(
    name: str, passes: Passes, image: LazyImage, scale: IntensityScale | None, prompts: TiledPrompts
) -> Answer:
    """Return the colours and the prompts at the size at which the strokes are studied.

    With no scale, the colours are raw values.
    """
    factors = pooling_factors(image.grid)
    shape = image.grid.pooled(factors).shape

    def work_for(window: Window) -> partial:
        return partial(work.pool_tile, image, scale, factors, window, prompts.reader(window))

    planes: Answer = {}
    for window, answer in zip(passes.windows, passes.run(name, work_for).answers, strict=True):
        z, y, x = [
            slice(part.start // by, -(-part.stop // by))
            for part, by in zip(window, factors, strict=True)
        ]
        for key, part in answer.items():
            if key not in planes:
                planes[key] = np.zeros(part.shape[:-3] + shape, part.dtype)
            planes[key][..., z, y, x] = part
    return planes
