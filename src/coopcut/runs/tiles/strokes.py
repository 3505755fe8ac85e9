"""The strokes of an image that is cut in tiles, read one window at a time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from coopcut._numerics.grid import Grid, Window
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import labels_in
from coopcut._shared.limits import MOST_OBJECTS
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout, LazyArray
from coopcut.inputs.prompts import Prompts, index_seeds, whole_numbers
from coopcut.runs.job import Job
from coopcut.runs.tiles.tiling import read_window


@dataclass(frozen=True, eq=False)
class Strokes:
    """A stored label image, or None where nothing is painted.

    `legend` names the objects, any model's among them. Its seeds are one pixel of each label.
    """

    array: LazyArray | None
    grid: Grid
    background: int | None
    legend: Prompts
    kinds: np.ndarray | None = None  # The table from labels to kinds, once it is known.

    @classmethod
    def of(
        cls, array: LazyArray | None, grid: Grid, windows: list[Window], job: Job, monitor: Monitor
    ) -> Self:
        painted: set[int] = set()
        if array is not None:
            for done, window in enumerate(windows):
                monitor.report("Reading the strokes", done / len(windows))
                values = whole_numbers("scribbles", read_window(array, grid, window))
                painted.update(labels_in(values))
        if len(painted) > MOST_OBJECTS:
            raise InputError(
                f"The scribbles hold {len(painted)} labels, and in tiles the limit is "
                f"{MOST_OBJECTS}. Give objects of one kind one label."
            )
        pixels, background = np.array([[0, *painted]]), job.full_settings().background
        taught = (job.model.objects, job.model.has_background) if job.model else ((), False)
        legend = Prompts.of(Layout.of(pixels, None, None), pixels, None, None, background, *taught)
        return cls(array if painted else None, grid, background, legend)

    def prompts_at(self, window: Window) -> Prompts:
        """Return the prompts within a window."""
        if self.array is None:
            seeds = np.zeros([part.stop - part.start for part in window], np.uint8)
        else:
            values = read_window(self.array, self.grid, window)[..., 0]
            seeds = index_seeds(values, list(self.legend.objects), self.background)
        prompts = replace(self.legend, seeds=seeds)
        return (
            prompts if self.kinds is None else replace(prompts.merged(self.kinds), instances=None)
        )

    @property
    def objects(self) -> tuple[int, ...]:
        """The value of each object that the cut knows, which stands for all of its kind."""
        return self.legend.objects if self.kinds is None else self.legend.merged(self.kinds).objects
