"""Hills of a relief, and the merging of those that are parts of one object."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from coopcut.measure.neighbors import contacts
from coopcut.measure.splitting.relief import Relief, find_hills

LEAST_SEPARATION = 0.16
BORDER_WEIGHT = 1.5
# Size over depth to the power of the dimension, a little above that of a disc and of a ball.
ROUND = {2: 3.8, 3: 5.0}
MOST_ELONGATION = 8.0
ELONGATION_POWER = 2 / 3
MOST_SIZE_EFFECT = 2.5
MERGING_PASSES = 3
OUTLINE_ZONE = 4.0


@dataclass(frozen=True, slots=True)
class Patch:
    """Sums over the pixels of a region, or of the contact between two.

    Pixels near the outline look like borders everywhere, so they weigh less.
    """

    pixels: float
    weight: float
    weighted_border: float
    depth: float  # The greatest.

    @property
    def border(self) -> float:
        return self.weighted_border / self.weight

    def __add__(self, other: "Patch") -> "Patch":
        return Patch(
            self.pixels + other.pixels,
            self.weight + other.weight,
            self.weighted_border + other.weighted_border,
            max(self.depth, other.depth),
        )


class Hills:
    """A mask cut into the hills of its relief, which are many more than its objects."""

    def __init__(self, labels: np.ndarray, relief: Relief, spacing: np.ndarray) -> None:
        self.numbers, steps = find_hills(labels, relief.height, spacing), spacing / spacing.min()
        padded, hills = np.pad(labels, 1), np.pad(self.numbers, 1).reshape(-1)
        self._round = ROUND[labels.ndim] / float(steps.prod())
        depth, border = np.pad(relief.depth, 1).reshape(-1), np.pad(relief.border, 1).reshape(-1)
        inside = np.flatnonzero(hills)
        self._regions = _patches(hills[inside], depth[inside], border[inside])

        first, second = contacts(hills.reshape(padded.shape))
        same_label = padded.flat[first] == padded.flat[second]
        ends = np.stack([first[same_label], second[same_label]])
        lower, higher = np.sort(hills[ends].astype(np.int64), axis=0)
        pairs, which = np.unique(lower * len(self._regions) + higher, return_inverse=True)
        patches = _patches(which, depth[ends].max(axis=0), border[ends].max(axis=0))
        self._contacts = [
            (pair // len(self._regions), pair % len(self._regions), patch)
            for pair, patch in zip(pairs.tolist(), patches, strict=True)
        ]

    def merge(self, usual_pixels: float | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Join neighbours, the least separated first, until all that remain are clearly apart.

        Return the object that each hill belongs to, and the number of pixels in each object.
        """
        graph = _RegionGraph(self._regions, self._contacts)
        # A region that has grown may since have lost its claim to stand apart.
        for _ in range(MERGING_PASSES):
            graph.merge_below(LEAST_SEPARATION, partial(self._separation, usual_pixels))
        return graph.owners(), np.array([region.pixels for region in graph.regions])

    def _separation(self, usual_pixels: float | None, a: Patch, b: Patch, contact: Patch) -> float:
        """Return the evidence that two regions are two objects: a neck, or a line in the image."""
        # Depth is to the centre of a pixel, which lies half a step beyond the outline.
        neck = max(1 - (contact.depth - 0.5) / (min(a.depth, b.depth) - 0.5), 0)
        line = max(contact.border - max(a.border, b.border), 0)
        # A long object's width and shade vary along it, so it takes more to cut one.
        ndim = self.numbers.ndim
        elongation = max(a.pixels / a.depth**ndim, b.pixels / b.depth**ndim) / self._round
        separation = neck + BORDER_WEIGHT * line
        separation /= min(max(elongation, 1), MOST_ELONGATION) ** ELONGATION_POWER
        if usual_pixels:
            halves = 2 * min(a.pixels, b.pixels) / usual_pixels
            separation *= min(max(halves, 1 / MOST_SIZE_EFFECT), MOST_SIZE_EFFECT)
        return separation


class _RegionGraph:
    def __init__(self, regions: list[Patch], contacts: list[tuple[int, int, Patch]]) -> None:
        self.regions = list(regions)
        self._touching: list[dict[int, Patch]] = [{} for _ in regions]
        self._merges: list[tuple[int, int]] = []
        for a, b, contact in contacts:
            self._touching[a][b] = self._touching[b][a] = contact

    def merge_below(self, limit: float, score: Callable[[Patch, Patch, Patch], float]) -> None:
        regions, touching = self.regions, self._touching
        queue: list[tuple[float, int, int]] = []

        def offer(a: int, b: int) -> None:
            if (value := score(regions[a], regions[b], touching[a][b])) < limit:
                heapq.heappush(queue, (value, a, b))

        for a, others in enumerate(touching):
            for b in others:
                if a < b:
                    offer(a, b)
        while queue:
            value, a, b = heapq.heappop(queue)
            if b not in touching[a]:
                continue
            if score(regions[a], regions[b], touching[a][b]) > value:
                offer(a, b)
                continue
            # Moving the shorter list of contacts keeps the whole at n log n.
            a, b = (a, b) if len(touching[a]) >= len(touching[b]) else (b, a)
            for other in self._absorb(a, b):
                offer(a, other)

    def _absorb(self, a: int, b: int) -> list[int]:
        """Make b a part of a, and return b's other neighbours."""
        regions, touching = self.regions, self._touching
        regions[a], regions[b] = regions[a] + regions[b], replace(regions[b], pixels=0)
        del touching[a][b], touching[b][a]
        moved, touching[b] = touching[b], {}
        for other, contact in moved.items():
            del touching[other][b]
            joined = contact + touching[a][other] if other in touching[a] else contact
            touching[a][other] = touching[other][a] = joined
        self._merges.append((a, b))
        return list(moved)

    def owners(self) -> np.ndarray:
        owners = np.arange(len(self.regions))
        for a, b in reversed(self._merges):
            owners[b] = owners[a]
        return owners


def _patches(index: np.ndarray, depth: np.ndarray, border: np.ndarray) -> list[Patch]:
    weight = np.square(np.minimum(depth, OUTLINE_ZONE), dtype=float)
    sums = [np.bincount(index, values) for values in (None, weight, weight * border)]
    deepest = np.zeros(len(sums[0]), depth.dtype)
    np.maximum.at(deepest, index, depth)
    return [Patch(*row) for row in np.column_stack([*sums, deepest]).tolist()]
