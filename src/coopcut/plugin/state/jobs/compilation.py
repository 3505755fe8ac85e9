"""First-use compilation, away from the window.

numba compiles in Python, which would starve the window of the GIL. So a child process fills
numba's disk cache, and this process only loads from it.
"""

import hashlib
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numba
import platformdirs

import coopcut
from coopcut._shared.files import write_text
from coopcut._shared.progress import Monitor

COMPILING = "Compiling, which is needed only once"
_not_compiling = threading.Event()
_not_compiling.set()


@cache
def start() -> threading.Thread:
    """Begin, once in each process."""
    stamp, build = _stamp()
    is_cached = stamp.is_file() and stamp.read_text() == build
    if not is_cached:
        _not_compiling.clear()

    def warm() -> None:
        # Whatever fails here fails again in the first solve, which reports it.
        with suppress(Exception):
            try:
                if not is_cached:
                    # -P: a script named like one of our imports must not be run in its place.
                    command = [sys.executable, "-P", "-c", "import coopcut; coopcut.warm_up()"]
                    subprocess.run(command, check=True, capture_output=True)
                    write_text(stamp, build)
            finally:
                _not_compiling.set()
            coopcut.warm_up()

    thread = threading.Thread(target=warm, name="coopcut warm-up", daemon=True)
    thread.start()
    return thread


def wait(monitor: Monitor) -> None:
    while not _not_compiling.is_set():
        monitor.report(COMPILING, 0)
        _not_compiling.wait(0.05)


def _stamp() -> tuple[Path, str]:
    """Return the file that notes what this installation compiled, and what it should say."""
    package = Path(coopcut.__file__).parent
    where = f"{package} {sys.version} {numba.config.CACHE_DIR}"  # type: ignore[attr-defined]
    name = hashlib.sha256(where.encode(errors="replace")).hexdigest()[:16]
    newest = max(path.stat().st_mtime_ns for path in package.rglob("*.py"))
    folder = platformdirs.user_cache_path("coopcut")
    return folder / f"compiled-{name}", f"{version('numba')} {newest}"
