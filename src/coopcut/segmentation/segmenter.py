"""Segmentation of one image: `segment` for one go, and `Segmenter` for strokes that change."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from coopcut._shared import limits
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.cut import Edges, Solver, make_solver
from coopcut.inputs.color_correction import corrected, make_correction, unshaded
from coopcut.inputs.layout import Layout, as_array
from coopcut.inputs.prepared_image import PreparedImage
from coopcut.inputs.prompts import Box, Prompts
from coopcut.learning.model import Model
from coopcut.segmentation import preview as previewing
from coopcut.segmentation.components import count_look_alikes, keep_pointed_at
from coopcut.segmentation.explanation import Explanation
from coopcut.segmentation.labels import Cut, boundary_cost, cut
from coopcut.settings import Settings
from coopcut.unary.priors import Priors
from coopcut.unary.reading import Reading
from coopcut.unary.term import UnaryTerm

if TYPE_CHECKING:
    from coopcut.learning.novelty_detector import Unfamiliarity
    from coopcut.segmentation.novelty import Novelty


class Segmenter:
    """Segments one image again and again, keeping all that the strokes do not change.

    The arguments are those of `segment`. Nothing is computed before the first `update` or
    `preview`. The image must not change afterwards, and one thread at a time may use this.

    Attributes
    ----------
    settings : Settings
    left_out : int
        How many pieces that look like the objects the last update left out, for want of a stroke.
    energy : float
        The energy of the last update's cut, before any pieces were left out.
    """

    def __init__(
        self,
        image: ArrayLike,
        *,
        channel_axis: int | None = None,
        spacing: Sequence[float] | None = None,
        model: Model | None = None,
        color_map: Any = None,
        reference: ArrayLike | None = None,
        **settings: Any,
    ) -> None:
        if not isinstance(model, Model | None):
            raise InputError(f"model must be a Model, not {model!r}. Read one with Model.load.")
        self.model = model
        self.settings = model.settings if model else Settings()
        self.configure(**settings)
        self.left_out, self.energy = 0, float("nan")
        self._image, self._channel_axis, self._spacing = as_array(image), channel_axis, spacing
        self._correction = make_correction(color_map, reference) or (
            model.correction if model else None
        )
        self._prepared: PreparedImage | None = None
        self._lit_by: np.ndarray | None = None  # The strokes by which the canvas lost its shading.
        self._reading: Reading | None = None
        self._solvers: dict[str, Solver] = {}
        self._settled: previewing.Settled | None = None
        self._last: tuple[np.ndarray, Edges, Cut, tuple[int, ...]] | None = None
        self._last_read: Reading | None = None

    def configure(self, **settings: Any) -> None:
        """Change some settings. Only what depends on them is computed again."""
        changed = self.settings.replace(**settings)
        if self.model:
            self.model.check_settings(changed)
        self.settings = changed

    def update(
        self,
        scribbles: ArrayLike | None = None,
        *,
        box: Box | None = None,
        initial: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> np.ndarray:
        """Return what `segment` would for these strokes, whatever was asked before."""
        monitor, settings, model = monitor or Monitor(), self.settings, self.model
        layout, reading = self._read(scribbles, box, initial, monitor)
        prompts, source = reading.prompts, self._source()
        if source not in reading.odds:
            reading.odds = {source: self._odds(reading, monitor)}
        odds = reading.odds[source]
        monitor.report("Weighing edges", 0.65)
        edges = reading.image.edges(settings, model.edge_model if model else None)
        boundary = boundary_cost(edges, settings, (model and model.side) or layout.grid.side)
        if settings.solver not in self._solvers:
            self._solvers = {settings.solver: make_solver(settings.solver)}
        solver, cutting = self._solvers[settings.solver], monitor.part(0.7, 1)
        found = cut(
            odds, prompts.fixed(), prompts.has_background, boundary, settings, solver, cutting
        )
        indices, left_out = found.indices, 0
        if settings.find == "scribbled" and prompts.has_background:
            indices, left_out = keep_pointed_at(indices, prompts, layout.grid)
        self._settled = None
        if source == "strokes":
            left_out += count_look_alikes(reading.finding, found.indices)
            rough = previewing.rough_probabilities(reading)
            self._settled = previewing.Settled(prompts.objects, indices, rough)
        self.left_out, self.energy = left_out, found.energy
        self._last, self._last_read = (odds, edges, found, layout.shape), reading
        return prompts.values_of(indices).reshape(layout.shape)

    def preview(
        self,
        scribbles: ArrayLike | None = None,
        *,
        box: Box | None = None,
        initial: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> np.ndarray:
        """Return a quick, rough version of `update`, which then reuses the work.

        It builds on the last update. Where there is no quicker way, it is the update itself.
        """
        monitor = monitor or Monitor()
        layout, reading = self._read(scribbles, box, initial, monitor)
        if self._source() != "strokes" or "strokes" in reading.odds:
            return self.update(scribbles, box=box, initial=initial, monitor=monitor)
        indices = previewing.preview(reading, self._settled, monitor)
        return reading.prompts.values_of(indices).reshape(layout.shape)

    def explain(self) -> Explanation:
        """Return the terms behind the last update."""
        if self._last is None:
            raise InputError("There is nothing to explain before the first update.")
        return Explanation.of(*self._last)

    def novelty(self) -> "Novelty":
        """Return where the last update's strokes say little, and a place for the next one."""
        from coopcut.segmentation.novelty import Novelty  # It imports scikit-learn.

        if self._last is None or self._last_read is None:
            raise InputError("There is no novelty before the first update.")
        (odds, *_, shape), image = self._last, self._last_read.image
        familiar = self.model.novelty_detector if self.model else None
        marked = self._last_read.prompts.marks
        return Novelty.of(image, marked, familiar.color if familiar else None, odds, shape)

    def unfamiliarity(self) -> "Unfamiliarity | None":
        """Return how unlike the model's training images this one is, or None if it had none."""
        if not (self.model and self.model.novelty_detector):
            return None
        if self._prepared is None:
            self._read(None, None, None, Monitor())
        assert self._prepared
        return self.model.novelty_detector.judge(self._prepared.colors)

    def _read(
        self, scribbles: Any, box: Box | None, initial: Any, monitor: Monitor
    ) -> tuple[Layout, Reading]:
        layout, prompts = self._check(scribbles, box, initial)
        lit_by = prompts.marks if self.settings.shading else None
        if self._prepared is None or not np.array_equal(lit_by, self._lit_by):  # type: ignore[arg-type]
            monitor.report("Reading the image", 0)
            self._prepared = self._reading = self._last = self._last_read = None
            raw = corrected(self._image, layout, self._correction)
            raw = raw if lit_by is None else unshaded(raw, lit_by, monitor.part(0, 0.05))
            scale = self.model.scale if self.model else None
            self._prepared, self._lit_by = PreparedImage(raw, layout.grid, scale), lit_by
        reading = self._reading
        priors = Priors.of(self.settings, self.model.shapes if self.model else None)
        if reading is None or reading.priors != priors or not reading.prompts.same_as(prompts):
            reading = self._reading = Reading(self._prepared, prompts, priors)
        monitor.report("Learning from the strokes", 0.05)
        return layout, reading

    def _check(self, scribbles: Any, box: Box | None, initial: Any) -> tuple[Layout, Prompts]:
        """Check everything that shapes and strokes can show, before the image is read."""
        given, model = {"scribbles": scribbles, "initial mask": initial}, self.model
        arrays = {name: as_array(array) for name, array in given.items() if array is not None}
        ndims = [len(array.shape) for array in arrays.values()]
        ndims += [len(box)] if isinstance(box, tuple | list) else []
        ndims += [model.ndim] if model else []
        layout = Layout.of(self._image, self._channel_axis, self._spacing, next(iter(ndims), None))
        if model:
            model.check_fits(layout)
        if self._prepared is None:
            limits.check_size(layout.shape, layout.channels, 2)
        for name, array in arrays.items():
            layout.check_fits(name, array)
        if model and not model.term and box is None and not arrays:
            raise InputError(
                "This model knows only shapes. Give strokes, a box or a first mask too."
            )
        taught = (model.objects, model.has_background) if model else ((), False)
        prompts = Prompts.of(layout, scribbles, box, initial, self.settings.background, *taught)
        if prompts.label_count > max(2, self._reading.prompts.label_count if self._reading else 0):
            limits.check_size(layout.shape, layout.channels, prompts.label_count)
        return layout, prompts

    def _source(self) -> str:
        """Name what the unary term comes from."""
        if self.model and self.model.term:
            return "model"
        if self.settings.preset == "paper":
            return "colour"
        return "strokes" if self.settings.find == "scribbled" else "alike"

    def _odds(self, reading: Reading, monitor: Monitor) -> np.ndarray:
        odds, model = reading.odds_of(self._term(reading, monitor), monitor), self.model
        # The term of the scribbled objects has their shapes in it already.
        if model and model.shapes and self._source() != "strokes":
            reading.add_shapes(odds, model.looks, monitor)
        return odds

    def _term(self, reading: Reading, monitor: Monitor) -> UnaryTerm:
        if (model := self.model) and model.term:
            prompts = reading.prompts
            if prompts.initial is None and not prompts.marks.any():
                return model.term
            return reading.finding.correcting(model.term, model.rows_of(prompts.objects))
        if self._source() == "colour":
            return reading.finding.paper_term(monitor)
        if self._source() == "alike":
            return reading.alike_term(monitor)
        return reading.finding.fused_term(monitor)


