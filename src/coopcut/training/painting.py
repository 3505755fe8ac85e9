"""The masks that strokes give, for a model to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from coopcut._numerics.components import label_components
from coopcut._shared.label_values import labels_in
from coopcut._shared.progress import Monitor
from coopcut.inputs.layout import Layout
from coopcut.inputs.prompts import Box
from coopcut.measure.neighbors import dilated
from coopcut.segmentation.segmenter import Segmenter
from coopcut.settings import Settings
from coopcut.training.masks import TrainingMask

DOMINANT_SHARE = 0.55  # One object is meant if it is this share of all that looks like it.
ONE_PIECE = 0.9
NO_LOOK_ALIKES = 0.9  # Above this share, the rest is more likely its own faint parts.
DOUBTFUL = -4.5  # Background with higher log-odds than these may be an object that was missed.
OUTLINE = 3  # In pixels. The background this near a mask teaches its width, doubtful or not.


@dataclass(frozen=True, eq=False)
class Painted:
    """An image's (depth, rows, columns, channel) values, and its plane of strokes.

    `seen` is the mask that the user saw for those strokes, if there is one.
    """

    raw: np.ndarray
    layout: Layout
    strokes: np.ndarray
    box: Box | None
    seen: TrainingMask | None

    @property
    def can_be_segmented(self) -> bool:
        return len(labels_in(self.strokes)) + (self.box is not None) > 1

    def segmented(self, settings: Settings, monitor: Monitor) -> "Inferred":
        layout, masks = self.layout, {}
        # The objects that a table leaves out must not be taught as background.
        plain = {"min_size": 0, "drop_border": False, "shading": False}
        options: dict[str, Any] = settings.model_dump() | plain | {"labels_are": "classes"}
        image, strokes = self.raw.reshape(*layout.shape, -1), self.strokes.reshape(layout.shape)
        segmenter = Segmenter(image, channel_axis=-1, spacing=layout.spacing, **options)
        for done, find in enumerate(("scribbled", "alike")):
            planes, part = [], monitor.part(done / 2, done / 2 + 0.5)
            for split in (False, True):
                segmenter.configure(find=find, split=split)
                mask = segmenter.update(strokes, box=self.box, monitor=Monitor() if split else part)
                planes.append(mask.reshape(layout.grid.shape))
            masks[find] = TrainingMask(planes[0], np.ones((1, 1, 1), bool), instances=planes[1])
        odds = segmenter.explain().unary.reshape(layout.grid.shape)
        return Inferred(masks, odds > DOUBTFUL)


@dataclass(frozen=True, eq=False)
class Inferred:
    """The mask for each value of `find`, and the pixels that may be an object like the painted."""

    masks: dict[str, TrainingMask]
    may_be_alike: np.ndarray

    def to_teach(self, find: str, seen: TrainingMask | None, is_series: bool) -> TrainingMask:
        """Return a mask in which the background that may hide a missed object is unknown."""
        mask = seen or self.masks[find]
        is_object = mask.labels > 0
        if find == "alike":
            is_near = dilated(is_object, (0, OUTLINE, OUTLINE))
            return replace(mask, is_known=is_near | ~self.may_be_alike)
        if is_series:
            # Look-alikes are left out by following the objects, so they need not be told apart.
            return replace(mask, is_known=is_object | (self.masks["alike"].labels == 0))
        return mask


def paint(
    images: Sequence[Painted],
    settings: Settings,
    find: str | None,
    is_series: bool,
    monitor: Monitor,
) -> list[TrainingMask | None]:
    """Return each image's mask, or None where its strokes alone are to teach.

    With no `find`, strokes stand for all that is like them, unless they plainly mean one object.
    """
    found = {}
    for done, image in enumerate(images):
        # Only a search for look-alikes could add to a mask that the user has seen.
        is_settled = image.seen is not None and find == "scribbled" and not is_series
        if image.can_be_segmented and not (settings.is_published or is_settled):
            part = monitor.part(
                done / len(images), (done + 1) / len(images), "Following the strokes"
            )
            found[image] = image.segmented(settings, part)
    if find is None:
        find = "scribbled" if found and _mean_one_object(list(found.values())) else "alike"
    return [
        found[image].to_teach(find, image.seen, is_series) if image in found else image.seen
        for image in images
    ]


def _mean_one_object(images: Sequence[Inferred]) -> bool:
    """Return whether every image's strokes lie on one object, which outweighs its look-alikes."""
    shares = []
    for masks in (image.masks for image in images):
        sizes = np.bincount(label_components(masks["scribbled"].labels > 0)[0].reshape(-1))[1:]
        if sizes.max(initial=0) < ONE_PIECE * sizes.sum():
            return False
        shares.append(sizes.sum() / max(np.count_nonzero(masks["alike"].labels), 1))
    return bool(np.median(shares) > DOMINANT_SHARE and min(shares) < NO_LOOK_ALIKES)
