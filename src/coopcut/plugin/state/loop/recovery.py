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
from coopcut.plugin.state.loop.snapshot import snapshot
from coopcut.plugin.state.loop.work import SUFFIX, Work

SECONDS_BETWEEN = 2.0


def folder() -> Path:
    return platformdirs.user_state_path("coopcut") / "recovery"


def _prefix(source: LayerSource) -> str:
    """Name an image after its file, or else its layer."""
    path = origin.path_of(source.image)
    name = path.stem if path else origin.notes(source.image).get("sample", source.image.name)
    key = hashlib.sha256(f"{path or name} {source.shape}".encode(errors="replace")).hexdigest()
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', name)[:40]}-{key[:10]}"


@dataclass
class _Copy:
    """A workspace's file, the state that is safe on disk, and the files that it makes needless."""

    path: Path
    state: tuple[object, ...] | None = None
    replaces: list[Path] = field(default_factory=list)


class Recovery:
    """Keeps one file for each workspace, from its first edit until it is saved or discarded."""

    def __init__(self, context: Context, images: Images) -> None:
        self._context, self._images = context, images
        images.closing.connect(self.save)
        self._copies: dict[Workspace, _Copy] = {}
        self._writer: threading.Thread | None = None
        self._next_time = 0.0
        self._failure: Exception | None = None
        self._has_warned = False
        self._offer: tuple[LayerSource | None, Path | None] = None, None

    def _copy(self, space: Workspace) -> _Copy:
        if space not in self._copies:
            name = f"{_prefix(space.source)}-{secrets.token_hex(4)}{SUFFIX}"
            self._copies[space] = _Copy(folder() / name)
        return self._copies[space]

    def _state(self, space: Workspace) -> tuple[object, ...]:
        return space.edits, space.source, self._context.settings, self._context.model

    def tick(self) -> None:
        if self._failure is not None and not self._has_warned:
            self._has_warned = True
            raise OSError(f"No recovery copy can be kept, so save your work. {self._failure}")
        is_writing = self._writer is not None and self._writer.is_alive()
        if time.monotonic() >= self._next_time and not is_writing:
            for space in self._images.spaces:
                self.save(space)

    def flush(self) -> None:
        """Return once everything is on disk."""
        self._join(self._writer)
        for space in self._images.spaces:
            self.save(space, in_background=False)

    def save(self, space: Workspace, in_background: bool = True) -> None:
        if not space.edits or (copy := self._copy(space)).state == self._state(space):
            return
        # Settings alone are no work to recover once the user has saved, or has left this image.
        if copy.state and copy.state[0] == space.edits and not copy.path.exists():
            return
        copy.state, self._next_time = self._state(space), time.monotonic() + SECONDS_BETWEEN
        job = snapshot(self._context, space), copy, [self._writer]
        if in_background:
            self._writer = threading.Thread(target=self._write, args=job, name="coopcut recovery")
            self._writer.start()
        else:
            self._write(*job)

    def _write(self, work: Work, copy: _Copy, earlier: list[threading.Thread | None]) -> None:
        # Paint that lands while this reads is a new edit, which is saved in its turn.
        self._join(earlier.pop())
        try:
            labels = [work.arrays[role] for role in ("scribbles", "objects") if role in work.arrays]
            if any(array.any() for array in labels) or work.facts.boxes:
                work.save(copy.path)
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

    def note_saved(self, space: Workspace, path: Path) -> None:
        """The user's own file at `path` now holds this work."""
        self._join(self._writer)
        copy = self._copy(space)
        copy.state = self._state(space)
        self._remove([file for file in (copy.path, *copy.replaces) if file != path.absolute()])

    def note_opened(self, space: Workspace, path: Path) -> None:
        """Work from `path` replaced the workspace's. The copy of the old work stays on disk."""
        self._join(self._writer)
        self._copies.pop(space, None)
        self._offer = space.source, None
        if path.absolute().parent == folder():
            self._copy(space).replaces.append(path)
        else:
            self._copy(space).state = self._state(space)

    @property
    def offer(self) -> Path | None:
        """The newest unsaved work on the chosen image, from an earlier time."""
        source = self._images.source
        if source is None:
            return None
        if self._offer[0] is None or self._offer[0].image is not source.image:
            spaces = self._images.spaces
            ours = {copy.path for space, copy in self._copies.items() if space in spaces}
            files = set(folder().glob(f"{_prefix(source)}-*{SUFFIX}")) - ours
            self._offer = source, max(files, key=lambda file: file.stat().st_mtime, default=None)
        return self._offer[1]

    def discard_offer(self) -> None:
        if self.offer is not None:
            self.offer.unlink(missing_ok=True)
        self._offer = None, None
