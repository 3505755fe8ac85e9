"""TIFF, with the axes and pixel sizes that ImageJ and OME add."""

import logging
import struct
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, RESUNIT

from coopcut._shared.errors import InputError
from coopcut.io.formats.source import Source

# S is a pixel's samples, and E an emission wavelength.
AXES = {"S": "C", "E": "C"} | {axis: axis for axis in "TZYXC"}
DPI_PER_UNIT = {RESUNIT.INCH: 1.0, RESUNIT.CENTIMETER: 2.54}

# Faults that matter are raised below, in users' words.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def open_file(path: Path) -> Source:
    with tifffile.TiffFile(path) as tiff:
        series, page = tiff.series[0], tiff.series[0].keyframe
        source = Source(
            shape=tuple(series.shape),
            axes="".join(AXES.get(axis, "Q") for axis in series.axes.upper()),
            decode=lambda: tifffile.imread(path),
            lazy=lambda: _lazy(path),
            lossy=page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG),
            orientation=int(page.tags.valueof("Orientation", 1)),
        )
        _check_whole(tiff, path)
        if (count := _count_images(tiff, path)) > 1:
            source.shape, source.axes, source.lazy = (count, *source.shape), "Q" + source.axes, None
            source.decode = lambda: tifffile.imread(path, key=range(count))
        _read_color(source, tiff, page)
        _read_sizes(source, tiff, page)
    return source


def _lazy(path: Path) -> Any:
    import zarr

    return zarr.open_array(tifffile.imread(path, aszarr=True, series=0, level=0), mode="r")


def _check_whole(tiff: Any, path: Path) -> None:
    # tifffile only logs these, and returns fewer planes or blank ones.
    series = tiff.series[0]
    planes = series.size // max(series.keyframe.size, 1)
    promised = (tiff.imagej_metadata or {}).get("images", 1) if not tiff.is_ome else 1
    if (
        planes * series.keyframe.samplesperpixel < promised
        or _next_page(tiff) >= tiff.filehandle.size
        or (series.kind == "ome" and any(page is None for page in series))
    ):
        raise InputError(
            f"{path} lacks some of the planes that its header lists. "
            "Copy it again, with any files that belong to it."
        )


def _next_page(tiff: Any) -> int:
    """Return where the last readable page says that the next one is. In a whole file it is 0."""
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return struct.unpack(tiff.tiff.offsetformat, tiff.filehandle.read(tiff.tiff.offsetsize))[0]


def _count_images(tiff: Any, path: Path) -> int:
    """Return how many planes were appended one by one, or 1 if there is one series."""
    full = [series for series in tiff.series if not series.keyframe.is_reduced]
    first = tiff.series[0]
    # A slide scanner's further series are its label and overview.
    if len(full) < 2 or first.kind not in ("generic", "shaped", "ome"):
        return 1
    alike = all((it.shape, it.dtype) == (first.shape, first.dtype) for it in full)
    if first.kind == "shaped" and alike and len(tiff.pages) == len(full):
        return len(full)
    raise InputError(f"{path} holds {len(full)} separate images. Save each in a file of its own.")


def _read_color(source: Source, tiff: Any, page: Any) -> None:
    if page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
        source.color = "rgb"
    elif page.photometric == PHOTOMETRIC.SEPARATED and page.samplesperpixel >= 4:
        source.color = "cmyk"
    # ImageJ's palettes and inversion are only its way of showing intensities.
    elif page.photometric == PHOTOMETRIC.MINISWHITE and not tiff.is_imagej:
        source.color = "inverted"
    elif page.photometric == PHOTOMETRIC.PALETTE and not tiff.is_imagej:
        colors = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        source.palette = np.column_stack([colors, np.full(len(colors), 255)]).astype(np.uint8)
    if tuple(page.extrasamples) in ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,)):
        # tifffile marks the last of any four channels as alpha.
        source.alpha = "if opaque" if tiff.is_shaped or tiff.is_ome else "yes"


def _read_sizes(source: Source, tiff: Any, page: Any) -> None:
    x, y = page.resolution
    imagej = tiff.imagej_metadata or {}
    if tiff.is_ome:
        pixels = ElementTree.fromstring(tiff.ome_metadata).find(".//{*}Pixels")
        said = {} if pixels is None else pixels.attrib
        source.set_sizes(
            {
                axis: (float(said[key]), said.get(f"{key}Unit", "µm"))
                for axis in "ZYX"
                if (key := f"PhysicalSize{axis}") in said
            }
        )
    elif ("unit" in imagej or "spacing" in imagej or page.resolutionunit == 1) and imagej and x * y:
        unit = imagej.get("unit")
        source.set_sizes(
            {
                # ImageJ leaves the spacing out when it is 1.
                "Z": (abs(imagej.get("spacing", 1.0)), imagej.get("zunit", unit)),
                "Y": (1 / y, imagej.get("yunit", unit)),
                "X": (1 / x, unit),
            }
        )
    elif scale := DPI_PER_UNIT.get(page.resolutionunit):
        source.set_dpi(x * scale, y * scale)
