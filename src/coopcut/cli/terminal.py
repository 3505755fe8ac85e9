"""Text for the terminal, which may quote file names and files' contents."""

import io
import logging
import re
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from coopcut._shared.errors import ResultWarning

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
