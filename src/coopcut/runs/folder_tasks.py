"""The work on one image of a folder. It gives what to write, or the reason why not."""

import shutil
import time
from dataclasses import dataclass, replace
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from coopcut import io
from coopcut._shared.errors import Cancelled, DiskFull, InputError
from coopcut._shared.progress import Monitor
from coopcut.io.images import is_too_large
from coopcut.measure.classes import Classes
from coopcut.measure.spreadsheet import TableText, as_text
from coopcut.runs.job import Job
from coopcut.runs.measure_request import MeasureRequest
from coopcut.runs.overlay import overlay, sparse_overlay
from coopcut.runs.plots import plottable
from coopcut.runs.resources import Resources
from coopcut.runs.runner import WorkerLost
from coopcut.runs.summary import Row, describe, with_measures

if TYPE_CHECKING:
    from coopcut.measure.image_table import ImageMeasurements

MaskFormat = Literal["auto", "png", "tiff", "nifti", "npy"]
SUFFIXES = {"png": ".png", "tiff": ".tif", "nifti": ".nii.gz", "npy": ".npy"}
MeasuredMask = tuple[Row, "ImageMeasurements", dict[str, Any], Classes | None]


@dataclass(frozen=True)
class Answer:
    row: Row
    tables: dict[str, Any]
    classes: Classes | None
    content: bytes
    picture: bytes


def cut_whole(
    job: Job, pair: io.Pair, format: MaskFormat, request: MeasureRequest | None = None
) -> Answer | str:
    """Segment and measure an image. This runs on a worker, and writes nothing."""
    began, job = time.perf_counter(), replace(job, measuring=request or job.measuring)
    try:
        result = job.segment(pair, Monitor())
        suffix = SUFFIXES.get(format) or io.mask_suffix(result.labels, result.image)
        content = io.encode_mask(result.labels, suffix, result.image)
        measured = job.measuring.measure(result.labels, result.image, pair.name, result.classes)
        row, picture = describe(pair.name, result, measured), overlay(result.image, result.labels)
    except Exception as error:
        return explain(error)
    row.mask, row.seconds = pair.stem + suffix, round(time.perf_counter() - began, 3)
    return Answer(row, stored_tables(measured), result.classes, content, picture)


def stored_tables(
    measured: "ImageMeasurements", objects: TableText | None = None
) -> dict[str, Any]:
    """Return what the record keeps of an image's tables. The objects may be text already."""
    return {
        "objects": objects or as_text(measured.objects),
        "sholl": as_text(measured.sholl),
        "plots": plottable(measured.summary, measured.objects),
    }


def needs_tiles(job: Job, pair: io.Pair) -> bool:
    try:
        return is_too_large(pair.image, job.channel_axis, job.stack)
    except InputError:
        return False  # Its worker will say what is wrong.


def cut_in_tiles(
    job: Job, pair: io.Pair, format: MaskFormat, out: Path, resources: Resources, monitor: Monitor
) -> Answer | str:
    """Segment and measure an image on all the workers."""
    from coopcut.io.encoders.tiff import write_tiff
    from coopcut.runs.tiles.tiled_run import TiledRun, open_large, staging_for  # It imports Zarr.

    began, name, file = time.perf_counter(), pair.stem + SUFFIXES["tiff"], BytesIO()
    if format not in ("auto", "tiff"):
        return f"It is cut in tiles, and cannot be written as {format}. Give --format tiff."
    try:
        image, layout = open_large(pair, job)
        run = TiledRun(image, layout, pair, job, None, monitor)
        mask = run.write(staging_for(out / name), resources, measure=True)
        write_tiff(file, mask, image.geometry)
        picture = sparse_overlay(image, mask)
        shutil.rmtree(staging_for(out / name))
    except (Cancelled, DiskFull):
        raise
    except Exception as error:
        return explain(error)
    row = with_measures(Row(pair.name, "ok"), run.measured, job.full_settings().split)
    row.mask, row.seconds, row.left_out = name, round(time.perf_counter() - began, 3), run.left_out
    notes = list(run.notes)
    if row.skeleton_length is None and row.objects:
        notes.append(f"{pair.name} has objects too large to measure, which get only their area.")
    row.note = " ".join(notes)
    tables = stored_tables(run.measured, run.objects_text)
    return Answer(row, tables, run.classes, file.getvalue(), picture)


def measure_in_tiles(
    job: Job, pair: io.Pair, mask: Path, resources: Resources, monitor: Monitor
) -> MeasuredMask:
    """Measure a large image's mask as its file has it: as a locked mask with no strokes."""
    from coopcut.runs.tiles.tiled_run import TiledRun, open_large, staging_for  # It imports Zarr.

    settings = job.full_settings()
    job = replace(job, model=None, box=None, object_is="all", settings=settings.model_dump())
    locked = replace(pair, partners={"mask": mask.absolute()})
    run = TiledRun(*open_large(pair, job), locked, job, None, monitor)
    run.write(staging_for(mask), resources, measure=True)
    shutil.rmtree(staging_for(mask))
    row = with_measures(Row(pair.name, "ok"), run.measured, settings.split)
    return row, run.measured, stored_tables(run.measured, run.objects_text), run.classes


def explain(error: BaseException) -> str:
    if isinstance(error, WorkerLost):
        return "Its worker kept dying, perhaps for want of memory. Crop it, or free some memory."
    if isinstance(error, MemoryError):
        return "Out of memory. Crop it, or use fewer --workers."
    return str(error) if isinstance(error, InputError | OSError) else f"Unexpected {error!r}"
