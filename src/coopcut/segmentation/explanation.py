"""The terms behind a mask, as images."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut.inputs.frame import Frame
from coopcut.segmentation.pipeline import Segmentation
from coopcut.unary.term import SURE


@dataclass(frozen=True, eq=False)
class Explanation:
    """Why a mask is as it is. Each array has the mask's shape.

    Attributes
    ----------
    unary
        The log-odds of the likeliest object: above 0, a pixel alone would be object.
    edge_groups
        The contour, or the group by look, of each pixel's highest-contrast edge that has one.
        0 is the group with no discount.
    discount
        On the cut's boundary, the share of the full price that it is spared. Elsewhere NaN.
    """

    unary: np.ndarray
    edge_groups: np.ndarray
    discount: np.ndarray

    @classmethod
    def of(cls, result: Segmentation, shape: tuple[int, ...]) -> Self:
        odds, edges, found = result.odds, result.cut.edges, result.cut
        is_grouped = (edges.weights > 0) & (edges.groups[0] > 0)
        strongest = np.where(is_grouped, edges.weights, np.inf).argmin(axis=0)
        groups = np.take_along_axis(edges.groups[0], strongest[None], axis=0)
        spared, full = np.zeros((2, *edges.shape), np.float32)
        for d, ends in enumerate(edges.regions()):
            weights = edges.weights[d][ends[0]] * (found.indices[ends[0]] != found.indices[ends[1]])
            for way, tail in enumerate(ends):
                cut_weights = weights * (found.indices[tail] > 0)
                full[tail] += cut_weights
                spared[tail] += cut_weights * (1 - found.rates[edges.groups[way, d][ends[0]]])
        discount = np.divide(spared, full, out=np.full_like(full, np.nan), where=full > 0)
        return cls(*(plane.reshape(shape) for plane in (odds.max(axis=0), groups, discount)))

    def framed(self, frame: Frame) -> Self:
        """Return it for the picture with its frame, which is surely background."""
        unary, discount = frame.pad(self.unary, -SURE), frame.pad(self.discount, np.nan)
        return type(self)(unary, frame.pad(self.edge_groups), discount)
