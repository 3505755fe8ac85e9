"""A folder run: plan what is out of date, hand it to workers, and write what comes back."""

import functools
import statistics
from collections.abc import Collection, Iterable
from contextlib import closing
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Unpack

import numpy as np
from dask.tokenize import tokenize

from coopcut import io
from coopcut._shared.errors import DiskFull, InputError
from coopcut._shared.files import PathLike
from coopcut._shared.progress import Monitor
from coopcut._shared.wording import without_parents
from coopcut.io.listing import EXPORT_FOLDER
from coopcut.measure.export.names import export_name, parse_kinds
from coopcut.measure.export.writer import export_mask
from coopcut.measure.image_table import measure_image, plain_columns
from coopcut.runs.cluster import ClusterPool
from coopcut.runs.fingerprint import fingerprint
from coopcut.runs.folder_tasks import (
    SUFFIXES,
    Answer,
    MaskFormat,
    cut_in_tiles,
    cut_whole,
    explain,
    needs_tiles,
)
from coopcut.runs.job import Job, Segmented
from coopcut.runs.local import LocalPool
from coopcut.runs.options import SegmentOptions
from coopcut.runs.record import Record, digest, file_digest
from coopcut.runs.reports import Run, write_reports
from coopcut.runs.runner import Pool, Task, run_tasks
from coopcut.runs.summary import Row, describe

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
        for `coopcut.io.read_case`.

    Returns
    -------
    Run
        A row for each image, and where the reports are.
    """
    monitor, out = monitor or Monitor(), Path(out)
    if format != "auto" and format not in SUFFIXES:
        raise InputError(f"The format cannot be {format!r}. Use auto, {', '.join(SUFFIXES)}.")
    job, kinds = Job.of(**options), parse_kinds(export)
    job.check_guided(scribbles, initial, locked)
    # Absolute, because a worker may have another working directory.
    folders = {"images": images, "scribbles": scribbles, "initial": initial, "mask": locked}
    paths = {role: Path(it).absolute() for role, it in folders.items() if it is not None}
    pairing = io.pair_folders(**paths, skip=[out], scene=job.scene, stack=job.stack)
    _check_folder(out, paths)
    notes = {role: path.resolve().name for role, path in paths.items()} | _notes(job, options)

    with closing(Record(out)) as record:
        record.sweep()
        progress = _Progress(record, pairing, job, fingerprint(job, format), keep)
        try:
            planned = progress.plan(monitor)
            large = {it.name: it for it in planned if needs_tiles(job, it)}
            if todo := [it for it in planned if it.name not in large]:
                monitor.report(SEGMENTING, 0)
                usual = statistics.median(map(job.memory_needed, todo[:: len(todo) // 20 + 1]))
                pool: Pool = (
                    ClusterPool(scheduler)
                    if scheduler
                    else LocalPool(len(todo), usual, workers, memory)
                )
                tasks = (
                    Task(it, partial(cut_whole, job, it, format), job.memory_needed(it))
                    for it in todo
                )
                with closing(pool):
                    for done, (pair, answer) in enumerate(run_tasks(pool, tasks, monitor), 1):
                        progress.finish(pair, answer)
                        monitor.report(SEGMENTING, done / len(todo))
            resources = {"workers": workers, "memory": memory, "scheduler": scheduler}
            for pair in large.values():
                progress.finish(pair, cut_in_tiles(job, pair, format, out, resources, monitor))
            if kinds:
                progress.export(kinds, monitor)
        finally:
            rows = progress.all_rows([*paths.values(), out])
            run = write_reports(record, rows, pairing.passed_over, progress.reused, job, notes)
    return run


class _Progress:
    """Each image's row, from waiting to written."""

    def __init__(
        self, record: Record, pairing: io.Pairing, job: Job, fingerprint: str, keep: Collection[str]
    ) -> None:
        self._job, self._keep = job, set(keep)
        # A file of many scenes is hashed once.
        self._file_digest = functools.cache(file_digest)
        self._record, self._pairing, self._fingerprint = record, pairing, fingerprint
        self._rows = {pair.name: Row(pair.name) for pair in pairing.pairs}
        self._keys: dict[str, str] = {}
        self.reused = 0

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
        contents = {role: digest(it, self._file_digest) for role, it in files.items()}
        key = tokenize(self._fingerprint, contents)
        self._keys[pair.name] = key
        facts = self._record.facts(pair.name)
        if facts and (facts["key"] == key or pair.name in self._keep):
            row = Row(**facts["row"])
            path = self._record.folder / row.mask
            if path.is_file() and file_digest(path) == facts["digest"]:
                return row
            if self._record.owner(row.mask) == "edited":
                return self._edited_row(pair, row.mask)
        self._check_free(pair)
        return Row(pair.name)

    def _edited_row(self, pair: io.Pair, mask: str) -> Row:
        """Measure a mask as someone has corrected it."""
        note = f"{mask} has been edited, and is kept. Delete it to have it made again."
        try:
            labels, image = self._read_mask(pair, mask)
        except InputError as error:
            return Row(pair.name, "edited", f"{note} It is not measured: {error}", mask)
        objects = measure_image(labels, image, pair.name).objects
        self._record.amend(pair.name, edited=plain_columns(objects))
        result = Segmented(labels, image, 0, is_split=self._job.full_settings().split)
        row = describe(pair.name, result, objects)
        return replace(row, status="edited", error=note, mask=mask, left_out=None)

    def _read_mask(self, pair: io.Pair, mask: str) -> tuple[np.ndarray, io.Image]:
        job = replace(self._job, object_is="all", orientation=self._job.orientation or "stored")
        case = job.read(replace(pair, partners={"mask": self._record.folder / mask}))
        assert case.mask is not None
        return case.mask, case.image

    def _masks(self, pair: io.Pair) -> list[str]:
        names = (pair.stem + suffix for suffix in SUFFIXES.values())
        return [name for name in names if self._record.owner(name) != "nobody"]

    def _check_free(self, pair: io.Pair) -> None:
        for name in self._masks(pair):
            self._record.check_replaceable(name)
            inputs = [pair.image, *pair.partners.values()]
            io.check_output(self._record.folder / name, inputs, overwrite=True)

    def _write(self, pair: io.Pair, answer: Answer) -> None:
        self._check_free(pair)
        made = self._record.write(answer.row.mask, lambda path: path.write_bytes(answer.content))
        for name in self._masks(pair):
            if name != answer.row.mask:  # Our own, in the format of an earlier run.
                (self._record.folder / name).unlink()
        facts = {"key": self._keys[pair.name], "digest": made, "row": asdict(answer.row)}
        self._record.remember(pair.name, facts | {"objects": answer.objects}, answer.picture)

    def export(self, kinds: tuple[str, ...], monitor: Monitor) -> None:
        """Write the exports that are missing or older than their masks, edited ones included."""
        pairs = [it for it in self._pairing.pairs if self._rows[it.name].objects is not None]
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
        made = facts.get("exports", {})
        read = functools.cache(partial(self._read_mask, pair, mask))
        for kind in kinds:
            name, made_from = made.get(kind, (None, None))
            if made_from != source or record.owner(name) == "nobody":
                labels, image = read()
                name = f"{EXPORT_FOLDER}/{export_name(pair.stem, kind, labels.ndim)}"
                record.check_replaceable(name)
                record.write(name, partial(export_mask, labels=labels, image=image, kind=kind))
                made[kind] = name, source
                record.amend(pair.name, exports=made)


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
            plain = isinstance(value, str | int | tuple | list)
            notes[name] = str(value) if plain else type(value).__name__
    return notes
