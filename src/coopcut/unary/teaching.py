"""From labelled images to a `TaughtTerm`, before any tuning of its networks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coopcut._numerics.grid import Grid, Window, pool, shape_of, windows_of
from coopcut._numerics.resampling import resized
from coopcut.inputs.prepared_image import pooling_factors
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED
from coopcut.measure.depth import object_depth
from coopcut.unary.appearance.base import Appearance, spread_evenly
from coopcut.unary.network.architecture import OBJECT
from coopcut.unary.network.prototype import MaskPoints, Prototype
from coopcut.unary.overview import slice_axis, usual_cell
from coopcut.unary.taught import TaughtTerm, block_shape, slice_factors, taught_overview

CELLS_ACROSS_AN_OBJECT = 6
MIN_CELL, MAX_CELL = 4, 10  # In pixels. Objects that want larger cells are pooled first.
FEWEST_CELLS = 64  # Across a slice. The coarse network is not reliable with far fewer.
MAX_BLOCKS = 4  # For each label, that the prototypes and the biases come from.
MAX_BIAS = 3.0
BIAS_COST = 0.004  # In IoU, for each unit of log-odds.


@dataclass(frozen=True, eq=False)
class Lesson:
    """An image and what is known of it.

    Attributes
    ----------
    colors : (color, depth, rows, columns)
    grid
    labels
        Seeds: 0 is unknown, 1 background, and class i is 2 + i.
    instances
        Each object's number, if the objects are told apart.
    strokes
        If the labels were inferred from strokes, the pixels that a person painted.
    """

    colors: np.ndarray
    grid: Grid
    labels: np.ndarray
    instances: np.ndarray | None = None
    strokes: np.ndarray | None = None

    @property
    def is_inferred(self) -> bool:
        return self.strokes is not None

    @property
    def has_checked_objects(self) -> bool:
        """Whether it shows outlines that a person made or accepted. A blank image does not."""
        return not self.is_inferred and bool(self.labels.max() > BACKGROUND)

    def moved(
        self, grid: Grid, colors: np.ndarray, move: Callable[[np.ndarray], np.ndarray]
    ) -> Self:
        """Return a lesson of these colors, given what takes a plane of labels to their grid."""
        instances, strokes = (
            None if plane is None else move(plane) for plane in (self.instances, self.strokes)
        )
        return type(self)(colors, grid, move(self.labels), instances, strokes)

    def within(self, window: Window) -> Self:
        grid = replace(self.grid, shape=shape_of(window))
        return self.moved(grid, self.colors[:, *window], lambda plane: plane[window])

    def zoomed(self, zoom: float) -> Self:
        """Return the lesson with `zoom` times the pixels each way in a slice."""
        if zoom == 1:
            return self
        grid = self.grid.zoomed(zoom, slice_axis(self.grid))
        sides = zip(self.grid.shape, grid.shape, strict=True)
        nearest = np.ix_(*(((np.arange(new) + 0.5) * old / new).astype(int) for old, new in sides))
        return self.moved(grid, resized(self.colors, grid.shape), lambda plane: plane[nearest])


def labels_of(odds: np.ndarray, prompts: Prompts) -> np.ndarray:
    """Return a lesson's labels for each object's log-odds."""
    labels = (odds.argmax(axis=0) + FIRST_OBJECT).astype(np.uint8)
    if prompts.has_background:
        labels[odds.max(axis=0) <= 0] = BACKGROUND
    return np.where(prompts.seeds == UNSEEDED, labels, prompts.seeds)


def teach(
    lessons: Sequence[Lesson], axis: np.ndarray, model: type[Appearance], pooling: int | None = None
) -> TaughtTerm:
    """Choose a scale that suits the objects, and learn a prototype for each class at it."""
    cell = _cell_for(lessons)
    pooling = pooling or -(-cell // MAX_CELL)
    cell = min(round(cell / pooling), MAX_CELL)
    labels = range(FIRST_OBJECT, max(int(lesson.labels.max()) for lesson in lessons) + 1)
    points: dict[int, list[MaskPoints]] = {label: [] for label in labels}
    for block in telling_blocks(lessons, pooling):
        overview = taught_overview(block.colors, block.grid, axis, cell, pooling)
        for label in labels:
            points[label].append(MaskPoints.of(overview, *_own_and_rest(block, label, pooling)))
    prototypes = [Prototype.of_masks(points[label], model) for label in labels]
    has_background = any((lesson.labels == BACKGROUND).any() for lesson in lessons)
    biases = np.zeros(len(labels), np.float32)
    return TaughtTerm(prototypes, axis, cell, pooling, has_background, biases)


def calibrated(term: TaughtTerm, lessons: Sequence[Lesson], trust: float = 1) -> TaughtTerm:
    """Return the term with the biases at which its answers overlap the lessons' labels best.

    With less `trust` in the lessons than 1, a bias must gain more overlap to be taken.
    """
    biases = np.linspace(MAX_BIAS, -MAX_BIAS, 61)
    # A pixel in bin i is found with the biases up to i. The bins lie between the logits' steps.
    bins = np.append(-biases + 0.05, np.inf)
    found, right = np.zeros((2, len(term.prototypes), len(biases)))
    areas = np.zeros((len(term.prototypes), 1))
    for block in telling_blocks(lessons, term.pooling):
        factors = slice_factors(block.grid, term.pooling)
        known = pool(block.labels != UNSEEDED, factors)
        for index, stages in enumerate(term.stages(block.colors, block.grid)):
            odds, truth = stages.fine()[OBJECT], pool(block.labels == FIRST_OBJECT + index, factors)
            found[index] += np.histogram(odds, bins, weights=known)[0]
            right[index] += np.histogram(odds, bins, weights=truth)[0]
            areas[index] += truth.sum()
    found, right = (counts[:, ::-1].cumsum(axis=1)[:, ::-1] for counts in (found, right))
    # Where the overlap hardly depends on the bias, the networks' own threshold stands.
    merits = right / np.maximum(found + areas - right, 1) - BIAS_COST / trust * np.abs(biases)
    return replace(term, biases=(biases[merits.argmax(axis=1)] - 0.05).astype(np.float32))


def telling_blocks(lessons: Sequence[Lesson], pooling: int) -> list[Lesson]:
    """Return a few blocks of the lessons, spread over those that hold the most of each label."""
    blocks = [
        lesson.within(window)
        for lesson in lessons
        for window in windows_of(lesson.grid, block_shape(lesson.grid, pooling))
    ]
    areas = np.array([np.bincount(block.labels.reshape(-1), minlength=256) for block in blocks])
    chosen = set[int]()
    for column in areas.T[BACKGROUND:]:
        is_rich = (column > 0) & (column >= column.max() / 20)
        chosen.update(spread_evenly(np.flatnonzero(is_rich), MAX_BLOCKS).tolist())
    return [blocks[index] for index in sorted(chosen)]


def _own_and_rest(lesson: Lesson, label: int, pooling: int) -> tuple[np.ndarray, np.ndarray]:
    factors, labels = slice_factors(lesson.grid, pooling), lesson.labels
    own = pool(labels == label, factors)
    rest = pool((labels != label) & (labels != UNSEEDED), factors)
    return own > min(0.5, 0.7 * own.max()), rest > min(0.9, 0.7 * rest.max())


def _cell_for(lessons: Sequence[Lesson]) -> int:
    """Return the side of the coarse cells in pixels, which suits both objects and images."""
    widths, largest_cells = [], []
    for index in spread_evenly(np.arange(len(lessons)), 2 * MAX_BLOCKS):
        grid, factors = lessons[index].grid, pooling_factors(lessons[index].grid)
        in_slice = (slice_axis(grid) + 2) % 3
        painted = usual_cell(grid.pooled(factors))[1] * factors[in_slice]
        # Small cells are slow, and a model of small images pays for them on every large one.
        # Larger ones are as accurate in 2-D, but not always in a volume.
        quick = min(*(side // FEWEST_CELLS for side in grid.shape[1:]), MIN_CELL)
        largest_cells.append(max(painted, quick) if grid.ndim == 2 else painted)
        slices = np.moveaxis(
            pool(lessons[index].labels > BACKGROUND, factors) > 0.5, slice_axis(grid), 0
        )
        fullest = slices[slices.sum(axis=(1, 2)).argmax()]
        if fullest.any():
            widths.append(2 * factors[in_slice] * object_depth(fullest, np.ones(2)).max())
    wanted = max(np.median(widths or [0]) / CELLS_ACROSS_AN_OBJECT, MIN_CELL)
    return int(min(wanted, np.median(largest_cells)))
