"""The prompts of an image that is cut in tiles, read one window at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from coopcut._numerics.grid import Grid, Window, seen_from, shape_of
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import is_soft_mask, labels_in
from coopcut._shared.limits import MAX_OBJECTS
from coopcut._shared.progress import Monitor
from coopcut.inputs.labels import LabelEvidence, count_places, decide_labels
from coopcut.inputs.layout import Layout, LazyArray
from coopcut.inputs.prompts import Prompts, box_window, index_seeds, whole_numbers
from coopcut.inputs.seeds import BACKGROUND
from coopcut.runs.job import Job
from coopcut.runs.tiles.tiling import read_window
from coopcut.settings import LabelsAre
from coopcut.unary.pooled_prompts import PooledSeeds


@dataclass(frozen=True, eq=False)
class TiledPrompts:
    """Stored strokes, a box and a stored initial mask, each None where it is not given.

    `legend` is the `Prompts` of one row of pixels, which has each label of the strokes and each of
    the initial mask's `levels`. So it names the objects, and gives each level's probability.
    """

    strokes: LazyArray | None
    box: Window | None
    initial: LazyArray | None
    levels: np.ndarray
    grid: Grid
    background: int | None
    legend: Prompts
    grouping: np.ndarray | None = None  # The table that joins look-alike seeds, once it is known.

    @classmethod
    def of(
        cls,
        strokes: LazyArray | None,
        initial: LazyArray | None,
        layout: Layout,
        windows: list[Window],
        job: Job,
        monitor: Monitor,
    ) -> Self:
        grid, painted, levels, is_soft = layout.grid, set[int](), set[float](), False
        for done, window in enumerate(windows):
            monitor.report("Reading the prompts", done / len(windows))
            if strokes is not None:
                values = whole_numbers("scribbles", read_window(strokes, grid, window))
                painted.update(labels_in(values))
            if initial is not None:
                values = read_window(initial, grid, window)[..., 0]
                levels.update([values.min(), values.max()])
                if values.dtype.kind != "f" or values.max() > 1:
                    levels.update(labels_in(values := whole_numbers("initial mask", values)))
                    is_soft = is_soft or is_soft_mask(values)
        if len(painted) > MAX_OBJECTS:
            raise InputError(
                f"The scribbles hold {len(painted)} labels, and in tiles the limit is "
                f"{MAX_OBJECTS}. Give objects of one class one label."
            )
        if len(levels) > 2 and max(levels) > 1 and not is_soft:
            raise InputError("In tiles, an initial mask must have one label, or be probabilities.")
        ordered, background = np.array(sorted(levels), float), job.full_settings().background
        row = np.array([[0, *painted] + [0] * len(levels)])
        first = None
        if initial is not None:
            first = np.pad(ordered, (0, row.size - len(levels)), "edge")[None]
        box = None if job.box is None else box_window(job.box, layout)
        taught = (job.model.objects, job.model.has_background) if job.model else ((), False)
        row_layout = Layout.of(row, None, None)
        legend = Prompts.of(row_layout, row, box and np.s_[:, :], first, background, *taught)
        return cls(strokes if painted else None, box, initial, ordered, grid, background, legend)

    @property
    def points_at_objects(self) -> bool:
        """Whether there are strokes or an initial mask."""
        return self.strokes is not None or self.initial is not None

    def interpreted(self, seeds: PooledSeeds, labels_are: LabelsAre, merges: bool) -> Self:
        """Decide what the labels stand for. With `merges`, look-alikes become one object."""
        labels = dict(enumerate([0, *self.legend.objects], BACKGROUND))
        painted = [seed for seed in seeds.cells if seed != BACKGROUND]
        evidence = LabelEvidence(
            tuple(labels[seed] for seed in painted),
            {labels[seed]: colors for seed, colors in seeds.colors.items()},
            count_places(seeds.cells[seed] for seed in painted),
        )
        legend = replace(self.legend, meaning=decide_labels([evidence], labels_are))
        grouping = legend.grouping(legend.meaning) if merges else None
        return replace(self, legend=legend, grouping=grouping)

    def without_strokes(self, objects: tuple[int, ...], has_background: bool) -> Self:
        """Return the prompts that a model of these objects is applied with."""
        legend = self.legend.without_strokes(objects, has_background)
        return replace(self, strokes=None, legend=legend)

    def on_overview(self, cells: dict[int, np.ndarray], grid: Grid) -> Prompts:
        """Return the strokes on the overview, given the cells that each seed touches."""
        seeds = np.zeros(grid.shape, np.uint8)
        for seed, painted in cells.items():
            seeds[painted] = seed
        prompts = Prompts(seeds, self.legend.objects, meaning=self.legend.meaning)
        return prompts if self.grouping is None else prompts.merged(self.grouping)

    def reader(self, window: Window) -> Callable[[], Prompts]:
        """Return what gives a worker the prompts within a window."""
        strokes, initial = (
            None if array is None else read_window(array, self.grid, window)[..., 0]
            for array in (self.strokes, self.initial)
        )
        return partial(replace(self, strokes=None, initial=None)._of, window, strokes, initial)

    def _of(
        self, window: Window, strokes: np.ndarray | None, initial: np.ndarray | None
    ) -> Prompts:
        seeds, inside, probability = np.zeros(shape_of(window), np.uint8), None, None
        if strokes is not None:
            seeds = index_seeds(strokes, list(self.legend.objects), self.background)
        if self.box is not None:
            inside = np.zeros(seeds.shape, bool)
            inside[seen_from(window, self.box)] = True
        if initial is not None and self.legend.initial is not None:
            known = self.legend.initial.reshape(-1)[: len(self.levels)]
            probability = np.interp(initial, self.levels, known).astype(np.float32)
        prompts = replace(self.legend, seeds=seeds, inside=inside, initial=probability)
        return (
            prompts
            if self.grouping is None
            else replace(prompts.merged(self.grouping), instances=None)
        )

    @property
    def objects(self) -> tuple[int, ...]:
        """The value of each object that the cut knows, which stands for all its look-alikes."""
        return (
            self.legend.objects
            if self.grouping is None
            else self.legend.merged(self.grouping).objects
        )
