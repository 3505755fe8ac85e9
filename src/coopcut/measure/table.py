"""The one function that measures a mask, and its tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coopcut.measure.border import touches_border, touches_edge_of
from coopcut.measure.hulls import hull_pixels
from coopcut.measure.neighbors import pixel_size
from coopcut.measure.numbered import Numbered
from coopcut.measure.options import MeasureOptions
from coopcut.measure.regions import Channels, Columns, Regions, channels_of, perimeters, size_column
from coopcut.measure.skeleton.centerlines import Skeleton, find_skeleton
from coopcut.measure.skeleton.columns import branch_table, length_by_diameter, skeleton_columns

SHAPE_COLUMNS = {2: ("area", "perimeter", "circularity"), 3: ("volume", "surface", "sphericity")}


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
    rows
        Shaped as the mask: 1 plus the row of each pixel's object, or 0 where there is none.
    """

    objects: Columns
    branches: Columns
    skeleton: Skeleton
    rows: np.ndarray

    def __len__(self) -> int:
        return len(self.objects["label"])

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return [self[row] for row in range(len(self))[index]]
        names = ("label", "pieces", "pixels", size_column(self.objects), "skeleton_length")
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
    limits = MeasureOptions.of(diameter_classes=diameter_classes).diameter_classes
    labels = np.asarray(labels)
    sizes = pixel_size(labels.shape, spacing)
    channels = {} if image is None else channels_of(image, labels.shape)
    return measure_numbered(Numbered.of(labels, each_piece), sizes, channels, limits)


def measure_numbered(
    numbered: Numbered,
    spacing: np.ndarray,
    channels: Channels,
    diameter_classes: Sequence[float] = (),
    region: np.ndarray | None = None,
    adjust: Callable[[Skeleton], Skeleton] | None = None,
    bridges: np.ndarray | None = None,
) -> Measurements:
    """Measure objects that lie within any region.

    Their skeleton also runs through numbered `bridges`, and `adjust` changes it first.
    """
    numbers, count = numbered.numbers, len(numbered)
    regions, padded = Regions(numbers, count, spacing), np.pad(numbers, 1)
    size, outline = regions.pixels * spacing.prod(), perimeters(padded, count, spacing)
    size_name, outline_name, roundness_name = SHAPE_COLUMNS[numbers.ndim]
    objects = numbered.names | {size_name: size, **regions.moments(), outline_name: outline}
    roundness = 4 * np.pi * size / outline**2
    if numbers.ndim == 3:
        roundness = np.cbrt(36 * np.pi * size**2) / outline
    # An object one pixel wide has no variance across it.
    major, minor = (
        objects[f"{kind}_axis_length"].clip(spacing.min()) for kind in ("major", "minor")
    )
    objects |= {
        roundness_name: roundness.clip(max=1),
        "aspect_ratio": major / minor,
        "solidity": regions.pixels / hull_pixels(regions, numbers.shape),
    }
    objects |= regions.intensities(channels)

    widths = np.concatenate([[0], 2 * size / outline / spacing.min()])
    padded = padded if bridges is None else np.pad(numbers + bridges, 1)
    skeleton, widest = find_skeleton(padded, spacing, widths)
    skeleton = adjust(skeleton) if adjust else skeleton
    branches = branch_table(skeleton)
    objects |= skeleton_columns(skeleton, branches, widest[1:])
    objects |= length_by_diameter(skeleton, count, diameter_classes)
    for axis, touches in zip("zyx"[-numbers.ndim :], touches_border(numbers, count).T, strict=True):
        objects[f"touches_border_{axis}"] = touches
    if region is not None:
        objects["touches_region_edge"] = touches_edge_of(region, numbers, count)
    objects |= {"pixels": regions.pixels, "pieces": numbered.pieces}

    order = np.argsort(skeleton.labels, kind="stable")
    branches = {
        name: column[skeleton.labels - 1] for name, column in numbered.names.items()
    } | branches
    skeleton = replace(skeleton, labels=branches["label"])
    branches = {name: column[order] for name, column in branches.items()}
    return Measurements(objects, branches, skeleton, numbers.astype(np.min_scalar_type(count)))
