"""Users' masks as single shapes to learn from."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from skimage.measure import label as label_regions
from skimage.measure import regionprops
from skimage.segmentation import relabel_sequential

from coopcut._numerics.grid import Grid
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout, as_array
from coopcut.inputs.prompts import labels_in, whole_numbers

MOST_KINDS = 16  # Masks with more values than this number the objects of one kind.

# A name for messages, a mask, and its spacing.
NamedMask = tuple[str, ArrayLike, Sequence[float] | None]


def shapes_in(masks: Iterable[NamedMask], monitor: Monitor) -> Iterator[tuple[np.ndarray, Grid]]:
    ndims = set()
    for name, mask, spacing in masks:
        monitor.check()
        if np.ndim(mask) not in (2, 3):
            raise InputError(
                f"{name} is an array of shape {np.shape(mask)}. Give a list of 2-D or 3-D masks."
            )
        grid = Layout.of(as_array(mask), None, spacing).grid
        plane = whole_numbers("shapes", mask).reshape(grid.shape)
        ndims.add(grid.ndim)
        if len(ndims) > 1:
            raise InputError(f"{name} is {grid.ndim}-D, unlike those before it.")
        labels = labels_in(plane)
        if not labels or (len(labels) == 1 and plane.all()):
            raise InputError(
                f"{name} is {'all object' if labels else 'empty'}. Each mask needs an "
                "object on a background of 0."
            )
        # A label is one or a few regions; a grey level of a soft outline is scattered.
        if len(labels) <= MOST_KINDS:
            yield plane > 0, grid
        elif label_regions(plane).max() > 4 * len(labels):
            yield plane > labels[-1] / 2, grid
        else:
            for region in regionprops(relabel_sequential(plane)[0]):
                # The margin keeps an object of one slice in a volume.
                own = np.pad(region.image, [(0, grid.ndim - 2), (0, 0), (0, 0)])
                yield own, Grid(own.shape, grid.spacing)
