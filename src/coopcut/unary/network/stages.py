"""One object against the rest: the coarse network, the fine one and, if need be, the fine again."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.filters import blurred
from coopcut._numerics.grid import UNPOOLED, Grid, Triple, Window, unpool
from coopcut._numerics.kernels import in_parallel, together
from coopcut.unary.network.architecture import NEAR, OBJECT
from coopcut.unary.network.planes import (
    COLOR_ODDS,
    GUESS,
    TEXTURE,
    Contrasts,
    Guess,
    Placement,
    Task,
    coarse_planes,
    summary_of,
)
from coopcut.unary.network.prototype import Prototype, Statistics
from coopcut.unary.network.runtime import Networks
from coopcut.unary.overview import Overview
from coopcut.unary.term import SURE, ColorReader

# Where the coarse network finds more object than the fine one, or less, the difference in their
# probabilities times these weights is added to the log-odds.
COARSE_WEIGHT_FOR, COARSE_WEIGHT_AGAINST = 4.0, 1.0
COLOR_WEIGHT_FOR, COLOR_WEIGHT_AGAINST = 1.7, 2.6
# At full size, log-odds beyond these overrule the overview, as they do at an edge or on a hair.
SURELY_NOT, SURELY = -4, 2
THICK = 0.5  # A thick part fills this share of the few cells round its middle.


def _color_verdict(planes: np.ndarray) -> np.ndarray:
    """Return log-odds for the colors that one kind of stroke has and the other cannot have.

    The networks doubt color, since most scenes reward that. Near its limit of ±2 it is reliable.
    """
    color = planes[COLOR_ODDS] / 2
    verdict = color * np.square(np.square(color))
    return np.where(verdict > 0, COLOR_WEIGHT_FOR * verdict, COLOR_WEIGHT_AGAINST * verdict)


@dataclass(frozen=True, eq=False)
class Enlargement:
    """All that the fine network needs to carry an answer on the overview to the full image."""

    networks: Networks
    contrasts: Contrasts
    guess: Guess
    summary: np.ndarray
    factors: Triple

    def planes(self, colors: np.ndarray, window: Window) -> np.ndarray:
        planes = self.contrasts.planes(colors, self.factors, window)
        self.guess.fill(planes, colors, self.factors, window)
        return planes

    def odds(self, read: ColorReader, grid: Grid, window: Window) -> np.ndarray:
        """Return the log-odds in a window of the full image."""
        # The planes draw on the slices before and after, which the network need not answer.
        normal = self.contrasts.normal
        z, y, x = (int(axis == normal) for axis in range(3))
        around, inner = grid.with_margin(window, (z, y, x))
        planes = self.planes(read(around), around)[:, *inner]
        answer = self.networks.fine(planes, self.summary, normal, window)
        sharp = (answer[OBJECT] + np.minimum(_color_verdict(planes), 0)).clip(-SURE, SURE)
        # The overview saw more of the surroundings, so it stands unless full size is sure.
        guess = unpool(self.guess.odds, self.factors, window)
        return np.maximum(guess + 2 * np.minimum(sharp - SURELY_NOT, 0), sharp - SURELY)


class Stages:
    """The stages for one object on an overview. Each runs once, when it is asked for."""

    def __init__(
        self,
        networks: Networks,
        overview: Overview,
        prototype: Prototype,
        strokes: Placement,
        task: Task,
    ) -> None:
        self.networks, self.overview, self.strokes, self.task = networks, overview, strokes, task
        self.statistics = Statistics.of(prototype, overview)
        self.contrasts = Contrasts.of(overview, self.statistics)
        self._planes = self.contrasts.planes(overview.colors, UNPOOLED, overview.grid.whole)

    def summary(self, factors: Triple = UNPOOLED) -> np.ndarray:
        return summary_of(self.overview, self.statistics, self.task, factors)

    @cached_property
    def coarse_planes(self) -> np.ndarray:
        return coarse_planes(self.overview, self._planes, self.statistics.contrast, self.strokes)

    @cached_property
    def coarse(self) -> np.ndarray:
        """The log-odds, on the coarse grid, of the object and of its being near, and its depth."""
        planes, summary, normal = self.coarse_planes, self.summary(), self.overview.normal
        # The mean with the image turned upside down is steadier than either answer.
        axes = tuple(axis + 1 for axis in range(3) if axis != normal)
        upright, turned = in_parallel(
            lambda view: self.networks.coarse(view, summary, normal),
            (planes, np.flip(planes, axes)),
        )
        answer = (upright + np.flip(turned, axes)) / 2
        if self.task != Task.SCRIBBLED or self.overview.grid.ndim == 2:
            return answer
        # In its own slice, a branch that runs through the slices is a speck far from any stroke.
        # So thin look-alikes count too. Those that lead to no stroke are left out after the cut.
        alike = self.coarse_alike
        fullness = blurred(sigmoid(alike[OBJECT]), self.overview.coarse.grid, 2)
        is_thin = (
            blurred((fullness > THICK).astype(np.float32), self.overview.coarse.grid, 2) < 0.01
        )
        return np.where(is_thin, np.maximum(answer, alike), answer)

    @cached_property
    def coarse_alike(self) -> np.ndarray:
        """The coarse network's answer for all that is like the object, with a stroke or without."""
        summary = summary_of(self.overview, self.statistics, Task.ALIKE)
        return self.networks.coarse(self.coarse_planes, summary, self.overview.normal)

    @property
    def likeness(self) -> np.ndarray:
        """The log-odds by color and texture alone, on the overview."""
        return 2 * (self._planes[COLOR_ODDS] + self._planes[TEXTURE])

    def fine_planes(self, pull: np.ndarray | float = 0.0) -> np.ndarray:
        """Return the fine network's planes. `pull` is log-odds to add to the coarse answer."""
        odds, near = (self.overview.unpooled(self.coarse[at]) + pull for at in (OBJECT, NEAR))
        guess = Guess.of(self.overview, self.strokes, odds, near)
        guess.fill(self._planes, self.overview.colors, UNPOOLED, self.overview.grid.whole)
        return self._planes

    def fine(self, pull: np.ndarray | float = 0.0) -> np.ndarray:
        """Return the log-odds, on the overview, of the object and of a border, and the depth."""
        planes, overview = self.fine_planes(pull), self.overview
        answer = self.networks.fine(planes, self.summary(), overview.normal, overview.grid.whole)
        if self.task == Task.TAUGHT:
            return answer

        def by_coarse() -> np.ndarray:
            # Over a few cells the coarse network is the better judge of how much is object.
            gap = blurred(sigmoid(4 * planes[GUESS]) - sigmoid(answer[OBJECT]), overview.grid, 4)
            return np.maximum(COARSE_WEIGHT_FOR * gap, COARSE_WEIGHT_AGAINST * gap)

        # Look-alikes need no help from their color, and would grow by their halos.
        most = 0 if self.task == Task.ALIKE else COLOR_WEIGHT_FOR
        for change in together(by_coarse, lambda: np.minimum(_color_verdict(planes), most)):
            answer[OBJECT] += change
        return answer

    def enlargement(self, odds: np.ndarray, factors: Triple) -> Enlargement:
        """Return the last stage, for an image so many times larger than these log-odds."""
        near = self.overview.unpooled(self.coarse[NEAR])
        guess = Guess.of(self.overview, self.strokes, odds, near)
        return Enlargement(self.networks, self.contrasts, guess, self.summary(factors), factors)
