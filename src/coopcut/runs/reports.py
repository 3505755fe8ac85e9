"""The files that a run leaves beside its masks."""

import base64
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

import jinja2

from coopcut._shared.files import write_csv, write_text
from coopcut.io.settings_file import format_settings
from coopcut.measure.image_table import Table, column_names, table_rows
from coopcut.runs.job import Job
from coopcut.runs.record import Record
from coopcut.runs.summary import Row, rate_doubt, table

MOST_PICTURES = 2000


@dataclass(frozen=True)
class Run:
    """What a folder run did.

    Attributes
    ----------
    rows
        The rows of `summary.csv`, in order of name.
    reused
        How many masks were already up to date.
    objects, summary, sheet
        Where the tables and the contact sheet are.
    passed_over
        The files among the images that are not of a kind that is read.
    """

    rows: list[Row]
    reused: int
    objects: Path
    summary: Path
    sheet: Path
    passed_over: list[str]

    @property
    def failed(self) -> list[Row]:
        """The rows of the images that got no mask, with the reason in `error`."""
        return [row for row in self.rows if row.status == "failed"]

    def __str__(self) -> str:
        return _headline(self.rows, self.reused)


def write_reports(
    record: Record,
    rows: list[Row],
    passed_over: list[str],
    reused: int,
    job: Job,
    inputs: dict[str, object],
) -> Run:
    rows = sorted(rows, key=lambda row: row.image)
    rate_doubt(rows)
    columns, cells = table(rows)
    record.write_report("settings.toml", lambda path: write_text(path, _settings(job, inputs)))
    summary = record.write_report("summary.csv", lambda path: write_csv(path, cells, columns))
    objects = record.write_report("objects.csv", lambda path: _write_objects(path, record, rows))
    title = str(inputs["images"])
    sheet = record.write_report(
        "contact-sheet.html",
        lambda path: _write_sheet(path, title, rows, passed_over, record.picture),
    )
    return Run(rows, reused, objects, summary, sheet, passed_over)


def _write_objects(path: Path, record: Record, rows: list[Row]) -> None:
    def tables() -> Iterator[Table]:  # One at a time, since a folder may have millions of objects.
        return ((record.facts(row.image) or {})[key] for row, key in measured)

    measured = [(it, "objects" if it.status == "ok" else "edited") for it in rows if it.objects]
    write_csv(path, table_rows(tables()), column_names(tables()))


def _settings(job: Job, inputs: dict[str, object]) -> str:
    notes = "".join(f"# {name}: {it!r}\n" for name, it in inputs.items() if it is not None)
    # Left unset, it is "scribbled" for an image and "alike" for a time series.
    unset = {"find"} - job.settings.keys()
    return (
        f"# The settings of this run, by napari-coopcut {version('napari-coopcut')}. "
        f"Use them again with --settings.\n{notes}{format_settings(job.full_settings(), unset)}"
    )


def _headline(rows: list[Row], reused: int = 0) -> str:
    counts = Counter(row.status for row in rows)
    parts = {
        "already up to date": reused,
        "worth a look": sum(bool(row.check) for row in rows),
        "edited by hand and kept": counts["edited"],
        "failed": counts["failed"],
        "still to do": counts["waiting"],
    }
    details = "".join(f", {count} {words}" for words, count in parts.items() if count)
    return f"{counts['ok']} of {len(rows)} segmented{details}."


def _write_sheet(
    path: Path,
    title: str,
    rows: list[Row],
    passed_over: list[str],
    picture: Callable[[str], bytes | None],
) -> None:
    finished = sorted((it for it in rows if it.status == "ok"), key=lambda it: -(it.doubt or 0))
    text = files("coopcut.runs").joinpath("sheet.html").read_text(encoding="utf-8")
    page = jinja2.Template(text, autoescape=True, trim_blocks=True, lstrip_blocks=True).stream(
        title=title,
        headline=_headline(rows),
        others=[row for row in rows if row.status in ("failed", "edited")],
        passed_over=passed_over,
        shown=finished[:MOST_PICTURES],
        hidden=len(finished[MOST_PICTURES:]),
        picture=lambda row: base64.b64encode(picture(row.image) or b"").decode(),
    )
    page.dump(str(path), "utf-8", "backslashreplace")
