"""NumPy's own format, which says nothing of its axes."""

from pathlib import Path

import numpy as np

from coopcut.io.formats.source import Source


def open_file(path: Path) -> Source:
    mapped = np.lib.format.open_memmap(path, mode="r")
    return Source(
        shape=mapped.shape,
        axes="Q" * mapped.ndim,
        decode=lambda: np.array(mapped),
        lazy=lambda: mapped,
        alpha="if opaque",
    )
