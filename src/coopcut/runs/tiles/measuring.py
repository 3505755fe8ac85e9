"""The tables of a mask that is too large to hold. Each piece is measured whole, in its own box."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import ceil, prod
from pathlib import Path

import numpy as np

from coopcut import io
from coopcut._numerics.grid import Grid, Window, shape_of, windows_of
from coopcut._shared.errors import InputError
from coopcut.measure.classes import Classes, renamed
from coopcut.measure.image_table import (
    ImageMeasurements,
    lit_field_for,
    measure_image,
    named_rows,
)
from coopcut.measure.masks import Mask, find_class
from coopcut.measure.numbered import piece_numbers
from coopcut.measure.options import MeasureOptions
from coopcut.measure.regions import Columns
from coopcut.measure.spreadsheet import TableText, as_text, stacked
from coopcut.measure.totals import DRAWN, LIT, WHOLE, summarize
from coopcut.runs.measure_request import MeasureRequest
from coopcut.runs.tiles.components import Pieces
from coopcut.runs.tiles.passes import Answer, Passes
from coopcut.runs.tiles.planes import Reader
from coopcut.runs.tiles.tiling import LazyImage, corner_of, read_window

MAX_SHARED_BOX = 250_000  # A longer piece's box may hold many others, so they are left out.
MAX_BOX = 16_000_000  # In pixels. A piece that needs more gets only its area.
PARTS_REACH = {2: 1024, 3: 64}  # In pixels: how far from an object its parts are looked for.
ROWS_AT_ONCE = 20_000
MEASURING, SHOLL = "Measuring", "sholl:"
NAMING = ("image", "frame", "unit", "piece")


@dataclass(frozen=True, eq=False)
class TiledRegion:
    """`at` gives the region within a window, or None where the whole image is measured."""

    name: str
    at: Callable[[Window], np.ndarray | None]

    @classmethod
    def of(
        cls, request: MeasureRequest, picture: io.Image, image: LazyImage, passes: Passes
    ) -> "TiledRegion":
        region = request.read_region(picture)
        if not isinstance(region, str):
            drawn = np.broadcast_to(region, image.grid.shape)
            return cls(DRAWN, lambda window: drawn[window] != 0)
        if (field := lit_field_for(region, picture, partial(_sample, image, passes))) is None:
            return cls(WHOLE, lambda window: None)

        def lit_at(window: Window) -> np.ndarray:
            planes, rows, columns = (range(part.start, part.stop) for part in window)
            return np.repeat(field.at(rows, columns)[None], len(planes), axis=0)

        return cls(LIT, lit_at)

    def clipping(self, window: Window) -> Callable[..., np.ndarray]:
        inside = self.at(window)
        return np.asarray if inside is None else partial(np.multiply, inside)

    def pixels(self, window: Window) -> int:
        inside = self.at(window)
        return (
            prod(span.stop - span.start for span in window) if inside is None else int(inside.sum())
        )


def _sample(image: LazyImage, passes: Passes, step: int) -> np.ndarray:
    """Have the workers read every so many rows and columns, for which every chunk is unpacked."""
    answers = passes.run(MEASURING, lambda at: partial(_sample_tile, image, at, step)).answers
    (depth, *sides), first = image.grid.shape, answers[0]["pixels"]
    small = np.empty((depth, *(ceil(side / step) for side in sides), first.shape[-1]), first.dtype)
    for (planes, *spans), answer in zip(passes.windows, answers, strict=True):
        rows, columns = (slice(ceil(it.start / step), ceil(it.stop / step)) for it in spans)
        small[planes, rows, columns] = answer["pixels"]
    return small


def _sample_tile(image: LazyImage, window: Window, step: int) -> Answer:
    _, top, left = corner_of(window)
    return {"pixels": image.raw(window)[:, -top % step :: step, -left % step :: step]}


def check_measurable(request: MeasureRequest, picture: io.Image) -> None:
    """Refuse, before any tile is cut, what could not be measured afterwards."""
    if request.other_masks:
        raise InputError(
            "An image that is cut in tiles cannot be measured with another mask. Segment it "
            "first, and then give both masks to `coopcut measure`."
        )
    request.open_intensities(picture)


def measure_pieces(
    passes: Passes,
    image: LazyImage,
    picture: io.Image,
    name: str,
    pieces: Pieces,
    classes: Classes | None,
    each_piece: bool,
    region: TiledRegion,
    request: MeasureRequest,
) -> ImageMeasurements:
    """Return the objects, summary and Sholl profiles, with a row for each piece."""
    options, grid = request.options, image.grid
    classes = renamed(classes, options.class_names) or (Classes() if options.per else None)
    mask = Mask.of(pieces.labels, classes, None)
    labels = pieces.labels.astype(np.int64)
    names = {"label": labels} | ({"piece": piece_numbers(labels)} if each_piece else {})
    names |= mask.class_column(labels)
    per = None if options.per is None else find_class([mask], options.per)[1]
    has_row = np.ones(len(labels), bool) if per is None else names["class"] == per
    is_measured = has_row & ((pieces.stops - pieces.starts).prod(axis=1, dtype=float) <= MAX_BOX)
    # Within a box, each piece has its index plus 1 as its label.
    options = options.model_copy(update={"each_piece": False, "class_names": {}, "per": per})

    numbers, kinds, known = pieces.painted(np.arange(1, len(labels) + 1, dtype=np.uint32)), None, {}
    if classes is not None and per is not None:
        kinds = pieces.painted(np.array(classes.values_of(labels), int))
        known = dict.fromkeys(classes.values_of(mask.values), "") | {**classes.names}

    def crop_for(group: np.ndarray) -> _Crop:
        # With a margin, only the image's edge cuts an object off. Thinning goes by parity.
        margin = 2 if per is None else PARTS_REACH[grid.ndim]
        starts = np.maximum(pieces.starts[group].min(axis=0) - margin, 0) // 2 * 2
        stops = np.minimum(pieces.stops[group].max(axis=0) + margin, grid.shape)
        z, y, x = map(slice, starts.tolist(), stops.tolist())
        box = z, y, x
        # Neighbours come too, or a dent that one makes would be filled as a pinhole.
        is_alone = per is None and len(group) == 1 and prod(shape_of(box)) > MAX_SHARED_BOX
        readers = numbers(box), kinds and kinds(box)
        return _Crop(box, group + 1, is_alone, *readers, known, region.at(box))

    # A tile measures the pieces whose boxes start in it: short ones together, long ones alone.
    sides = np.array(shape_of(passes.windows[0]))
    is_long = (2 * (pieces.stops - pieces.starts) > sides + 1).any(axis=1)
    places = np.ravel_multi_index(tuple((pieces.starts // sides * sides).T), grid.shape)
    ordered = np.flatnonzero(is_measured)[np.argsort(places[is_measured], kind="stable")]
    places = places[ordered]

    def work_for(window: Window) -> partial:
        place = np.ravel_multi_index(corner_of(window), grid.shape)
        own = ordered[slice(*np.searchsorted(places, [place, place + 1]))]
        groups = [own[~is_long[own]], *own[is_long[own], None]]
        crops = [crop_for(group) for group in groups if len(group)]
        return partial(
            _measure_crops, image, picture.channel_names, request.intensities, options, crops
        )

    answers = passes.run(MEASURING, work_for).answers
    size, pixel = "area" if grid.ndim == 2 else "volume", prod(grid.spacing[-grid.ndim :])
    too_large = np.flatnonzero(has_row & ~is_measured)
    tables = [{key: answer[key] for key in answer if SHOLL not in key} for answer in answers]
    if len(too_large) or not any(tables):
        pixels = pieces.pixels[too_large]
        tables.append({"label": too_large + 1, size: pixels * pixel, "pixels": pixels})
        tables[-1]["pieces"] = np.ones(len(too_large), int)
    profiles = [
        {key[len(SHOLL) :]: answer[key] for key in answer if SHOLL in key} for answer in answers
    ]

    def named(table: Columns) -> Columns:
        index = table.pop("label") - 1
        order = np.lexsort((index, labels[index]))
        table = {column: values[index] for column, values in names.items()} | table
        return named_rows(
            [{column: values[order] for column, values in table.items()}], name, picture.geometry
        )

    objects, unassigned = named(stacked(tables)), {}
    for part in (value for value in mask.class_names if per not in (None, value)):
        assigned = np.nansum(objects.get(f"pixels_{part}", 0))
        unassigned[part] = int(pieces.pixels[names["class"] == part].sum() - assigned)
    summary = summarize(
        name,
        objects,
        picture.geometry,
        region.name,
        sum(map(region.pixels, passes.windows)),
        [mask],
        per,
        unassigned,
    )
    sholl = named(stacked(profiles)) if any(profiles) else {}
    return ImageMeasurements(objects, {}, [], summary, sholl, None)


def text_of(table: Columns, passes: Passes) -> TableText:
    """Have the workers put a table's rows into words."""

    def work_for(rows: Window) -> partial:
        return partial(_lines, {name: column[rows[2]] for name, column in table.items()})

    parts = windows_of(Grid((1, 1, len(table["label"]) or 1)), (1, 1, ROWS_AT_ONCE))
    lines = passes.run(MEASURING, work_for, parts, resumes=False).joined("lines")
    return {"columns": list(table), "lines": lines.tobytes().decode()}


