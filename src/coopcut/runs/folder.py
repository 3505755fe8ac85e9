"""A folder run: plan what is out of date, hand it to workers, and write what comes back."""

import functools
import statistics
from collections.abc import Callable, Collection, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from dask.tokenize import tokenize

import coopcut
from coopcut import io
from coopcut._shared.errors import DiskFull, InputError
from coopcut._shared.files import PathLike, write_text
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import without_parents
from coopcut.io.listing import EXPORT_FOLDER
from coopcut.measure.classes import Classes, classes_path, format_classes, read_classes
from coopcut.measure.export.names import MEASURED_KINDS, export_name
from coopcut.runs.fingerprint import fingerprint
from coopcut.runs.folder_tasks import (
    SUFFIXES,
    Answer,
    MaskFormat,
    MeasuredMask,
    cut_in_tiles,
    cut_whole,
    explain,
    measure_in_tiles,
    needs_tiles,
    stored_tables,
)
from coopcut.runs.job import Job, Segmented
from coopcut.runs.options import SegmentOptions
from coopcut.runs.record import Record, digest, file_digest
from coopcut.runs.reports import Run, write_reports
from coopcut.runs.resources import Resources
from coopcut.runs.runner import Task, run_tasks
from coopcut.runs.summary import Row, describe, with_measures

if TYPE_CHECKING:
    from coopcut.measure.image_table import ImageMeasurements

CHECKING, SEGMENTING, EXPORTING = "Checking files", "Segmenting", "Exporting"


