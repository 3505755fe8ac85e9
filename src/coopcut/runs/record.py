"""What runs have written to a folder: the basis of resuming, and of leaving other files alone."""

import hashlib
import json
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from coopcut._shared.errors import DiskFull, InputError
from coopcut._shared.files import PARTIAL_PREFIX, atomic_write, write_or_number
from coopcut.io.formats import files_of
from coopcut.io.listing import RUN_RECORD

SCHEMA = """
PRAGMA locking_mode = EXCLUSIVE;
BEGIN EXCLUSIVE;
CREATE TABLE IF NOT EXISTS written (name BLOB, digest TEXT, PRIMARY KEY (name, digest));
CREATE TABLE IF NOT EXISTS results (image BLOB PRIMARY KEY, facts TEXT, picture BLOB);
COMMIT;
"""


def file_digest(path: Path) -> str:
    """Return a hash of a file's content, or of all the files in a Zarr."""
    if path.is_dir():
        total = hashlib.sha256()
        for part in sorted(entry for entry in path.rglob("*") if entry.is_file()):
            total.update(bytes(part.relative_to(path)) + file_digest(part).encode())
        return total.hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(path: Path, of_file: Callable[[Path], str] = file_digest) -> str:
    """Return a hash of an image or label file, with every companion that it is stored in."""
    return "+".join(map(of_file, files_of(path)))


class Record:
    """A hidden SQLite file in the output folder. Its lock keeps a second run out."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        folder.mkdir(parents=True, exist_ok=True)
        try:
            self._tables = sqlite3.connect(folder / RUN_RECORD, timeout=1)
            self._tables.executescript(SCHEMA)
        except sqlite3.Error as error:
            if error.sqlite_errorname == "SQLITE_BUSY":
                raise InputError(f"Another run is writing to {folder}. Wait for it.") from None
            raise InputError(
                f"Cannot use {folder / RUN_RECORD} ({error}). Check that the disk has room, or "
                "choose another --out."
            ) from None

    def close(self) -> None:
        self._tables.close()

    def sweep(self) -> None:
        """Remove the half-written files of a run that was killed."""
        names = self._tables.execute("SELECT DISTINCT name FROM written")
        for folder in {(self.folder / _text(name)).parent for (name,) in names} | {self.folder}:
            for partial in folder.glob(f"{PARTIAL_PREFIX}*"):
                partial.unlink()

    def owner(self, name: str) -> Literal["nobody", "us", "edited", "other"]:
        """Say whose a file is: absent, as we wrote it, changed since, or never ours."""
        path = self.folder / name
        if not path.exists() and not path.is_symlink():
            return "nobody"
        query = "SELECT digest FROM written WHERE name = ?"
        ours = {made for (made,) in self._tables.execute(query, [_bytes(name)])}
        if not ours or not path.is_file():
            return "other"
        return "us" if file_digest(path) in ours else "edited"

    def write(self, name: str, fill: Callable[[Path], object]) -> str:
        """Write a file atomically and return its digest."""
        with atomic_write(self.folder / name) as partial:
            fill(partial)
            made = file_digest(partial)
            # Noted first, so that a kill at any moment leaves a file that is known to be ours.
            self.claim(name, made)
        return made

    def claim(self, name: str, content_digest: str) -> None:
        """Note that a file of this name and content is ours."""
        self._store("REPLACE INTO written VALUES (?, ?)", _bytes(name), content_digest)

    def check_replaceable(self, name: str) -> None:
        """Refuse a file that we did not write, or that has been edited since."""
        if (owner := self.owner(name)) in ("edited", "other"):
            why = "has been edited" if owner == "edited" else "was not written by an earlier run"
            raise InputError(
                f"{self.folder / name} {why}, so it is kept. Move it to get a new one."
            )

    def _store(self, statement: str, *values: bytes | str) -> None:
        try:
            with self._tables:
                self._tables.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise DiskFull(
                f"Cannot write to {self.folder}: its disk is full or failing ({error}). "
                "Free some space, and run again to resume."
            ) from None

    def write_report(self, name: str, fill: Callable[[Path], object]) -> Path:
        """Write under this name or, if its file is someone else's or is open, a numbered one."""

        def is_free(path: Path) -> bool:
            try:
                return self.owner(path.name) in ("nobody", "us")
            except PermissionError:  # Some Windows programs lock a file against reading too.
                return False

        return write_or_number(
            self.folder / name, lambda path: self.write(path.name, fill), is_free
        )

    def remember(self, image: str, facts: dict[str, Any], picture: bytes) -> None:
        values = _bytes(image), json.dumps(facts), picture
        self._store("REPLACE INTO results VALUES (?, ?, ?)", *values)

    def amend(self, image: str, **facts: Any) -> None:
        """Add to what is remembered of an image."""
        amended = json.dumps((self.facts(image) or {}) | facts)
        self._store("UPDATE results SET facts = ? WHERE image = ?", amended, _bytes(image))

    def facts(self, image: str) -> dict[str, Any] | None:
        found = self._tables.execute("SELECT facts FROM results WHERE image = ?", [_bytes(image)])
        return next((json.loads(text) for (text,) in found), None)

    def picture(self, image: str) -> bytes | None:
        found = self._tables.execute("SELECT picture FROM results WHERE image = ?", [_bytes(image)])
        return next((picture for (picture,) in found), None)


def _bytes(name: str) -> bytes:
    # A file's name need not be valid Unicode, which SQLite's text must be.
    return name.encode(errors="surrogatepass")


def _text(name: bytes) -> str:
    return name.decode(errors="surrogatepass")
