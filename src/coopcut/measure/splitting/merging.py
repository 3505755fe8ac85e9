"""The order in which hills that are parts of one object merge.

Two neighbours are separated by (dip + 0.2 neck) × size. The dip is how far their pass lies below
the lower summit. The neck is how much narrower their contact is than the narrower of them. Size is
the smaller one's, in halves of the usual object, so a shard merges more readily than a whole cell.
"""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import int64
from numba.typed import Dict

from coopcut._numerics.kernels import inlined, kernel
from coopcut.measure.splitting.hills import Hills, greatest_in, joined_by
from coopcut.measure.splitting.loops import Loops
from coopcut.measure.splitting.nets import BRANCH_LENGTH, Pieces
from coopcut.measure.splitting.relief import Relief, lines_in
from coopcut.measure.splitting.specks import usual_size

MIN_SEPARATION = 0.22
LEVEL_RANGE = 5  # The lowest level asks for so many times more separation, and the highest less.
NECK_WEIGHT = 0.2
SIZE_EFFECTS = 0.45, 2.4


@dataclass(frozen=True, eq=False)
class Merges:
    """The (end, merge) hills that were joined, in order, and the greatest separation so far."""

    hills: Hills
    links: np.ndarray
    separations: np.ndarray
    pieces: Pieces
    loops: Loops

    @classmethod
    def of(cls, hills: Hills, usual_pixels: Mapping[int, float] | None = None) -> Self:
        """Merge for all levels at once. Each label's usual size is by default found here."""
        usual_pixels = usual_sizes(*rough_sizes(hills)) if usual_pixels is None else usual_pixels
        links, separations = _merge(hills, usual_pixels, MIN_SEPARATION * LEVEL_RANGE)
        parts = joined_by(links[:, separations < MIN_SEPARATION], len(hills.pixels))
        pieces = Pieces.of(hills, parts)
        return cls(hills, links, separations, pieces, Loops.of(hills, parts, pieces))

    def objects(self, level: float) -> np.ndarray:
        """Return each pixel's object, from 1. A level nearer to 1 gives more of them."""
        hills, loops, strictness = self.hills, self.loops, LEVEL_RANGE ** (1 - 2 * level)
        is_net = (self.pieces.are_trees(strictness) | loops.is_mesh) & ~loops.has_rings
        in_nets = hills.ends[:, is_net[self.pieces.of_hill[hills.ends[0]]]]
        links = np.hstack([self.links[:, self.separations < MIN_SEPARATION * strictness], in_nets])
        owners = joined_by(links, len(hills.pixels))
        objects = owners[hills.numbers]
        objects.put(loops.pixels, owners.max() + loops.rings)
        return objects


def hills_without_networks(
    labels: np.ndarray,
    image: np.ndarray | None,
    steps: np.ndarray,
    borders: np.ndarray | None = None,
) -> Hills:
    """Cut a mask into hills by its shape, and along any lines in its image.

    A root, a worm or a sheath has lines across it too, so they do not count in a net, in a ring, or
    in a piece whose parts are long and thin.
    """
    hills = Hills(labels, Relief.of_shape(labels, steps, borders), steps)
    if image is None:
        return hills
    merges = Merges.of(hills)
    pieces, loops = merges.pieces, merges.loops
    is_thin = pieces.are_trees(1) | (pieces.part_lengths > BRANCH_LENGTH)
    is_whole = (is_thin | loops.is_mesh | loops.has_rings)[pieces.of_hill]
    lines = lines_in(image, labels, steps) * ~is_whole[hills.numbers]
    return Hills(labels, Relief.of_shape(labels, steps, borders, lines), steps)


