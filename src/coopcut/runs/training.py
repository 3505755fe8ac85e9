"""Training a model from files."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import coopcut
from coopcut import io
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.progress import Monitor
from coopcut.inputs.color_correction import make_correction
from coopcut.io.folders import is_folder
from coopcut.learning import training
from coopcut.learning.shape_masks import NamedMask
from coopcut.runs.job import Job
from coopcut.unary.shape.prior import ShapePrior


def train_folder(
    images: PathLike | None = None,
    *,
    scribbles: PathLike | None = None,
    masks: PathLike | None = None,
    shapes: PathLike | None = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> "coopcut.Model":
    """Return a model learned from those images in a folder that have strokes, or full masks.

    `shapes` is a folder of masks whose shapes to learn, with or without images. The options are
    those of `segment_folder`, without `model` and `box`.
    """
    monitor, job = monitor or Monitor(), Job.of(**options)
    if images is None:
        if shapes is None or scribbles is not None or masks is not None:
            raise InputError("Give IMAGES with --scribbles or --masks, or give --shapes, or both.")
        prior, correction = (
            _learn_shapes(shapes, job, monitor),
            make_correction(job.color_map, job.reference),
        )
        return coopcut.Model(
            job.full_settings(), (), False, prior.ndim, correction=correction, shapes=prior
        )
    if (scribbles is None) == (masks is None):
        alone = " To learn shapes alone, leave out the images." * (shapes is not None)
        raise InputError(f"Give either --scribbles or --masks to learn from.{alone}")
    if shapes is None:
        return _learn_looks(images, scribbles, masks, job, monitor)
    prior = _learn_shapes(shapes, job, monitor.part(0, 0.3))
    model = _learn_looks(images, scribbles, masks, job, monitor.part(0.3, 1))
    return training.with_shapes(model, prior)


def shape_files(shapes: PathLike) -> list[Path]:
    return io.find_images(shapes) if is_folder(shapes) else [Path(shapes)]


def _learn_shapes(shapes: PathLike, job: Job, monitor: Monitor) -> ShapePrior:
    paths = shape_files(shapes)

    def masks() -> Iterator[NamedMask]:
        for index, path in enumerate(paths):
            monitor.report("Reading shapes", 0.4 * index / len(paths))
            mask = io.read_mask(path)
            yield str(path), mask, job.spacing or io.open_image(path).spacing

    return training.learn_shapes(masks(), job.full_settings(), monitor)


def _learn_looks(
    images: PathLike, scribbles: PathLike | None, masks: PathLike | None, job: Job, monitor: Monitor
) -> "coopcut.Model":
    pairing = io.pair_folders(images, scribbles=scribbles, mask=masks)
    if pairing.problems:
        raise InputError("\n".join(dict.fromkeys(message for _, message in pairing.problems)))
    pairs = [pair for pair in pairing.pairs if pair.partners]
    if not pairs:
        raise InputError(f"No file in {scribbles or masks} has the stem of an image in {images}.")

    pictures, frames, drawn = [], [], []
    for index, pair in enumerate(pairs):
        monitor.report("Reading", index / len(pairs))
        case = job.read(pair)
        pictures.append(case.image)
        _check_alike(case.image, pictures[0])
        labels: Any = case.scribbles if masks is None else case.mask
        timed = case.image.time_axis is not None
        for frame, marks in (
            zip(case.image.data, labels, strict=True) if timed else [(case.image.data, labels)]
        ):
            # An empty mask is an example of background, but empty strokes say nothing.
            if masks is not None or marks.any():
                frames.append(frame)
                drawn.append(marks)
    if not frames:
        raise InputError(f"The files in {scribbles} have no strokes. Paint some.")
    if masks is not None and all(
        np.isin(it, (0, 1)).all() or np.isin(it, (0, 255)).all() for it in drawn
    ):
        drawn = [it > 0 for it in drawn]
    return coopcut.train(
        frames,
        **{"scribbles" if masks is None else "masks": drawn},
        channel_axis=pictures[0].channel_axis,
        spacing=pictures[0].spacing,
        color_map=job.color_map,
        reference=job.reference,
        monitor=monitor,
        **job.settings,
    )


def _check_alike(image: io.Image, first: io.Image) -> None:
    def kind(it: io.Image) -> str:
        channels = it.data.shape[-1] if it.channel_axis else 1
        return f"{len(it.axes.strip('TC'))}-D with {channels} channel{'s' * (channels > 1)}"

    if kind(image) != kind(first):
        raise InputError(
            f"{image.path} is {kind(image)}, but {first.path} is {kind(first)}. "
            "Train on images of one kind."
        )
