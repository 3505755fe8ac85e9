"""Which connected pieces are nets or trees, such as vessels. Each is one object however it narrows.

A length here is a size over that of a disc or ball that is as thick, so a worm's is about 6.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut.measure.splitting.hills import Hills, greatest_in, joined_by

TREE_LENGTH, MESH_LENGTH = 15, 30
MIN_PART_LENGTH, BRANCH_LENGTH = 1.7, 3
# The parts of a tree dip less than this where they meet. Long pieces, and long parts, may dip more.
MAX_DIP, DIP_PER_LENGTH, DIP_PER_PART_LENGTH = 0.13, 0.001, 0.01
SURE_LENGTH, SURE_PART_LENGTH = 60, 15
BORDER_DIP, SURE_BORDER = 0.1, 0.05  # A border between parts counts as so much more dip.
EVEN = 0.9  # A line is 0.7 as deep as a disc of the same mean depth, and a blob about as deep.
MAX_MESH_DIP, MAX_SHARD_DIP = 0.18, 0.35
BALL = {2: np.pi, 3: 4 / 3 * np.pi}


@dataclass(frozen=True, eq=False)
class Pieces:
    """A mask's connected pieces, and how their parts meet. All but `of_hill` have a row for each.

    Attributes
    ----------
    is_linear
        Whether it is made of lines and not of blobs, and has several parts.
    radii
        That of a disc or ball whose pixels lie as deep.
    dips, necks, borders
        Means over the places where parts meet: how far the pass lies below the lower part, its
        width over the thinner part's, and how much it looks like a border.
    """

    of_hill: np.ndarray
    is_linear: np.ndarray
    radii: np.ndarray
    lengths: np.ndarray
    part_lengths: np.ndarray
    dips: np.ndarray
    necks: np.ndarray
    borders: np.ndarray

    @classmethod
    def of(cls, hills: Hills, parts: np.ndarray) -> Self:
        """Describe the pieces, given the object that each hill would belong to."""
        pieces = joined_by(hills.ends, len(hills.pixels))
        count, is_cut = pieces.max() + 1, np.not_equal(*parts[hills.ends])
        ends = hills.ends[:, is_cut]
        _, first, meeting = np.unique(
            parts[ends].min(axis=0).astype(np.int64) * len(parts) + parts[ends].max(axis=0),
            return_index=True,
            return_inverse=True,
        )
        sides, piece = parts[ends[:, first]], pieces[ends[0, first]]
        heights, radii = (_means(parts, it, hills.pixels) for it in (hills.summits, hills.radii))
        dips = heights[sides].min(axis=0) - greatest_in(meeting, hills.passes[is_cut], len(first))
        necks = greatest_in(meeting, hills.necks[is_cut], len(first)) / radii[sides].min(axis=0)
        part_lengths = _means(pieces, _lengths(hills, parts)[parts], hills.pixels)
        is_even = _means(pieces, hills.radii, hills.pixels) < EVEN * _radii(hills, pieces)
        is_divided = np.bincount(piece, minlength=count) > 0
        return cls(
            pieces,
            is_divided & is_even,
            _radii(hills, pieces),
            _lengths(hills, pieces),
            part_lengths,
            _means(piece, dips, count=count),
            _means(piece, necks, count=count),
            _means(pieces[ends[0]], hills.borders[is_cut], count=count),
        )

    def are_trees(self, strictness: float) -> np.ndarray:
        """Return which are long, with long parts that run into each other.

        Worms taper, so where they meet there is a dip, and a neck that makes the piece count less.
        """
        dips = self.dips + BORDER_DIP * np.minimum(self.borders / SURE_BORDER, 1)
        limits = (
            MAX_DIP
            + DIP_PER_LENGTH * np.minimum(self.lengths, SURE_LENGTH)
            + DIP_PER_PART_LENGTH * np.minimum(self.part_lengths, SURE_PART_LENGTH)
        )
        is_long = self.lengths * np.minimum(self.necks, 1) * strictness > TREE_LENGTH
        is_unbroken = (self.necks * min(strictness, 1) > 1) & (self.part_lengths > BRANCH_LENGTH)
        is_shallow = (dips < limits * np.sqrt(strictness)) & (self.part_lengths > MIN_PART_LENGTH)
        return is_long & (is_shallow | is_unbroken)

    def may_be_rings(self) -> np.ndarray:
        """Return which are in arcs, or in shards by their texture. Cells round a lumen are not."""
        is_shattered = (self.necks > 1) & (self.dips < MAX_SHARD_DIP)
        is_net = self.are_trees(1) & (self.lengths > SURE_LENGTH) & (self.necks < 1)
        return self.is_linear & ((self.part_lengths > MIN_PART_LENGTH) | is_shattered) & ~is_net

    def may_be_meshes(self) -> np.ndarray:
        """Return the long ones with no necks. The networks take a lattice for rods that touch."""
        is_unbroken = (self.necks > 1) | (self.dips < MAX_MESH_DIP)
        return self.is_linear & is_unbroken & (self.lengths > MESH_LENGTH) & ~self.are_trees(1)


def _radii(hills: Hills, groups: np.ndarray) -> np.ndarray:
    """Return the radius of a disc or ball whose pixels lie as deep as each group of hills' do."""
    depths = np.bincount(groups, hills.distances) / np.bincount(groups, hills.pixels).clip(1)
    return (len(hills.steps) + 1) * depths.clip(1)


def _lengths(hills: Hills, groups: np.ndarray) -> np.ndarray:
    sizes, ndim = np.bincount(groups, hills.pixels) * hills.steps.prod(), len(hills.steps)
    return sizes / (BALL[ndim] * _radii(hills, groups) ** ndim)


def _means(
    groups: np.ndarray, values: np.ndarray, weights: np.ndarray | None = None, count: int = 0
) -> np.ndarray:
    weighted = values if weights is None else values * weights
    return np.bincount(groups, weighted, count) / np.bincount(groups, weights, count).clip(1)
