"""Masks as files that keep their image's pixel size."""

import gzip
import io

import numpy as np
import PIL.Image
import tifffile
from PIL.ExifTags import Base as Tag

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike, atomic_write
from coopcut.io.formats import split_name
from coopcut.io.formats.source import MICRONS_IN
from coopcut.io.images import Image

MASK_SUFFIXES = (".png", ".tif", ".tiff", ".ome.tif", ".ome.tiff", ".nii", ".nii.gz", ".npy")
# PNG counts whole pixels in a metre, in 31 bits.
PNG_DPI_RANGE = (1, 0.0254 * (2**31 - 1))


def mask_suffix(labels: np.ndarray, like: Image | None = None) -> str:
    """Return the usual format: NIfTI for NIfTI, PNG for 2-D where the labels fit, else TIFF."""
    if like is not None and like.nifti_header is not None:
        return ".nii.gz"
    return ".png" if _fits_png(labels) else ".tif"


def check_mask_name(path: PathLike) -> str:
    """Return the suffix of a mask's name, if masks can be written in that format."""
    suffix = split_name(path)[1]
    if suffix not in MASK_SUFFIXES:
        raise InputError(f"Cannot write a mask as {path}. End it in .png, .tif, .nii.gz or .npy.")
    return suffix


def write_mask(path: PathLike, labels: np.ndarray, like: Image | None = None) -> None:
    """Write labels atomically, in the format of the extension, with the geometry of `like`."""
    content = encode_mask(labels, check_mask_name(path), like)
    with atomic_write(path) as partial:
        partial.write_bytes(content)


def encode_mask(labels: np.ndarray, suffix: str, like: Image | None = None) -> bytes:
    """Return a mask file's bytes, which are the same for the same mask."""
    labels = np.ascontiguousarray(labels, np.min_scalar_type(int(labels.max())))
    like = like or Image(labels, "TZYX"[-labels.ndim :], path=None)  # type: ignore[arg-type]
    file = io.BytesIO()
    if suffix == ".png":
        _write_png(file, labels, like)
    elif suffix == ".npy":
        np.save(file, labels)
    elif suffix.startswith(".nii"):
        content = _nifti(labels, like)
        return gzip.compress(content, 6, mtime=0) if suffix.endswith(".gz") else content
    else:
        # ImageJ has no 32-bit integers.
        _write_tiff(file, labels, like, ome=suffix.startswith(".ome") or labels.itemsize > 2)
    return file.getvalue()


def _fits_png(labels: np.ndarray) -> bool:
    return labels.ndim == 2 and labels.max() < 2**16


def _write_png(file: io.BytesIO, labels: np.ndarray, like: Image) -> None:
    if not _fits_png(labels):
        raise InputError(
            f"PNG holds 2-D labels up to 65,535, and this mask has shape {labels.shape} and labels "
            f"up to {labels.max()}. Write it as TIFF."
        )
    dpi = like.dpi
    if like.spacing and like.unit in MICRONS_IN:
        y, x = (MICRONS_IN["inch"] / (size * MICRONS_IN[like.unit]) for size in like.spacing)
        dpi = (x, y) if all(PNG_DPI_RANGE[0] < it < PNG_DPI_RANGE[1] for it in (x, y)) else None
    exif = PIL.Image.Exif()
    exif[Tag.Orientation] = like.orientation
    turned = exif.tobytes() if like.orientation != 1 else None
    PIL.Image.fromarray(labels).save(file, "PNG", dpi=dpi, exif=turned)


def _write_tiff(file: io.BytesIO, labels: np.ndarray, like: Image, ome: bool) -> None:
    metadata: dict[str, object] = {"axes": like.axes.removesuffix("C")}
    sizes = dict(zip("XYZ", reversed(like.spacing or ()), strict=False))
    if ome:
        metadata["UUID"] = "urn:uuid:00000000-0000-0000-0000-000000000000"
        for axis, size in sizes.items():
            metadata[f"PhysicalSize{axis}"] = size
            metadata[f"PhysicalSize{axis}Unit"] = like.unit or "pixel"
    elif sizes:
        # A TIFF's description is ASCII.
        unit = (like.unit or "pixel").replace("µ", "u").replace("Å", "angstrom")
        metadata["unit"] = unit.encode("ascii", "backslashreplace").decode()
        metadata |= {"spacing": sizes["Z"]} if "Z" in sizes else {}
    tifffile.imwrite(
        file,
        labels,
        imagej=not ome,
        ome=ome,
        photometric="minisblack",
        compression="zlib",
        resolution=(1 / sizes["X"], 1 / sizes["Y"]) if sizes else like.dpi,
        resolutionunit="inch" if like.dpi and not sizes else "none",
        metadata=metadata,
        extratags=[(Tag.Orientation, "H", 1, like.orientation, True)] * (like.orientation != 1),
    )


def _nifti(labels: np.ndarray, like: Image) -> bytes:
    import nibabel

    if like.time_axis is not None:
        labels = np.moveaxis(labels, 0, -1)
        labels = labels if labels.ndim == 4 else labels[:, :, None]
    if like.nifti_header is None:
        sizes = [*(like.spacing or ()), 1.0, 1.0, 1.0][:3]
        scale = MICRONS_IN.get(like.unit or "", 1000) / 1000
        volume = nibabel.Nifti1Image(labels, np.diag([*(size * scale for size in sizes), 1]))
        volume.header.set_xyzt_units("mm" if like.unit in MICRONS_IN else None)
    else:
        second = isinstance(like.nifti_header, nibabel.Nifti2Header)
        kind = nibabel.Nifti2Image if second else nibabel.Nifti1Image
        volume = kind(labels, like.affine, like.nifti_header, dtype=labels.dtype)
        volume.header["cal_min"] = volume.header["cal_max"] = 0
        volume.header.extensions.clear()
    volume.header.set_intent("label")
    return volume.to_bytes()
