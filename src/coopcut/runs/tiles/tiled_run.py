"""One image's run in tiles, from its files to a mask in a staging folder."""

from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from dask.tokenize import tokenize

from coopcut import io
from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout
from coopcut.io.images import is_too_large
from coopcut.io.label_files import check_grid
from coopcut.learning.acquisition import Capture
from coopcut.learning.applying import adapted
from coopcut.measure.classes import read_classes
from coopcut.measure.image_table import ImageMeasurements
from coopcut.measure.spreadsheet import TableText
from coopcut.objects.finish import finish
from coopcut.runs.fingerprint import fingerprint
from coopcut.runs.job import Job
from coopcut.runs.record import Record
from coopcut.runs.resources import Resources
from coopcut.runs.tiles.components import Pieces, drop_unseeded
from coopcut.runs.tiles.measuring import TiledRegion, check_measurable, measure_pieces, text_of
from coopcut.runs.tiles.objects import TiledMask
from coopcut.runs.tiles.output import fill_pyramid, new_pyramid
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.pipeline import OVERLAP, cut_tiles
from coopcut.runs.tiles.planes import CHUNK_SHAPES, Tiles, changed, held
from coopcut.runs.tiles.prompts import TiledPrompts
from coopcut.runs.tiles.tiling import TILE_SIDE, LazyImage, tile_windows
from coopcut.segmentation.components import bridging_reach, keeps_only_seeded
from coopcut.segmentation.segmenter import segment
from coopcut.unary.taught import TaughtTerm, block_shape

