"""The one function that measures a mask, and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from skimage.measure import label as connected_pieces

from coopcut._shared.errors import InputError
from coopcut.measure.neighbors import pixel_size
from coopcut.measure.regions import Columns, Regions, perimeters
from coopcut.measure.skeleton.centerlines import Skeleton, find_skeleton

BRANCH_KINDS = np.array(["junction to junction", "junction to tip", "tip to tip", "loop"])


@dataclass(frozen=True)
class Measurement:
    """One object in brief.

    Attributes
    ----------
    label, pieces, pixels
        Its value in the mask, and how many connected pieces and pixels it has.
    size, length
        Its area or volume, and its skeleton's length, in the spacing's unit.
    """

    label: int
    pieces: int
    pixels: int
    size: float
    length: float


@dataclass(frozen=True, eq=False)
class Measurements(Sequence[Measurement]):
    """The tables of one mask. It is also a sequence, with a `Measurement` for each object.

    A table maps column names to arrays, as `pandas.DataFrame` and napari's features take them.

    Attributes
    ----------
    objects, branches
        A row for each object, and for each branch of a skeleton.
    skeleton
        The centre lines.
    """

    objects: Columns
    branches: Columns
    skeleton: Skeleton

    def __len__(self) -> int:
        return len(self.objects["label"])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        names = ("label", "pieces", "pixels", "area", "skeleton_length")
        return Measurement(*(self.objects[name][index].item() for name in names))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)


def measure_objects(
    labels: ArrayLike,
    spacing: Sequence[float] | None = None,
    *,
    image: ArrayLike | None = None,
    each_piece: bool = False,
    diameter_classes: Sequence[float] = (),
) -> Measurements:
    """Measure each object of a mask: its size, shape, intensity and skeleton.

    Parameters
    ----------
    labels : ([planes,] rows, columns) integers or booleans
        0 is background, and each other value is an object.
    spacing
        The size of a pixel along each axis. Every length is in its unit.
    image : shaped as `labels`, with or without a last axis of channels
        With it, the table has intensities.
    each_piece
        Whether each connected piece of a label gets a row of its own, numbered in `piece`.
    diameter_classes
        Rising diameters that part the skeleton's length into classes, with a column for each.

    Returns
    -------
    Measurements
        In order of label.

    Notes
    -----
    Centroids and axes are those of `skimage.measure.regionprops`, and the perimeter is Crofton's.
    The skeleton ends one radius short of a tip. Holes narrower than the object and side branches
    shorter than about its width are ignored. A round object has no skeleton, and its
    `mean_diameter` is that of the largest disc or ball within it.

    Examples
    --------
    >>> labels = np.zeros((20, 120), np.uint8)
    >>> labels[8:13, 10:115] = 2
    >>> table = measure_objects(labels, spacing=(0.5, 0.5)).objects
    >>> [table[name].round(1).item() for name in ("area", "skeleton_length", "mean_diameter")]
    [131.2, 50.0, 2.5]
    """
    check_diameter_classes(diameter_classes)
    labels = np.asarray(labels)
    sizes = pixel_size(labels.shape, spacing)
    numbers, values, pieces = number_objects(labels, each_piece)
    regions, padded = Regions(numbers, len(values), sizes), np.pad(numbers, 1)
    area, perimeter = regions.pixels * sizes.prod(), perimeters(padded, len(values), sizes)
    names = {"label": values}
    if each_piece:
        names["piece"] = np.arange(1, len(values) + 1) - np.searchsorted(values, values)
    objects = names | {"area": area, **regions.moments(), "perimeter": perimeter}
    if image is not None:
        objects |= regions.intensities(_with_channels(np.asarray(image), labels.shape))

    widths = np.concatenate([[0], 2 * area / perimeter / sizes.min()])
    skeleton, widest = find_skeleton(padded, sizes, widths)
    branches = _branch_table(skeleton)
    objects |= _skeleton_columns(skeleton, branches, widest[1:])
    objects |= _length_by_diameter(skeleton, len(values), diameter_classes)
    objects |= {"pixels": regions.pixels, "pieces": pieces}
    order = np.argsort(skeleton.labels, kind="stable")
    branches = {name: column[skeleton.labels - 1] for name, column in names.items()} | branches
    skeleton = replace(skeleton, labels=branches["label"])
    return Measurements(objects, {name: rows[order] for name, rows in branches.items()}, skeleton)


def number_objects(
    labels: np.ndarray, each_piece: bool = False
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the objects numbered from 1 in order of label, their labels and their piece counts."""
    if labels.dtype.kind == "f" and not (np.isfinite(labels) & (labels == labels.round())).all():
        raise InputError("The mask has values that are not whole numbers. Threshold it first.")
    whole = labels.astype(np.int64) if labels.dtype.kind == "f" else labels
    pieces, count = connected_pieces(whole, return_num=True)
    piece_labels = np.zeros(count + 1, np.int64)
    piece_labels[pieces] = whole
    values, object_of, counts = np.unique(piece_labels[1:], return_inverse=True, return_counts=True)
    if each_piece:
        order = np.argsort(object_of, kind="stable")
        values, object_of, counts = values[object_of[order]], order.argsort(), np.ones(count, int)
    return np.concatenate([[0], object_of + 1]).astype(np.int32)[pieces], values, counts


