"""Write corrected images, at full depth and with the geometry of the image that they came from."""

from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import PIL.Image
import tifffile
from PIL.ExifTags import Base as Tag

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike, atomic_write
from coopcut.io.formats import split_name
from coopcut.io.images import Image

_TIFF = (".tif", ".tiff", ".ome.tif", ".ome.tiff")
_PLAIN = (".png", ".jpg", ".jpeg", ".bmp")


def lossless_suffix(like: Image) -> str:
    """Return the usual format for an image of this kind."""
    suffix = split_name(like.path)[1]
    if suffix in (*_TIFF, ".npy", ".nii", ".nii.gz"):
        return suffix
    return ".png" if _is_picture(like) and like.data.dtype in (np.uint8, np.uint16) else ".tif"


def write_image(path: PathLike, image: Image) -> None:
    """Write an image atomically, in the format of the extension."""
    suffix, pixels = split_name(path)[1], image.data
    with atomic_write(path) as partial:
        if suffix in _TIFF:
            _write_tiff(partial, image)
        elif suffix == ".npy":
            with partial.open("wb") as file:
                np.save(file, pixels)
        elif suffix.startswith(".nii") and image.axes == "ZYX" and image.nifti_header is not None:
            import nibabel

            nibabel.Nifti1Image(pixels, image.affine, image.nifti_header).to_filename(partial)
        elif suffix in _PLAIN and _is_picture(image) and pixels.dtype == np.uint8:
            exif = PIL.Image.Exif()
            exif[Tag.Orientation] = image.orientation
            size: dict[str, Any] = {"dpi": image.dpi} if image.dpi else {}
            PIL.Image.fromarray(pixels).save(partial, exif=exif, quality=95, subsampling=0, **size)
        elif suffix == ".png" and _is_picture(image) and pixels.dtype == np.uint16:
            # Pillow has no 16-bit RGB, and this writer has no EXIF.
            partial.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(image.upright().data)))
        else:
            raise InputError(
                f"{path} cannot hold a {pixels.dtype} image of shape {pixels.shape}. Use .tif."
            )


def _is_picture(image: Image) -> bool:
    return image.axes == "YX" or (image.axes == "YXC" and image.data.shape[-1] == 3)


def _write_tiff(path: Path, image: Image) -> None:
    pixels, axes = image.data, image.axes.replace("C", "S") if image.rgb else image.axes
    if axes.endswith("C"):
        pixels, axes = np.moveaxis(pixels, -1, -3), axes.replace("YXC", "CYX")
    metadata: dict[str, object] = {"axes": axes}
    for axis, size in zip("XYZ", reversed(image.spacing or ()), strict=False):
        metadata[f"PhysicalSize{axis}"] = size
        metadata[f"PhysicalSize{axis}Unit"] = image.unit or "pixel"
    tifffile.imwrite(
        path,
        # OME-TIFF has no 64-bit integers or 16-bit floats.
        pixels.astype(np.float64)
        if pixels.dtype.name in ("int64", "uint64", "float16")
        else pixels,
        ome=True,
        photometric="rgb" if image.rgb else "minisblack",
        compression="zlib",
        metadata=metadata,
        extratags=[(Tag.Orientation, "H", 1, image.orientation, True)] * (image.orientation != 1),
    )
