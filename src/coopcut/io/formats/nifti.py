"""NIfTI. Its three spatial axes keep their stored order, under the names Z, Y and X."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from coopcut.io.formats.source import Source


def open_file(path: Path) -> Source:
    volume: Any = nibabel.load(path, mmap=False)
    header = volume.header
    spatial = "ZYX"[-min(len(volume.shape), 3) :]
    source = Source(
        shape=volume.shape,
        axes=(spatial + "TCQQ")[: len(volume.shape)],
        decode=lambda: np.asarray(volume.dataobj),
        nifti_header=header,
    )
    if colors := header.get_data_dtype().names:
        source.shape, source.axes = (*source.shape, len(colors)), source.axes + "C"
        source.decode = lambda: structured_to_unstructured(np.asarray(volume.dataobj))
        source.color, source.alpha = "rgb", "yes" if len(colors) == 4 else "no"
    unit = header.get_xyzt_units()[0]
    zooms = zip(spatial, header.get_zooms(), strict=False)
    source.set_sizes({axis: (float(str(zoom)), unit) for axis, zoom in zooms})
    return source