def check_diameter_classes(limits: Sequence[float]) -> None:
    if not (np.diff([0, *limits, np.inf]) > 0).all():
        raise InputError(f"Diameter classes must be positive and rise, unlike {list(limits)}.")


def _with_channels(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    if shape not in (image.shape, image.shape[:-1]):
        raise InputError(
            f"The image has shape {image.shape} and the mask {shape}. They must be the same, "
            "but for a last axis of channels."
        )
    return image[..., None] if image.shape == shape else image


def _ratio(top: np.ndarray, bottom: np.ndarray, otherwise: ArrayLike = np.nan) -> np.ndarray:
    return np.where(bottom > 0, top / np.where(bottom > 0, bottom, 1), otherwise)


def _branch_table(skeleton: Skeleton) -> Columns:
    runs, positions = skeleton.runs, skeleton.points * skeleton.spacing
    length = runs.reduce(np.add, skeleton.point_lengths)
    is_loop = skeleton.ends[0] == skeleton.ends[1]
    chord = np.linalg.norm(positions[runs.last] - positions[runs.first], axis=1) * ~is_loop
    weighted = runs.reduce(np.add, skeleton.point_lengths * skeleton.diameters)
    columns = {
        "kind": BRANCH_KINDS[np.where(is_loop, -1, skeleton.is_tip.sum(axis=0))],
        "length": length,
        "mean_diameter": _ratio(weighted, length, skeleton.diameters[runs.first]),
        "chord": chord,
        "tortuosity": _ratio(length, chord),
    }
    for end, points in (("start", runs.first), ("end", runs.last)):
        along = zip("zyx"[-positions.shape[1] :], positions[points].T, strict=True)
        columns |= {f"{end}_{axis}": values for axis, values in along}
    return columns


def _skeleton_columns(skeleton: Skeleton, branches: Columns, widest: np.ndarray) -> Columns:
    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(skeleton.labels - 1, values, len(widest)).astype(float)

    lengths, chords = branches["length"], branches["chord"]
    _, once = np.unique(skeleton.ends[skeleton.is_junction], return_index=True)
    junction_labels = np.stack([skeleton.labels] * 2)[skeleton.is_junction][once]
    return {
        "skeleton_length": total(lengths),
        "mean_diameter": _ratio(total(lengths * branches["mean_diameter"]), total(lengths), widest),
        "tips": total(skeleton.is_tip.sum(axis=0)).astype(int),
        "branch_points": np.bincount(junction_labels - 1, minlength=len(widest)),
        "tortuosity": _ratio(total(lengths * (chords > 0)), total(chords)),
    }


def _length_by_diameter(skeleton: Skeleton, count: int, limits: Sequence[float]) -> Columns:
    if not len(limits):
        return {}
    lengths = np.zeros((len(limits) + 1, count))
    cells = np.digitize(skeleton.diameters, limits), skeleton.labels[skeleton.runs.run_of] - 1
    np.add.at(lengths, cells, skeleton.point_lengths)
    names = [f"{low:g}_to_{high:g}" for low, high in zip([0, *limits], limits, strict=False)]
    names.append(f"over_{limits[-1]:g}")
    return {f"length_at_diameter_{name}": row for name, row in zip(names, lengths, strict=True)}
