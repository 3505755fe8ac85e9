"""One pass over every tile, by the shared task runner. Workers keep its answers for resuming."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, count, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from coopcut._numerics.grid import Grid, Window, shape_of
from coopcut._shared.errors import InputError
from coopcut._shared.files import atomic_write
from coopcut._shared.progress import Monitor
from coopcut.runs.runner import Pool, Task, WorkerLost, run_tasks
from coopcut.runs.tiles.planes import StoredPlane, save_tile, tile_path
from coopcut.runs.tiles.tiling import corner_of

# Arrays whose names start with `PLANE` stay on disk. The others are small, and come back.
Answer = dict[str, np.ndarray]
PLANE = "plane/"
WorkFor = Callable[[Window], Callable[..., Answer]]


@dataclass(frozen=True, eq=False)
class Pass:
    """Each tile's answer, and the folder of their planes."""

    windows: list[Window]
    answers: list[Answer]
    folder: Path

    def joined(self, name: str, axis: int = 0) -> np.ndarray:
        return np.concatenate([answer[name] for answer in self.answers], axis)

    def rows(self, name: str) -> np.ndarray:
        """Return the rows of all tiles' parts, after a row of zeros for the background."""
        return np.insert(self.joined(name), 0, 0, axis=0)

    def plane(self, name: str, counted_by: str | None = None) -> StoredPlane:
        """Return a plane. If it numbers parts, `counted_by` names an array with a row for each."""
        folder, rows = self.folder / name, {}
        if counted_by:
            ends = accumulate((len(answer[counted_by]) for answer in self.answers), initial=1)
            for window, span in zip(self.windows, pairwise(ends), strict=True):
                rows[tile_path(folder, corner_of(window))] = slice(*span)
        return StoredPlane(folder, shape_of(self.windows[0]), rows)


@dataclass(eq=False)
class Passes:
    """`folder` is named after a hash of all the inputs, so its answers count for a later run."""

    grid: Grid
    windows: list[Window]
    pool: Pool
    memory: float
    folder: Path
    monitor: Monitor

    def __post_init__(self) -> None:
        self._numbers = count()

    def run(
        self,
        name: str,
        work_for: WorkFor,
        windows: list[Window] | None = None,
        shared: Sequence[Any] = (),
        resumes: bool = True,
    ) -> Pass:
        """Have each tile's work done, unless an earlier run did it. It is given `shared`."""
        windows, folder = windows or self.windows, self.folder / str(next(self._numbers))
        folder.mkdir(parents=True, exist_ok=True)
        paths, answers = [tile_path(folder, corner_of(window)) for window in windows], {}
        for path in set(paths).intersection(folder.iterdir() if resumes else ()):
            with np.load(path, allow_pickle=False) as arrays:
                answers[path] = dict(arrays)
        self.monitor.report(name, len(answers) / len(windows))
        tasks = (
            Task(path, partial(_kept, work_for(window), path), self.memory, shared)
            for window, path in zip(windows, paths, strict=True)
            if path not in answers
        )
        for path, answer in run_tasks(self.pool, tasks, self.monitor):
            if isinstance(answer, WorkerLost | MemoryError):
                raise InputError(
                    "A tile's worker ran out of memory or died twice. Give a smaller --tile, "
                    "or fewer --workers."
                )
            if isinstance(answer, BaseException):
                raise answer
            answers[path] = answer
            self.monitor.report(name, len(answers) / len(windows))
        return Pass(windows, [answers[path] for path in paths], folder)


def _kept(work: Callable[..., Answer], path: Path, *shared: Any) -> Answer:
    """Do a tile's work and store it. The answer goes last, so it vouches for its planes."""
    if not path.parent.is_dir():
        raise InputError(
            f"A worker cannot see {path.parents[2]}. Give an --out that every worker can write "
            "to, at the same path."
        )
    answer: dict[str, Any] = work(*shared)
    for name in [name for name in answer if name.startswith(PLANE)]:
        save_tile(path.parent / name.removeprefix(PLANE) / path.name, answer.pop(name))
    with atomic_write(path) as partial_path, partial_path.open("wb") as file:
        np.savez(file, **answer)
    return answer
