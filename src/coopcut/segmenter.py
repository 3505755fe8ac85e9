"""Segmentation of one image: `segment` for one go, and `Segmenter` for strokes that change."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from coopcut import limits
from coopcut.cut import Edges, Solver, make_solver
from coopcut.errors import InputError
from coopcut.pipeline.canvas import Canvas
from coopcut.pipeline.cutting import Cut, boundary_cost, cut
from coopcut.pipeline.hints import BACKGROUND, FIRST_OBJECT, Box, Hints
from coopcut.pipeline.intensity import check_finite
from coopcut.pipeline.layout import Layout, as_array
from coopcut.pipeline.pieces import keep_pointed_at
from coopcut.progress import Monitor
from coopcut.settings import Settings
from coopcut.unary.appearance import appearance_model, points_at, spread_evenly


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why the last mask is as it is. Each array has the mask's shape.

    Attributes
    ----------
    unary
        The log-odds of the likeliest object: above 0, a pixel alone would be object.
    edge_groups
        The group of each pixel's highest-contrast edge, where 0 is the group with no discount.
    discount
        On the cut's boundary, the share of the full price that it is spared. Elsewhere NaN.
    """

    unary: np.ndarray
    edge_groups: np.ndarray
    discount: np.ndarray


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
        model: Any = None,
        color_map: Any = None,
        reference: ArrayLike | None = None,
        **settings: Any,
    ) -> None:
        self.settings = Settings.of(**settings)
        self.left_out, self.energy = 0, float("nan")
        self._image, self._channel_axis, self._spacing = as_array(image), channel_axis, spacing
        self._canvas: Canvas | None = None
        self._solvers: dict[str, Solver] = {}
        self._odds: tuple[Hints, object, np.ndarray] | None = None
        self._last: tuple[Layout, np.ndarray, Edges, Cut] | None = None

    def configure(self, **settings: Any) -> None:
        """Change some settings. Only what depends on them is computed again."""
        self.settings = self.settings.replace(**settings)

    def _check(self, scribbles: Any, box: Box | None, initial: Any) -> tuple[Layout, Hints]:
        given = {"scribbles": scribbles, "initial mask": initial}
        arrays = {name: as_array(array) for name, array in given.items() if array is not None}
        ndims = [len(array.shape) for array in arrays.values()] + ([len(box)] if box else [])
        layout = Layout.of(self._image, self._channel_axis, self._spacing, next(iter(ndims), None))
        for name, array in arrays.items():
            layout.check_fits(name, array)
        if self._canvas is None:
            limits.check_size(layout.shape, layout.channels, 2)
        hints = Hints.of(layout, scribbles, box, initial, self.settings.background)
        if hints.label_count > 2:
            limits.check_size(layout.shape, layout.channels, hints.label_count)
        if self._canvas is None:
            raw = layout.channels_last(self._image)
            check_finite(raw)
            self._canvas = Canvas(raw, layout.grid)
        return layout, hints

    def _unary(self, hints: Hints) -> np.ndarray:
        assert self._canvas
        if self._odds and self._odds[0].same_as(hints) and self._odds[1] == self.settings.unary:
            return self._odds[2]
        colours, logs = self._canvas.colours, []
        for mark in range(FIRST_OBJECT - hints.has_background, FIRST_OBJECT + len(hints.objects)):
            where = hints.fixed() == mark
            if hints.initial is not None and mark <= FIRST_OBJECT:
                where |= (hints.initial > 0.5) == (mark != BACKGROUND)
            where = where if where.any() else hints.fixed() == 0
            samples = points_at(colours, spread_evenly(np.flatnonzero(where)))
            logs.append(appearance_model(self.settings.unary).fit(samples).log_density(colours))
        odds = np.array(logs[1:]) - logs[0] if hints.has_background else np.array(logs)
        self._odds = hints, self.settings.unary, odds
        return odds

    def preview(
        self,
        scribbles: ArrayLike | None = None,
        *,
        box: Box | None = None,
        initial: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> np.ndarray:
        """Return a quick, rough version of `update`, whose work the update then reuses."""
        return self.update(scribbles, box=box, initial=initial, monitor=monitor)

    def update(
        self,
        scribbles: ArrayLike | None = None,
        *,
        box: Box | None = None,
        initial: ArrayLike | None = None,
        monitor: Monitor | None = None,
    ) -> np.ndarray:
        """Return what `segment` would for these strokes, whatever was asked before."""
        monitor = monitor or Monitor()
        layout, hints = self._check(scribbles, box, initial)
        settings = self.settings
        assert self._canvas
        odds = self._unary(hints)
        edges = self._canvas.edges(settings)
        boundary = boundary_cost(edges, settings, layout.grid.side)
        solver = self._solvers.setdefault(settings.solver, make_solver(settings.solver))
        found = cut(odds, hints.fixed(), hints.has_background, boundary, settings, solver, monitor)
        indices, self.left_out, self.energy = found.indices, 0, found.energy
        if settings.find == "scribbled" and hints.has_background:
            indices, self.left_out = keep_pointed_at(indices, hints)
        self._last = layout, odds, edges, found
        values = np.array([0, *hints.objects], np.min_scalar_type(max(hints.objects)))
        return values[indices].reshape(layout.shape)

    def explain(self) -> Explanation:
        """Return the terms behind the last update."""
        if self._last is None:
            raise InputError("There is nothing to explain before the first update.")
        layout, odds, edges, found = self._last
        strongest = np.where(edges.weights > 0, edges.weights, np.inf).argmin(axis=0)
        groups = np.take_along_axis(edges.groups[0], strongest[None], axis=0)
        spared, full = np.zeros((2, *edges.shape), np.float32)
        for d, ends in enumerate(edges.regions()):
            weights = edges.weights[d][ends[0]] * (found.indices[ends[0]] != found.indices[ends[1]])
            for way, tail in enumerate(ends):
                cut_weights = weights * (found.indices[tail] > 0)
                full[tail] += cut_weights
                spared[tail] += cut_weights * (1 - found.rates[edges.groups[way, d][ends[0]]])
        discount = np.divide(spared, full, out=np.full_like(full, np.nan), where=full > 0)
        return Explanation(*(it.reshape(layout.shape) for it in (odds.max(0), groups, discount)))


def segment(
    image: ArrayLike,
    scribbles: ArrayLike | None = None,
    *,
    box: Box | None = None,
    initial: ArrayLike | None = None,
    monitor: Monitor | None = None,
    **options: Any,
) -> np.ndarray:
    """Segment an image or volume from a few strokes, keeping thin parts."""
    return Segmenter(image, **options).update(scribbles, box=box, initial=initial, monitor=monitor)