SMALLEST_TILE = 32
MAX_TILES = 1_000_000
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
    """After `write`, `extremes` has the range of the mask's values, and `measured` its tables."""

    measured: ImageMeasurements
    objects_text: TableText

    def __init__(
        self,
        picture: io.Image,
        layout: Layout,
        pair: io.Pair,
        job: Job,
        tile: int | None,
        monitor: Monitor,
    ) -> None:
        self._picture, self._layout, self._job, self._monitor = picture, layout, job, monitor
        grid, self.left_out, self.extremes = layout.grid, 0, list[int]()
        channels, scale = None, 1.0
        self.classes = read_classes(pair.partners["mask"]) if "mask" in pair.partners else None
        self.notes: tuple[str, ...] = ()
        check_measurable(job.measuring, picture)
        if job.model:
            capture = Capture.of(layout, picture.spacing, picture.unit, picture.channel_names)
            model, channels = adapted(job.model, layout, capture)
            self._job = replace(job, model=model)
            scale = model.term.scale if isinstance(model.term, TaughtTerm) else 1.0
        side = TILE_SIDE[grid.ndim] if tile is None else tile
        if side < SMALLEST_TILE or grid.size > MAX_TILES * side**grid.ndim:
            raise InputError(
                f"Tiles need a side of {SMALLEST_TILE} or more, and there may be {MAX_TILES:,} of "
                f"them. For shape {layout.shape}, give a larger --tile or crop the image."
            )
        self.windows = tile_windows(grid, side, block_shape(grid, scale))
        self._name, self._given = (
            pair.name,
            {role: self._open(pair, role) for role in pair.partners},
        )
        path = Path(picture.path).absolute()
        self._image = LazyImage(path, job.channel_axis, job.spacing, grid, channels)
        stamps = [_stamp(Path(file).absolute()) for file in (picture.path, *pair.partners.values())]
        self._key = tokenize(
            fingerprint(job, "auto"), list(pair.partners), stamps, side, CHUNK_SHAPES
        )
        self._measured_key = tokenize(self._key, job.measuring.key(_stamp))

    def write(self, staging: Path, resources: Resources, measure: bool) -> Any:
        """Make the OME-Zarr `MASK` in a folder, and return its finest level."""
        layout, margin = self._layout, 2 * OVERLAP[self._layout.grid.ndim][0]
        is_locked = "mask" in self._given
        labels = 2 if is_locked else len(self._prompts.legend.objects) + 1
        shape = tuple(part.stop + margin if part.stop > 1 else 1 for part in self.windows[0])
        need = limits.memory_needed(shape, layout.channels, labels)
        pool = resources.pool(len(self.windows), need, are_alike=True)
        staging = staging.absolute()  # A worker may have another working directory.
        # The record's lock keeps a second run out.
        with closing(pool), closing(Record(staging)):
            passes = Passes(
                layout.grid, self.windows, pool, need, staging / self._key, self._monitor
            )
            tiles, dtype = self._corrected() if is_locked else self._segmented(passes)
            levels = new_pyramid(staging / MASK, layout.shape, dtype, self._picture)
            values = fill_pyramid(levels, tiles, layout, passes)
            self.extremes = values[[0, -1]].tolist()
            self.classes = self._job.classes_for(
                self.classes, values[values > 0].tolist(), not is_locked
            )
            if measure:
                self._measure(replace(passes, folder=staging / self._measured_key), tiles)
            return levels[0]

    @cached_property
    def _prompts(self) -> TiledPrompts:
        strokes, initial = map(self._given.get, ("scribbles", "initial"))
        return TiledPrompts.of(
            strokes, initial, self._layout, self.windows, self._job, self._monitor
        )

    def _segmented(self, passes: Passes) -> tuple[Tiles, np.dtype]:
        """Return the tiles of the user's labels, and their type."""
        job, grid, settings = self._job, self._layout.grid, self._job.full_settings()
        cut = cut_tiles(passes, self._image, self._prompts, job, self._monitor)
        tiles, prompts = cut.tiles, cut.prompts
        if prompts.points_at_objects and keeps_only_seeded(settings, prompts.legend):
            reach = bridging_reach(grid, cut.has_small_objects)
            tiles, self.left_out = drop_unseeded(passes, tiles, prompts.reader, reach)
        tiles = changed(tiles, partial(partial, cut.values.at))
        mask = TiledMask(
            tiles, cut.values.table.dtype, passes, prompts.reader, cut.levels, cut.colors
        )
        finished = finish(mask, grid, prompts.legend, settings)
        self.classes, self.notes = finished.classes, finished.notes
        return finished.mask.tiles, np.dtype(finished.mask.dtype)

    def _corrected(self) -> tuple[Tiles, np.dtype]:
        """Return the tiles of a locked mask. Only windows round its strokes are segmented."""
        picture, layout, given = self._picture, self._layout, self._given
        limits.check_labels_fit(layout.shape, np.dtype(given["mask"].dtype).itemsize)
        labels = segment(
            picture.data,
            given.get("scribbles"),
            locked=given["mask"],
            initial=given.get("initial"),
            box=self._job.box,
            channel_axis=picture.channel_axis,
            spacing=picture.spacing,
            monitor=self._monitor,
            **self._job.full_settings().model_dump(),
        ).reshape(layout.grid.shape)
        return held(labels), labels.dtype

    def _measure(self, passes: Passes, tiles: Tiles) -> None:
        request, each_piece = self._job.measuring, not self._job.full_settings().split
        image = replace(self._image, channels=None)
        region = TiledRegion.of(request, self._picture, image, passes)
        pieces = Pieces.of(passes, changed(tiles, region.clipping))
        self.measured = measure_pieces(
            passes,
            image,
            self._picture,
            self._name,
            pieces,
            self.classes,
            each_piece,
            region,
            request,
        )
        self.objects_text = text_of(self.measured.objects, passes)

    def _open(self, pair: io.Pair, role: str) -> Any:
        """Return a prompt as any file that is small enough gives it, or else a lazy array."""
        path, picture, job = Path(pair.partners[role]), self._picture, self._job
        if is_too_large(path, None) and (stored := io.open_image(path)).channel_axis is None:
            self._layout.check_fits(role, stored.data)
            check_grid(path, stored.geometry, picture)
            if job.object_is not in (None, "all"):
                raise InputError(f"{path} is too large for --object-is. Save it as plain labels.")
            return stored.data
        if role == "mask":
            return io.read_mask(path, picture, job.object_is or "all")
        if role == "initial":
            return io.read_initial(path, picture, job.chosen_objects)
        strokes = io.read_strokes(path, picture, job.chosen_objects)
        if len(pair.partners) == 1:
            job.check_strokes(labels_in(strokes), path)
        return strokes


def _stamp(path: Path) -> str:
    """Return a hash of the names, sizes and times of the files that an image is stored in."""
    files = sorted(
        file for part in io.files_of(path) for file in [part, *part.rglob("*")] if file.is_file()
    )
    return tokenize(
        [(str(file), (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]
    )
