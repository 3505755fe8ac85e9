"""One image's run in tiles, from its files to a mask in a staging folder."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from dask.tokenize import tokenize

from coopcut import io
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout, LazyArray
from coopcut.inputs.prepared_image import pooling_factors
from coopcut.inputs.prompts import mask_values
from coopcut.io.images import is_too_large
from coopcut.io.label_files import check_grid
from coopcut.runs.cluster import ClusterPool
from coopcut.runs.fingerprint import fingerprint
from coopcut.runs.job import Job
from coopcut.runs.local import LocalPool
from coopcut.runs.record import Record
from coopcut.runs.runner import Pool
from coopcut.runs.tiles.components import Tile, TiledComponents
from coopcut.runs.tiles.output import write_zarr
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.pipeline import OVERLAP, check_tileable, cut_tiles
from coopcut.runs.tiles.prompts import TiledPrompts
from coopcut.runs.tiles.tiling import TILE_SIDE, LazyImage, tile_windows
from coopcut.segmentation.components import keeps_only_seeded

SMALLEST_TILE = 32
MOST_TILES = 1_000_000
MASK = "mask.zarr"


def staging_for(out: Path) -> Path:
    """Return the hidden folder in which a mask is made, and a stopped run waits."""
    return out.with_name(f".coopcut-tiles-{out.name}")


def open_large(pair: io.Pair, job: Job) -> tuple[io.Image, Layout]:
    """Open an image without reading it."""
    picture = io.open_image(
        pair.image, channel_axis=job.channel_axis, spacing=job.spacing, stack=job.stack
    )
    if picture.time_axis is not None:
        raise InputError(
            f"{pair.image} is a time series. Write it as .tif, or save each frame apart."
        )
    return picture, Layout.of(picture.data, picture.channel_axis, picture.spacing)


class TiledRun:
    """After `write`, `pixels` counts each value that the mask has."""

    def __init__(
        self,
        picture: io.Image,
        layout: Layout,
        pair: io.Pair,
        job: Job,
        tile: int | None,
        monitor: Monitor,
    ) -> None:
        check_tileable(job)
        if "mask" in pair.partners:
            raise InputError("--locked needs an image that is held whole, and not cut in tiles.")
        self._picture, self._layout, self._job, self._monitor = picture, layout, job, monitor
        grid, self.left_out, self.pixels = layout.grid, 0, Counter[int]()
        if job.model:
            job.model.check_fits(layout)
            job.model.check_settings(job.full_settings())
        side = TILE_SIDE[grid.ndim] if tile is None else tile
        if side < SMALLEST_TILE or grid.size > MOST_TILES * side**grid.ndim:
            raise InputError(
                f"Tiles need a side of {SMALLEST_TILE} or more, and there may be {MOST_TILES:,} of "
                f"them. For shape {layout.shape}, give a larger --tile or crop the image."
            )
        has_overview = pair.partners or not (job.model and job.model.term)
        self.windows = tile_windows(
            grid, side, pooling_factors(grid) if has_overview else (1, 1, 1)
        )
        strokes, initial = (self._open(pair, role) for role in ("scribbles", "initial"))
        self._prompts = TiledPrompts.of(strokes, initial, layout, self.windows, job, monitor)
        self._values = mask_values(self._prompts.legend.objects)
        stamps = [_stamp(Path(it).absolute()) for it in (picture.path, *pair.partners.values())]
        self._key = tokenize(fingerprint(job, "auto"), list(pair.partners), stamps, side)

    def write(
        self, staging: Path, workers: int | None, memory: float | None, scheduler: str | None
    ) -> Any:
        """Make the OME-Zarr `MASK` in a folder, and return its finest level."""
        layout, margin = self._layout, 2 * OVERLAP[self._layout.grid.ndim][0]
        shape = tuple(part.stop + margin if part.stop > 1 else 1 for part in self.windows[0])
        need = limits.memory_needed(shape, layout.channels, len(self._values))
        pool: Pool = (
            ClusterPool(scheduler)
            if scheduler
            else LocalPool(len(self.windows), need, workers, memory)
        )
        with closing(pool), closing(Record(staging)) as record:
            passes = Passes(self.windows, pool, need, record, self._key, self._monitor)
            tiles = self._labelled(self._indices(passes, staging))
            return write_zarr(staging / MASK, tiles, layout, self._values.dtype, self._picture)

    def _indices(self, passes: Passes, staging: Path) -> Iterator[Tile]:
        """Yield each tile's indices among the legend's objects."""
        job, grid, settings = self._job, self._layout.grid, self._job.full_settings()
        image = LazyImage(Path(self._picture.path).absolute(), job.channel_axis, job.spacing, grid)
        tiles, prompts, values = cut_tiles(passes, image, self._prompts, job, self._monitor)
        store = zarr.create_array(
            staging / "components.zarr",
            shape=grid.shape,
            dtype=np.int64,
            chunks=tuple(part.stop for part in self.windows[0]),
            overwrite=True,
        )
        components = TiledComponents(store, grid, self._monitor)
        if prompts.points_at_objects and keeps_only_seeded(settings, prompts.legend):
            tiles = components.drop_unseeded(tiles, prompts.at)
        tiles = ((window, values.at(window, indices)) for window, indices in tiles)
        if settings.fill_holes:
            tiles = components.fill_holes(tiles, prompts.at)
        if settings.min_size or settings.drop_border:
            least_pixels = (settings.min_size or 0) / prod(grid.spacing[-grid.ndim :])
            tiles = components.drop_pieces(tiles, least_pixels, settings.drop_border)
        yield from tiles
        self.left_out = components.left_out

    def _labelled(self, tiles: Iterator[Tile]) -> Iterator[Tile]:
        for done, (window, indices) in enumerate(tiles):
            self._monitor.report("Writing", done / len(self.windows))
            counts = np.bincount(indices.reshape(-1)).tolist()
            self.pixels += Counter(dict(zip(self._values.tolist(), counts, strict=False)))
            yield window, self._values[indices]

    def _open(self, pair: io.Pair, role: str) -> LazyArray | None:
        """Return a prompt as any file that is small enough gives it, or else a lazy array."""
        if role not in pair.partners:
            return None
        path, picture, job = Path(pair.partners[role]), self._picture, self._job
        if is_too_large(path, None) and (stored := io.open_image(path)).channel_axis is None:
            self._layout.check_fits(role, stored.data)
            check_grid(path, stored.geometry, picture)
            if job.object_is not in (None, "all"):
                raise InputError(f"{path} is too large for --object-is. Save it as plain labels.")
            return stored.data
        if role == "initial":
            return io.read_initial(path, picture, job.chosen_objects)
        strokes = io.read_strokes(path, picture, job.chosen_objects)
        if "initial" not in pair.partners:
            job.check_strokes(labels_in(strokes), path)
        return strokes


def _stamp(path: Path) -> str:
    """Return a hash of the names, sizes and times of the files that an image is stored in."""
    files = sorted(
        it for part in io.files_of(path) for it in [part, *part.rglob("*")] if it.is_file()
    )
    return tokenize([(str(it), (stat := it.stat()).st_size, stat.st_mtime_ns) for it in files])
