"""Training a model from files."""

from typing import Any

import numpy as np

import coopcut
from coopcut import io
from coopcut.batch.job import Job
from coopcut.errors import InputError
from coopcut.files import PathLike
from coopcut.progress import Monitor


def train_folder(
    images: PathLike,
    *,
    scribbles: PathLike | None = None,
    masks: PathLike | None = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> "coopcut.Model":
    """Return a model learned from those images in a folder that have strokes, or full masks.

    The options are those of `segment_folder`, without `model` and `box`.
    """
    if (scribbles is None) == (masks is None):
        raise InputError("Give either --scribbles or --masks to learn from.")
    monitor, job = monitor or Monitor(), Job.of(**options)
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
