"""DICOM, NRRD with Slicer's segmentations, and MetaImage, through SimpleITK."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from coopcut._shared.errors import InputError
from coopcut.io.formats import dicom_folders
from coopcut.io.formats.source import StoredImage
from coopcut.io.units import in_seconds

_READERS = {".nrrd": "Nrrd", ".nhdr": "Nrrd", ".mha": "Meta", ".mhd": "Meta"}
_MOST_HEADER_BYTES = 2**20
_PIXEL_SPACING = ("0028|0030", "0018|1164")
_PATIENT_ORIENTATION, _FRAME_TIME = "0020|0037", "0018|1063"
_SERIES_NUMBER, _SERIES_DESCRIPTION, _INSTANCE_NUMBER = "0020|0011", "0008|103e", "0020|0013"

sitk.ProcessObject.SetGlobalWarningDisplay(False)


def open_file(path: Path) -> list[StoredImage]:
    if path.is_dir():
        return [_series(path, files) for files in dicom_folders.series_in(path)]
    source, tags = _open(path)
    if path.suffix.lower() in _READERS:
        _read_header_text(source, path)
        source = _with_segments(source, tags)
    return [source]


def _open(path: Path) -> tuple[StoredImage, dict[str, str]]:
    kind = _READERS.get(path.suffix.lower(), "GDCM")
    reader = sitk.ImageFileReader()
    reader.SetImageIO(f"{kind}ImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    tags = {key: reader.GetMetaData(key).strip() for key in reader.GetMetaDataKeys()}
    ndim, channels = reader.GetDimension(), reader.GetNumberOfComponents()
    source = StoredImage(
        shape=(*reader.GetSize()[::-1], channels),
        axes="QTZYX"[-ndim:] + "C",
        decode=lambda: sitk.GetArrayFromImage(reader.Execute()),
        color="rgb" if kind == "GDCM" and channels == 3 else "plain",
    )
    sizes = dict(zip("XYZ", reader.GetSpacing(), strict=False))
    is_calibrated = set(sizes.values()) != {1} or any(tag in tags for tag in _PIXEL_SPACING)
    if kind != "GDCM" or is_calibrated:
        source.set_sizes(
            {axis: (it, "mm" if kind == "GDCM" else None) for axis, it in sizes.items()}
        )
    if _FRAME_TIME in tags:
        source.axes = source.axes.replace("Z", "T")
        source.frame_interval = in_seconds(float(tags[_FRAME_TIME] or 0), "ms")
    if kind != "GDCM" or _PATIENT_ORIENTATION in tags or any(reader.GetOrigin()):
        space = min(ndim, 3)
        direction = np.eye(3)
        direction[:space, :space] = np.reshape(reader.GetDirection(), (ndim, ndim))[:space, :space]
        source.direction = direction[::-1, ::-1]
        source.origin = dict(zip("XYZ", reader.GetOrigin(), strict=False))
    return source, tags


def _read_header_text(source: StoredImage, path: Path) -> None:
    """Add the units and any separate file of pixels, which SimpleITK does not report."""
    with path.open("rb") as file:
        text = file.read(_MOST_HEADER_BYTES).decode(errors="replace")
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


def _series(folder: Path, files: list[Path]) -> StoredImage:
    """Return slices at even steps as a volume, or slices at one place as a time series."""
    opened = [_open(file) for file in files]
    first, tags = opened[0]
    name = " ".join(filter(None, map(tags.get, (_SERIES_NUMBER, _SERIES_DESCRIPTION))))
    places = np.array([[it.origin.get(axis, 0) for axis in "ZYX"] for it, _ in opened])
    step = (places[-1] - places[0]) / (len(places) - 1)
    length = float(np.linalg.norm(step))
    is_even = np.abs(np.diff(places, axis=0) - step).max() <= 0.1 * length
    is_alike = all(it.shape == (1, *first.shape[1:]) for it, _ in opened)
    if not length:
        opened.sort(key=lambda it: int(it[1].get(_INSTANCE_NUMBER) or 0))

    def decode() -> np.ndarray:
        # Only now, so that the folder's other series can be used.
        if not (is_even and is_alike):
            raise InputError(
                f"The DICOM series {name} in {folder} is not one evenly spaced volume: slices are "
                "missing, repeated or of other sizes. Export it again, one volume to a folder."
            )
        return np.concatenate([it.decode() for it, _ in opened])

    source = replace(
        first,
        shape=(len(files), *first.shape[1:]),
        axes="ZYXC" if length else "TYXC",
        decode=decode,
        name=f"series {name}",
        files=files,
    )
    if length and first.direction is not None:
        source.sizes = first.sizes | {"Z": float(f"{length:.7g}")}
        source.direction = np.column_stack([step / length, first.direction[:, 1:]])
    return source
