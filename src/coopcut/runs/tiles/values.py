"""From a tile's object indices to the user's labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.grid import Triple, Window
from coopcut.inputs.prepared_image import PooledImage
from coopcut.inputs.prompts import mask_values
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.runs.tiles.strokes import Strokes
from coopcut.segmentation.like_objects import divide_kinds, nearest_labels


@dataclass(frozen=True, eq=False)
class Values:
    """`owners` has, for each index that several labels share, each pooled cell's label."""

    table: np.ndarray
    owners: dict[int, np.ndarray]
    factors: Triple = (1, 1, 1)

    @classmethod
    def of_kinds(
        cls, strokes: Strokes, cells: dict[int, np.ndarray], image: PooledImage, odds: np.ndarray
    ) -> Self:
        """Share out each kind on the pooled image, given its log-odds and each label's cells."""
        assert strokes.kinds is not None
        values, owners = mask_values(strokes.legend.objects), {}
        for kind, plane in enumerate(odds, FIRST_OBJECT):
            labels = [label for label in cells if strokes.kinds[label] == kind]
            if len(labels) > 1:
                dabs = np.zeros(image.grid.shape, values.dtype)
                for label in labels:
                    dabs[cells[label]] = values[label - BACKGROUND]
                mask = ((plane > 0) | (dabs > 0)).view(np.uint8)
                divided = divide_kinds(mask, dabs, image.colors, image.grid)
                owners[kind - BACKGROUND] = nearest_labels(divided, image.grid)
        return cls(mask_values(strokes.objects).astype(values.dtype), owners, image.factors)

    def at(self, window: Window, indices: np.ndarray) -> np.ndarray:
        """Return the labels of a tile."""
        labels = self.table[indices]
        places = zip(window, self.factors, strict=True)
        cells = np.ix_(*(np.arange(part.start, part.stop) // by for part, by in places))
        for index, owners in self.owners.items():
            np.copyto(labels, owners[cells], where=indices == index)
        return labels
