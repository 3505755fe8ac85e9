"""Evidence, on the overview, of the object's outline and its thin parts."""

from functools import cached_property

import numpy as np

from coopcut.numerics.elementary import sigmoid
from coopcut.numerics.filters import curvatures, diffuse, scales, smooth
from coopcut.unary.appearance import points_at, spread_evenly
from coopcut.unary.fusion.evidence import (
    Colouring,
    Evidence,
    LocalColours,
    gather,
    guessed_samples,
    squash,
    widened,
)
from coopcut.unary.fusion.locate import Locator

f32 = np.float32


def refit_colouring(locator: Locator, likely: np.ndarray) -> Colouring:
    """Learn the colours again from a guess on the overview, together with those of the seeds."""
    overview, seeds = locator.overview, locator.seeds
    near = overview.unpooled(widened(overview.pooled(likely), locator.coarse.grid, 4)) > 0.01
    own, rest = guessed_samples(overview.colours, likely, near, seeds.own, seeds.rest)
    own = np.concatenate([own, seeds.own_colours[:, ::5]], axis=1)
    return Colouring.fit(locator.model, own, rest)


class Tracer:
    """What the seeds of one object and a guess at its log-odds say about each overview pixel."""

    def __init__(self, locator: Locator) -> None:
        self.locator, self.overview, self.seeds = locator, locator.overview, locator.seeds

    @cached_property
    def _from_seeds(self) -> Evidence:
        overview, looks, first = self.overview, self.locator.looks, self.locator.first
        distances = ("distance straight own", "distance straight other", "distance unlike own")
        return {
            "colour": looks["colour"],
            "texture": looks["texture"],
            "texture around": widened(looks["texture"], overview.grid, 3),
            "texture on own seeds": first["texture on own seeds"],
            "noise": overview.noise,
            "volume": first["volume"],
            **{name: overview.unpooled(np.asarray(first[name])) for name in distances},
            **self._ridges(),
        }

    def _ridges(self) -> Evidence:
        """Return the bright or the dark lines, whichever the object's seeds follow more."""
        own, rest = (spread_evenly(np.flatnonzero(it)) for it in (self.seeds.own, self.seeds.rest))
        ridges = self.overview.ridges
        lead = float(
            sum(
                sign * way * points_at(ridges[sign], seeds).mean(dtype=float)
                for sign in ridges
                for way, seeds in ((1, own), (-1, rest))
            )
        )
        planes = ridges[1 if lead > 0 else -1]
        return {
            "ridge lead": min(abs(lead), 1.0),
            **{f"ridge {level}": plane for level, plane in enumerate(planes)},
        }

    def evidence(self, guess: np.ndarray) -> Evidence:
        likely = sigmoid(guess)
        overview, coarse = self.overview, self.locator.coarse
        refit = refit_colouring(self.locator, likely).evidence("refit", overview.colours)
        local = LocalColours.fit(coarse.colours, overview.pooled(likely), coarse.grid)
        sure = self.seeds.own | (guess > 1)
        return self._from_seeds | gather(
            lambda: self._shaped(guess, likely) | self._coloured(refit, likely, sure),
            lambda: self._contrasted(local.resampled(overview.unpooled), refit["refit"], sure),
        )

    def _reach(self, seeds: np.ndarray, resistance: np.ndarray) -> np.ndarray:
        paths = self.overview.paths
        return np.log(paths.distance(seeds, paths.crossings(resistance)) + f32(0.1))

    def _shaped(self, guess: np.ndarray, likely: np.ndarray) -> Evidence:
        overview, grid = self.overview, self.overview.grid
        fine, close, _, wide = scales(likely, grid, 4)
        resistance = np.maximum(1 - guess, 0) / 4
        return {
            "guess": guess,
            "guess fine": fine,
            "guess close": close,
            "guess wide": wide,
            "guess nearby": diffuse(likely, overview.links),
            "guess line": curvatures(close, grid.gaps(2))[0],
            "distance unlikely": self._reach(self.seeds.own, resistance * resistance),
        }

    def _coloured(
        self, refit: dict[str, np.ndarray], likely: np.ndarray, sure: np.ndarray
    ) -> Evidence:
        overview = self.overview
        alike = sigmoid(2 * refit["refit"])
        _, close, _, wide = scales(alike, overview.grid, 4)
        rest = 1 - likely
        return refit | {
            "refit close": close,
            "refit wide": wide,
            "refit nearby": diffuse(refit["refit"], overview.links),
            "refit elsewhere": float(np.log((alike * rest).sum() / (rest.sum() + 1) + 3e-3)),
        }

    def _contrasted(self, local: LocalColours, refit: np.ndarray, sure: np.ndarray) -> Evidence:
        overview, grid = self.overview, self.overview.grid
        contrast = local.evidence(overview.colours)
        evidence: Evidence = dict(contrast)
        blend = contrast["local blend"]
        for level, blurred in enumerate(scales(blend, grid, 2)):
            least, greatest, _ = curvatures(blurred, grid.gaps(2**level))
            evidence |= {
                f"local blend {level}": blurred,
                f"ridge of blend {level}": squash(8 * least),
                f"ridge of blend across {level}": squash(8 * greatest),
            }
        passable = sigmoid(refit + 5 * np.maximum(blend, smooth(blend, grid.gaps(1))) - 1)
        evidence["distance alike"] = self._reach(sure, np.square(1 - passable) + f32(0.002))
        return evidence
