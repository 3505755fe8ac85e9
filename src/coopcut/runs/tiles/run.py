"""Segmenting one stored image of any size into a stored mask."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Unpack

from coopcut import io
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.progress import Monitor
from coopcut.io.encoders.tiff import write_tiff
from coopcut.io.folders import pair_image
from coopcut.measure.classes import classes_path, replace_classes
from coopcut.measure.export.writer import table_of
from coopcut.measure.spreadsheet import as_text, column_names, write_texts
from coopcut.runs.job import Job, export_path, input_paths, warn_if_trivial
from coopcut.runs.options import SegmentOptions
from coopcut.runs.resources import Resources
from coopcut.runs.tiles import output
from coopcut.runs.tiles.tiled_run import MASK, TiledRun, open_large, staging_for


@dataclass(frozen=True)
class Tiled:
    """How many tiles, and pieces left out for want of a stroke, any other files, and notes."""

    tiles: int
    left_out: int
    exports: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()


def segment_large(
    image: PathLike,
    out: PathLike,
    *,
    scribbles: PathLike | None = None,
    initial: PathLike | None = None,
    locked: PathLike | None = None,
    export: str | Iterable[str] = (),
    tile: int | None = None,
    workers: int | None = None,
    memory: float | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    monitor: Monitor | None = None,
    **options: Unpack[SegmentOptions],
) -> Tiled:
    """Segment a Zarr, tiled TIFF or .npy of any size, into an OME-Zarr or a tiled TIFF.

    Up to `limits.MAX_PIXELS` the image is cut whole, unless `tile` gives the side of a tile or a
    `scheduler` is named. A stopped run resumes.

    Parameters
    ----------
    image, scribbles, initial, locked, overwrite, monitor
        As for `segment_file`.
    out
        The mask to write: `.zarr` or `.tif`.
    export
        "objects", "summary" and "sholl" write those tables beside `out`. Each piece gets a row.
    tile
        The side of a tile, in pixels.
    workers, memory, scheduler, **options
        As for `segment_folder`.

    Returns
    -------
    Tiled
        The number of tiles, and of pieces that were left out.
    """
    monitor, job = monitor or Monitor(), Job.of(out, **options)
    kinds = job.measuring.exports(export, for_one=True)
    tables, out = tuple(export_path(out, kind) for kind in kinds), Path(out).absolute()
    suffix = io.split_name(out)[1]
    if not suffix.endswith((".zarr", ".tif", ".tiff")):
        raise InputError(
            f"A mask made in tiles cannot be written as {out.name}. End it in .zarr or .tif."
        )
    if not {*kinds} <= {"objects", "summary", "sholl"}:
        raise InputError(
            "A mask made in tiles can --export only objects, summary and sholl. "
            "Crop it for the others."
        )
    partners = {"scribbles": scribbles, "initial": initial, "mask": locked}
    pair = pair_image(image, scene=job.scene, stack=job.stack, channels=job.channels, **partners)
    job = replace(job, measuring=job.measuring.for_image(pair))
    for path in (out, *tables, classes_path(out)):
        io.check_output(path, [*input_paths(pair, options), *job.measuring.files], overwrite)
    job.check_guided(scribbles, initial, locked)
    picture, layout = open_large(pair, job)
    staging = staging_for(out)
    if tile is None and not scheduler and layout.grid.size <= limits.MAX_PIXELS:
        whole = job.segment(pair, monitor)
        levels = output.new_pyramid(
            staging / MASK, whole.labels.shape, whole.labels.dtype, whole.image
        )
        for index, level in enumerate(levels):
            level[...] = whole.labels[..., :: 2**index, :: 2**index]
        mask = levels[0]
        result, picture = Tiled(1, whole.left_out, tables, whole.notes), whole.image
        extremes = [whole.labels.min(), whole.labels.max()]
        classes = whole.classes
        measure = partial(job.measuring.measure, whole.labels, picture, pair.name, classes)
        measured, text = measure() if tables else None, None
    else:
        run = TiledRun(picture, layout, pair, job, tile, monitor)
        mask = run.write(staging, Resources(workers, memory, scheduler), measure=bool(tables))
        result = Tiled(len(run.windows), run.left_out, tables, run.notes)
        extremes, classes = run.extremes, run.classes
        measured, text = (run.measured, run.objects_text) if tables else (None, None)
    made = staging / MASK
    if not suffix.endswith(".zarr"):
        made = staging / "mask.ome.tif"
        write_tiff(made, mask, picture.geometry)
    io.check_output(out, (), overwrite)  # It may have appeared meanwhile.
    if out.exists():
        out.rename(staging / "replaced")
    made.rename(out)
    shutil.rmtree(staging)
    replace_classes(out, classes)
    for kind, path in zip(kinds, tables, strict=True):
        assert measured is not None
        table = table_of(measured, kind)
        own = text if text and kind == "objects" else as_text(table)
        write_texts(path, column_names([table]), [own])
    warn_if_trivial(out.name, *extremes)
    return result
