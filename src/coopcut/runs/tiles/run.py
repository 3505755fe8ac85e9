"""Segmenting one stored image of any size into a stored mask."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from coopcut import io
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout
from coopcut.io.encoders.tiff import write_tiff
from coopcut.io.folders import pair_image
from coopcut.measure.export.names import parse_kinds
from coopcut.measure.image_table import measure_image, write_table
from coopcut.runs.job import Job, export_path, input_paths, warn_if_trivial
from coopcut.runs.options import SegmentOptions
from coopcut.runs.tiles import output
from coopcut.runs.tiles.tiled_run import MASK, TiledRun, open_large, staging_for


@dataclass(frozen=True)
class Tiled:
    """The number of tiles and of pieces left out for want of a stroke, and any other files."""

    tiles: int
    left_out: int
    exports: tuple[Path, ...] = ()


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

    Up to `limits.MOST_PIXELS` the image is cut whole, unless `tile` gives the side of a tile or a
    `scheduler` is named. A stopped run resumes.

    Parameters
    ----------
    image, scribbles, initial, locked, overwrite, monitor
        As for `segment_file`.
    out
        The mask to write: `.zarr` or `.tif`.
    export
        "objects" writes the table beside `out`, with a row for each piece.
    tile
        The side of a tile, in pixels.
    workers, memory, scheduler, **options
        As for `segment_folder`.

    Returns
    -------
    Tiled
        The number of tiles, and of pieces that were left out.
    """
    monitor, job, kinds = monitor or Monitor(), Job.of(**options), parse_kinds(export)
    tables, out = tuple(export_path(out, kind) for kind in kinds), Path(out).absolute()
    suffix = io.split_name(out)[1]
    if not suffix.endswith((".zarr", ".tif", ".tiff")):
        raise InputError(
            f"A mask made in tiles cannot be written as {out.name}. End it in .zarr or .tif."
        )
    if kinds not in ((), ("objects",)):
        raise InputError("A mask made in tiles can --export only objects. Crop it for the others.")
    partners = {"scribbles": scribbles, "initial": initial, "mask": locked}
    pair = pair_image(image, scene=job.scene, stack=job.stack, **partners)
    for path in (out, *tables):
        io.check_output(path, input_paths(pair, options), overwrite)
    job.check_guided(scribbles, initial, locked)
    picture, layout = open_large(pair, job)
    staging = staging_for(out)
    if tile is None and not scheduler and layout.grid.size <= limits.MOST_PIXELS:
        whole = job.segment(pair, monitor)
        layout = Layout.of(whole.labels, None, None)
        one_tile = [(layout.grid.whole, whole.labels)]
        mask = output.write_zarr(staging / MASK, one_tile, layout, whole.labels.dtype, whole.image)
        result, picture = Tiled(1, whole.left_out, tables), whole.image
        extremes = [whole.labels.min(), whole.labels.max()]
        objects = measure_image(whole.labels, picture, pair.name).objects if tables else {}
    else:
        run = TiledRun(picture, layout, pair, job, tile, monitor)
        mask = run.write(staging, workers, memory, scheduler, measure=bool(tables))
        result = Tiled(len(run.windows), run.left_out, tables)
        extremes, objects = run.extremes, run.objects
    made = staging / MASK
    if not suffix.endswith(".zarr"):
        made = staging / "mask.ome.tif"
        write_tiff(made, mask, picture.geometry)
    io.check_output(out, (), overwrite)  # It may have appeared meanwhile.
    if out.exists():
        out.rename(staging / "replaced")
    made.rename(out)
    shutil.rmtree(staging)
    for path in tables:
        write_table(path, [objects])
    warn_if_trivial(out.name, *extremes)
    return result