def rough_sizes(hills: Hills, inner: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the label and the pixels of each object, as they are with no usual size known.

    With `inner`, each hill's pixels in some region, only objects mostly in it are counted.
    """
    owners = joined_by(_merge(hills, {}, MIN_SEPARATION)[0], len(hills.pixels))
    pixels = np.bincount(owners, hills.pixels)
    inside = pixels if inner is None else np.bincount(owners[: len(inner)], inner, len(pixels))
    labels = greatest_in(owners, hills.labels, len(pixels)).astype(np.int64)
    return labels[2 * inside > pixels], pixels[2 * inside > pixels]


def usual_sizes(labels: np.ndarray, pixels: np.ndarray) -> dict[int, float]:
    """Return the usual size among each label's objects."""
    order = np.argsort(labels, kind="stable")
    values, firsts = np.unique(labels[order], return_index=True)
    sizes = np.split(pixels[order], firsts)[1:]
    return dict(zip(values.tolist(), map(usual_size, sizes), strict=True))


def _merge(
    hills: Hills, usual_pixels: Mapping[int, float], limit: float
) -> tuple[np.ndarray, np.ndarray]:
    """Join neighbours, the least separated first, until all are further apart than a limit."""
    labels, label = np.unique(hills.labels, return_inverse=True)
    usual = np.array([usual_pixels.get(it, 0) for it in labels.tolist()], float)[label]
    facts = np.array([hills.pixels, hills.summits, hills.radii, usual])
    contacts = np.column_stack([hills.passes, hills.necks])
    links, separations = np.empty((2, len(label)), np.int64), np.empty(len(label))
    count = _join(facts, hills.ends, contacts, limit, links, separations)
    return links[:, :count], np.maximum.accumulate(separations[:count])


@inlined
def _separation(facts: np.ndarray, a: int, b: int, contact: np.ndarray) -> float:
    pixels, summits, radii, usual = facts[0], facts[1], facts[2], facts[3]
    # A distance is to the centre of a pixel, which lies half a step beyond the outline.
    neck = max(1 - (contact[1] - 0.5) / (min(radii[a], radii[b]) - 0.5), 0.0)
    size = 2 * min(pixels[a], pixels[b]) / usual[a] if usual[a] else 1.0
    size = min(max(size, SIZE_EFFECTS[0]), SIZE_EFFECTS[1])
    return (min(summits[a], summits[b]) - contact[0] + NECK_WEIGHT * neck) * size


@kernel
def _join(
    facts: np.ndarray,
    ends: np.ndarray,
    contacts: np.ndarray,
    limit: float,
    links: np.ndarray,
    separations: np.ndarray,
) -> int:
    """Write the links and their separations in order, and return how many there are."""
    pixels, summits, radii, count = facts[0], facts[1], facts[2], 0
    touching = [Dict.empty(int64, int64) for _ in pixels]  # The contact with each neighbour.
    queue = [(np.inf, 0, 0)]
    for index in range(len(contacts)):
        a, b = ends[0, index], ends[1, index]
        touching[a][b] = touching[b][a] = index
        heapq.heappush(queue, (_separation(facts, a, b, contacts[index]), a, b))
    while queue[0][0] < limit:
        offered, a, b = heapq.heappop(queue)
        if b not in touching[a]:
            continue
        now = _separation(facts, a, b, contacts[touching[a][b]])
        if now > offered:  # One of them has grown since.
            heapq.heappush(queue, (now, a, b))
            continue
        links[0, count], links[1, count], separations[count] = a, b, offered
        count += 1
        # Moving the shorter list of contacts keeps the whole at n log n.
        a, b = (a, b) if len(touching[a]) >= len(touching[b]) else (b, a)
        pixels[a] += pixels[b]
        summits[a], radii[a] = max(summits[a], summits[b]), max(radii[a], radii[b])
        del touching[a][b], touching[b][a]
        while len(touching[b]):
            other, index = touching[b].popitem()
            del touching[other][b]
            if other not in touching[a]:
                touching[a][other] = touching[other][a] = index
            own = touching[a][other]
            for measure in range(2):
                contacts[own, measure] = max(contacts[own, measure], contacts[index, measure])
            heapq.heappush(queue, (_separation(facts, a, other, contacts[own]), a, other))
    return count
