"""One module for each family of formats. Its `open_file(path)` reads the header alone."""

import importlib
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut.io.formats.source import Source

# Longer suffixes come before those that they end with.
SUFFIXES = {
    **dict.fromkeys([".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp"], "pictures"),
    **dict.fromkeys([".ome.tif", ".ome.tiff", ".ome.btf", ".tif", ".tiff", ".btf"], "tiff"),
    **dict.fromkeys([".nii.gz", ".nii"], "nifti"),
    **dict.fromkeys([".ome.zarr", ".zarr"], "ome_zarr"),
    ".npy": "npy",
}
FORMAT_NAMES = "PNG, JPEG, BMP, TIFF, NIfTI, .npy or OME-Zarr"
# Pixels times channels that are read into memory at once.
MOST_VALUES = 2**31


def split_name(path: PathLike) -> tuple[str, str]:
    """Return the stem and the lower-case image suffix, which is "" for any other file."""
    name = Path(path).name
    suffix = next((suffix for suffix in SUFFIXES if name.lower().endswith(suffix)), "")
    return name[: len(name) - len(suffix)], suffix


def open_source(path: Path) -> Source:
    if not path.exists():
        raise InputError(f"There is no file at {path}.")
    suffix = split_name(path)[1]
    if not suffix:
        raise InputError(f"{path} is not a kind of image that coopcut reads. Use {FORMAT_NAMES}.")
    # Imported on demand, so that a folder of PNGs does not wait for zarr and nibabel.
    family = importlib.import_module(f"{__name__}.{SUFFIXES[suffix]}")
    with explained(path):
        source: Source = family.open_file(path)
    if 0 in source.shape or len(source.shape) < 2:
        raise InputError(f"{path} is not an image: its shape is {source.shape}.")
    return source


def decode(source: Source, path: Path) -> np.ndarray:
    if math.prod(source.shape) > MOST_VALUES:
        raise InputError(
            f"{path} has shape {source.shape}, past the limit of {MOST_VALUES:,} values "
            "read at once. Crop it, or save it as OME-Zarr or a tiled TIFF."
        )
    with explained(path):
        pixels = source.decode().reshape(source.shape)
    if pixels.dtype.kind not in "buif":
        raise InputError(f"{path} holds {pixels.dtype} values. An image needs real numbers.")
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn whatever a decoder raises into a message that names the file."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except PermissionError:
        raise InputError(f"You have no permission to read {path}.") from None
    except Exception as error:
        raise InputError(
            f"Cannot read {path}: it is damaged, or not what its extension says ({error}). "
            "Copy or export it again."
        ) from error
