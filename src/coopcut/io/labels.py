"""Strokes, full masks and starting masks, each read alone. `read_case` reads them together."""

import numpy as np

from coopcut._shared.files import PathLike
from coopcut.io.conventions import ObjectIs, Role, interpret
from coopcut.io.images import Image
from coopcut.io.label_files import LabelFile, fit


def read_strokes(
    path: PathLike, image: Image | None = None, object_is: ObjectIs = None
) -> np.ndarray:
    """Read strokes.

    Parameters
    ----------
    path
        A label image, or a painting in colour.
    image
        Its image, if known. The shapes and grids must agree. The strokes may be painted over
        a copy of it.
    object_is
        Which labels are the object, as for `read_case`.

    Returns
    -------
    numpy.ndarray
        Integers: 0 unlabelled, 1 background, 2 and up objects.
    """
    return read_labels(path, "scribbles", image, object_is)


def read_mask(path: PathLike, image: Image | None = None, object_is: ObjectIs = None) -> np.ndarray:
    """Read a full mask or a truth.

    Parameters
    ----------
    path
        A label image, a picture, probabilities, ImageJ's ROIs or labelme's polygons.
    image
        Its image, if known. The shapes and grids must agree.
    object_is
        Which labels are the object, as for `read_case`.

    Returns
    -------
    numpy.ndarray
        Integers, 0 for background. Other numbers keep their values.
    """
    return read_labels(path, "mask", image, object_is)


def read_initial(
    path: PathLike, image: Image | None = None, object_is: ObjectIs = None
) -> np.ndarray:
    """Read a mask or probability map to refine.

    Parameters
    ----------
    path
        Any file that `read_mask` reads.
    image
        Its image, if known. The shapes and grids must agree.
    object_is
        Which labels are the object, as for `read_case`.

    Returns
    -------
    numpy.ndarray
        Labels or probabilities, as `segment` takes for `initial`.
    """
    return read_labels(path, "initial", image, object_is)


def read_labels(
    path: PathLike, role: Role, image: Image | None = None, object_is: ObjectIs = None
) -> np.ndarray:
    """Return a file's labels for any role."""
    shape = dict(zip(image.geometry.axes, image.mask_shape, strict=True)) if image else None
    return interpret(fit(LabelFile.read(path, shape), image), role, image, object_is).values
