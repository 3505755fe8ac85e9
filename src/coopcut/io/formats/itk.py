"""NRRD with Slicer's segmentations, and MetaImage, through SimpleITK."""

import locale
import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from coopcut.io.formats.source import StoredImage

_READERS = {
    **dict.fromkeys([".nrrd", ".nhdr"], "NrrdImageIO"),
    **dict.fromkeys([".mha", ".mhd"], "MetaImageIO"),
}
_MAX_HEADER_BYTES = 2**20

sitk.ProcessObject.SetGlobalWarningDisplay(False)


def open_file(path: Path) -> list[StoredImage]:
    reader = _reader(path, _READERS[path.suffix.lower()])
    reader.ReadImageInformation()
    ndim = reader.GetDimension()
    source = StoredImage(
        shape=(*reader.GetSize()[::-1], reader.GetNumberOfComponents()),
        axes="QTZYX"[-ndim:] + "C",
        decode=lambda: sitk.GetArrayFromImage(reader.Execute()),
    )
    source.sizes = dict(zip("XYZ", reader.GetSpacing(), strict=False))
    source.origin = dict(zip("XYZ", reader.GetOrigin(), strict=False))
    space, direction = min(ndim, 3), np.eye(3)
    direction[:space, :space] = np.reshape(reader.GetDirection(), (ndim, ndim))[:space, :space]
    _read_header_text(source, path)
    source.set_direction(direction[::-1, ::-1])
    tags = {key: reader.GetMetaData(key).strip() for key in reader.GetMetaDataKeys()}
    return [_with_segments(source, tags)]


def read_dicom(path: Path) -> np.ndarray:
    """Return (planes, rows, columns), and any channels."""
    return sitk.GetArrayFromImage(_reader(path, "GDCMImageIO").Execute())


def _reader(path: Path, image_io: str) -> sitk.ImageFileReader:
    if sys.platform == "win32":
        # SimpleITK passes names on in UTF-8, which Windows's C library otherwise takes for a
        # legacy code page, so that a name with ü is not found.
        locale.setlocale(locale.LC_CTYPE, ".UTF-8")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(image_io)
    reader.SetFileName(str(path))
    return reader


def _read_header_text(source: StoredImage, path: Path) -> None:
    """Add the units and any separate file of pixels, which SimpleITK does not report."""
    with path.open("rb") as file:
        text = file.read(_MAX_HEADER_BYTES).decode(errors="replace")
    header = re.split(r"\n\r?\n|(?<=ElementDataFile = LOCAL)", text)[0]
    if units := re.search(r"^(?:space units|units|DistanceUnits) ?[:=](.*)", header, re.MULTILINE):
        names = re.findall(r'[^"\s]+', units[1]) or [""]
        by_axis = dict(zip("XYZ", names * 3, strict=False))
        source.set_sizes({axis: (size, by_axis[axis]) for axis, size in source.sizes.items()})
        source.set_origin({axis: (place, by_axis[axis]) for axis, place in source.origin.items()})
    named = re.search(r"^(?:data ?file|ElementDataFile) ?[:=](.*)", header, re.MULTILINE)
    if named and (path.parent / named[1].strip()).is_file():
        source.files = [path.parent / named[1].strip()]


def _with_segments(source: StoredImage, tags: dict[str, str]) -> StoredImage:
    """Name Slicer's segments. Those that overlap are stored in layers, and are numbered in turn."""
    segments: list[tuple[str, int, int]] = []
    while f"Segment{len(segments)}_ID" in tags:
        key = f"Segment{len(segments)}_"
        layer, value = tags.get(key + "Layer", len(segments)), tags.get(key + "LabelValue", 1)
        segments.append((tags.get(key + "Name", ""), int(layer), int(value)))
    is_layered = bool(segments) and source.shape[-1] > 1
    for number, (name, _, value) in enumerate(segments, 1):
        source.label_names.setdefault(name, []).append(number if is_layered else value)
    if not is_layered:
        return source

    def merged() -> np.ndarray:
        layers = source.decode()
        labels = np.zeros(layers.shape[:-1], np.min_scalar_type(len(segments)))
        for number, (_, layer, value) in enumerate(segments, 1):
            labels[layers[..., layer] == value] = number
        return labels

    return replace(source, shape=(*source.shape[:-1], 1), decode=merged)
