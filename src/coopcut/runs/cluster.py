"""The workers of an existing Dask cluster."""

import logging
import math
import threading
import time
from concurrent.futures import CancelledError
from copy import copy
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from coopcut._shared.errors import InputError
from coopcut.runs.runner import Task, WorkerLost, has_room
from coopcut.runs.version import PACKAGE, installed_version

CONNECT_SECONDS = 10
FETCH_SECONDS = 60
COUNT_SECONDS = 1  # Between asking which workers there are.
PATIENCE_SECONDS = 120
# Dask pauses a worker at 0.8 of its limit.
SHARE_OF_WORKER_MEMORY = 0.7


class ClusterPool:
    """Hands Dask as many tasks as its workers have threads and memory for.

    Dask places them, and runs a task again elsewhere if its worker dies.
    """

    def __init__(self, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise InputError(
                'A cluster needs Dask. In the project folder, run: pip install ".[cluster]"'
            ) from None
        try:
            self._client = distributed.Client(
                address, timeout=CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {address} ({error}). "
                "Give the address that `dask scheduler` prints."
            ) from None
        self._address, self._dask = address, distributed
        self._running: dict[distributed.Future, Task] = {}
        self._workers: dict[str, dict[str, Any]] = {}
        self._last_seen, self._last_asked = time.monotonic(), -math.inf
        self._sent: dict[Any, distributed.Future] = {}
        self._news = threading.Event()

    def start(self, task: Task) -> bool:
        workers = self._workers.values()
        threads = sum(worker["nthreads"] for worker in workers)
        memory = SHARE_OF_WORKER_MEMORY * sum(
            worker["memory_limit"] or math.inf for worker in workers
        )
        if not workers or not has_room(task, list(self._running.values()), threads, memory):
            return False
        for value in set(task.shared) - self._sent.keys():
            # As a task, unlike scattered data, it outlives the workers that hold it.
            self._sent[value] = self._client.submit(partial(copy, value), pure=False)
        future = self._client.submit(task.call, *map(self._sent.get, task.shared), pure=False)
        future.add_done_callback(lambda _: self._news.set())
        self._running[future] = task
        return True

    def collect(self, seconds: float) -> list[tuple[Task, Any]]:
        self._news.wait(seconds)
        self._news.clear()
        if self._client.status != "running" or time.monotonic() > self._last_asked + COUNT_SECONDS:
            self._find_workers()
        ended: list[tuple[Task, Any]] = []
        for future, task in list(self._running.items()):
            if not future.done():
                continue
            try:
                ended.append((task, future.result(timeout=FETCH_SECONDS)))
            except TimeoutError:  # Its worker died with the answer, and Dask is making it again.
                continue
            except (self._dask.KilledWorker, CancelledError):
                ended.append((replace(task, retried=True), WorkerLost()))
            except Exception as error:
                ended.append((task, error))
            del self._running[future]
        return ended

    def close(self) -> None:
        # Dask logs a traceback when it is closed while trying to reach a lost scheduler.
        with self._dask.utils.silence_logging_cmgr(logging.CRITICAL):
            self._client.close()

    def _find_workers(self) -> None:
        gone = InputError(f"The scheduler at {self._address} is gone. Run again to resume.")
        if self._client.status != "running":
            raise gone
        try:
            workers = self._client.sync(self._client.scheduler.identity)["workers"]
        except (OSError, RuntimeError) as error:
            raise gone from error
        if new := [address for address in workers if address not in self._workers]:
            self._check_versions(new)
        self._workers, self._last_asked = workers, time.monotonic()
        if workers:
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > PATIENCE_SECONDS:
            raise InputError(f"The cluster has no workers. Run `dask worker {self._address}`.")

    def _check_versions(self, addresses: list[str]) -> None:
        ours = installed_version()
        answers = self._client.run(version, PACKAGE, workers=addresses, on_error="return")
        for address, theirs in answers.items():
            if theirs != ours and isinstance(theirs, str | ImportError):
                raise InputError(f"Install {PACKAGE} {ours} for the worker at {address}.")
