"""The one door to the unary terms: it picks the term, and answers all that others ask of it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Protocol, Self

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.grid import Grid, Window, pool, unpool
from coopcut._shared.progress import Monitor
from coopcut.inputs.prepared_image import PooledImage, PreparedImage
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED
from coopcut.settings import Settings, UnaryKind
from coopcut.unary.appearance.color_term import ColorTerm
from coopcut.unary.close_up import CloseUps, Reader, as_image, window_round_box
from coopcut.unary.implied_seeds import influence
from coopcut.unary.pixel_classifier import PixelClassifier
from coopcut.unary.scribbled import ScribbledObjects
from coopcut.unary.seeds import PooledPrompts
from coopcut.unary.term import SURE, Adjusted, Boxed, UnaryTerm, whole_odds

if TYPE_CHECKING:
    from coopcut.unary.shape.prior import ShapePrior

CORRECTION = 14.0  # The log-odds with which a stroke overrules a model near it.
SURELY_OBJECT, SURELY_BACKGROUND = 0.5, -1.5


class Taught(Protocol):
    """What the unary term takes from a `Model`."""

    @property
    def objects(self) -> tuple[int, ...]: ...

    @property
    def term(self) -> PixelClassifier | ColorTerm | None: ...

    @property
    def shapes(self) -> "ShapePrior | None": ...


@dataclass(frozen=True)
class UnaryRecipe:
    """All that the unary term depends on, besides the image and the prompts.

    `appearance` names the appearance model, and `sam` the network's weights if it is used. A
    close-up of a larger image takes no close-ups of its own.
    """

    kind: UnaryKind
    appearance: str
    sam: str | None
    model: Taught | None
    is_close_up: bool = False

    @classmethod
    def of(cls, settings: Settings, model: Taught | None = None) -> Self:
        sam = settings.sam_model if settings.unary == "sam" else None
        return cls(settings.unary_kind, settings.unary, sam, model)

    @property
    def taught_term(self) -> PixelClassifier | ColorTerm | None:
        return self.model.term if self.model else None

    @property
    def shapes(self) -> "ShapePrior | None":
        return self.model.shapes if self.model else None

    @property
    def uses_networks(self) -> bool:
        """Whether the term is that of `ScribbledObjects` alone."""
        return self.kind != "color" and not self.taught_term


class UnaryBuilder:
    """The unary term of one image under one set of prompts. Each part is computed once.

    Build it with `of` for an image that is held whole. Tiles give only the pooled image and
    prompts and a way to read windows, and may then ask only for `term` and `pooled_odds`.
    """

    def __init__(
        self,
        pooled: PooledImage,
        prompts: PooledPrompts,
        recipe: UnaryRecipe,
        grid: Grid,
        read: Reader,
        whole: tuple[PreparedImage, Prompts] | None = None,
    ) -> None:
        self._pooled, self._prompts, self._recipe, self._whole = pooled, prompts, recipe, whole
        self._grid, self._read = grid, read
        self._odds: np.ndarray | None = None

    @classmethod
    def of(cls, image: PreparedImage, prompts: Prompts, recipe: UnaryRecipe) -> Self:
        def read(window: Window) -> tuple[np.ndarray, Prompts]:
            return image.colors[:, *window].copy(), prompts.within(window)

        pooled = PooledPrompts.of(prompts, image)
        return cls(image.pooled, pooled, recipe, image.grid, read, (image, prompts))

    def term(self, monitor: Monitor) -> UnaryTerm:
        """Return the term that gives each object's log-odds at any window of the image."""
        if self._recipe.taught_term:
            return self._corrected(self._recipe.taught_term)
        if self._recipe.kind == "color":
            return self._published_term(monitor)
        if window := self._round_box:
            colors, prompts = self._read(window)
            recipe = replace(self._recipe, is_close_up=True)
            part = UnaryBuilder.of(as_image(colors, self._grid), prompts, recipe)
            return Boxed(part.log_odds(monitor), window)
        if self._close_up:
            close_ups, collage = self._close_up
            seeds, model = collage.training_seeds(monitor), self._scribbled.model
            return close_ups.classifier(seeds, self._pooled.axis, model, monitor)
        return self._scribbled.term(monitor)

    def log_odds(self, monitor: Monitor) -> np.ndarray:
        """Return each object's log-odds against the background: (object, *shape) float32."""
        if self._odds is None:
            monitor.report("Learning from the strokes", 0.05)
            odds = self._evaluate(self.term(monitor), monitor)
            # The term of the scribbled objects has their shapes in it already.
            if self._recipe.shapes and not self._recipe.uses_networks:
                self._add_shapes(odds, monitor)
            self._odds = odds
        return self._odds

    @property
    def is_evaluated(self) -> bool:
        """Whether `log_odds` would return at once."""
        return self._odds is not None

    @property
    def has_rough_odds(self) -> bool:
        """Whether the networks answer on an overview before they look at the whole image."""
        return self._uses_overview and max(self._pooled.factors) > 1

    @property
    def has_small_objects(self) -> bool:
        """Whether the objects are too small for the overview, and are learned from close-ups."""
        return self._recipe.uses_networks and self._close_up is not None

    def rough_odds(self, monitor: Monitor) -> np.ndarray:
        """Return `pooled_odds` at full size. `log_odds` reuses the work."""
        return np.array([self._enlarged(odds) for odds in self.pooled_odds(monitor)])

    def count_look_alikes(self, indices: np.ndarray) -> int:
        """Return how many sizeable regions the term left out of a mask for want of a stroke."""
        if not self._uses_overview or self._recipe.kind == "alike":
            return 0
        return self._scribbled.count_look_alikes(pool(indices > 0, self._pooled.factors))

    def pooled_odds(self, monitor: Monitor) -> np.ndarray:
        """Return the networks' log-odds for each object, on the pooled image."""
        return np.array([answer[0] for answer in self._scribbled.answers(monitor)])

    def borders(self, monitor: Monitor) -> np.ndarray | None:
        """Return the probability that a pixel lies between two touching objects, if it is known."""
        if not self._uses_overview:
            return None
        odds = np.max([answer[1] for answer in self._scribbled.answers(monitor)], axis=0)
        return sigmoid(self._enlarged(odds))

    def training_seeds(self, monitor: Monitor) -> np.ndarray:
        """Return the seeds to teach from: the strokes, grown to wherever the term is sure."""
        assert self._whole
        prompts, scribbled = self._whole[1], self._scribbled
        if self._recipe.kind == "color" or len(scribbled.seeds.cells) < 2:
            return prompts.fixed()
        odds = self.log_odds(monitor)
        seeds = np.array(scribbled.labels, np.uint8).take(odds.argmax(axis=0))
        best = odds.max(axis=0)
        seeds[best < SURELY_OBJECT] = UNSEEDED
        if BACKGROUND in scribbled.seeds.cells:
            seeds[best < SURELY_BACKGROUND] = BACKGROUND
        for label, cells in scribbled.seeds.cells.items():
            if not (seeds == label).any():
                seeds[self._enlarged(cells) > 0] = label
        return np.where(prompts.seeds == UNSEEDED, seeds, prompts.seeds)

    @cached_property
    def _scribbled(self) -> ScribbledObjects:
        recipe = self._recipe
        priors = recipe.appearance, recipe.sam, recipe.shapes
        return ScribbledObjects(self._pooled, self._prompts, *priors, recipe.kind == "alike")

    @cached_property
    def _round_box(self) -> Window | None:
        return None if self._recipe.is_close_up else window_round_box(self._grid, self._prompts)

    @cached_property
    def _close_up(self) -> "tuple[CloseUps, UnaryBuilder] | None":
        """The windows and their collage's term, if the objects are too small for the overview."""
        recipe = self._recipe
        if recipe.is_close_up or recipe.sam or recipe.shapes or self._round_box:
            return None
        if not (close_ups := CloseUps.of(self._grid, self._prompts, self._read)):
            return None
        recipe = replace(recipe, kind="alike", is_close_up=True)
        collage = UnaryBuilder.of(*close_ups.collage(), recipe)
        found = collage.log_odds(Monitor()).max(axis=0) > 0
        return (close_ups, collage) if close_ups.are_small(found) else None

    @property
    def _uses_overview(self) -> bool:
        return self._recipe.uses_networks and not (self._round_box or self._close_up)

    @property
    def _image(self) -> PreparedImage:
        assert self._whole
        return self._whole[0]

    def _evaluate(self, term: UnaryTerm, monitor: Monitor) -> np.ndarray:
        return whole_odds(term, self._image.colors, self._grid, monitor)

    def _enlarged(self, plane: np.ndarray) -> np.ndarray:
        return unpool(plane, self._pooled.factors, self._grid.whole)

    def _color_term(self) -> ColorTerm:
        return ColorTerm.fit(self._scribbled.model, self._scribbled.seeds.colors)

    def _published_term(self, monitor: Monitor) -> UnaryTerm:
        """Return the colour term, with SAM's log-odds added if it is chosen."""
        if not self._recipe.sam:
            return self._color_term()
        changes = self._scribbled.sam_logits(monitor)
        return Adjusted(self._color_term(), range(len(changes)), changes, self._pooled.factors)

    def _corrected(self, term: UnaryTerm) -> UnaryTerm:
        """Return a model's term, overruled near any strokes and pulled to any first mask."""
        prompts, model = self._prompts, self._recipe.model
        if not model or (prompts.initial is None and not prompts.strokes.cells):
            return term
        overview, strokes = self._scribbled.overview, prompts.strokes.cells
        near = {label: influence(overview, cells) for label, cells in strokes.items()}
        rows, changes = [], []
        for label, value in enumerate(prompts.objects, FIRST_OBJECT):
            pull = self._scribbled.pull(label)
            change = np.zeros(overview.grid.shape, np.float32) if pull is None else 2 * pull
            for other, plane in near.items():
                change += (CORRECTION if other == label else -CORRECTION) * plane
            rows.append(model.objects.index(value) if value in model.objects else None)
            changes.append(change)
        return Adjusted(term, rows, changes, self._pooled.factors)

    def _add_shapes(self, odds: np.ndarray, monitor: Monitor) -> None:
        """Pull the odds of a term that knows no shapes towards likely ones, in place."""
        taught, labels = self._recipe.taught_term, range(FIRST_OBJECT, FIRST_OBJECT + len(odds))
        if taught:
            # A model's kinds of object are parts of one shape.
            colors = taught.color if isinstance(taught, PixelClassifier) else taught
            shapes = [slice(None)]
        else:
            colors, shapes = self._color_term(), [slice(row, row + 1) for row in range(len(odds))]
        np.clip(odds, -SURE, SURE, out=odds)
        for rows in shapes:
            pooled = pool(odds[rows].max(axis=0), self._pooled.factors)
            change = self._scribbled.shape_change(labels[rows], pooled, pooled, colors, monitor)
            odds[rows] += self._enlarged(change)
