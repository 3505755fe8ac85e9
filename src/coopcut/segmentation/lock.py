"""Correcting a locked mask: a stroke changes the region of disagreement that it touches.

Each correction segments a window round its stroke, so its cost does not grow with the image.
"""

from collections.abc import Iterator
from math import prod

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from coopcut._shared.cache import Cache
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout, LazyArray
from coopcut.inputs.prompts import Prompts, whole_numbers
from coopcut.inputs.raw_image import RawImage
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.segmentation.local_seeds import seeds_round
from coopcut.segmentation.pipeline import run_pipeline
from coopcut.settings import Settings

CELL = 16  # Strokes in neighbouring cells of this side, in pixels, are one correction.
# The window's margin, in the finest pixels. It is widened while the change runs into its edge.
MARGINS = {2: (64, 192), 3: (24, 64)}
MOST_PIXELS = 2_000_000  # in a window that is widened
RIM = 2  # Two masks of one object seldom agree within this many pixels of its outline.


def correct_locked(
    image: LazyArray,
    layout: Layout,
    scribbles: ArrayLike | None,
    locked: ArrayLike,
    settings: Settings,
    monitor: Monitor,
) -> np.ndarray:
    """Return the locked mask, changed only where it is connected to a stroke that it disobeys."""
    locked = whole_numbers("locked mask", locked)
    if scribbles is None:
        return locked.copy()
    strokes = whole_numbers("scribbles", scribbles)
    painted = np.flatnonzero(strokes != 0)
    labels = strokes.reshape(-1)[painted]
    wanted = _mask_values(labels, locked, settings)
    mask = locked.astype(np.promote_types(locked.dtype, np.min_scalar_type(wanted.max(initial=0))))
    is_wrong = locked.reshape(-1)[painted] != wanted
    points = np.transpose(np.unravel_index(painted[is_wrong], layout.shape))
    groups = list(_groups(points, labels[is_wrong]))
    for done, group in enumerate(groups):
        part = monitor.part(done / len(groups), (done + 1) / len(groups))
        value = int(wanted[is_wrong][group][0])
        window, change = _change(image, layout, strokes, mask, points[group], value, settings, part)
        mask[window][change] = value
    return mask


def _mask_values(labels: np.ndarray, locked: np.ndarray, settings: Settings) -> np.ndarray:
    """Return the value that each stroke's label has in the mask."""
    is_object, top = labels != settings.background, locked.max()
    # Other programs' masks are 0/1 or 0/255, whatever label the strokes have.
    if top in (1, 255) and len(np.unique(labels[is_object])) == 1:
        is_black_and_white = np.count_nonzero(locked == top) == np.count_nonzero(locked)
        if is_black_and_white and settings.background is not None:
            return np.where(is_object, top, 0)
    return np.where(is_object, labels, 0)


def _groups(points: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the indices of points (point, axis) that have one label and lie together."""
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        cells = (points[members] - points[members].min(axis=0)) // CELL
        occupied = np.zeros(cells.max(axis=0) + 1, bool)
        occupied[tuple(cells.T)] = True
        numbers = ndimage.label(occupied, _neighbours(occupied))[0][tuple(cells.T)]
        yield from (members[numbers == number] for number in np.unique(numbers))


def _change(
    image: LazyArray,
    layout: Layout,
    strokes: np.ndarray,
    mask: np.ndarray,
    points: np.ndarray,
    value: int,
    settings: Settings,
    monitor: Monitor,
) -> tuple[tuple[slice, ...], np.ndarray]:
    """Return a window, and the pixels in it that a stroke at `points` gives its value."""
    steps = np.divide(layout.spacing, min(layout.spacing))
    first, wider = (
        layout.window_round(points, np.ceil(margin / steps)) for margin in MARGINS[layout.grid.ndim]
    )
    may_widen = wider != first and prod(span.stop - span.start for span in wider) <= MOST_PIXELS
    for window in (first, wider) if may_widen else (first,):
        stroke = np.zeros(mask[window].shape, bool)
        stroke[tuple((points - [span.start for span in window]).T)] = True
        was_object = mask[window] == value if value else mask[window] > 0
        is_painted = strokes[window] != 0
        own = strokes[window] == strokes[tuple(points[0])]
        # Where the user has painted, the window's mask must be as they say.
        is_object_stroke = own if value else is_painted & ~own
        pixels = layout.crop(image, window)
        raw = RawImage(pixels, Layout.of(pixels, layout.channel_axis, layout.spacing), None)
        seeds = seeds_round(stroke, was_object, bool(value), steps)
        seeds[is_painted] = np.where(is_object_stroke[is_painted], FIRST_OBJECT, BACKGROUND)
        is_object = _segment(raw, seeds, settings, monitor)
        change = _region_of_disagreement(stroke, was_object, is_object, bool(value))
        if not _meets_edge(change, window, layout.shape):
            break
    return window, change


def _segment(raw: RawImage, seeds: np.ndarray, settings: Settings, monitor: Monitor) -> np.ndarray:
    if not ((seeds == BACKGROUND).any() and (seeds == FIRST_OBJECT).any()):
        return np.full(seeds.shape, (seeds == FIRST_OBJECT).any())
    prompts = Prompts(seeds.reshape(raw.layout.grid.shape), (FIRST_OBJECT,))
    local = settings.replace(find="scribbled", shading=False)
    return (
        run_pipeline(raw, prompts, local, None, Cache(), monitor).indices.reshape(seeds.shape) > 0
    )


def _region_of_disagreement(
    stroke: np.ndarray, was_object: np.ndarray, is_object: np.ndarray, adds: bool
) -> np.ndarray:
    """Return where two masks differ as the stroke does, and are connected to it.

    A change does not creep along the rim of what both masks hold, to places far from the stroke.
    """
    differs = (is_object & ~was_object if adds else was_object & ~is_object) | stroke
    around = _neighbours(stroke)
    is_rim = ndimage.maximum_filter(was_object & is_object, 2 * RIM + 1)
    start = ndimage.binary_dilation(stroke, around, RIM + 1, mask=differs)
    pieces, _ = ndimage.label((differs & ~is_rim) | start, around)
    core = np.isin(pieces, np.unique(pieces[stroke]))
    return ndimage.binary_dilation(core, around, RIM, mask=differs)


def _meets_edge(change: np.ndarray, window: tuple[slice, ...], shape: tuple[int, ...]) -> bool:
    """Return whether a change reaches a side of the window that is not the image's."""
    return any(
        (span.start > 0 and change.take(0, axis).any())
        or (span.stop < size and change.take(-1, axis).any())
        for axis, (span, size) in enumerate(zip(window, shape, strict=True))
    )


def _neighbours(array: np.ndarray) -> np.ndarray:
    return np.ones((3,) * array.ndim, bool)
