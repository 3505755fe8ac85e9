"""Unsaved work, written in the background so that a crash or a hasty close loses nothing."""

import hashlib
import re
import secrets
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.loop.images import Images
from coopcut.plugin.state.project import file
from coopcut.plugin.state.project.facts import Facts
from coopcut.plugin.state.project.file import SUFFIX
from coopcut.plugin.state.project.image_work import ImageWork
from coopcut.plugin.state.project.study import Study

SECONDS_BETWEEN = 2.0


def folder() -> Path:
    return platformdirs.user_state_path("coopcut") / "recovery"


def _prefix(facts: Facts) -> str:
    """Name an image after its file, or else its layer."""
    name = facts.path.stem if facts.path else facts.sample or facts.name
    key = hashlib.sha256(f"{facts.path or name} {facts.shape}".encode(errors="replace")).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:40]}-{key[:10]}"


def _new_path(prefix: str) -> Path:
    return folder() / f"{prefix}-{secrets.token_hex(4)}{SUFFIX}"


@dataclass
class _Copy:
    """A work's file, the state that is safe on disk, and the files that it makes needless."""

    path: Path
    state: tuple[object, ...] | None = None
    replaces: list[Path] = field(default_factory=list)


class Recovery:
    """Keeps one file for each image's work, from its first edit until it is saved or discarded.

    One more holds the whole project, if it has changes that belong to no one image.
    """

    def __init__(self, context: Context, images: Images) -> None:
        self._context, self._images = context, images
        images.closed.connect(self._on_closed)
        self._copies: dict[ImageWork, _Copy] = {}
        self._of_project = _Copy(_new_path("project"))
        self._unwritten: list[tuple[Study, _Copy]] = []
        self._writing = threading.RLock()
        self._next_time = 0.0
        self._failure: Exception | None = None
        self._has_warned = False
        self._offer: tuple[ImageWork | None, Path | None] = None, None

    def _copy(self, work: ImageWork) -> _Copy:
        if work not in self._copies:
            self._copies[work] = _Copy(_new_path(_prefix(work.facts)))
        return self._copies[work]

    def _state(self, work: ImageWork) -> tuple[object, ...]:
        return work.revision, work.facts, self._context.study.choices if work.is_open else None

    def tick(self) -> None:
        if self._failure is not None and not self._has_warned:
            self._has_warned = True
            raise OSError(f"No recovery copy can be kept, so save your work. {self._failure}")
        if time.monotonic() >= self._next_time and not self._unwritten:
            self._note_changes()
            self._write_in_background()

    def flush(self) -> None:
        """Return once everything is on disk."""
        self._note_changes()
        self._write()

    def _note_changes(self) -> None:
        study = self._context.study
        for work in list(study.works):
            self._note_change(work)
        if study.edits and self._of_project.state != (study, study.edits):
            self._of_project.state = study, study.edits
            self._unwritten.append((study.copy(), self._of_project))

    def _note_change(self, work: ImageWork) -> None:
        if not work.revision or (copy := self._copy(work)).state == self._state(work):
            return
        if not self._context.study.is_worth_keeping(work):
            return
        # Settings alone are no work to recover once the user has saved.
        if copy.state and copy.state[0] == work.revision and not copy.path.exists():
            return
        copy.state, study = self._state(work), self._context.study
        alone = Study([work.copy()], study.settings, study.model, study.correction, study.taught_on)
        self._unwritten.append((alone, copy))

    def _write_in_background(self) -> None:
        if self._unwritten:
            self._next_time = time.monotonic() + SECONDS_BETWEEN
            threading.Thread(target=self._write, name="coopcut recovery").start()

    def _write(self) -> None:
        # Paint that lands while this reads is a new edit, which is saved in its turn.
        with self._writing:
            while self._unwritten:
                project, copy = self._unwritten[0]
                try:
                    if project.review or not all(work.is_empty for work in project.works):
                        file.save(project, copy.path)
                        while copy.replaces:
                            copy.replaces.pop().unlink(missing_ok=True)
                except Exception as error:
                    self._failure, copy.state = error, None
                del self._unwritten[:1]

    def _on_closed(self, work: ImageWork) -> None:
        """The copy of work that has left the study stays on disk."""
        if work not in self._context.study.works:
            self._note_change(work)
            self._write_in_background()
            self._copies.pop(work, None)

    def note_saved(self, path: Path) -> None:
        """The user's own file at `path` now holds the whole project."""
        self._write()
        study = self._context.study
        self._of_project.state = study, study.edits
        needless = [self._of_project.path]
        for work in study.works:
            copy = self._copy(work)
            copy.state = self._state(work)
            needless += [copy.path, *copy.replaces]
        for other in set(needless) - {path.absolute()}:
            other.unlink(missing_ok=True)

    def note_restored(self, work: ImageWork, recovered: Path | None = None) -> None:
        """A work has been read from a file, which may be a recovery copy. Its old copy stays."""
        self._write()
        self._copies.pop(work, None)
        work.note_edit()
        if recovered is None:
            self._copy(work).state = self._state(work)
        else:
            self._copy(work).replaces.append(recovered)
            self._offer = work, None

    def note_new_project(self) -> None:
        """The copies of the last project stay on disk."""
        self._copies, self._of_project = {}, _Copy(_new_path("project"))

    @property
    def offer(self) -> Path | None:
        """The newest unsaved work on the chosen image, from an earlier time."""
        if (space := self._images.space) is None:
            return None
        if self._offer[0] is not space.work:
            ours = {copy.path for copy in self._copies.values()}
            paths = set(folder().glob(f"{_prefix(space.work.facts)}-*{SUFFIX}")) - ours
            newest = max(paths, key=lambda path: path.stat().st_mtime, default=None)
            self._offer = space.work, newest
        return self._offer[1]

    def discard_offer(self) -> None:
        if self.offer is not None:
            self.offer.unlink(missing_ok=True)
        self._offer = None, None
