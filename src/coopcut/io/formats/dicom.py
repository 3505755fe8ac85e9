"""DICOM. pydicom reads the header, and SimpleITK, which has every compression, the pixels.

SimpleITK's own geometry is not used: it looks at one tag for each kind of image, and gives 1 mm
where that tag is missing. Section numbers are those of the standard's part 3.
"""

import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import Dataset

from coopcut._shared.errors import InputError
from coopcut.io.formats.itk import read_dicom
from coopcut.io.formats.slices import in_order
from coopcut.io.formats.source import StoredImage
from coopcut.io.units import in_seconds

# Codes of an ultrasound region (C.8.5.5).
_PICTURE_REGION, _CENTIMETRES = 1, 3
# How far a step between slices may be from the mean step, as a share of it.
_MAX_UNEVENNESS = 0.1

# Scanners break many of the standard's rules for values, and pydicom remarks on each.
warnings.filterwarnings("ignore", category=UserWarning, module="pydicom")


def open_file(path: Path) -> list[StoredImage]:
    header = _read_header(path)
    if "Rows" not in header:
        if "SOPClassUID" in header:
            return []  # A report, a plan or contours.
        raise ValueError("its header describes no pixels")
    source = _pixels_of(path, header)
    count = source.shape[0]
    if count == 1:
        return [source]
    if "PerFrameFunctionalGroupsSequence" in header and source.direction is not None:
        places = [_numbers(header, "ImagePositionPatient", frame) for frame in range(count)]
        source = _stacked(source, np.array(places)[:, ::-1], str(path))
        if "T" in source.axes:  # SimpleITK refuses a step of 0 between frames.
            source.decode = lambda: _rescaled(pydicom.pixels.pixel_array(path), header)
        return [source]
    if (offsets := _numbers(header, "GridFrameOffsetVector")) and source.direction is not None:
        places = _place(source) + np.outer(np.subtract(offsets, offsets[0]), source.direction[:, 0])
        return [_stacked(source, places, str(path))]
    # A vector of times starts with 0 for the first frame.
    if times := _numbers(header, "FrameTime") or _numbers(header, "FrameTimeVector")[1:]:
        interval = in_seconds(sum(times) / len(times) / 1000, "s")
        return [replace(source, axes="TYXC", frame_interval=interval)]
    if source.sizes and any(step := _numbers(header, "SpacingBetweenSlices")):
        source.sizes["Z"] = abs(step[0])
    return [source]


def group_slices(files: Iterable[Path]) -> list[list[Path]]:
    """Return the files of each series, in order. A file of several frames is in none."""
    series = defaultdict(list)
    for path in in_order(files):
        try:
            header = _read_header(path)
            if "Rows" in header and _frame_count(header) == 1:
                series[str(header.get("SeriesInstanceUID"))].append((_rank(header), path))
        except Exception:
            continue  # It is then listed alone, and reading it will say what is wrong.
    return [
        [path for _, path in sorted(series[identifier], key=lambda ranked: ranked[0])]
        for identifier in sorted(series)
    ]


def open_series(files: list[Path]) -> StoredImage:
    """Return slices at even steps as a volume, or slices at one place as a time series."""
    headers = [_read_header(path) for path in files]
    parts = [_pixels_of(path, header) for path, header in zip(files, headers, strict=True)]
    words = (headers[0].get(key) for key in ("SeriesNumber", "SeriesDescription"))
    name = " ".join(["series", *(str(word) for word in words if word not in (None, ""))])
    source = replace(
        parts[0],
        shape=(len(parts), *parts[0].shape[1:]),
        decode=lambda: np.concatenate([part.decode() for part in parts]),
        name=name,
        files=files,
    )
    return _stacked(
        source,
        np.array([_place(part) for part in parts]),
        f"The DICOM {name} in {files[0].parent}",
        are_alike=all(_are_alike(part, parts[0]) for part in parts),
    )


def _read_header(path: Path) -> Dataset:
    return pydicom.dcmread(path, stop_before_pixels=True, force=True)


def _frame_count(header: Dataset) -> int:
    return int(header.get("NumberOfFrames") or 1)


def _pixels_of(path: Path, header: Dataset) -> StoredImage:
    """Return a file's frames, with the pixel size and the place of the first."""
    is_palette = header.get("PhotometricInterpretation") == "PALETTE COLOR"
    channels = 3 if is_palette else header.get("SamplesPerPixel", 1)
    source = StoredImage(
        shape=(_frame_count(header), header.Rows, header.Columns, channels),
        axes="ZYXC",
        decode=lambda: read_dicom(path),
        color="rgb" if channels == 3 else "plain",
    )
    source.set_sizes(
        {axis: (size, "mm") for axis, size in zip("YX", _pixel_size(header), strict=False)}
    )
    position = _numbers(header, "ImagePositionPatient")
    if any(position) or _numbers(header, "ImageOrientationPatient"):
        source.origin = dict(zip("XYZ", position, strict=False))
        source.direction = _direction(header)
    return source


