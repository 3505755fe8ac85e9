"""The workers of an existing Dask cluster."""

import asyncio
import logging
import threading
import time
from importlib.metadata import version
from typing import Any

from coopcut._shared.errors import InputError
from coopcut.runs.runner import Task, WorkerLost, has_room

CONNECT_SECONDS = 10
PATIENCE_SECONDS = 120
# Dask pauses a worker at 0.8 of its limit.
SHARE_OF_WORKER_MEMORY = 0.7


class ClusterPool:
    """Pins each task to a worker, so that a death is retried by the runner and not by Dask."""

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
        self._running: dict[Any, tuple[Task, str]] = {}
        self._workers: dict[str, Any] = {}
        self._last_seen = time.monotonic()
        self._news = threading.Event()

    def start(self, task: Task) -> bool:
        loads: dict[str, list[Task]] = {address: [] for address in self._workers}
        for running, address in self._running.values():
            loads[address].append(running)
        for address in sorted(loads, key=lambda address: len(loads[address])):
            worker = self._workers[address]
            memory = SHARE_OF_WORKER_MEMORY * (worker["memory_limit"] or 2**60)
            if has_room(task, loads[address], worker["nthreads"], memory):
                future = self._client.submit(task.call, workers=[address], pure=False)
                future.add_done_callback(lambda _: self._news.set())
                self._running[future] = task, address
                return True
        return False

    def collect(self, seconds: float) -> list[tuple[Task, Any]]:
        self._news.wait(seconds)
        self._news.clear()
        self._find_workers()
        ended = []
        for future, (task, address) in list(self._running.items()):
            if future.done() or address not in self._workers:
                here = address in self._workers
                answer = self._client.sync(self._answer, future, address) if here else WorkerLost()
                ended.append((task, answer))
                del self._running[future]
                future.cancel()
        return ended

    def close(self) -> None:
        # Dask logs a traceback when it is closed while trying to reach a lost scheduler.
        with self._dask.utils.silence_logging_cmgr(logging.CRITICAL):
            self._client.close()

    async def _answer(self, future: Any, address: str) -> Any:
        # The answer is still on its worker, which may die before handing it over.
        fetch = asyncio.ensure_future(future)
        while not (await asyncio.wait([fetch], timeout=1))[0]:
            if address not in await self._client.scheduler.ncores():
                fetch.cancel()
                return WorkerLost()
        if fetch.cancelled() or future.cancelled():
            return WorkerLost()
        error = fetch.exception()
        return (
            WorkerLost() if isinstance(error, self._dask.KilledWorker) else error or fetch.result()
        )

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
        self._workers = workers
        if workers:
            self._last_seen = time.monotonic()
        elif time.monotonic() - self._last_seen > PATIENCE_SECONDS:
            raise InputError(f"The cluster has no workers. Run `dask worker {self._address}`.")

    def _check_versions(self, addresses: list[str]) -> None:
        ours = version("napari-coopcut")
        answers = self._client.run(version, "napari-coopcut", workers=addresses, on_error="return")
        for address, theirs in answers.items():
            if theirs != ours and isinstance(theirs, str | ImportError):
                raise InputError(f"Install napari-coopcut {ours} for the worker at {address}.")