def _lines(table: Columns) -> Answer:
    return {"lines": np.frombuffer(as_text(table)["lines"].encode(errors="backslashreplace"), "u1")}


@dataclass(frozen=True, eq=False)
class _Crop:
    """The pieces in a box, by their numbers and classes. Those that are `wanted` get a row."""

    box: Window
    wanted: np.ndarray
    is_alone: bool
    numbers: Reader
    kinds: Reader | None
    class_names: dict[int, str]
    region: np.ndarray | None

    def read(self) -> tuple[np.ndarray, Classes | None]:
        labels = self.numbers()
        if self.kinds is None:
            return labels * (labels == self.wanted[0]) if self.is_alone else labels, None
        present, places = np.unique(labels[labels > 0], return_index=True)
        of_label = zip(present.tolist(), self.kinds()[labels > 0][places].tolist(), strict=True)
        return labels, Classes(dict(of_label), self.class_names)


def _measure_crops(
    image: LazyImage,
    channel_names: tuple[str, ...],
    intensities: dict[str, Path],
    options: MeasureOptions,
    crops: list[_Crop],
) -> Answer:
    """Return the columns of the wanted pieces, and those of their Sholl profiles."""
    grid, tables, profiles = image.grid, [], []
    geometry = io.Geometry("ZYX"[-grid.ndim :], tuple(grid.spacing[-grid.ndim :]))
    others = {name: io.open_image(path).data for name, path in intensities.items()}
    for crop in crops:
        labels, classes = crop.read()
        shape = labels.shape[-grid.ndim :]
        pixels = image.raw(crop.box).reshape(*shape, -1)
        found = measure_image(
            labels.reshape(shape),
            io.Image(pixels, geometry, image.path, channel_names=channel_names),
            classes=classes,
            intensities={
                name: read_window(data, grid, crop.box).reshape(*shape, -1)
                for name, data in others.items()
            },
            region="whole" if crop.region is None else crop.region.reshape(shape),
            **dict(options),
        )
        corner = np.multiply(corner_of(crop.box), grid.spacing)[-grid.ndim :]
        for axis, start in zip("zyx"[-grid.ndim :], corner, strict=True):
            for name in (
                column for column in found.objects if column.startswith(f"centroid_{axis}")
            ):
                found.objects[name] += start
        found.objects.pop("class", None)
        tables.append(_rows_of(found.objects, crop.wanted))
        profiles.append(_rows_of(found.sholl, crop.wanted))
    return stacked(tables) | {SHOLL + name: column for name, column in stacked(profiles).items()}


def _rows_of(table: Columns, labels: np.ndarray) -> Columns:
    """Return some rows, in types that are stored without pickle."""
    is_wanted = np.isin(table.get("label", []), labels)
    return {
        name: column[is_wanted].astype(str if column.dtype == object else column.dtype)
        for name, column in table.items()
        if name not in NAMING
    }
