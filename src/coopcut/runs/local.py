"""Worker processes on this machine. They talk over pipes, so no port is opened."""

import math
import multiprocessing
import os
import signal
import threading
import time
import warnings
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any

import loky
import psutil

from coopcut._shared.limits import available_memory
from coopcut._shared.starting import pause_garbage_collection
from coopcut.runs.runner import Task, WorkerLost, has_room

THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
)
SHARE_OF_FREE_MEMORY = 0.75
# An idle worker: Python, the libraries and the compiled kernels.
WORKER_BYTES = 300e6


class LocalPool:
    """Uses every core: with a process each, or with threads where fewer tasks can run at once.

    If the tasks `are_alike` in size, as tiles are, a worker keeps one task's memory for the next.
    """

    def __init__(
        self,
        tasks: int,
        usual_need: float,
        workers: int | None = None,
        memory: float | None = None,
        are_alike: bool = False,
    ) -> None:
        # loky replaces a worker whose memory has grown, as it does after one large image.
        warnings.filterwarnings("ignore", "A worker (was restarted|stopped) while some jobs")
        cores = int(os.environ.get("NUMBA_NUM_THREADS") or loky.cpu_count())
        budget = memory or SHARE_OF_FREE_MEMORY * available_memory()
        fitting = min(cores, int(budget // (usual_need + WORKER_BYTES)))
        self._slots = max(1, min(workers or fitting, tasks))
        self._memory = budget - self._slots * WORKER_BYTES
        threads = str(math.ceil(cores / self._slots))
        self._environment = {name: os.environ.get(name, threads) for name in THREAD_VARIABLES}
        self._environment["NUMBA_NUM_THREADS"] = threads
        if are_alike:  # glibc would map every large array afresh, for a tenth of the time.
            kept = str(int(usual_need + WORKER_BYTES))
            self._environment |= {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": kept}
        # An executor for each worker, because a death fails all of an executor's tasks.
        self._idle: list[loky.ProcessPoolExecutor] = []
        self._running: dict[Future[Any], tuple[Task, loky.ProcessPoolExecutor]] = {}

    def start(self, task: Task) -> bool:
        running = [task for task, _ in self._running.values()]
        if not has_room(task, running, self._slots, self._memory):
            return False
        worker = self._idle.pop() if self._idle else self._new_worker()
        try:
            self._running[worker.submit(task.call, *task.shared)] = task, worker
        except BrokenExecutor:  # It died while idle.
            return self.start(task)
        return True

    def collect(self, seconds: float) -> list[tuple[Task, Any]]:
        ended = []
        for future in wait(self._running, seconds, FIRST_COMPLETED).done:
            task, worker = self._running.pop(future)
            error = future.exception()
            if isinstance(error, BrokenExecutor):
                worker.shutdown(kill_workers=True)
                error = WorkerLost()
            else:
                self._idle.append(worker)
            ended.append((task, error or future.result()))
        return ended

    def close(self) -> None:
        for worker in [*self._idle, *(worker for _, worker in self._running.values())]:
            worker.shutdown(kill_workers=True)

    def _new_worker(self) -> loky.ProcessPoolExecutor:
        return loky.ProcessPoolExecutor(
            1, initializer=_serve, initargs=(os.getpid(),), env=self._environment
        )


def _serve(parent_id: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it."""

    def watch() -> None:
        try:
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(1)
        finally:
            os._exit(1)

    pause_garbage_collection()
    # Blosc makes a lock for child processes, though a worker has none. Under any other start
    # method it outlives a killed worker, and Python warns the user of a leak (numcodecs 230).
    if os.name == "posix":
        multiprocessing.set_start_method("fork", force=True)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
