"""One pass over every tile, by the shared task runner, with its answers kept for resuming."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from coopcut._numerics.grid import Window
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.runs.record import Record
from coopcut.runs.runner import Pool, Task, WorkerLost, run_tasks
from coopcut.runs.tiles.work import Answer


def _packed(work: Callable[[], Answer]) -> bytes:
    file = io.BytesIO()
    np.savez_compressed(file, allow_pickle=False, **work())
    return file.getvalue()


class Passes:
    """Answers in the record count only while `key`, a hash of all the inputs, stays the same."""

    def __init__(
        self,
        windows: list[Window],
        pool: Pool,
        memory: float,
        record: Record,
        key: str,
        monitor: Monitor,
    ) -> None:
        self.windows, self._pool, self._memory = windows, pool, memory
        self._record, self._facts, self._monitor = record, {"key": key}, monitor

    def run(self, name: str, work_for: Callable[[Window], Callable[[], Answer]]) -> None:
        """Have every tile's work done, unless an earlier run did it."""
        count = len(self.windows)
        todo = [i for i in range(count) if self._record.facts(f"{name} {i}") != self._facts]
        self._monitor.report(name, 1 - len(todo) / count)
        tasks = (Task(i, partial(_packed, work_for(self.windows[i])), self._memory) for i in todo)
        ended = run_tasks(self._pool, tasks, self._monitor)
        for done, (index, answer) in enumerate(ended, count - len(todo) + 1):
            if isinstance(answer, WorkerLost | MemoryError):
                raise InputError(
                    "A tile's worker ran out of memory or died twice. Give a smaller --tile, "
                    "or fewer --workers."
                )
            if isinstance(answer, BaseException):
                raise answer
            self._record.remember(f"{name} {index}", self._facts, answer)
            self._monitor.report(name, done / count)

    def answers(self, name: str, only: str = "") -> Iterator[tuple[Window, Answer]]:
        """Yield each tile with the arrays of its answer whose names start so, in a fixed order."""
        for index, window in enumerate(self.windows):
            self._monitor.check()
            packed = self._record.picture(f"{name} {index}") or b""
            with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
                yield window, {key: arrays[key] for key in arrays if key.startswith(only)}
