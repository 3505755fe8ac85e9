"""Other scribble tools that need no GPU, each with one setting for all sets.

A peer takes a `datasets.Case` and returns a function from strokes to a mask, so that what it
can prepare once is not repeated for each new stroke. Painted pixels keep their label.
"""

import math

import cv2
import numpy as np
from scipy import ndimage
from skimage import feature, filters, segmentation
from sklearn.ensemble import RandomForestClassifier

GRABCUT_ITERATIONS = 5
WALKER_BETA = 130
MOST_WALKER_VOXELS = 400_000
TREES, MOST_SAMPLES_A_LABEL = 50, 5000


def unit_colours(image, channel_axis):
    """Return float32 values from 0 to 1, with channels last. 8-bit colour is not stretched."""
    pixels = image[..., None] if channel_axis is None else np.moveaxis(image, channel_axis, -1)
    is_photo = pixels.dtype == np.uint8 and channel_axis is not None
    low, high = (0, 255) if is_photo else (float(pixels.min()), float(pixels.max()))
    return (pixels.astype(np.float32) - low) / ((high - low) or 1)


def as_mask(labels, scribbles, background=1):
    labels = np.where(scribbles > 0, scribbles, labels)
    return np.where(labels == background, 0, labels).astype(scribbles.dtype)


def relative_spacing(case):
    return np.divide(case.spacing, min(case.spacing)) if case.spacing else np.ones(case.mask.ndim)


def grabcut(case):
    """OpenCV's grabCut. It knows only pictures, so a volume's slices are stacked into a tall one.

    With several labels it runs once for each, and disputed pixels join the nearest settled one.
    """
    colours = (255 * unit_colours(case.image, case.channel_axis)).round().astype(np.uint8)
    picture = np.ascontiguousarray(np.broadcast_to(colours, (*case.mask.shape, 3)))
    picture = picture.reshape(-1, *picture.shape[-2:])

    def cut_out(scribbles, label):
        state = np.select(
            [scribbles == label, scribbles > 0], [cv2.GC_FGD, cv2.GC_BGD], cv2.GC_PR_BGD
        )
        state = state.astype(np.uint8).reshape(picture.shape[:2])
        cv2.setRNGSeed(0)
        cv2.grabCut(picture, state, None, None, None, GRABCUT_ITERATIONS, cv2.GC_INIT_WITH_MASK)
        return np.isin(state, (cv2.GC_FGD, cv2.GC_PR_FGD)).reshape(scribbles.shape)

    def segment(scribbles):
        labels = np.unique(scribbles[scribbles > 0])
        if len(labels) == 2:
            found = labels[cut_out(scribbles, labels[1]).astype(int)]
        else:
            claims = np.array([cut_out(scribbles, label) for label in labels])
            _, nearest = ndimage.distance_transform_edt(claims.sum(0) != 1, return_indices=True)
            found = labels[claims.argmax(axis=0)[tuple(nearest)]]
        return as_mask(found, scribbles, case.background)

    return segment


def random_walker(case):
    """scikit-image's random walker. A large volume's slices are binned, or it would take hours."""
    colours, shape = unit_colours(case.image, case.channel_axis), case.mask.shape
    step = math.ceil((case.mask.size / MOST_WALKER_VOXELS) ** 0.5) if len(shape) == 3 else 1
    steps = (1, step, step)[-len(shape) :]
    kept = tuple(slice(None, None, it) for it in steps)
    colours = ndimage.uniform_filter(colours, (*steps, 1))[kept]

    def segment(scribbles):
        # It renumbers labels from 1, so they are given to it that way.
        labels, seeds = np.unique(ndimage.maximum_filter(scribbles, steps), return_inverse=True)
        found = segmentation.random_walker(
            colours,
            seeds.reshape(shape)[kept],
            beta=WALKER_BETA,
            mode="bf" if len(shape) == 2 else "cg_j",
            channel_axis=-1,
            spacing=relative_spacing(case) * steps if len(shape) == 3 else None,
        )
        enlarged = found[np.ix_(*(np.arange(n) // it for n, it in zip(shape, steps, strict=True)))]
        return as_mask(labels[enlarged], scribbles, case.background)

    return segment


def watershed(case):
    """scikit-image's watershed, on the gradient of the lightly smoothed channels."""
    channels = np.moveaxis(unit_colours(case.image, case.channel_axis), -1, 0)
    smooth = (ndimage.gaussian_filter(it, 1 / relative_spacing(case)) for it in channels)
    gradient = np.sqrt(sum(filters.sobel(it) ** 2 for it in smooth))
    return lambda scribbles: as_mask(
        segmentation.watershed(gradient, scribbles), scribbles, case.background
    )


class Forest:
    """ilastik's recipe: a random forest on intensity, edge and texture features at five scales.

    To train on some images and predict others:
    `Forest().fit(map(Forest.features, some), strokes).predict(Forest.features(other))`.
    """

    @staticmethod
    def features(case):
        """Return (..., feature). Where slices are far apart, each is filtered on its own."""
        colours = unit_colours(case.image, case.channel_axis)
        options = {"sigma_min": 1, "sigma_max": 16, "channel_axis": -1}
        if case.mask.ndim == 3 and relative_spacing(case)[0] > 3:
            return np.array([feature.multiscale_basic_features(it, **options) for it in colours])
        return feature.multiscale_basic_features(colours, **options)

    def fit(self, features, scribbles):
        """Learn from several images' features and their strokes, where 0 is unlabelled."""
        painted = [(it[on > 0], on[on > 0]) for it, on in zip(features, scribbles, strict=True)]
        points, labels = map(np.concatenate, zip(*painted, strict=True))
        order = np.random.default_rng(0).permutation(len(labels))
        chosen = np.concatenate(
            [order[labels[order] == it][:MOST_SAMPLES_A_LABEL] for it in np.unique(labels)]
        )
        self.trees = RandomForestClassifier(TREES, random_state=0)
        self.trees.fit(points[chosen], labels[chosen])
        return self

    def predict(self, features):
        """Return each pixel's stroke label, so 1 is background. `as_mask` makes a mask of it."""
        labels = self.trees.predict(features.reshape(-1, features.shape[-1]))
        return labels.reshape(features.shape[:-1])


def forest(case):
    features = Forest.features(case)
    return lambda scribbles: as_mask(
        Forest().fit([features], [scribbles]).predict(features), scribbles, case.background
    )


PEERS = {
    "grabCut": grabcut,
    "random_walker": random_walker,
    "watershed": watershed,
    "Random forest": forest,
}
