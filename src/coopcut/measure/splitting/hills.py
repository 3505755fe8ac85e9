"""The hills of a relief, and the passes between them."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from coopcut._numerics.kernels import together
from coopcut.measure.depth import object_depth
from coopcut.measure.neighbors import contacts
from coopcut.measure.splitting.relief import Relief, find_hills


class Hills:
    """A mask cut into the hills of its relief, which are many more than its objects.

    `numbers` has each pixel's hill, or 0. The other arrays have a row for each hill or contact.
    """

    def __init__(self, labels: np.ndarray, relief: Relief, steps: np.ndarray) -> None:
        self.numbers, distance = together(
            lambda: np.ascontiguousarray(find_hills(labels, relief.height, steps)),
            lambda: object_depth(labels, steps),
        )
        self.steps, count = steps, int(self.numbers.max()) + 1
        inside = self.numbers > 0
        hill = self.numbers[inside]
        self.labels = greatest_in(hill, labels[inside], count).astype(np.int64)
        self.pixels = np.bincount(hill, minlength=count)
        self.distances = np.bincount(hill, distance[inside], count)
        self.summits = greatest_in(hill, relief.height[inside], count)
        self.radii = greatest_in(hill, distance[inside], count)

        sides = contacts(self.numbers)
        sides = sides.compress(np.equal(*labels.take(sides)), axis=1)
        ends = self.numbers.take(sides).astype(np.int64)
        pairs, contact = np.unique(ends.min(axis=0) * count + ends.max(axis=0), return_inverse=True)
        self.ends = np.array(np.divmod(pairs, count))
        self.passes = greatest_in(contact, relief.height.take(sides).min(axis=0), len(pairs))
        self.necks = greatest_in(contact, distance.take(sides).max(axis=0), len(pairs))
        self.borders = greatest_in(contact, relief.border.take(sides).max(axis=0), len(pairs))


def joined_by(links: np.ndarray, count: int) -> np.ndarray:
    """Return the whole that each of so many parts belongs to, given (end, link) between parts."""
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (count, count))
    return connected_components(graph, directed=False)[1]


def greatest_in(groups: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Return the greatest value in each of so many groups."""
    greatest = np.full(count, values.min(initial=0), float)
    np.maximum.at(greatest, groups, values.astype(float))
    return greatest
