"""One row of `summary.csv` for each image."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal

from coopcut.runs.job import Segmented
from coopcut.runs.overlay import edge_contrast

if TYPE_CHECKING:
    from coopcut.measure.image_table import ImageMeasurements

FIRST_COLUMNS = ("image", "status", "error", "mask")


@dataclass
class Row:
    """Each field is a column, as is each of the image's `measures`, of which some are fields too.

    `by_label` is for a mask with a single label, in case other images have other labels.
    """

    image: str
    status: Literal["ok", "failed", "edited", "waiting"] = "waiting"
    error: str = ""
    mask: str = ""
    objects: int | None = None
    area: float | None = None
    skeleton_length: float | None = None
    unit: str = ""
    pixels: int | None = None
    coverage: float | None = None
    pieces: int | None = None
    left_out: int | None = None
    edge_contrast: float | None = None
    uncertainty: float | None = None
    novelty: float | None = None
    unfamiliar: str = ""
    seconds: float | None = None
    doubt: float | None = None
    check: str = ""
    note: str = ""
    measures: dict[str, Any] = field(default_factory=dict)
    by_label: dict[str, float] = field(default_factory=dict)


def describe(name: str, result: Segmented, measured: "ImageMeasurements") -> Row:
    """Sum up a mask and its measures."""
    novelty, reason = result.unfamiliarity or (None, "")
    row = Row(
        name,
        "ok",
        left_out=result.left_out,
        edge_contrast=_rounded(edge_contrast(result.image, result.labels), 3),
        uncertainty=result.uncertainty and round(result.uncertainty, 3),
        novelty=novelty and round(novelty, 2),
        unfamiliar=reason if novelty and novelty > 1 else "",
        note=" ".join(result.notes),
    )
    return with_measures(row, measured, result.is_split)


def with_measures(row: Row, measured: "ImageMeasurements", is_split: bool) -> Row:
    """Return the row with an image's measures in place of any that it had."""
    measures = {name: _rounded(value) for name, value in measured.summary.items()}
    labels, by_label = {*measured.objects["label"].tolist()}, {}
    if not is_split and len(labels) == 1 and "class" not in measured.objects:
        sums = (
            name for name in ("objects", "area", "volume", "skeleton_length") if name in measures
        )
        by_label = {f"{name}_{min(labels)}": measures[name] for name in sums}
    shared = ("objects", "area", "skeleton_length", "unit", "pixels", "coverage", "pieces")
    fields: dict[str, Any] = {name: measures.get(name) for name in shared}
    return replace(row, **fields, measures=measures, by_label=by_label)


def summary_tables(rows: list[Row]) -> list[dict[str, list[Any]]]:
    """Return each row as a table. Labels get columns of their own if the folder has several."""
    labels = {name.rpartition("_")[2] for row in rows for name in row.by_label}
    has_labels = len(labels) > 1 or any("classes" in row.measures for row in rows)
    has_volumes = any("volume" in row.measures for row in rows)
    tables = []
    for row in sorted(rows, key=lambda row: row.image):
        cells = dict(vars(row))
        measures, by_label = cells.pop("measures"), cells.pop("by_label")
        if has_volumes and row.area is None:
            del cells["area"]
        cells = {name: cells[name] for name in FIRST_COLUMNS} | measures | cells
        cells |= by_label if has_labels else {}
        tables.append({name: [cell] for name, cell in cells.items()})
    return tables


def _rounded(value: Any, digits: int = 8) -> Any:
    return float(f"{value:.{digits}g}") if isinstance(value, float) else value