def segment_folder(
    images: PathLike,
    out: PathLike,
    *,
    scribbles: PathLike | None = None,
    initial: PathLike | None = None,
    locked: PathLike | None = None,
    keep: Collection[str] = (),
    format: MaskFormat = "auto",
    export: str | Iterable[str] = (),
    workers: int | None = None,
    memory: float | None = None,
    scheduler: str | None = None,
    monitor: Monitor | None = None,
    **options: Unpack[SegmentOptions],
) -> Run:
    """Write a mask for each image in a folder, with its objects' measures and a contact sheet.

    Only masks that are missing or out of date are made, so a stopped run resumes. A bad file
    fails alone: see the result's `failed`. No file is replaced unless it is as a run wrote it.

    Parameters
    ----------
    images, out, scribbles, initial, locked
        Folders, paired by stem and subfolder.
    keep
        The names of images, as in `summary.csv`, whose masks stay even if they are out of date.
    format
        "auto" is NIfTI for NIfTI, PNG for 2-D where the labels fit, and otherwise TIFF.
    export
        Kinds for `coopcut.measure.export_mask`, which go to the subfolder `exports`.
    workers, memory
        The most processes and bytes to use here. By default, every core and most free memory.
    scheduler
        The address of a Dask scheduler whose workers see the input files at the same paths.
    monitor
        Gets the progress. Cancelling it keeps the finished masks and raises `Cancelled`.
    **options
        `model` (a `Model` or its path), `box`, `color_map`, `reference` and any setting, as for
        `segment`. `channel_axis`, `spacing`, `scene`, `stack`, `orientation` and `object_is`, as
        for `coopcut.io.read_case`, and `channels` as for `coopcut.io.pair_folders`.
        `per`, `region` and the other choices in measuring, as for
        `measure_folder`: changing those measures the masks again, and does not segment again.

    Returns
    -------
    Run
        A row for each image, and where the reports are.
    """
    monitor, out = monitor or Monitor(), Path(out)
    if format != "auto" and format not in SUFFIXES:
        raise InputError(f"The format cannot be {format!r}. Use auto, {', '.join(SUFFIXES)}.")
    job = Job.of(out, **options)
    kinds = job.measuring.exports(export)
    job.check_guided(scribbles, initial, locked)
    # Absolute, because a worker may have another working directory.
    folders = {"images": images, "scribbles": scribbles, "initial": initial, "mask": locked}
    paths = {
        role: Path(folder).absolute() for role, folder in folders.items() if folder is not None
    }
    pairing = io.pair_folders(
        **paths,
        skip=[out, *job.measuring.files],
        scene=job.scene,
        stack=job.stack,
        channels=job.channels,
    )
    _check_folder(out, paths)
    notes = {role: path.resolve().name for role, path in paths.items()} | _notes(job, options)

    with closing(Record(out)) as record:
        record.sweep()
        resources = Resources(workers, memory, scheduler)
        in_tiles = partial(measure_in_tiles, resources=resources, monitor=monitor)
        progress = _Progress(record, pairing, job, fingerprint(job, format), keep, in_tiles)
        try:
            planned = progress.plan(monitor)
            large = {pair.name: pair for pair in planned if needs_tiles(job, pair)}
            if todo := [pair for pair in planned if pair.name not in large]:
                monitor.report(SEGMENTING, 0)
                usual = statistics.median(map(job.memory_needed, todo[:: len(todo) // 20 + 1]))
                tasks = (progress.task_for(pair, format) for pair in todo)
                with closing(resources.pool(len(todo), usual)) as pool:
                    for done, (pair, answer) in enumerate(run_tasks(pool, tasks, monitor), 1):
                        progress.finish(pair, answer)
                        monitor.report(SEGMENTING, done / len(todo))
            for pair in large.values():
                answer = cut_in_tiles(progress.job_for(pair), pair, format, out, resources, monitor)
                progress.finish(pair, answer)
            if kinds:
                progress.export(kinds, monitor)
        finally:
            rows = progress.all_rows([*paths.values(), *job.measuring.files, out])
            run = write_reports(record, rows, pairing.passed_over, progress.reused, job, notes)
    return run


class _Progress:
    """Each image's row, from waiting to written."""

    def __init__(
        self,
        record: Record,
        pairing: io.Pairing,
        job: Job,
        fingerprint: str,
        keep: Collection[str],
        measure_in_tiles: Callable[[Job, io.Pair, Path], MeasuredMask],
    ) -> None:
        self._job, self._keep, self._measure_in_tiles = job, set(keep), measure_in_tiles
        # A file of many scenes is hashed once.
        self._file_digest = functools.cache(file_digest)
        self._record, self._pairing, self._fingerprint = record, pairing, fingerprint
        self._rows = {pair.name: Row(pair.name) for pair in pairing.pairs}
        self._keys: dict[str, str] = {}
        self._request_for = job.measuring.for_images(pairing.pairs)
        self.reused = 0

    def job_for(self, pair: io.Pair) -> Job:
        return replace(self._job, measuring=self._request_for(pair))

    def task_for(self, pair: io.Pair, format: MaskFormat) -> Task:
        call = partial(cut_whole, request=self._request_for(pair), pair=pair, format=format)
        return Task(pair, call, self._job.memory_needed(pair), [self._job])

    def all_rows(self, folders: list[Path]) -> list[Row]:
        """Reports are passed on, so their messages do not say where these folders are."""
        problems = (Row(name, "failed", message) for name, message in self._pairing.problems)
        rows = [*self._rows.values(), *problems]
        for row in rows:
            row.error = row.error and without_parents(row.error, folders)
        return rows

    def plan(self, monitor: Monitor) -> list[io.Pair]:
        """Return the pairs that need work."""
        pairs = self._pairing.pairs
        for index, pair in enumerate(pairs):
            monitor.report(CHECKING, index / len(pairs))
            try:
                self._rows[pair.name] = self._earlier_row(pair)
            except (InputError, OSError) as error:
                self._rows[pair.name] = Row(pair.name, "failed", str(error))
        self.reused = sum(row.status == "ok" for row in self._rows.values())
        return [pair for pair in pairs if self._rows[pair.name].status == "waiting"]

    def finish(self, pair: io.Pair, answer: Answer | str | BaseException) -> None:
        if isinstance(answer, Answer):
            try:
                self._write(pair, answer)
                self._rows[pair.name] = answer.row
                return
            except DiskFull:
                raise
            except (InputError, OSError) as error:
                answer = error
        message = answer if isinstance(answer, str) else explain(answer)
        if stale := self._masks(pair):
            message += f" {stale[0]} is from before this run."
        self._rows[pair.name] = Row(pair.name, "failed", message)

    def _earlier_row(self, pair: io.Pair) -> Row:
        files = {"image": pair.image, **pair.partners}
        contents = {role: digest(path, self._file_digest) for role, path in files.items()}
        key = tokenize(self._fingerprint, contents)
        self._keys[pair.name] = key
        self._request_for(pair)  # An image that lacks a file to be measured with fails at once.
        facts = self._record.facts(pair.name)
        if facts and (facts["key"] == key or pair.name in self._keep):
            row = Row(**facts["row"])
            path = self._record.folder / row.mask
            if path.is_file() and file_digest(path) == facts["digest"]:
                if facts.get("measured") == self._measured_key(pair, row.mask):
                    return row
                try:
                    return self._measured_again(pair, row)
                except InputError:  # A mask that does not fit in memory can be made again.
                    if pair.name in self._keep or not needs_tiles(self._job, pair):
                        raise
            if self._record.owner(row.mask) == "edited":
                return self._edited_row(pair, row.mask, facts)
        self._check_free(pair)
        return Row(pair.name)

    def _measured_key(self, pair: io.Pair, mask: str) -> str:
        """Return a hash of all that an image's tables depend on, apart from its mask."""
        job, classes = self._job, self._record.folder / classes_name(mask)
        request = self._request_for(pair).key(partial(digest, of_file=self._file_digest))
        reading = job.spacing, job.channel_axis, digest(pair.image, self._file_digest)
        return tokenize(request, reading, classes.is_file() and file_digest(classes))

    def _measured_again(self, pair: io.Pair, row: Row) -> Row:
        _, measured, tables, classes = self._measure_file(pair, row.mask)
        row = with_measures(row, measured, self._job.full_settings().split)
        if self._record.owner(classes_name(row.mask)) in ("nobody", "us"):
            self._write_classes(row.mask, classes)
        key = self._measured_key(pair, row.mask)
        self._record.amend(pair.name, row=vars(row), measured=key, **tables)
        return row

    def _edited_row(self, pair: io.Pair, mask: str, facts: dict[str, Any]) -> Row:
        """Measure a mask as someone has corrected it, unless that has been done."""
        note = f"{mask} has been edited, and is kept. Delete it to have it made again."
        content = file_digest(self._record.folder / mask)
        key = tokenize(self._keys[pair.name], self._measured_key(pair, mask), content)
        if facts.get("edited_key") == key:
            return Row(**facts["edited_row"])
        try:
            row, _, tables, _ = self._measure_file(pair, mask)
        except InputError as error:
            return Row(pair.name, "edited", f"{note} It is not measured: {error}", mask)
        row = replace(row, status="edited", error=note, mask=mask, left_out=None)
        self._record.amend(pair.name, edited=tables, edited_key=key, edited_row=vars(row))
        return row

    def _measure_file(self, pair: io.Pair, mask: str) -> MeasuredMask:
        if needs_tiles(self._job, pair):
            return self._measure_in_tiles(self.job_for(pair), pair, self._record.folder / mask)
        result = self._read_mask(pair, mask)
        measured = self._measure(pair, result)
        row = describe(pair.name, result, measured)
        return row, measured, stored_tables(measured), result.classes

    def _read_mask(self, pair: io.Pair, mask: str) -> Segmented:
        job = replace(self._job, object_is="all", orientation=self._job.orientation or "stored")
        path = self._record.folder / mask
        case = job.read(replace(pair, partners={"mask": path}))
        assert case.mask is not None
        classes = job.classes_for(read_classes(path), labels_in(case.mask))
        return Segmented(
            case.mask, case.image, 0, is_split=job.full_settings().split, classes=classes
        )

    def _measure(self, pair: io.Pair, result: Segmented) -> "ImageMeasurements":
        return self._request_for(pair).measure(
            result.labels, result.image, pair.name, result.classes
        )

    def _write_classes(self, mask: str, classes: Classes | None) -> None:
        if classes is None:
            (self._record.folder / classes_name(mask)).unlink(missing_ok=True)
        else:
            self._record.write(
                classes_name(mask), lambda path: write_text(path, format_classes(classes))
            )

    def _masks(self, pair: io.Pair) -> list[str]:
        names = (pair.stem + suffix for suffix in SUFFIXES.values())
        return [name for name in names if self._record.owner(name) != "nobody"]

    def _check_free(self, pair: io.Pair) -> None:
        for name in self._masks(pair):
            self._record.check_replaceable(name)
            inputs = [pair.image, *pair.partners.values()]
            io.check_output(self._record.folder / name, inputs, overwrite=True)
            # Classes that someone gave to the objects by hand are kept, as an edited mask is.
            self._record.check_replaceable(classes_name(name))

    def _write(self, pair: io.Pair, answer: Answer) -> None:
        self._check_free(pair)
        made = self._record.write(answer.row.mask, lambda path: path.write_bytes(answer.content))
        for name in self._masks(pair):
            if name != answer.row.mask:  # Our own, in the format of an earlier run.
                (self._record.folder / name).unlink()
        self._write_classes(answer.row.mask, answer.classes)
        facts = {"key": self._keys[pair.name], "digest": made, "row": vars(answer.row)}
        facts["measured"] = self._measured_key(pair, answer.row.mask)
        self._record.remember(pair.name, facts | answer.tables, answer.picture)

    def export(self, kinds: tuple[str, ...], monitor: Monitor) -> None:
        """Write the exports that are missing or older than their masks, edited ones included."""
        pairs = [pair for pair in self._pairing.pairs if self._rows[pair.name].objects is not None]
        for index, pair in enumerate(pairs):
            monitor.report(EXPORTING, index / len(pairs))
            row = self._rows[pair.name]
            try:
                self._export(pair, row.mask, kinds)
            except DiskFull:
                raise
            except (InputError, OSError) as error:
                row.error = f"{row.error} Not exported: {error}".strip()

    def _export(self, pair: io.Pair, mask: str, kinds: tuple[str, ...]) -> None:
        record = self._record
        facts, source = record.facts(pair.name) or {}, digest(record.folder / mask)
        source += self._measured_key(pair, mask)
        made = facts.get("exports", {})
        read = functools.cache(partial(self._read_mask, pair, mask))
        measure = functools.cache(lambda: self._measure(pair, read()))
        for kind in kinds:
            name, made_from = made.get(kind, (None, None))
            if made_from != source or record.owner(name) == "nobody":
                result = read()
                name = f"{EXPORT_FOLDER}/{export_name(pair.stem, kind, result.labels.ndim)}"
                record.check_replaceable(name)
                write = partial(
                    coopcut.measure.export_mask,
                    labels=result.labels,
                    image=result.image,
                    kind=kind,
                    classes=result.classes,
                    measured=measure() if kind in MEASURED_KINDS else None,
                )
                record.write(name, write)
                made[kind] = name, source
                record.amend(pair.name, exports=made)


def classes_name(mask: str) -> str:
    return classes_path(mask).as_posix()


def _check_folder(out: Path, inputs: dict[str, Path]) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file. The masks of a folder need a folder.")
    for role, path in inputs.items():
        if out.exists() and path.exists() and out.samefile(path):
            raise InputError(f"{out} holds the {role}. Give the masks a folder of their own.")


def _notes(job: Job, options: SegmentOptions) -> dict[str, object]:
    notes: dict[str, object] = {}
    for name, value in options.items():
        if name not in job.settings and value is not None:
            if name == "model" and isinstance(value, str | Path):
                value = Path(value).name
            if name in ("region", "other_masks", "intensities"):
                value = job.measuring.described(name)
            plain = isinstance(value, str | int | tuple | list)
            notes[name] = str(value) if plain else type(value).__name__
    return notes
