"""NumPy's own format, which says nothing of its axes."""

from pathlib import Path

import numpy as np

from coopcut.io.formats.source import StoredImage


def open_file(path: Path) -> list[StoredImage]:
    mapped = np.lib.format.open_memmap(path, mode="r")
    source = StoredImage(
        shape=mapped.shape,
        axes="Q" * mapped.ndim,
        decode=lambda: np.array(mapped),
        lazy=lambda: mapped,
        alpha="if opaque",
    )
    return [source]
