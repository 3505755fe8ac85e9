"""Unsaved work, written in the background so that a crash or a hasty close loses nothing."""

import hashlib
import re
import secrets
import threading
import time
from dataclasses import dataclass, field
from pathlib import Path

import platformdirs

from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.layers.source import LayerSource
from coopcut.plugin.state.layers.workspace import Workspace
from coopcut.plugin.state.loop.context import Context
from coopcut.plugin.state.loop.images import Images
from coopcut.plugin.state.loop.snapshot import snapshot, whole_project
from coopcut.plugin.state.project.file import SUFFIX, Project

SECONDS_BETWEEN = 2.0


def folder() -> Path:
    return platformdirs.user_state_path("coopcut") / "recovery"


def _prefix(source: LayerSource) -> str:
    """Name an image after its file, or else its layer."""
    path = origin.path_of(source.image)
    name = path.stem if path else origin.notes(source.image).get("sample", source.image.name)
    key = hashlib.sha256(f"{path or name} {source.shape}".encode(errors="replace")).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:40]}-{key[:10]}"


def _new_path(prefix: str) -> Path:
    return folder() / f"{prefix}-{secrets.token_hex(4)}{SUFFIX}"


@dataclass
class _Copy:
    """A workspace's file, the state that is safe on disk, and the files that it makes needless."""

    path: Path
    state: tuple[object, ...] | None = None
    replaces: list[Path] = field(default_factory=list)


class Recovery:
    """Keeps one file for each workspace, from its first edit until it is saved or discarded.

    One more holds the whole project, if it has changes that belong to no open image.
    """

    def __init__(self, context: Context, images: Images) -> None:
        self._context, self._images = context, images
        images.closing.connect(self.save)
        self._copies: dict[Workspace, _Copy] = {}
        self._of_closed: list[Path] = []
        self._of_project = _Copy(_new_path("project"))
        self._writer: threading.Thread | None = None
        self._next_time = 0.0
        self._failure: Exception | None = None
        self._has_warned = False
        self._offer: tuple[LayerSource | None, Path | None] = None, None

    def _copy(self, space: Workspace) -> _Copy:
        if space not in self._copies:
            self._copies[space] = _Copy(_new_path(_prefix(space.source)))
        return self._copies[space]

    def _state(self, space: Workspace) -> tuple[object, ...]:
        context = self._context
        return space.edits, space.source, context.settings, context.model, context.correction

    def tick(self) -> None:
        if self._failure is not None and not self._has_warned:
            self._has_warned = True
            raise OSError(f"No recovery copy can be kept, so save your work. {self._failure}")
        is_writing = self._writer is not None and self._writer.is_alive()
        if time.monotonic() >= self._next_time and not is_writing:
            self._save_all()

    def flush(self) -> None:
        """Return once everything is on disk."""
        self._join(self._writer)
        self._save_all(in_background=False)

    def _save_all(self, in_background: bool = True) -> None:
        for space in self._images.spaces:
            self.save(space, in_background)
        study = self._context.study
        if study.edits and self._of_project.state != (study, study.edits):
            self._of_project.state = study, study.edits
            project = whole_project(self._context, self._images.spaces)
            self._start(project, self._of_project, in_background)

    def save(self, space: Workspace, in_background: bool = True) -> None:
        if not space.edits or (copy := self._copy(space)).state == self._state(space):
            return
        # Settings alone are no work to recover once the user has saved, or has left this image.
        if copy.state and copy.state[0] == space.edits and not copy.path.exists():
            return
        copy.state, context = self._state(space), self._context
        project = Project([snapshot(space)], context.settings, context.model, context.correction)
        self._start(project, copy, in_background)

    def _start(self, project: Project, copy: _Copy, in_background: bool) -> None:
        self._next_time = time.monotonic() + SECONDS_BETWEEN
        job = project, copy, [self._writer]
        if in_background:
            self._writer = threading.Thread(target=self._write, args=job, name="coopcut recovery")
            self._writer.start()
        else:
            self._write(*job)

    def _write(self, project: Project, copy: _Copy, earlier: list[threading.Thread | None]) -> None:
        # Paint that lands while this reads is a new edit, which is saved in its turn.
        self._join(earlier.pop())
        try:
            if project.review or not all(work.is_empty for work in project.images):
                project.save(copy.path)
                self._remove(copy.replaces)
        except Exception as error:
            self._failure, copy.state = error, None

    @staticmethod
    def _join(writer: threading.Thread | None) -> None:
        if writer is not None and writer is not threading.current_thread():
            writer.join()

    @staticmethod
    def _remove(paths: list[Path]) -> None:
        while paths:
            paths.pop().unlink(missing_ok=True)

    def note_closed(self, space: Workspace, stays_in_project: bool) -> None:
        """A workspace's image has gone. Its copy stays, unless the project is saved with it."""
        self.save(space)
        copy = self._copies.pop(space, None)
        if copy is not None and stays_in_project:
            self._of_closed += [copy.path, *copy.replaces]

    def note_saved(self, path: Path) -> None:
        """The user's own file at `path` now holds the whole project."""
        self._join(self._writer)
        study = self._context.study
        self._of_project.state = study, study.edits
        needless, self._of_closed = [*self._of_closed, self._of_project.path], []
        for space in self._images.spaces:
            self.note_safe(space)
            needless += [self._copy(space).path, *self._copy(space).replaces]
        self._remove([file for file in needless if file != path.absolute()])

    def note_safe(self, space: Workspace) -> None:
        """All that a workspace holds is in some other file."""
        self._copy(space).state = self._state(space)

    def note_restored(self, space: Workspace, recovered: Path | None = None) -> None:
        """Stored work replaced the workspace's. The copy of the old work stays on disk."""
        self._join(self._writer)
        self._copies.pop(space, None)
        if recovered is None:
            self.note_safe(space)
        else:
            self._copy(space).replaces.append(recovered)
            self._offer = space.source, None

    def note_new_project(self) -> None:
        """The copies of the last project stay on disk."""
        self._of_closed, self._of_project = [], _Copy(_new_path("project"))

    @property
    def offer(self) -> Path | None:
        """The newest unsaved work on the chosen image, from an earlier time."""
        source = self._images.source
        if source is None:
            return None
        if self._offer[0] is None or self._offer[0].image is not source.image:
            spaces = self._images.spaces
            ours = {copy.path for space, copy in self._copies.items() if space in spaces}
            files = set(folder().glob(f"{_prefix(source)}-*{SUFFIX}")) - ours - set(self._of_closed)
            self._offer = source, max(files, key=lambda file: file.stat().st_mtime, default=None)
        return self._offer[1]

    def discard_offer(self) -> None:
        if self.offer is not None:
            self.offer.unlink(missing_ok=True)
        self._offer = None, None
