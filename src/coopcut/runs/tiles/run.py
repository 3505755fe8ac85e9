"""Segmenting one stored image of any size into a stored mask."""

import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

import numpy as np
import zarr
from dask.tokenize import tokenize

from coopcut import io
from coopcut._numerics.grid import Window
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.files import PathLike
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout, LazyArray
from coopcut.inputs.prepared_image import pooling_factors
from coopcut.inputs.prompts import mask_values
from coopcut.io.encoders.tiff import write_tiff
from coopcut.io.folders import pair_image
from coopcut.io.images import is_too_large
from coopcut.io.label_files import check_grid
from coopcut.runs.cluster import ClusterPool
from coopcut.runs.folder import fingerprint
from coopcut.runs.job import Job, input_paths, warn_if_trivial
from coopcut.runs.local import LocalPool
from coopcut.runs.options import SegmentOptions
from coopcut.runs.record import Record
from coopcut.runs.runner import Pool
from coopcut.runs.tiles import output
from coopcut.runs.tiles.components import TiledComponents
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.pipeline import OVERLAP, check_tileable, cut_tiles
from coopcut.runs.tiles.strokes import Strokes
from coopcut.runs.tiles.tiling import TILE_SIDE, LazyImage, tile_windows
from coopcut.segmentation.components import keeps_only_seeded

SMALLEST_TILE = 32
MOST_TILES = 1_000_000


@dataclass(frozen=True)
class Tiled:
    """The number of tiles, and of pieces that were left out for want of a stroke."""

    tiles: int
    left_out: int


def segment_large(
    image: PathLike,
    out: PathLike,
    *,
    scribbles: PathLike | None = None,
    initial: PathLike | None = None,
    tile: int | None = None,
    workers: int | None = None,
    memory: float | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    monitor: Monitor | None = None,
    **options: Unpack[SegmentOptions],
) -> Tiled:
    """Segment a Zarr, tiled TIFF or .npy of any size, into an OME-Zarr or a tiled TIFF.

    Up to `limits.MOST_PIXELS` the image is cut whole, unless `tile` gives the side of a tile or a
    `scheduler` is named. A stopped run resumes.

    Parameters
    ----------
    image, scribbles, initial, overwrite, monitor
        As for `segment_file`.
    out
        The mask to write: `.zarr` or `.tif`.
    tile
        The side of a tile, in pixels.
    workers, memory, scheduler, **options
        As for `segment_folder`.

    Returns
    -------
    Tiled
        The number of tiles, and of pieces that were left out.
    """
    monitor, job, out = monitor or Monitor(), Job.of(**options), Path(out).absolute()
    suffix = io.split_name(out)[1]
    if not suffix.endswith((".zarr", ".tif", ".tiff")):
        raise InputError(
            f"A mask made in tiles cannot be written as {out.name}. End it in .zarr or .tif."
        )
    pair = pair_image(image, scene=job.scene, stack=job.stack, scribbles=scribbles, initial=initial)
    io.check_output(out, input_paths(pair, options), overwrite)
    job.check_guided(scribbles, initial)
    picture = io.open_image(
        pair.image, channel_axis=job.channel_axis, spacing=job.spacing, stack=job.stack
    )
    if picture.time_axis is not None:
        raise InputError(f"{image} is a time series. Write it as .tif, or save each frame apart.")
    layout = Layout.of(picture.data, picture.channel_axis, picture.spacing)
    staging = out.with_name(f".coopcut-tiles-{out.name}")
    made = staging / "mask.zarr"
    if tile is None and not scheduler and layout.grid.size <= limits.MOST_PIXELS:
        whole = job.segment(pair, monitor)
        layout = Layout.of(whole.labels, None, None)
        one_tile = [(layout.grid.whole, whole.labels)]
        mask = output.write_zarr(made, one_tile, layout, whole.labels.dtype, whole.image)
        result, picture = Tiled(1, whole.left_out), whole.image
        extremes = {whole.labels.min(), whole.labels.max()}
    else:
        check_tileable(job, has_initial=initial is not None)
        run = _TiledRun(picture, layout, pair.partners.get("scribbles"), job, tile, monitor)
        pool: Pool = (
            ClusterPool(scheduler)
            if scheduler
            else LocalPool(len(run.windows), run.memory, workers, memory)
        )
        with closing(pool), closing(Record(staging)) as record:
            extremes = set()
            tiles = _noting_extremes(run.labels(pool, record), extremes)
            mask = output.write_zarr(made, tiles, layout, run.values.dtype, picture)
        result = Tiled(len(run.windows), run.left_out)
    if not suffix.endswith(".zarr"):
        made = staging / "mask.ome.tif"
        write_tiff(made, mask, picture.geometry)
    io.check_output(out, (), overwrite)  # It may have appeared meanwhile.
    if out.exists():
        out.rename(staging / "replaced")
    made.rename(out)
    shutil.rmtree(staging)
    warn_if_trivial(out.name, min(extremes), max(extremes))
    return result