def _rescaled(stored: np.ndarray, header: Dataset) -> np.ndarray:
    slope = (_numbers(header, "RescaleSlope") or [1])[0]
    intercept = (_numbers(header, "RescaleIntercept") or [0])[0]
    return stored if (slope, intercept) == (1, 0) else stored * slope + intercept


def _numbers(header: Dataset, keyword: str, frame: int = 0) -> list[float]:
    """Return a tag's values. An enhanced image keeps them in its functional groups (C.7.6.16)."""
    groups = [
        *(header.get("PerFrameFunctionalGroupsSequence") or [])[frame : frame + 1],
        *(header.get("SharedFunctionalGroupsSequence") or []),
    ]
    items = [item for group in groups for macro in group if macro.VR == "SQ" for item in macro]
    for holder in [*items, header]:
        if keyword in holder and not holder[keyword].is_empty:
            return [float(value) for value in np.atleast_1d(holder[keyword].value)]
    return []


def _pixel_size(header: Dataset) -> list[float]:
    """Return the millimetres between rows and between columns, from the best tag (10.7.1)."""
    magnification = max(_numbers(header, "EstimatedRadiographicMagnificationFactor") or [1]) or 1
    candidates = (
        _numbers(header, "PixelSpacing"),
        _ultrasound_pixel_size(header.get("SequenceOfUltrasoundRegions") or []),
        [size / magnification for size in _numbers(header, "ImagerPixelSpacing")],
        _numbers(header, "ImagePlanePixelSpacing"),
        _numbers(header, "NominalScannedPixelSpacing"),
    )
    return next(((sizes * 2)[:2] for sizes in candidates if sizes and min(sizes) > 0), [])


def _ultrasound_pixel_size(regions: Iterable[Any]) -> list[float]:
    """A screen may also show traces over time, or two pictures at different scales."""
    sizes = [
        [float(f"{10 * abs(step):.12g}") for step in (region.PhysicalDeltaY, region.PhysicalDeltaX)]
        for region in regions
        if region.get("RegionSpatialFormat", _PICTURE_REGION) == _PICTURE_REGION
        and region.get("PhysicalUnitsXDirection") == _CENTIMETRES
        and region.get("PhysicalUnitsYDirection") == _CENTIMETRES
    ]
    return sizes[0] if sizes and np.allclose(sizes, sizes[0], rtol=1e-3) else []


def _direction(header: Dataset) -> np.ndarray:
    """Return the slice's normal, and the ways in which its row and column numbers grow."""
    cosines = _numbers(header, "ImageOrientationPatient")
    across, down = np.reshape(cosines, (2, 3)) if any(cosines) else np.eye(2, 3)
    direction = np.column_stack([np.cross(across, down), down, across])[::-1]
    return direction / np.linalg.norm(direction, axis=0)


def _rank(header: Dataset) -> tuple[float, float]:
    """Slices go by their height along the normal, and those at one height by their numbers."""
    position = _numbers(header, "ImagePositionPatient") or [0, 0, 0]
    height = float(_direction(header)[:, 0] @ position[::-1])
    return round(height, 4), sum(_numbers(header, "InstanceNumber"))


def _place(source: StoredImage) -> np.ndarray:
    return np.array([source.origin.get(axis, 0.0) for axis in "ZYX"])


def _are_alike(part: StoredImage, other: StoredImage) -> bool:
    own, wanted = (image.geometry("YX", "YX").index_to_world()[:3, :3] for image in (part, other))
    return part.shape == other.shape and np.allclose(own, wanted, rtol=1e-3, atol=1e-3)


def _stacked(
    source: StoredImage, places: np.ndarray, title: str, are_alike: bool = True
) -> StoredImage:
    """Return frames at these places (z, y, x) as a volume or, at one place, as a time series."""
    step = (places[-1] - places[0]) / (len(places) - 1)
    length = float(np.linalg.norm(step))
    is_even = np.abs(np.diff(places, axis=0) - step).max() <= _MAX_UNEVENNESS * length

    def refuse() -> np.ndarray:
        raise InputError(
            f"{title} is not one evenly spaced volume: slices are missing, repeated or of other "
            "sizes. Export it again, one volume to a folder."
        )

    if not (is_even and are_alike):
        # Only when it is decoded, so that the folder's other series can be used.
        return replace(source, decode=refuse)
    if not length or source.direction is None:
        return replace(source, axes="TYXC")
    if source.sizes:
        source.sizes = source.sizes | {"Z": float(f"{length:.7g}")}
    source.set_direction(np.column_stack([step, source.direction[:, 1:]]))
    return source
