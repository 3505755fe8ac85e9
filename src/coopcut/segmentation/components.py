"""Leaving out the components of a mask that the user did not point at."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from coopcut._numerics.components import bounding_window, label_components
from coopcut._numerics.grid import Grid, Triple
from coopcut._shared.label_values import labels_in
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import FIRST_OBJECT
from coopcut.measure.neighbors import dilated
from coopcut.settings import Settings

BRIDGED = 0.025  # As a share of the image's side.
LONGEST_REACH = 16


def keeps_only_seeded(settings: Settings, prompts: Prompts) -> bool:
    """Return whether components with no seed become background."""
    return settings.find == "scribbled" and prompts.has_background


def bridging_reach(grid: Grid, are_small: bool = False) -> Triple:
    """Return half of the gap that still joins two pieces: a faint leg often breaks for a pixel."""
    return grid.gaps(1 if are_small else min(grid.side * BRIDGED / 2, LONGEST_REACH))


@dataclass(frozen=True, eq=False)
class Components:
    """Each pixel's component, from 1 on, and the object index of each. 0 is background in both."""

    numbers: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, indices: np.ndarray, reach: Triple) -> Self:
        """Number each object's components. Pieces that meet when grown by `reach` are one."""
        numbers, owners = np.zeros(indices.shape, np.int32), [0]
        for index in labels_in(indices):
            mask = indices == index
            box = bounding_window(mask)
            own, count = label_components(dilated(mask[box], reach))
            np.add(own, len(owners) - 1, out=numbers[box], where=mask[box])
            owners += [index] * count
        return cls(numbers, np.array(owners, np.uint8))

    def seeded(self, prompts: Prompts) -> np.ndarray:
        """Return, for each component, whether a stroke or the initial mask touches it."""
        is_seeded = np.zeros(len(self.owners), bool)
        is_seeded[self.numbers[prompts.seeds >= FIRST_OBJECT]] = True
        if prompts.initial is not None:
            touched = self.numbers[prompts.initial > 0.5]
            is_seeded[touched[self.owners[touched] == 1]] = True
        return is_seeded


def unseeded(owners: np.ndarray, is_seeded: np.ndarray) -> np.ndarray:
    """Return the components to leave out. An object with no seed at all keeps its every one."""
    return ~is_seeded & (owners > 0) & np.isin(owners, owners[is_seeded])


def drop_unseeded_components(
    indices: np.ndarray, reach: Triple, prompts: Prompts, settings: Settings
) -> tuple[np.ndarray, int]:
    """Return the object indices that `find` keeps, and how many components it leaves out."""
    if not keeps_only_seeded(settings, prompts):
        return indices, 0
    components = Components.of(indices, reach)
    is_dropped = unseeded(components.owners, components.seeded(prompts))
    if not is_dropped.any():
        return indices, 0
    return np.where(is_dropped, 0, components.owners).take(components.numbers), int(
        is_dropped.sum()
    )
