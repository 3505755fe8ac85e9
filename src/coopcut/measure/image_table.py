"""An image's measures as people receive them: every frame, with its name and unit, as CSV."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from coopcut._shared.files import PathLike, write_csv
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.io.geometry import Geometry
from coopcut.io.images import Image
from coopcut.measure.regions import Columns
from coopcut.measure.table import Measurements, measure_objects

DIGITS = 8
Table = Mapping[str, Any]  # From each column's name to its array or list.


@dataclass(frozen=True, eq=False)
class ImageMeasurements:
    """The tables of all of an image's frames.

    Attributes
    ----------
    objects, branches
        As in `Measurements`, with the columns `image`, `frame` and `unit` too.
    frames
        Each frame's own measurements.
    """

    objects: Columns
    branches: Columns
    frames: list[Measurements]


def measure_image(
    labels: np.ndarray,
    like: Image | Geometry,
    name: str = "",
    *,
    each_piece: bool | None = None,
    diameter_classes: Sequence[float] = (),
    monitor: Monitor | None = None,
) -> ImageMeasurements:
    """Apply `measure_objects` to each frame of a mask, in its image's unit.

    Parameters
    ----------
    labels
        Shaped as the image without its channels.
    like
        The image or, for a table with no intensities, its geometry.
    name
        For the column `image`.
    each_piece
        By default, a mask with one label gets a row for each connected piece, and one with several
        a row for each label.
    diameter_classes
        As for `measure_objects`.
    monitor
        Receives progress, and can cancel between frames.

    Returns
    -------
    ImageMeasurements
    """
    monitor, geometry = monitor or Monitor(), like.geometry if isinstance(like, Image) else like
    if each_piece is None:
        each_piece = len(labels_in(labels)) < 2
    indices: Sequence[Any] = range(len(labels)) if "T" in geometry.axes else [...]
    frames: list[Measurements] = []
    for index in indices:
        monitor.report("Measuring", len(frames) / len(indices))
        found = measure_objects(
            labels[index],
            geometry.spacing,
            image=like.data[index] if isinstance(like, Image) else None,
            each_piece=each_piece,
            diameter_classes=diameter_classes,
        )
        frames.append(found)

    objects = named_rows([it.objects for it in frames], name, geometry)
    return ImageMeasurements(
        objects, named_rows([it.branches for it in frames], name, geometry), frames
    )


def named_rows(tables: list[Columns], name: str, geometry: Geometry) -> Columns:
    """Return a table for each frame as one, with the image's name, the frame and the unit."""
    frame = np.repeat(np.arange(len(tables)), [len(table["label"]) for table in tables])
    columns = {"image": np.full(len(frame), name, object), "frame": frame}
    if "T" in geometry.axes and geometry.frame_interval:
        columns["seconds"] = frame * geometry.frame_interval
    columns |= {key: np.concatenate([table[key] for table in tables]) for key in tables[0]}
    return columns | {"unit": np.full(len(frame), unit_of(geometry), object)}


def unit_of(geometry: Geometry) -> str:
    """Return the unit that lengths are in."""
    return geometry.unit or ("pixel" if set(geometry.spacing or [1]) == {1} else "unknown")


def write_table(path: PathLike, tables: Sequence[Table]) -> None:
    """Write tables one below the other, as CSV. A cell with no value is left empty.

    Parameters
    ----------
    path
        A file already there is replaced.
    tables
        Such as `Measurements.objects`. They may differ in their columns.
    """
    write_csv(path, table_rows(tables), column_names(tables))


def column_names(tables: Iterable[Table]) -> list[str]:
    """Return every table's columns, with each new one after the one that it follows."""
    names = ["image", "frame", "label"]
    is_used = dict.fromkeys(names, False)
    for own in dict.fromkeys(tuple(table) for table in tables):
        for before, name in zip((None, *own), own, strict=False):
            if name not in is_used:
                names.insert(names.index(before) + 1 if before else 0, name)
            is_used[name] = True
    return [name for name in names if is_used[name]] or names


def table_rows(tables: Iterable[Table]) -> Iterator[dict[str, Any]]:
    for table in map(plain_columns, tables):
        yield from (dict(zip(table, row, strict=True)) for row in zip(*table.values(), strict=True))


def plain_columns(table: Table) -> dict[str, list[Any]]:
    """Return lists of Python values, with floats rounded and None for NaN. Lists are kept."""

    def plain(column: np.ndarray) -> list[Any]:
        if column.dtype.kind != "f":
            return column.tolist()
        return [
            float(f"{value:.{DIGITS}g}") if value == value else None for value in column.tolist()
        ]

    return {name: it if isinstance(it, list) else plain(it) for name, it in table.items()}
