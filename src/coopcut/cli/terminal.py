"""Text and progress for the terminal, which may quote file names and files' contents."""

import io
import logging
import re
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext

import typer

from coopcut._shared.errors import ResultWarning
from coopcut._shared.progress import Monitor

LOG_SECONDS = 30
INTERRUPTED = 130
# A terminal obeys control characters, and the marks that reverse the direction of text.
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def say(text: object, err: bool = False) -> None:
    """Print a line, with any control characters spelled out."""
    typer.echo(_CONTROLS.sub(lambda found: ascii(found[0])[1:-1], str(text)), err=err)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def plain_output() -> Iterator[None]:
    """Print the library's notes and warnings as plain lines, in whatever encoding there is."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Windows gives redirected output an encoding with no Greek letters.
            stream.reconfigure(errors="backslashreplace")
    log, notes = logging.getLogger("coopcut"), _Notes()
    level = log.level
    log.addHandler(notes)
    log.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="always", category=ResultWarning):
            warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}", err=True)
            yield
    finally:
        log.removeHandler(notes)
        log.setLevel(level)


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
