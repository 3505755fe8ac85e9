"""PNG, JPEG, BMP, GIF and WebP."""

import logging
import os
import warnings
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from coopcut._shared.errors import InputError
from coopcut.io.formats.source import StoredImage

# Pillow is kept to these, since some of its other plugins start programs.
FORMATS = ("PNG", "JPEG", "BMP", "GIF", "WEBP")
Image.preinit()  # Otherwise Pillow loads all of its plugins to find these.
JPEGS = ("JPEG", "MPO")
WEBP_CHUNKS_AT = 12
PNG_DEPTH_AT = 24
CHANNELS_OF_PNG_TYPE = {0: 1, 2: 3, 4: 2, 6: 4}

# libpng's remarks on valid files, such as interlaced ones, would otherwise reach the terminal.
logging.getLogger("imagecodecs").addHandler(logging.NullHandler())


def open_file(path: Path) -> list[StoredImage]:
    with _open(path) as picture:
        # Phones add previews to a JPEG, which Pillow counts as frames.
        if picture.format != "MPO" and getattr(picture, "is_animated", False):
            raise InputError(f"{path} is an animation, not one image. Save it as a TIFF stack.")
        channels = len(picture.getbands())
        deep = False
        if picture.format == "PNG":
            with path.open("rb") as file:
                depth, color_type = file.read(PNG_DEPTH_AT + 2)[PNG_DEPTH_AT:]
            if deep := depth == 16:
                channels = CHANNELS_OF_PNG_TYPE[color_type]
        source = StoredImage(
            shape=(picture.height, picture.width, channels),
            axes="YXC",
            decode=lambda: _decode_16_bits(path, channels) if deep else _decode(path),
            color="cmyk" if picture.mode == "CMYK" else "rgb" if channels > 2 else "plain",
            alpha="yes" if picture.mode in ("LA", "RGBA") else "no",
            palette=_palette(picture) if picture.mode == "P" else None,
            icc_profile=picture.info.get("icc_profile"),
            lossy=_is_lossy_webp(path) if picture.format == "WEBP" else picture.format in JPEGS,
            # The base class reads the header alone, where PNG's own method decodes the pixels.
            orientation=Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1),
        )
        source.set_dpi(*map(float, picture.info.get("dpi", (0, 0))))
    return [source]


def _is_lossy_webp(path: Path) -> bool:
    """The pixels are in a chunk named "VP8 " if lossy, and "VP8L" if not."""
    with path.open("rb") as file:
        file.seek(WEBP_CHUNKS_AT)
        while (head := file.read(8))[:4] not in (b"VP8 ", b"VP8L", b""):
            size = int.from_bytes(head[4:], "little")
            file.seek(size + size % 2, os.SEEK_CUR)
    return head[:4] != b"VP8L"


def _open(path: Path) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return Image.open(path, formats=FORMATS)
    except Image.DecompressionBombError:
        raise InputError(
            f"{path} is past the limit of {2 * (Image.MAX_IMAGE_PIXELS or 0):,} pixels for this "
            "format. Crop it, or save it as OME-Zarr or a tiled TIFF."
        ) from None


def _decode(path: Path) -> np.ndarray:
    with _open(path) as picture:
        # Pillow stores True as 255, which NumPy's bool does not expect.
        return np.array(picture.convert("L")) > 0 if picture.mode == "1" else np.array(picture)


def _decode_16_bits(path: Path, channels: int) -> np.ndarray:
    import imagecodecs

    # Pillow would keep 8 bits of colour. libpng adds an alpha channel for a transparent colour.
    return np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))[..., :channels]


def _palette(picture: Image.Image) -> np.ndarray:
    swatch = Image.frombytes("P", (256, 1), bytes(range(256)))
    if picture.palette is not None:
        swatch.putpalette(picture.palette)
    swatch.info = picture.info
    return np.array(swatch.convert("RGBA"))[0]
