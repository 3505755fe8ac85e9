"""Writing files whole or not at all, and tables that are safe to open in a spreadsheet."""

import csv
import errno
import itertools
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import StringIO
from pathlib import Path
from typing import Any

from coopcut._shared.errors import DiskFull, FileInUse, InputError

PathLike = str | os.PathLike[str]

PARTIAL_PREFIX = ".coopcut-partial-"
NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
# A spreadsheet runs a cell that starts with one of these as a formula.
FORMULA_STARTS = ("=", "+", "-", "@")


@contextmanager
def atomic_write(path: PathLike) -> Iterator[Path]:
    """Yield a hidden path to write to, which replaces `path` only if the block succeeds.

    It has the same extension as `path`, and missing folders are made.
    """
    path = Path(path)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file to write.")
    path.parent.mkdir(parents=True, exist_ok=True)
    extension = "".join(path.suffixes[-2:])
    partial = path.with_name(f"{PARTIAL_PREFIX}{secrets.token_hex(6)}{extension}")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except DiskFull:
        raise
    except OSError as error:
        if error.errno in NO_ROOM:
            raise DiskFull(f"Cannot write {path}: the disk is full. Free some space.") from error
        if isinstance(error, PermissionError) and path.exists() and partial.exists():
            raise FileInUse(
                f"Cannot replace {path}: it is open in another program, or read-only. "
                "Close it, and try again."
            ) from error
        raise OSError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        partial.unlink(missing_ok=True)


def write_or_number(
    path: Path, write: Callable[[Path], object], is_free: Callable[[Path], bool]
) -> Path:
    """Write to `path`, or else to `stem-2`, `stem-3` and so on, and return where it went.

    A name is passed over unless it `is_free`, and also while another program has its file open.
    """
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    free_paths = filter(is_free, itertools.chain([path], numbered))
    while True:
        with suppress(FileInUse):
            write(target := next(free_paths))
            return target


def write_bytes(path: PathLike, content: bytes) -> None:
    """Write a file atomically."""
    with atomic_write(path) as partial:
        partial.write_bytes(content)


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_write(path) as partial:
        partial.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_csv(
    path: PathLike, rows: Iterable[Mapping[str, Any]], columns: Sequence[str] | None = None
) -> None:
    """Write a table atomically. Text that looks like a formula gets a leading apostrophe.

    The columns default to every key of the rows. None and missing values are left empty.
    """
    if columns is None:
        rows = list(rows)
        columns = list(dict.fromkeys(name for row in rows for name in row))
    write_csv_lines(path, columns, [csv_lines([row.get(name) for name in columns] for row in rows)])


def write_csv_lines(path: PathLike, columns: Sequence[str], parts: Iterable[str]) -> None:
    """Write a table atomically, from the `csv_lines` of its parts."""
    # Without the byte order mark, Excel garbles accents.
    with (
        atomic_write(path) as partial,
        partial.open("w", newline="", encoding="utf-8-sig", errors="backslashreplace") as file,
    ):
        file.write(csv_lines([columns]))
        file.writelines(parts)


def csv_lines(rows: Iterable[Iterable[Any]]) -> str:
    csv.writer(text := StringIO()).writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def _cell(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(FORMULA_STARTS):
        return f"'{value}"
    return value
