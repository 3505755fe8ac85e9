"""The files that a run leaves beside its masks."""

import base64
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2

from coopcut._shared.files import atomic_write, write_text
from coopcut._shared.wording import counted
from coopcut.io.settings_file import format_settings
from coopcut.measure.spreadsheet import as_text, column_names, write_table, write_texts
from coopcut.measure.totals import LIT, Summary
from coopcut.runs.doubt import rate_doubt
from coopcut.runs.job import Job
from coopcut.runs.measure_request import MeasureRequest
from coopcut.runs.methods import measuring_methods, segmentation_methods
from coopcut.runs.plots import Plottable, plan_plots, plottable
from coopcut.runs.record import Record
from coopcut.runs.summary import Row, summary_tables
from coopcut.runs.version import installed_version

MAX_PICTURES = 2000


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
    measured = [row for row in rows if row.objects is not None]

    def stored(row: Row, kind: str) -> Any:
        facts = record.facts(row.image) or {}
        tables = facts if row.status == "ok" else facts["edited"]
        if "plots" in tables:
            return tables[kind]
        # Earlier versions kept a list for each column.
        if kind == "plots":
            return plottable(row.measures, tables["objects"])
        return as_text(tables.get(kind, {}))

    def write_tables(kind: str, path: Path) -> None:
        # They are read one at a time, since a folder may have millions of objects.
        names = column_names(stored(row, kind)["columns"] for row in measured if row.objects)
        write_texts(path, names, (stored(row, kind) for row in measured))

    def write_sheet(path: Path) -> None:
        edited = sum(row.status == "edited" for row in rows)
        write_report(
            path,
            str(inputs["images"]),
            [(row.measures, stored(row, "plots")) for row in measured if row.measures],
            job.measuring,
            segmentation_methods(job, inputs, edited),
            **_contact_sheet(rows, passed_over, record.picture),
        )

    record.write_report("settings.toml", lambda path: write_text(path, _settings(job, inputs)))
    summary = record.write_report("summary.csv", partial(write_table, tables=summary_tables(rows)))
    objects = record.write_report("objects.csv", partial(write_tables, "objects"))
    if job.measuring.options.sholl_step:
        record.write_report("sholl.csv", partial(write_tables, "sholl"))
    sheet = record.write_report("contact-sheet.html", write_sheet)
    return Run(rows, reused, objects, summary, sheet, passed_over)


def write_report(
    path: Path,
    title: str,
    images: Sequence[tuple[Summary, Plottable]],
    request: MeasureRequest,
    first_methods: Sequence[str] = (),
    **masks: object,
) -> None:
    """Write the page of plots and methods, from each image's tables, above any contact sheet."""
    summaries = [summary for summary, _ in images]
    methods = [*first_methods, *measuring_methods(request, summaries)] if summaries else []
    text = files("coopcut.runs").joinpath("sheet.html").read_text(encoding="utf-8")
    template = jinja2.Template(text, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    page = template.stream(title=title, plots=plan_plots(images), methods=methods, **masks)
    with atomic_write(path) as target:
        page.dump(str(target), "utf-8", "backslashreplace")


def lit_field_note(summaries: Iterable[Summary]) -> str:
    """Say so if some images were measured only within their lit field."""
    count = sum(summary.get("region") == LIT for summary in summaries)
    advice = "For all of each image, give --region whole."
    return f"Measured {counted(count, 'image')} within the lit field. {advice}" if count else ""


def _settings(job: Job, inputs: dict[str, object]) -> str:
    notes = "".join(f"# {name}: {value!r}\n" for name, value in inputs.items() if value is not None)
    # Left unset, it is "scribbled" for an image and "alike" for a time series.
    unset = {"find"} - job.settings.keys()
    return (
        f"# The settings of this run, by napari-coopcut {installed_version()}. "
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


def _contact_sheet(
    rows: list[Row], passed_over: list[str], picture: Callable[[str], bytes | None]
) -> dict[str, object]:
    finished = sorted(
        (row for row in rows if row.status == "ok"), key=lambda row: -(row.doubt or 0)
    )
    return {
        "headline": _headline(rows),
        "others": [row for row in rows if row.status in ("failed", "edited")],
        "passed_over": passed_over,
        "shown": finished[:MAX_PICTURES],
        "hidden": len(finished[MAX_PICTURES:]),
        "picture": lambda row: base64.b64encode(picture(row.image) or b"").decode(),
    }
