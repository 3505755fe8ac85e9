"""PNG, JPEG and BMP, with the pixel size as their resolution."""

import io
from typing import Any

import numpy as np
import PIL.Image
from PIL.ExifTags import Base as Tag

from coopcut.io.geometry import Geometry
from coopcut.io.units import MICRON, MICRONS_IN_INCH

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".bmp": "BMP"}
# PNG and BMP count whole pixels in a metre in 31 bits, and JPEG those in an inch in 16.
_MAX_DPI = {"PNG": 0.0254 * (2**31 - 1), "BMP": 0.0254 * (2**31 - 1), "JPEG": 2**16 - 1}
_PNG_HEADER_BYTES = 33


def encode_picture(
    pixels: np.ndarray, suffix: str, geometry: Geometry, icc_profile: bytes | None = None
) -> bytes:
    """Return the file of a grey or RGB image, of 8 bits or for PNG also 16."""
    if pixels.ndim == 3 and pixels.dtype == np.uint16:
        import imagecodecs

        # Pillow has no 16-bit RGB, and libpng's writer no metadata. So one lends the other the
        # chunks that lie between its header and its pixels.
        plain = bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))
        small = encode_picture(np.zeros((1, 1, 3), np.uint8), suffix, geometry, icc_profile)
        chunks = small[_PNG_HEADER_BYTES : small.rindex(b"IDAT") - 4]
        return plain[:_PNG_HEADER_BYTES] + chunks + plain[_PNG_HEADER_BYTES:]
    options: dict[str, Any] = {"quality": 95, "subsampling": 0, "icc_profile": icc_profile}
    options["compress_level"] = 3  # Twice as fast as Pillow's 6, and about a quarter larger.
    if (dpi := _dpi(geometry)) and all(
        1 < resolution < _MAX_DPI[FORMATS[suffix]] for resolution in dpi
    ):
        options["dpi"] = dpi
    if geometry.orientation != 1:
        options["exif"] = exif = PIL.Image.Exif()
        exif[Tag.Orientation] = geometry.orientation
    file = io.BytesIO()
    PIL.Image.fromarray(pixels).save(file, FORMATS[suffix], **options)
    return file.getvalue()


def _dpi(geometry: Geometry) -> tuple[float, float] | None:
    metric = geometry.in_unit(MICRON)
    if metric.unit != MICRON or not metric.spacing:
        return geometry.dpi
    return MICRONS_IN_INCH / metric.spacing[-1], MICRONS_IN_INCH / metric.spacing[-2]
