"""Background work, of which only the newest counts."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from coopcut._shared.errors import Cancelled
from coopcut._shared.progress import Monitor
from coopcut.plugin.state.jobs import compilation

Result = TypeVar("Result")
Job = Callable[[Monitor], Result]


class Runner:
    """Runs one job at a time on a thread, after any compilation. `deliver` hands over results.

    `wake` is called on any thread when there is something to deliver.
    """

    def __init__(self, wake: Callable[[], None], on_error: Callable[[Exception], None]) -> None:
        self._wake, self._on_error = wake, on_error
        self._monitor: Monitor | None = None
        self._turn = threading.RLock()
        self._mail: SimpleQueue[tuple[Monitor, Callable[[], None]]] = SimpleQueue()
        self._name, self.progress = "", ("", 0.0)

    @property
    def is_busy(self) -> bool:
        return self._monitor is not None

    @property
    def name(self) -> str:
        """The running job's, if there is one."""
        return self._name if self.is_busy else ""

    def start(self, name: str, job: Job[Result], on_result: Callable[[Result], None]) -> None:
        """Supersede the present job."""
        self.stream(name, lambda monitor: [job(monitor)], on_result)

    def stream(
        self, name: str, job: Job[Iterable[Result]], on_result: Callable[[Result], None]
    ) -> None:
        """Start a job that has several results."""
        self.cancel()

        def note(step: str, fraction: float) -> None:
            if monitor is self._monitor:
                self.progress = step, fraction

        monitor = self._monitor = Monitor(note)
        self._name, self.progress = name, (name, 0.0)
        arguments = job, on_result, monitor
        threading.Thread(target=self._run, args=arguments, name="coopcut", daemon=True).start()

    def cancel(self) -> None:
        if self._monitor is not None:
            self._monitor.cancel()
        self._monitor = None

    def join(self, seconds: float = -1) -> None:
        """Wait for a cancelled job to end."""
        if self._turn.acquire(timeout=seconds):
            self._turn.release()

    def deliver(self) -> None:
        """Call on the main thread. Whatever a superseded job sent is dropped."""
        while not self._mail.empty():
            monitor, hand_over = self._mail.get()
            if monitor is self._monitor:
                hand_over()

    def _run(
        self, job: Job[Iterable[Result]], on_result: Callable[[Result], None], monitor: Monitor
    ) -> None:
        failure = None
        try:
            with self._turn:
                monitor.check()
                compilation.wait(monitor)
                for result in job(monitor):
                    self._send(monitor, partial(on_result, result))
                    monitor.check()
        except Cancelled:
            pass
        except Exception as error:
            failure = error
        self._send(monitor, partial(self._finish, failure))

    def _send(self, monitor: Monitor, hand_over: Callable[[], None]) -> None:
        self._mail.put((monitor, hand_over))
        self._wake()

    def _finish(self, failure: Exception | None) -> None:
        self._monitor = None
        if failure is not None:
            self._on_error(failure)
