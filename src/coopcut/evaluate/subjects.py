"""What a comparison runs on: files, arrays or the bundled samples, each read when it is needed."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Self

import numpy as np

from coopcut import samples
from coopcut._shared.errors import InputError
from coopcut.evaluate.scores import Truth
from coopcut.evaluate.shadings import SHADINGS, shade
from coopcut.evaluate.strokes import simulate_strokes
from coopcut.inputs.layout import Layout
from coopcut.io import Pair, pair_folders, read_case
from coopcut.io.units import parse_spacing


@dataclass(frozen=True, eq=False)
class Subject:
    """An image with any channels last, its strokes, and perhaps its truth."""

    image: np.ndarray
    scribbles: np.ndarray
    truth: Truth | None
    channel_axis: int | None
    spacing: tuple[float, ...] | None
    simulated: bool

    @classmethod
    def of(
        cls,
        image: Any,
        scribbles: Any,
        mask: Any,
        background: int | None,
        channel_axis: int | None,
        spacing: Any,
    ) -> Self:
        if scribbles is None and mask is None:
            raise InputError("It has neither strokes nor a truth. Name them after the image.")
        pixels, guide = np.asarray(image), np.asarray(mask if scribbles is None else scribbles)
        layout = Layout.of(pixels, channel_axis, spacing, guide.ndim)
        layout.check_fits("truth" if scribbles is None else "scribbles", guide)
        if layout.channel_axis is not None:
            pixels, channel_axis = np.moveaxis(pixels, layout.channel_axis, -1), -1
        truth = None if mask is None else Truth(mask, scribbles, background)
        if truth is not None and not truth.labels.any():
            raise InputError(
                "Its truth holds no object. Mark objects with 255 or 1: 128 means not scored."
            )
        if truth is not None and scribbles is None:
            if background != 1:
                raise InputError("Simulated strokes need the background label to be 1.")
            guide = simulate_strokes(truth, spacing=spacing)
        return cls(pixels, guide, truth, channel_axis, spacing, scribbles is None)

    def under(self, shading: str | None) -> Self:
        if shading is None:
            return self
        return replace(self, image=shade(self.image, shading, channel_axis=self.channel_axis))


Loaders = dict[str, Callable[[], Subject]]


def find_subjects(
    images: Any, scribbles: Any, truth: Any, background: int | None, is_shaded: bool, **reading: Any
) -> tuple[Loaders, list[tuple[str, str]]]:
    """Return a loader for each image's name, and a (name, message) for each file left over."""
    if images is None:
        if scribbles is not None or truth is not None:
            raise InputError("Give the images that these strokes or truths belong to.")
        return _bundled(background, is_shaded), []
    if scribbles is None and truth is None:
        raise InputError("Give the images' scribbles, or a truth from which to simulate strokes.")
    given = [source for source in (images, scribbles, truth) if source is not None]
    are_paths = {isinstance(source, str | os.PathLike) for source in given}
    if len(are_paths) > 1:
        raise InputError("Give the images, scribbles and truth all as paths, or all as arrays.")
    if are_paths == {False}:
        axis = None if reading["channel_axis"] == "auto" else reading["channel_axis"]
        spacing = None if reading["spacing"] is None else parse_spacing(reading["spacing"])[0]
        subject = Subject.of(images, scribbles, truth, background, axis, spacing)
        return {"image": lambda: subject}, []
    pairing = pair_folders(images, scribbles=scribbles, truth=truth)
    wanted = ["scribbles"] * (scribbles is not None)
    loaders: Loaders = {
        pair.name: partial(_read, pair, wanted, background, reading) for pair in pairing.pairs
    }
    return loaders, pairing.problems


def _bundled(background: int | None, is_shaded: bool) -> Loaders:
    """Return the scenes that a comparison of no images runs on. No result chose any of them.

    Each generated picture comes in the seeds 1 to 4. Jegelka and Bilmes studied insects and plants
    in uneven light, so those get each of the four shadings in turn, unless the user gives others.
    """

    @cache  # The page asks again.
    def load(make: Callable[[], samples.Sample], shading: str | None = None) -> Subject:
        sample = make()
        strokes, layout = sample.scribbles, (sample.channel_axis, sample.spacing)
        if sample.truth is not None:
            strokes = simulate_strokes(sample.truth, spacing=sample.spacing)
        subject = Subject.of(sample.image, strokes, sample.truth, background, *layout)
        return replace(subject.under(shading), simulated=True)

    loaders: Loaders = {}
    for make in (samples.beetle, samples.plant, samples.neuron):
        for seed, shading in enumerate(SHADINGS, 1):
            light = None if is_shaded or make is samples.neuron else shading
            name = f"{make.__name__} {seed}" + (f", {light}" if light else "")
            loaders[name] = partial(load, partial(make, seed), light)
    others = samples.vessel, samples.tripod, samples.retina
    return loaders | {make.__name__: partial(load, make) for make in others}


def _read(pair: Pair, wanted: list[str], background: int | None, reading: Any) -> Subject:
    for role in wanted:
        if role not in pair.partners:
            raise InputError(f"The {role} folder has no file named {pair.stem}.")
    partner = pair.partners.get
    case = read_case(pair.image, partner("scribbles"), mask=partner("truth"), **reading)
    image = case.image
    if image.time_axis is not None:
        raise InputError("It is a time series. Save one frame of it to compare.")
    return Subject.of(
        image.data, case.scribbles, case.mask, background, image.channel_axis, image.spacing
    )
