"""The one task runner: it feeds a pool as there is room, and retries a lost worker's task."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

from coopcut._shared.progress import Monitor

POLL_SECONDS = 0.2


class WorkerLost(Exception):
    """A worker's process ended while it held a task."""


@dataclass(frozen=True, eq=False)
class Task:
    """`call(*shared)` runs in another process and needs about `memory` bytes. `item` stays here.

    A cluster is sent what is `shared`, such as a model, only once.
    """

    item: Any
    call: Callable[..., Any]
    memory: float
    shared: Sequence[Any] = ()
    retried: bool = False


class Pool(Protocol):
    def start(self, task: Task) -> bool:
        """Begin the task and return True, or return False if there is no room for it yet."""

    def collect(self, seconds: float) -> list[tuple[Task, Any]]:
        """Wait at most this long, and return each ended task with its answer or exception."""

    def close(self) -> None:
        """Abandon whatever is still running."""


def has_room(task: Task, running: list[Task], slots: int, memory: float) -> bool:
    """A task that needs more than the whole budget runs alone."""
    needed = task.memory + sum(other.memory for other in running)
    return not running or (len(running) < slots and needed <= memory)


def run_tasks(pool: Pool, tasks: Iterable[Task], monitor: Monitor) -> Iterator[tuple[Any, Any]]:
    """Yield each task's item with its answer or exception, as they end.

    Tasks are drawn only as there is room, so memory does not grow with their number.
    """
    upcoming = iter(tasks)
    waiting: deque[Task] = deque()
    running = 0
    ended: list[tuple[Any, Any]] = []
    while True:
        # Workers are refilled before the caller spends time on their answers.
        while task := (waiting.popleft() if waiting else next(upcoming, None)):
            if not pool.start(task):
                waiting.appendleft(task)
                break
            running += 1
        yield from ended
        if not running and not waiting:
            return
        monitor.check()
        ended = []
        for task, answer in pool.collect(POLL_SECONDS):
            running -= 1
            if isinstance(answer, WorkerLost) and not task.retried:
                # It may have run out of memory, or killed its neighbours, so now it runs alone.
                waiting.appendleft(replace(task, memory=math.inf, retried=True))
            else:
                ended.append((task.item, answer))
