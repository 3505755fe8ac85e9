"""Evidence, on the coarse grid, of where the object lies."""

from functools import cached_property

import numpy as np

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.filters import diffuse, scales, smooth
from coopcut.unary.appearance.base import Appearance, sample_of
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.fusion.evidence import (
    SURE,
    Coloring,
    Evidence,
    LocalColors,
    gather,
    guessed_samples,
    mean_in,
    widened,
)
from coopcut.unary.fusion.overview import Overview, log_distance
from coopcut.unary.seeds import Seeds
from coopcut.unary.texture import fit_classifier

f32 = np.float32


def likeness(looks: dict[str, np.ndarray]) -> np.ndarray:
    """Return the log-odds by colour and texture alone."""
    return looks["colour"] + looks["texture"] / 2


class Locator:
    """What the seeds of one object say about each pixel, before and after a first guess."""

    def __init__(self, overview: Overview, seeds: Seeds, model: type[Appearance]) -> None:
        self.overview, self.coarse, self.seeds, self.model = overview, overview.coarse, seeds, model
        self.own, self.rest = (overview.pooled(mask) > 0 for mask in (seeds.own, seeds.rest))

    @cached_property
    def looks(self) -> dict[str, np.ndarray]:
        """Colour and texture on the overview, as the seeds teach them."""
        seeds, bank = self.seeds, self.overview.bank

        def color() -> dict[str, np.ndarray]:
            coloring = Coloring.fit(self.model, seeds.own_colors, seeds.rest_colors)
            return coloring.evidence("colour", self.overview.colors)

        def texture() -> dict[str, np.ndarray]:
            own, rest = (sample_of(bank, mask, 1500) for mask in (seeds.own, seeds.rest))
            classify = fit_classifier(own, rest, hidden=[8], steps=80, decay=3e-3)
            return {"texture": classify(bank).clip(-SURE, SURE)}

        return gather(color, texture)

    @cached_property
    def first(self) -> Evidence:
        looks = {name: self.overview.pooled(plane) for name, plane in self.looks.items()}
        alike = sigmoid(likeness(looks))
        return gather(
            lambda: self._distances(alike),
            lambda: self._appearance(looks, alike) | self._geometry() | self._diffusion(),
        )

    def _appearance(self, looks: dict[str, np.ndarray], alike: np.ndarray) -> Evidence:
        coarse = self.coarse
        evidence: Evidence = dict(looks)
        for name in ("colour", "texture"):
            evidence[f"{name} nearby"] = diffuse(looks[name], coarse.links["near"])
            evidence[f"{name} on own seeds"] = mean_in(looks[name], self.own)
            evidence[f"{name} on other seeds"] = mean_in(looks[name], self.rest)
        return evidence | {
            "alike around": widened(alike, coarse.grid, 4),
            "alike overall": float(alike.mean(dtype=float)),
            "border colour": coarse.like_border,
            "roughness": self.overview.roughness - mean_in(self.overview.roughness, self.own),
        }

    def _distances(self, alike: np.ndarray) -> Evidence:
        coarse, paths = self.coarse, self.coarse.paths
        changes = paths.differences(smooth(alike, coarse.grid.gaps(1))[None]) + coarse.lengths / 10
        evidence: dict[str, np.ndarray] = {}
        for side, seeds, unlike in (("own", self.own, 1 - alike), ("other", self.rest, alike)):
            through = paths.crossings(unlike + f32(0.01)) / f32(coarse.grid.side)
            for name, plane in coarse.distances(seeds).items():
                evidence[f"distance {name} {side}"] = plane
            for name, costs in (("changes", changes), ("unlike", through)):
                evidence[f"distance {name} {side}"] = log_distance(paths.distance(seeds, costs))
        evidence["distance strong edges border"] = coarse.from_border
        for name in ("straight", "edges"):
            lead = evidence[f"distance {name} other"] - evidence[f"distance {name} own"]
            evidence[f"distance {name} share"] = sigmoid(lead)
        # Diffusion with the seeds held approaches the random walker's probability.
        for reach, links in coarse.links.items():
            walked = sigmoid(2 * lead)
            for _ in range(4):
                walked = diffuse(np.where(self.own, f32(1), walked * ~self.rest), links)
            evidence[f"diffusion {reach} held"] = walked
        return evidence | {
            "distance between seeds": mean_in(evidence["distance straight other"], self.own)
        }

    def _diffusion(self) -> Evidence:
        return {
            f"diffusion {reach} {side}": np.log(diffuse(seeds + f32(1e-6), links))
            for reach, links in self.coarse.links.items()
            for side, seeds in (("own", self.own), ("other", self.rest))
        }

    def _geometry(self) -> Evidence:
        coarse = self.coarse
        evidence: Evidence = {
            "geometry border": log_distance(coarse.to_border),
            "volume": float(coarse.grid.ndim == 3),
        }
        for side, seeds in (("own", self.own), ("other", self.rest)):
            places = sample_of(coarse.places, seeds).astype(float)
            spread = np.cov(places, bias=True)
            size = spread.trace() + 1e-4
            whitener = np.linalg.inv(np.linalg.cholesky(spread + np.eye(len(places)) * size / 8))
            offsets = coarse.places - places.mean(axis=1).astype(f32)[:, None, None, None]
            white = np.einsum("ab,b...->a...", whitener.astype(f32), offsets)
            evidence[f"geometry ellipse {side}"] = np.log(np.square(white).sum(axis=0) + f32(0.3))
            evidence[f"geometry size {side}"] = float(np.log(size))
        return evidence | self._enclosure()

    def _enclosure(self) -> Evidence:
        """Return the share of the rays along the axes that meet each kind of seed first."""
        grid = self.coarse.grid
        marks = np.where(self.own, np.int32(1), np.int32(2) * self.rest)
        hits = np.zeros((2, *grid.shape), f32)
        for axis in range(3 - grid.ndim, 3):
            order = 4 * np.indices(grid.shape, np.int32, sparse=True)[axis]
            for way in (1, -1):
                view = (slice(None),) * axis + (slice(None, None, way),)
                seen = marks[view]
                last = np.maximum.accumulate((order + seen) * (seen > 0), axis)[view] & 3
                hits[0] += last == 1
                hits[1] += last == 2
        own, other = (widened(plane / (2 * grid.ndim), grid, 2) for plane in hits)
        return {"geometry rays own": own, "geometry rays other": other}

    def again(self, guess: np.ndarray) -> Evidence:
        """Return the first evidence, and what a guess at the coarse log-odds adds to it."""
        likely = sigmoid(guess)
        return self.first | gather(
            lambda: self._refitted(likely), lambda: self._shaped(guess, likely)
        )

    def _refitted(self, likely: np.ndarray) -> Evidence:
        coarse = self.coarse
        near = widened(likely, coarse.grid, 4) > 0.02
        planes = np.concatenate([self.overview.roughness[None] / 8, coarse.colors, coarse.places])
        own, rest = guessed_samples(planes, likely, near, self.own, self.rest)
        evidence: Evidence = {}
        for name, part in (("refit", slice(-coarse.grid.ndim)), ("refit placed", slice(1, None))):
            odds = Coloring.fit(Mixture, own[part], rest[part]).evidence(name, planes[part])[name]
            evidence |= {name: odds, f"{name} nearby": diffuse(odds, coarse.links["near"])}
        return evidence

    def _shaped(self, guess: np.ndarray, likely: np.ndarray) -> Evidence:
        coarse, paths = self.coarse, self.coarse.paths
        _, close, _, wide = scales(likely, coarse.grid, 4)
        evidence: Evidence = {
            "guess": guess,
            "guess close": close,
            "guess wide": wide,
            "guess area": float(np.log(likely.mean(dtype=float) + 1e-3)),
        }
        evidence |= {
            f"guess {name}": diffuse(likely, links) for name, links in coarse.links.items()
        }
        outside = self.rest | coarse.border & (guess < -1)
        for side, seeds, unlikely in (("own", self.own, 1 - likely), ("other", outside, likely)):
            costs = paths.crossings(unlikely * unlikely) / f32(coarse.grid.side)
            evidence[f"distance unlikely {side}"] = log_distance(paths.distance(seeds, costs))
        for side, sure in (("own", self.own | (guess > 1)), ("other", self.rest | (guess < -3))):
            distance = paths.distance(sure, coarse.costs["strong edges"], rounds=1)
            evidence[f"distance from sure {side}"] = log_distance(distance)
        return evidence | LocalColors.fit(coarse.colors, likely, coarse.grid).evidence(
            coarse.colors
        )
