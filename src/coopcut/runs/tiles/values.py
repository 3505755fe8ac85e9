"""From a tile's object indices to those of the user's labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.grid import Triple, Window
from coopcut.inputs.prepared_image import PooledImage
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT
from coopcut.runs.tiles.prompts import TiledPrompts
from coopcut.segmentation.like_objects import divide_kinds, nearest_labels


@dataclass(frozen=True, eq=False)
class Values:
    """`owners` has, for each index that several labels share, each pooled cell's own index."""

    table: np.ndarray
    owners: dict[int, np.ndarray]
    factors: Triple = (1, 1, 1)

    @classmethod
    def of_kinds(
        cls,
        prompts: TiledPrompts,
        cells: dict[int, np.ndarray],
        image: PooledImage,
        odds: np.ndarray,
    ) -> Self:
        """Share out each kind on the pooled image, given its log-odds and each label's cells."""
        assert prompts.kinds is not None
        owners = {}
        for kind, plane in enumerate(odds, FIRST_OBJECT):
            labels = [label for label in cells if prompts.kinds[label] == kind]
            if len(labels) > 1:
                dabs = np.zeros(image.grid.shape, np.uint8)
                for label in labels:
                    dabs[cells[label]] = label - BACKGROUND
                mask = ((plane > 0) | (dabs > 0)).view(np.uint8)
                divided = divide_kinds(mask, dabs, image.colors, image.grid)
                owners[kind - BACKGROUND] = nearest_labels(divided, image.grid)
        firsts = [1 + prompts.legend.objects.index(value) for value in prompts.objects]
        return cls(np.array([0, *firsts], np.uint8), owners, image.factors)

    def at(self, window: Window, indices: np.ndarray) -> np.ndarray:
        """Return a tile's indices among the legend's objects, given those among the kinds."""
        labels = self.table[indices]
        places = zip(window, self.factors, strict=True)
        cells = np.ix_(*(np.arange(part.start, part.stop) // by for part, by in places))
        for index, owners in self.owners.items():
            np.copyto(labels, owners[cells], where=indices == index)
        return labels
