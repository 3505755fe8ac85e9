"""From the cut's mask to the user's. The rarer steps import SciPy, so they load when needed."""

import numpy as np

from coopcut.inputs.prepared_image import PreparedImage
from coopcut.inputs.prompts import Prompts, mask_values
from coopcut.learning.model import Model
from coopcut.settings import Settings


def finish_labels(
    indices: np.ndarray,
    image: PreparedImage,
    prompts: Prompts,
    settings: Settings,
    model: Model | None,
    borders: np.ndarray | None = None,
) -> np.ndarray:
    """Return the plane of labels for a mask in which object i is i + 1.

    `borders` is the probability that a pixel lies between two touching objects.
    """
    labels = mask_values(prompts.objects).take(indices)
    if prompts.instances is not None:
        from coopcut.segmentation.like_objects import divide_kinds

        labels = divide_kinds(labels, prompts.instances, image.colors, image.grid, borders)
    if settings.changes_objects:
        from coopcut.segmentation.objects import change_objects

        labels = change_objects(labels, image, prompts, settings, model, borders)
    return labels
