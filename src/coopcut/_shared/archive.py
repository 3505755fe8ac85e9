"""The one container for models and saved work: a zip of `.npy` arrays and JSON, never pickle.

For other files, `coopcut._shared.files` has the atomic write and the CSV writer.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike, write_bytes

VERSIONS = {"model": 2}  # Every other kind is at 1.
HEADER = "coopcut.json"
MAX_BYTES = 16 * 2**30
MAX_HEADER_BYTES = 64 * 2**20

_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, LookupError, TypeError, ValueError)
# zipfile reports a damaged entry as encrypted, of an unknown kind, or at an impossible place.
_DAMAGED_ENTRY = (RuntimeError, OSError)


def save(
    path: PathLike,
    kind: str,
    meta: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    compressed: Collection[str] = (),
) -> None:
    """Write `meta` and `arrays` atomically. The same content gives the same bytes.

    `kind` is a noun for messages, such as "model". Array names may contain "/". Those that are
    `compressed` already are stored as they are.
    """
    write_bytes(path, to_bytes(kind, meta, arrays, path, compressed))


def to_bytes(
    kind: str,
    meta: Mapping[str, Any],
    arrays: Mapping[str, np.ndarray],
    path: PathLike,
    compressed: Collection[str] = (),
) -> bytes:
    """Return what `save` writes. `path` only names it in messages."""
    header = {
        "kind": kind,
        "version": VERSIONS.get(kind, 1),
        "meta": dict(meta),
        "arrays": list(arrays),
    }
    text = json.dumps(header, indent=1, default=lambda number: number.tolist())
    _check_size(path, len(text), sum(np.asarray(array).nbytes for array in arrays.values()))
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as container:
        container.writestr(_entry(HEADER), text)
        for name, array in arrays.items():
            entry = _entry(f"{name}.npy")
            entry.compress_type = zipfile.ZIP_STORED if name in compressed else entry.compress_type
            with container.open(entry, "w", force_zip64=True) as file:
                np.lib.format.write_array(file, np.asarray(array), (1, 0), allow_pickle=False)
    return content.getvalue()


def load(path: PathLike, kind: str) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Return the meta and arrays that `save` wrote, or raise an `InputError` that says why not."""
    if not Path(path).is_file():
        raise InputError(f"There is no {kind} file at {path}.")
    with Path(path).open("rb") as file:
        return read(file, kind, path)


def read(file: BinaryIO, kind: str, path: PathLike) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Do as `load` does, from an open file. `path` only names it in messages."""
    try:
        with zipfile.ZipFile(file) as container:
            return _read(container, path, kind)
    except InputError:
        raise
    except (*_DAMAGE, *_DAMAGED_ENTRY) as error:
        raise InputError(
            f"{path} is damaged, or is not a coopcut {kind} file. "
            "Choose another file, or copy or save it again."
        ) from error


def kind_of(path: PathLike) -> str | None:
    """Return the kind that a file says it is, or None. `load` says what is wrong with it."""
    try:
        with zipfile.ZipFile(path) as container, container.open(HEADER) as header:
            return str(json.loads(header.read(MAX_HEADER_BYTES))["kind"])
    except (*_DAMAGE, *_DAMAGED_ENTRY):
        return None


def _read(
    container: zipfile.ZipFile, path: PathLike, kind: str
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    # Each other method has errors of its own, and which there are depends on the Python.
    methods = {entry.compress_type for entry in container.infolist()}
    if not methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise ValueError("it is compressed in another way")
    sizes = sum(entry.file_size for entry in container.infolist())
    _check_size(path, container.getinfo(HEADER).file_size, sizes)
    header = json.loads(container.read(HEADER))
    if header["kind"] != kind:
        raise InputError(f"{path} is a {header['kind']} file, not a {kind} file. Choose another.")
    if header["version"] > (newest := VERSIONS.get(kind, 1)):
        raise InputError(
            f"{path} is in a newer format (version {header['version']}) than this coopcut reads "
            f"(version {newest}). Upgrade napari-coopcut."
        )
    arrays = {name: _read_array(container, f"{name}.npy") for name in header["arrays"]}
    return dict(header["meta"]), arrays


def _read_array(container: zipfile.ZipFile, name: str) -> np.ndarray:
    with container.open(name) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        # NumPy allocates whatever the header claims.
        if file.tell() + math.prod(shape) * dtype.itemsize != container.getinfo(name).file_size:
            raise ValueError(f"{name} is not the size that its header claims")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # Its date is fixed.
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


def _check_size(path: PathLike, header_bytes: int, all_bytes: int) -> None:
    if header_bytes > MAX_HEADER_BYTES or all_bytes > MAX_BYTES:
        raise InputError(
            f"{path} is past the limit of {MAX_BYTES // 2**30} GB of arrays and "
            f"{MAX_HEADER_BYTES // 2**20} MB of settings in one file. Use a smaller image."
        )


def in_folders(folders: Mapping[str, Mapping[str, np.ndarray]]) -> dict[str, np.ndarray]:
    """Return several sets of arrays as one, from which `folder` takes each again."""
    return {
        f"{name}/{key}": array for name, arrays in folders.items() for key, array in arrays.items()
    }


def folder(arrays: Mapping[str, np.ndarray], name: str) -> dict[str, np.ndarray]:
    """Return the arrays whose names start with `name` and a slash, without that start."""
    start = f"{name}/"
    return {key[len(start) :]: array for key, array in arrays.items() if key.startswith(start)}
