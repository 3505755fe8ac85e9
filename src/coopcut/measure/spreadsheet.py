"""Tables as mappings from names to columns: joining them, and writing them as CSV."""

import csv
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from typing import Any, TypedDict

import numpy as np

from coopcut._shared.files import PathLike, csv_lines, write_csv_lines
from coopcut.measure.regions import Columns

DIGITS = 8
# The measures of which the whole has the sum of its parts'.
ADDITIVE = ("area", "volume", "skeleton_length", "tips", "branch_points", "pixels", "pieces")
Table = Mapping[str, Any]  # From each column's name to its array or list.


class TableText(TypedDict):
    """A table's rows as CSV. Workers make it, since that takes longer than joining and writing."""

    columns: list[str]
    lines: str


def is_additive(name: str) -> bool:
    return name in ADDITIVE or name.startswith(("length_at_diameter_", "total_intensity"))


def stacked(tables: Sequence[Columns]) -> Columns:
    """Return tables one below the other, with NaN where one lacks a column."""
    tables = [table for table in tables if table]
    return {
        name: np.concatenate(
            [table.get(name, np.full(len(table["label"]), np.nan)) for table in tables]
        )
        for name in (column_names(tables) if tables else ())
    }


def write_table(path: PathLike, tables: Sequence[Table]) -> None:
    """Write tables one below the other, as CSV. A cell with no value is left empty.

    Parameters
    ----------
    path
        A file already there is replaced.
    tables
        Such as `Measurements.objects`. They may differ in their columns.
    """
    texts = list(map(as_text, tables))
    write_texts(path, column_names(tables), texts)


def column_names(tables: Iterable[Iterable[str]]) -> list[str]:
    """Return every table's columns, with each new one after the one that it follows."""
    names = ["image", "frame", "label"]
    is_used = dict.fromkeys(names, False)
    for own in dict.fromkeys(tuple(table) for table in tables):
        for before, name in zip((None, *own), own, strict=False):
            if name not in is_used:
                names.insert(names.index(before) + 1 if before else 0, name)
            is_used[name] = True
    return [name for name in names if is_used[name]] or names


def write_texts(path: PathLike, names: list[str], texts: Iterable[TableText]) -> None:
    """Write tables under these columns. Parts of a class that a whole image lacks amount to 0."""

    def widened(text: TableText) -> str:
        if (own := text["columns"]) == names:
            return text["lines"]
        amounts = tuple(f"{name}_" for name in ADDITIVE if name in own)
        has_parts = "class" in own or "per" in own
        absent = {name: 0 for name in names if has_parts and name.startswith(amounts)}
        rows = csv.DictReader(StringIO(text["lines"]), own)
        csv.DictWriter(lines := StringIO(), names).writerows(absent | row for row in rows)
        return lines.getvalue()

    write_csv_lines(path, names, map(widened, texts))


def as_text(table: Table) -> TableText:
    """Return a table with its floats rounded, nothing for NaN and 1 for True."""

    def plain(column: np.ndarray) -> list[Any]:
        if column.dtype.kind != "f":
            return (column.astype(int) if column.dtype == bool else column).tolist()
        return [
            float(f"{value:.{DIGITS}g}") if value == value else None for value in column.tolist()
        ]

    columns = (column if isinstance(column, list) else plain(column) for column in table.values())
    return {"columns": list(table), "lines": csv_lines(zip(*columns, strict=True))}
