"""Progress on the terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import typer

from coopcut._shared.progress import Monitor
from coopcut.cli.terminal import say

LOG_SECONDS = 30
INTERRUPTED = 130


@contextmanager
def progress_bar(when_stopped: str = "Stopped.") -> Iterator[Monitor]:
    """Yield a monitor that shows the progress and the time left, and end quietly on Ctrl-C."""
    try:
        with _bar() if sys.stderr.isatty() else nullcontext(_LogLines()) as show:
            yield Monitor(show)
    except KeyboardInterrupt:
        say(when_stopped, err=True)
        raise typer.Exit(INTERRUPTED) from None


@contextmanager
def _bar() -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True, speed_estimate_period=600)
    task = bar.add_task("Starting", total=1)

    def show(step: str, fraction: float) -> None:
        if fraction < bar.tasks[0].completed:
            bar.reset(task)
        bar.update(task, description=step, completed=fraction)

    with bar:
        yield show


class _LogLines:
    """Prints a line now and then, as suits a batch job's log."""

    def __init__(self) -> None:
        self._logged = time.monotonic()
        self._since, self._first, self._last = self._logged, 0.0, 1.0

    def __call__(self, step: str, fraction: float) -> None:
        now = time.monotonic()
        if fraction < self._last:
            self._since, self._first = now, fraction
        self._last = fraction
        if now - self._logged > LOG_SECONDS:
            self._logged, done = now, fraction - self._first
            left = f", {(now - self._since) * (1 - fraction) / done:.0f} s left" if done else ""
            say(f"{step}: {fraction:.0%}{left}", err=True)