def _noting_extremes(
    tiles: Iterator[tuple[Window, np.ndarray]], extremes: set[int]
) -> Iterator[tuple[Window, np.ndarray]]:
    for window, labels in tiles:
        extremes.update((int(labels.min()), int(labels.max())))
        yield window, labels


def _stamp(path: Path) -> str:
    """Return a hash of the names, sizes and times of the files that an image is stored in."""
    files = sorted(
        it for part in io.files_of(path) for it in [part, *part.rglob("*")] if it.is_file()
    )
    return tokenize([(str(it), (stat := it.stat()).st_size, stat.st_mtime_ns) for it in files])


class _TiledRun:
    def __init__(
        self,
        picture: io.Image,
        layout: Layout,
        scribbles: PathLike | None,
        job: Job,
        tile: int | None,
        monitor: Monitor,
    ) -> None:
        grid, self.job, self.monitor, self.left_out = layout.grid, job, monitor, 0
        if job.model:
            job.model.check_fits(layout)
            job.model.check_settings(job.full_settings())
        side = TILE_SIDE[grid.ndim] if tile is None else tile
        if side < SMALLEST_TILE or grid.size > MOST_TILES * side**grid.ndim:
            raise InputError(
                f"Tiles need a side of {SMALLEST_TILE} or more, and there may be {MOST_TILES:,} of "
                f"them. For shape {layout.shape}, give a larger --tile or crop the image."
            )
        self.windows = tile_windows(grid, side, pooling_factors(grid) if scribbles else (1, 1, 1))
        self.image = LazyImage(Path(picture.path).absolute(), job.channel_axis, job.spacing, grid)
        array = None if scribbles is None else _open_strokes(Path(scribbles), picture, layout, job)
        self.strokes = Strokes.of(array, grid, self.windows, job, monitor)
        self.values = mask_values(self.strokes.legend.objects)
        margin = 2 * OVERLAP[grid.ndim][0]
        shape = tuple(part.stop + margin if part.stop > 1 else 1 for part in self.windows[0])
        self.memory = limits.memory_needed(shape, layout.channels, len(self.values))
        stamps = [_stamp(Path(it).absolute()) for it in (picture.path, scribbles) if it]
        self.key = tokenize(fingerprint(job, "auto"), stamps, side)

    def labels(self, pool: Pool, record: Record) -> Iterator[tuple[Window, np.ndarray]]:
        """Yield each tile of the mask."""
        passes = Passes(self.windows, pool, self.memory, record, self.key, self.monitor)
        grid = self.image.grid
        tiles, strokes, values = cut_tiles(passes, self.image, self.strokes, self.job, self.monitor)
        if strokes.array is None or not keeps_only_seeded(self.job.full_settings(), strokes.legend):
            for done, (window, indices) in enumerate(tiles):
                self.monitor.report("Writing", done / len(self.windows))
                yield window, values.at(window, indices)
            return
        store = zarr.create_array(
            record.folder / "components.zarr",
            shape=grid.shape,
            dtype=np.int64,
            chunks=tuple(part.stop for part in self.windows[0]),
            overwrite=True,
        )
        components = TiledComponents(store, grid, self.monitor)
        for window, indices in components.drop_unseeded(tiles, strokes.prompts_at):
            yield window, values.at(window, indices)
        self.left_out = components.left_out


def _open_strokes(path: Path, picture: io.Image, layout: Layout, job: Job) -> LazyArray:
    """Return strokes as any file that is small enough gives them, or else a lazy label image."""
    if is_too_large(path, None) and (stored := io.open_image(path)).channel_axis is None:
        layout.check_fits("scribbles", stored.data)
        check_grid(path, stored.geometry, picture)
        if job.object_is not in (None, "all"):
            raise InputError(f"{path} is too large for --object-is. Save its background as 1.")
        return stored.data
    strokes = io.read_strokes(path, picture, job.chosen_objects)
    job.check_strokes(labels_in(strokes), path)
    return strokes
