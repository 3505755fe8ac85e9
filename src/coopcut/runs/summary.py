"""One row of `summary.csv` for each image, and how doubtful each result is."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal

import numpy as np

from coopcut._shared.limits import MOST_OBJECTS
from coopcut.io.images import Image
from coopcut.measure.image_table import unit_of
from coopcut.measure.regions import Columns
from coopcut.runs.job import Segmented
from coopcut.runs.overlay import edge_contrast

# A result this many robust standard deviations from the folder's median is worth a look.
DOUBTFUL = 3.0


@dataclass
class Row:
    """Each field is a column. For a new one, add it here and fill it in `describe`."""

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
    novelty: float | None = None
    unfamiliar: str = ""
    seconds: float | None = None
    doubt: float | None = None
    check: str = ""
    note: str = ""
    by_label: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Sign:
    """A number that is suspect when far from the folder's. Differences below `spread` are noise."""

    value: Callable[[Any], float]
    spread: float
    when_low: str | None
    when_high: str | None


SIGNS = (
    Sign(lambda row: math.log(row.coverage), 0.15, "unusually small", "unusually large"),
    Sign(lambda row: math.log(row.pieces), 0.4, None, "in unusually many pieces"),
    Sign(lambda row: math.log(row.edge_contrast + 0.1), 0.1, "a faint outline", None),
)


def describe(name: str, result: Segmented, objects: Columns) -> Row:
    """Sum up a mask and its table of objects. A time series gets the totals of its frames."""
    novelty, reason = result.unfamiliarity or (None, "")
    return replace(
        totals(name, result.image, objects, result.is_split),
        left_out=result.left_out,
        edge_contrast=_rounded(edge_contrast(result.image, result.labels), 3),
        novelty=novelty and round(novelty, 2),
        unfamiliar=reason if novelty and novelty > 1 else "",
        note=" ".join(result.notes),
    )


def totals(name: str, image: Image, objects: Columns, is_split: bool) -> Row:
    """Return what the table alone says. A column that some object lacks has no total."""
    by_label: dict[str, float] = {}
    values, kind_of = np.unique(objects["label"], return_inverse=True)
    known = [it for it in ("area", "skeleton_length") if np.isfinite(objects.get(it, np.nan)).all()]
    if not is_split and len(values) <= MOST_OBJECTS:
        for column in known:
            sums = np.bincount(kind_of, objects[column])
            by_label |= {f"{column}_{it}": total for it, total in zip(values, sums, strict=True)}
    pixels = int(objects["pixels"].sum())
    length = _rounded(objects["skeleton_length"].sum()) if "skeleton_length" in known else None
    return Row(
        image=name,
        status="ok",
        objects=len(kind_of),
        area=_rounded(objects["area"].sum()),
        skeleton_length=length,
        unit=unit_of(image.geometry),
        pixels=pixels,
        coverage=_rounded(pixels / math.prod(image.mask_shape), 4),
        pieces=int(objects["pieces"].sum()),
        by_label={column: _rounded(value) for column, value in by_label.items()},
    )


def rate_doubt(rows: list[Row]) -> None:
    """Set each finished row's `doubt`, and give the reason in `check` where it is high."""
    finished = [row for row in rows if row.status == "ok"]
    for row in finished:
        row.doubt, row.check = 0.0, ""
        if not row.pixels or (row.coverage == 1 and len(row.by_label) <= 2):
            row.doubt, row.check = 99.0, "everything is object" if row.pixels else "nothing found"
    usual = [row for row in finished if not row.check and row.edge_contrast is not None]
    for sign in SIGNS if usual else ():
        values = np.array([sign.value(row) for row in usual])
        values -= np.median(values)
        # 1.48 times the median deviation is the standard deviation of a normal distribution.
        scores = values / max(1.48 * np.median(np.abs(values)), sign.spread)
        for row, score in zip(usual, scores, strict=True):
            reason = sign.when_high if score > 0 else sign.when_low
            if reason and abs(score) > (row.doubt or 0):
                row.doubt = round(abs(float(score)), 2)
                row.check = reason if row.doubt >= DOUBTFUL else ""
    for row in finished:
        if row.unfamiliar and row.novelty:
            row.doubt = max(row.doubt or 0, round(DOUBTFUL * row.novelty, 2))
            row.check = "; ".join(
                filter(None, [f"unlike the training images: {row.unfamiliar}", row.check])
            )


def table(rows: list[Row]) -> tuple[list[str], Any]:
    """Return the columns and the rows. Labels get columns of their own if there are several."""
    columns = [name for name in asdict(Row("")) if name != "by_label"]
    own = {name for row in rows for name in row.by_label}
    if len(own) > 2:
        columns += sorted(own, key=lambda name: (int(name.rpartition("_")[2]), name))
    return columns, (asdict(row) | row.by_label for row in rows)


def _rounded(value: float, digits: int = 8) -> float:
    return float(f"{value:.{digits}g}")
