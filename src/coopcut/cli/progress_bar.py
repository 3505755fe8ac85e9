"""Progress on the terminal."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from coopcut._shared.progress import Monitor
from coopcut.cli.terminal import say

LOG_SECONDS = 30
INTERRUPTED = 130


@contextmanager
def progress_bar(when_stopped: str = "Stopped.") -> Iterator[Monitor]:
    """Yield a monitor that shows a bar with the time left, and end quietly on Ctrl-C.

    Without a terminal, as in a batch job's log, it prints a line now and then.
    """
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    bar = Progress(
        console=console,
        transient=True,
        disable=not console.is_terminal,
        speed_estimate_period=600,
    )
    task = bar.add_task("Starting", total=1)
    logged = time.monotonic()

    def show(step: str, fraction: float) -> None:
        nonlocal logged
        if fraction < bar.tasks[0].completed:
            bar.reset(task)
        bar.update(task, description=step, completed=fraction)
        if not console.is_terminal and time.monotonic() - logged > LOG_SECONDS:
            logged, left = time.monotonic(), bar.tasks[0].time_remaining
            say(f"{step}: {fraction:.0%}" + (f", {left:.0f} s left" if left else ""), err=True)

    try:
        with bar:
            yield Monitor(show)
    except KeyboardInterrupt:
        say(when_stopped, err=True)
        raise typer.Exit(INTERRUPTED) from None
