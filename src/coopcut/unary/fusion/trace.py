"""Evidence, on the overview, of the object's outline and its thin parts."""

import numpy as np

from coopcut._numerics.elementary import sigmoid, squash
from coopcut._numerics.filters import curvatures, diffuse, line_extremes, scales, smooth
from coopcut._shared.progress import Monitor
from coopcut.unary.appearance.base import points_at, spread_evenly
from coopcut.unary.fusion.evidence import (
    Coloring,
    Evidence,
    LocalColors,
    gather,
    guessed_samples,
    widened,
)
from coopcut.unary.fusion.locate import Locator

f32 = np.float32
NEARBY = 8.0  # About the cost of crossing eight pixels of sure background.
FROM_LOCATING = (
    "distance straight own",
    "distance straight other",
    "distance unlike own",
    "diffusion near held",
    "distance between seeds",
    "colour on own seeds",
    "texture on own seeds",
    "volume",
)


def refit_coloring(locator: Locator, likely: np.ndarray) -> Coloring:
    """Learn the colours again from a guess on the overview, together with those of the seeds."""
    overview, seeds = locator.overview, locator.seeds
    near = overview.unpooled(widened(overview.pooled(likely), locator.coarse.grid, 4)) > 0.01
    # What the strokes say is unmistakably object may be a thin part that the guess missed.
    is_plain = (locator.looks["colour"] > 5) & (locator.looks["texture"] > 4)
    likely = np.maximum(likely, is_plain * f32(0.5))
    own, rest = guessed_samples(overview.colors, likely, near, seeds.own, seeds.rest)
    own = np.concatenate([own, seeds.own_colors[:, ::5]], axis=1)
    return Coloring.fit(locator.model, own, rest)


class Tracer:
    """What the seeds of one object and a guess at its log-odds say about each overview pixel."""

    def __init__(self, locator: Locator, guess: np.ndarray, monitor: Monitor) -> None:
        self.locator, self.overview, self.seeds = locator, locator.overview, locator.seeds
        self.guess, self.likely, self.monitor = guess, sigmoid(guess), monitor

    def evidence(self) -> Evidence:
        return gather(self._refitted, lambda: self._shaped() | self._ridges() | self._located())

    def _reach(self, seeds: np.ndarray, resistance: np.ndarray) -> np.ndarray:
        self.monitor.check()
        paths = self.overview.paths
        distance = paths.distance(seeds, paths.crossings(resistance), follow_within=NEARBY)
        self.monitor.check()
        return np.log(distance + f32(0.1))

    def _located(self) -> Evidence:
        overview, looks, first = self.overview, self.locator.looks, self.locator.first
        evidence: Evidence = {
            "colour": looks["colour"],
            "texture": looks["texture"],
            "texture around": widened(looks["texture"], overview.grid, 3),
            "noise": overview.noise,
        }
        for name in FROM_LOCATING:
            value = first[name]
            evidence[name] = overview.unpooled(value) if isinstance(value, np.ndarray) else value
        return evidence

    def _ridges(self) -> Evidence:
        """Return the bright or the dark lines, whichever the object's seeds follow more."""
        own, rest = (spread_evenly(np.flatnonzero(it)) for it in (self.seeds.own, self.seeds.rest))
        ridges = self.overview.ridges
        self.monitor.check()
        lead = sum(
            sign * way * float(points_at(ridges[sign], seeds).mean(dtype=float))
            for sign in ridges
            for way, seeds in ((1, own), (-1, rest))
        )
        planes = ridges[1 if lead > 0 else -1]
        strength = (planes[0] + planes[1]) / 4 + planes[-1] / 2
        return {
            **{f"ridge {level}": plane for level, plane in enumerate(planes)},
            "ridge lead": min(abs(lead), 1.0),
            "ridge continued": line_extremes(strength)[1],
            "ridge reached": self._reach(self.seeds.own, np.square(sigmoid(3 - 5 * strength))),
        }

    def _shaped(self) -> Evidence:
        overview, grid = self.overview, self.overview.grid
        fine, close, _, wide = scales(self.likely, grid, 4)
        resistance = np.maximum(1 - self.guess, 0) / 4
        return {
            "guess": self.guess,
            "guess fine": fine,
            "guess close": close,
            "guess wide": wide,
            "guess nearby": diffuse(self.likely, overview.links),
            "guess line": curvatures(close, grid.gaps(2))[0],
            "distance unlikely": self._reach(self.seeds.own, resistance * resistance),
        }

    def _refitted(self) -> Evidence:
        overview, rest = self.overview, 1 - self.likely
        refit = refit_coloring(self.locator, self.likely).evidence("refit", overview.colors)
        self.monitor.check()
        alike = sigmoid(2 * refit["refit"])
        _, close, _, wide = scales(alike, overview.grid, 4)
        return {
            **refit,
            "refit close": close,
            "refit wide": wide,
            "refit nearby": diffuse(refit["refit"], overview.links),
            "refit elsewhere": float(np.log((alike * rest).sum() / (rest.sum() + 1) + 3e-3)),
            **self._contrasted(refit["refit"]),
        }

    def _contrasted(self, refit: np.ndarray) -> Evidence:
        overview, grid, coarse = self.overview, self.overview.grid, self.locator.coarse
        self.monitor.check()
        local = LocalColors.fit(coarse.colors, overview.pooled(self.likely), coarse.grid)
        evidence = local.resampled(overview.unpooled).evidence(overview.colors)
        blend = evidence["local blend"]
        self.monitor.check()
        for level, blurred in enumerate(scales(blend, grid, 2)):
            least, greatest, _ = curvatures(blurred, grid.gaps(2**level))
            evidence |= {
                f"local blend {level}": blurred,
                f"ridge of blend {level}": squash(8 * least),
                f"ridge of blend across {level}": squash(8 * greatest),
            }
        self.monitor.check()
        evidence["ridge of blend continued"] = line_extremes(blend)[1]
        blocked = sigmoid(1 - refit - 5 * np.maximum(blend, smooth(blend, grid.gaps(1))))
        sure = self.seeds.own | (self.guess > 1)
        return {**evidence, "distance alike": self._reach(sure, blocked * blocked + f32(0.002))}
