"""Colour maps on disk: our own exact format, and .cube lookup tables."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from coopcut._shared import archive
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike, atomic_write
from coopcut.color.correction import map_from_arrays
from coopcut.color.cube import Cube

if TYPE_CHECKING:
    from coopcut.color.linear_map import PiecewiseLinearMap

MOST_CUBE_BYTES = 128 * 2**20
_KIND = "colour map"


def load_map(path: PathLike) -> PiecewiseLinearMap | Cube:
    """Read a .cube table, or a map that `save_map` wrote."""
    if Path(path).suffix.lower() == ".cube":
        return _read_cube(Path(path))
    return map_from_arrays(archive.load(path, _KIND)[1])


def save_map(path: PathLike, color_map: PiecewiseLinearMap | Cube, cube_size: int = 33) -> None:
    """Write a map exactly or, where `path` ends in .cube, at `cube_size` samples a side."""
    if Path(path).suffix.lower() != ".cube":
        archive.save(path, _KIND, {}, color_map.to_arrays())
        return
    from coopcut.color.spaces import colour

    if color_map.channels != 3:
        raise InputError(f"A .cube file holds 3 channels, and this map has {color_map.channels}.")
    if not 2 <= cube_size <= 129:
        raise InputError(f"A .cube's size must be from 2 to 129, not {cube_size}.")
    # A .cube takes fractions of full intensity, whatever units the map was fitted in.
    scale = 1.0 if isinstance(color_map, Cube) else color_map.full_scale_
    table = color_map.transform(scale * colour.LUT3D.linear_table(cube_size)) / scale
    with atomic_write(path) as partial:
        colour.io.write_LUT_IridasCube(colour.LUT3D(table, "coopcut"), partial)


def _read_cube(path: Path) -> Cube:
    from coopcut.color.spaces import colour

    if not path.is_file():
        raise InputError(f"There is no colour map file at {path}.")
    if path.stat().st_size > MOST_CUBE_BYTES:
        raise InputError(f"{path} is past the limit of {MOST_CUBE_BYTES // 2**20} MB for a .cube.")
    text = path.read_text("utf-8-sig", errors="replace")
    sizes = dict(re.findall(r"^\s*LUT_([13])D_SIZE\s+(\d+)", text, re.MULTILINE))
    if len(sizes) != 1:
        raise InputError(
            f"{path} needs either LUT_3D_SIZE or LUT_1D_SIZE. Export it as one table, in UTF-8."
        )
    # DaVinci Resolve states the domain in its own way.
    io = colour.io
    read = io.read_LUT_ResolveCube if "_INPUT_RANGE" in text else io.read_LUT_IridasCube
    try:
        # colour-science opens only a path, and in the locale's encoding.
        with tempfile.TemporaryDirectory() as folder:
            (plain := Path(folder, "table.cube")).write_text(text, "ascii", errors="replace")
            lut: Any = read(plain)
        if len(lut.table) != int(*sizes.values()):
            raise ValueError(f"it has {len(lut.table)} rows, and states {int(*sizes.values())}")
        return Cube(np.ascontiguousarray(lut.table, float), np.asarray(lut.domain, float))
    except (ValueError, IndexError, AssertionError) as error:
        raise InputError(f"{path} is damaged or cut short ({error}). Export it again.") from None
