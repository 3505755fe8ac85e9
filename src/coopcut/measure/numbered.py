"""A mask's objects, numbered from 1 as the rows of its table are."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from skimage.measure import label as connected_pieces

from coopcut._shared.errors import InputError
from coopcut.measure.regions import Columns


@dataclass(frozen=True, eq=False)
class Numbered:
    """`numbers` holds row + 1. `names` has the columns that say which object a row is."""

    numbers: np.ndarray
    names: Columns
    pieces: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, each_piece: bool = False) -> Self:
        """Number each label, or each connected piece of one, in order of label."""
        if labels.dtype.kind == "f":
            if not (np.isfinite(labels) & (labels == labels.round())).all():
                raise InputError(
                    "The mask has values that are not whole numbers. Threshold it first."
                )
            labels = labels.astype(np.int64)
        pieces, of_piece = find_pieces(labels)
        values, row_of, counts = np.unique(of_piece[1:], return_inverse=True, return_counts=True)
        names = {"label": values}
        if each_piece:
            order = np.argsort(row_of, kind="stable")
            values, row_of, counts = values[row_of[order]], order.argsort(), np.ones_like(order)
            names = {"label": values, "piece": piece_numbers(values)}
        return cls(np.concatenate([[0], row_of + 1]).astype(np.int32)[pieces], names, counts)

    def __len__(self) -> int:
        return len(self.pieces)

    def with_names(self, names: Columns) -> Self:
        return replace(self, names=self.names | names)

    def select(self, is_kept: np.ndarray) -> Self:
        """Return some of the objects, which keep their names."""
        names = {name: column[is_kept] for name, column in self.names.items()}
        return type(self)(renumbering(is_kept)[self.numbers], names, self.pieces[is_kept])


def find_pieces(
    labels: np.ndarray, connectivity: int | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Number each label's connected pieces. Return too each one's label, after the background's."""
    pieces, count = connected_pieces(labels, connectivity=connectivity, return_num=True)
    values = np.zeros(count + 1, np.int64)
    values[pieces] = labels
    return pieces, values


def piece_numbers(labels: np.ndarray) -> np.ndarray:
    """Number the pieces of each label from 1, given the label of each piece."""
    order = np.argsort(labels, kind="stable")
    numbers = np.empty(len(labels), int)
    numbers[order] = np.arange(1, len(labels) + 1) - np.searchsorted(labels[order], labels[order])
    return numbers


def renumbering(is_kept: np.ndarray) -> np.ndarray:
    """Return the new number of the background and of each object, once only some are kept."""
    return np.concatenate([[0], np.cumsum(is_kept) * is_kept]).astype(np.int32)
