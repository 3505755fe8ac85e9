"""Training a model from files."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Unpack

from coopcut import io
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import counted
from coopcut.inputs.raw_image import make_correction
from coopcut.io.images import read_header
from coopcut.io.labels import read_labels
from coopcut.io.listing import is_folder
from coopcut.learning.model import Model
from coopcut.measure.classes import read_classes
from coopcut.runs.job import Job, frames_of, layout_of
from coopcut.runs.options import TrainOptions
from coopcut.training.examples import Example
from coopcut.training.fit import check_sources, fit_model
from coopcut.training.shape_masks import NamedMask

LOG = logging.getLogger(__name__)


def train_folder(
    images: PathLike | None = None,
    *,
    scribbles: PathLike | None = None,
    masks: PathLike | None = None,
    shapes: PathLike | None = None,
    start: Model | PathLike | None = None,
    monitor: Monitor | None = None,
    **options: Unpack[TrainOptions],
) -> Model:
    """Learn a model from those images in a folder that have strokes or full masks.

    Parameters
    ----------
    images
        A folder, or one image. It may be left out to learn shapes alone.
    scribbles, masks
        Folders of strokes and of masks, paired with the images by name. Either will do.
    shapes
        A folder of masks whose shapes to learn.
    start
        An earlier model or its file, whose tuned networks and shapes to go on from.
    monitor
        Gets the progress, and can cancel.
    **options
        As for `segment_folder`, without `model` and `box`.

    Returns
    -------
    Model
        For `segment`, `segment_folder` or `Model.save`.
    """
    monitor, job = monitor or Monitor(), Job.of(**options)
    check_sources(images, scribbles, masks, shapes)
    start = start if isinstance(start, Model | None) else Model.load(start)
    examples = [] if images is None else _read_examples(images, scribbles, masks, job, monitor)
    named = None if shapes is None else _read_shapes(shapes, job, monitor)
    correction = make_correction(job.color_map, job.reference)
    return fit_model(examples, named, correction, job.settings, monitor, start)


def shape_files(shapes: PathLike) -> list[Path]:
    return io.find_images(shapes) if is_folder(shapes) else [Path(shapes)]


def _read_shapes(shapes: PathLike, job: Job, monitor: Monitor) -> Iterator[NamedMask]:
    paths = shape_files(shapes)
    for index, path in enumerate(paths):
        monitor.report("Reading shapes", 0.1 * index / len(paths))
        _, source, order = read_header(path)
        spacing = order.geometry(source).with_spacing(job.spacing).spacing
        yield str(path), read_labels(path, "training", None, job.chosen_objects), spacing


def _read_examples(
    images: PathLike, scribbles: PathLike | None, masks: PathLike | None, job: Job, monitor: Monitor
) -> list[Example]:
    pairing = io.pair_folders(
        images,
        scene=job.scene,
        stack=job.stack,
        channels=job.channels,
        scribbles=scribbles,
        training=masks,
    )
    if pairing.problems:
        raise InputError("\n".join(dict.fromkeys(message for _, message in pairing.problems)))
    pairs = [pair for pair in pairing.pairs if pair.partners]
    if not pairs:
        raise InputError(f"No file in {scribbles or masks} has the stem of an image in {images}.")

    pictures, examples, painted = [], [], set[int]()
    for index, pair in enumerate(pairs):
        monitor.report("Reading", index / len(pairs))
        case = job.read(pair)
        pictures.append(image := case.image)
        _check_alike(image, pictures[0])
        for note in case.notes:
            LOG.info(note)
        painted.update(() if case.scribbles is None else labels_in(case.scribbles))
        stored = read_classes(pair.partners["training"]) if case.mask is not None else None
        classes = stored.of_label if stored else None
        # An empty mask is an example of background, but empty strokes say nothing.
        examples += [
            Example(frame, strokes, mask, classes=classes, **layout_of(image))
            for frame, strokes, mask in frames_of(image, case.scribbles, case.mask)
            if mask is not None or strokes.any()
        ]
    if not examples:
        raise InputError(f"The files in {scribbles} have no strokes. Paint some.")
    if all(example.mask is None for example in examples):
        job.check_strokes(sorted(painted), scribbles)
    return examples


def _check_alike(image: io.Image, first: io.Image) -> None:
    def kind(picture: io.Image) -> str:
        channels = counted(picture.channels_last.shape[-1], "channel")
        return f"{len(picture.geometry.spatial_axes)}-D with {channels}"

    if kind(image) != kind(first):
        raise InputError(
            f"{image.path} is {kind(image)}, but {first.path} is {kind(first)}. "
            "Train on images of one kind."
        )
