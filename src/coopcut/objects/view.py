"""What is known of a whole image, or of a tile with its margin, that tells its objects apart."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from coopcut._numerics.components import bounding_window
from coopcut._numerics.grid import Grid, Window
from coopcut.measure.splitting.dabs import divide_on
from coopcut.measure.splitting.hills import Hills
from coopcut.measure.splitting.merging import hills_without_networks
from coopcut.measure.splitting.relief import Relief, finest_steps, lines_in
from coopcut.unary.term import Prediction

MARGIN = 4  # The relief looks at what surrounds the objects.
# A pixel is clearly within an object if it is this deep to the coarse network, or has these odds.
CLEAR_DEPTH, CLEAR_ODDS = 128, 6.5


def depth_levels(prediction: Prediction) -> np.ndarray | None:
    """Return a prediction's relief, and after it a plane that is 1 where an object is clear."""
    if prediction.relief is None:
        return None
    is_clear = (prediction.relief[2] >= CLEAR_DEPTH) | (prediction.odds.max(axis=0) > CLEAR_ODDS)
    return np.concatenate([prediction.relief, is_clear[None]])


@dataclass(frozen=True, eq=False)
class View:
    """Stacks of planes on a grid. Without the networks' `levels`, the `colors` stand in."""

    grid: Grid
    levels: np.ndarray | None
    colors: np.ndarray | None

    def hills(self, labels: np.ndarray) -> Hills:
        """Cut a plane of labels into hills. Their arrays have the grid's own dimensions."""
        labels = self._own_axes(labels)
        if self.levels is None:
            return hills_without_networks(labels, self._image(self.grid.whole), self._steps)
        return Hills(labels, self._relief(labels, self.grid.whole), self._steps)

    def divided(self, groups: np.ndarray, dabs: np.ndarray) -> np.ndarray:
        """Share each group's mask among the labels dabbed on it. One with none keeps its value."""
        labels = groups.astype(np.result_type(groups, dabs))
        for group in np.unique(groups[(dabs > 0) & (groups > 0)]):
            window, _ = self.grid.with_margin(bounding_window(groups == group), MARGIN)
            mask = groups[window] == group
            own = dabs[window] * mask
            if 2 * np.count_nonzero(own) > np.count_nonzero(mask):
                # Whole objects, from an initial mask, keep the borders between them.
                shares = nearest_labels(own, self.grid)
            else:
                inside, own = self._own_axes(mask), self._own_axes(own)
                shares = divide_on(self._relief(inside, window), inside, own, self._steps)
            np.copyto(labels[window], shares, where=mask)
        return labels

    @property
    def _steps(self) -> np.ndarray:
        return finest_steps(np.array(self.grid.spacing[-self.grid.ndim :]))

    def _own_axes(self, planes: np.ndarray) -> np.ndarray:
        return planes if self.grid.ndim == 3 else planes[..., 0, :, :]

    def _relief(self, labels: np.ndarray, window: Window) -> Relief:
        if self.levels is not None:
            return Relief.predicted(labels, self._own_axes(self.levels[:, *window]), self._steps)
        lines = lines_in(self._image(window), labels, self._steps)
        return Relief.of_shape(labels, self._steps, lines)

    def _image(self, window: Window) -> np.ndarray | None:
        if self.colors is None:
            return None
        return np.moveaxis(self._own_axes(self.colors[:, *window]), 0, -1)


def nearest_labels(labels: np.ndarray, grid: Grid) -> np.ndarray:
    """Return a plane in which each pixel has the nearest label that is not 0."""
    nearest = ndimage.distance_transform_edt(
        labels == 0, sampling=grid.unit_spacing, return_distances=False, return_indices=True
    )
    return labels[tuple(nearest)]