def segment(
    image: ArrayLike,
    scribbles: ArrayLike | None = None,
    *,
    channel_axis: int | None = None,
    spacing: Sequence[float] | None = None,
    box: Box | None = None,
    initial: ArrayLike | None = None,
    model: Model | None = None,
    color_map: Any = None,
    reference: ArrayLike | None = None,
    monitor: Monitor | None = None,
    **settings: Any,
) -> np.ndarray:
    """Segment an image or volume from a few strokes, keeping thin parts.

    Parameters
    ----------
    image : ([planes,] rows, columns), with or without a channel axis
        Any real dtype and any number of channels. Rescaling it does not change the mask.
    scribbles : ([planes,] rows, columns) integers
        0 is unlabelled, 1 background, and 2 and up are objects.
    channel_axis
        The image's axis of channels. A last axis of 3 or 4 that the strokes lack is found itself.
    spacing
        The size of a pixel along each axis, in any one unit.
    box
        One slice for each axis, as in `numpy.s_[10:80, 20:90]`. The object lies within it.
    initial
        A mask, label image or probability map from elsewhere, to be refined.
    model
        From `coopcut.train`. It needs no strokes, and any that are given are local corrections.
        One that knows only shapes needs strokes, a box or a first mask.
    color_map, reference
        A map from `coopcut.color`, and a channels-last image whose colours to match.
    monitor
        Receives progress, and can cancel.
    **settings
        Any field of `coopcut.Settings`, such as `smoothness`, `thin_parts`, `find="alike"`,
        `method="graphcut"`, `preset="paper"` or `background=None`.

    Returns
    -------
    labels : ([planes,] rows, columns) unsigned integers
        0 is background, and objects keep their strokes' values. Scribbled pixels keep their label.

    Examples
    --------
    >>> from coopcut.samples import beetle
    >>> sample = beetle()
    >>> labels = segment(sample.image, sample.scribbles)
    >>> np.unique(labels)
    array([0, 2], dtype=uint8)
    """
    segmenter = Segmenter(
        image,
        channel_axis=channel_axis,
        spacing=spacing,
        model=model,
        color_map=color_map,
        reference=reference,
        **settings,
    )
    return segmenter.update(scribbles, box=box, initial=initial, monitor=monitor)
