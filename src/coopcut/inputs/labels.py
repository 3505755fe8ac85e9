"""Whether labels are classes or instances. Strokes, masks, training and tiles all ask here.

A class, such as myelin, may have many objects. An instance is one object with a label of its own.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import scipy  # Its parts load on first use, which one object never reaches.

from coopcut._numerics.components import label_components
from coopcut._shared.errors import InputError
from coopcut._shared.label_values import MAX_KINDS, labels_in
from coopcut._shared.limits import MAX_OBJECTS
from coopcut._shared.wording import listed
from coopcut.inputs.seeds import Samples, joined_samples, sample_under
from coopcut.settings import LabelsAre

MAX_GROUPS = 8  # Of instances, since the time grows with each.
FEW_LABELS = 4  # So few may be classes whatever is guessed, so only close look-alikes are grouped.
# Labels look alike if they differ by less than this share of their contrast with the background.
ALIKE, ALIKE_FOR_INSTANCES = 0.2, 1.15
BRIGHTER, OTHER_HUE = 0.35, 0.08  # How far one dab may be from the mean of all, in the same unit.
MAX_PLACES_PER_INSTANCE = 1.5  # On average. A class is usually marked in several places.


@dataclass(frozen=True, eq=False)
class LabelEvidence:
    """What one image shows of its labels.

    Attributes
    ----------
    labels
        The objects' labels.
    colors
        The (channel, sample) intensities under each label, and under 0 those of any background.
    places
        How many separate strokes or regions the objects' labels have in all.
    """

    labels: tuple[int, ...]
    colors: Samples = field(default_factory=dict)
    places: int = 0

    @classmethod
    def of(cls, objects: np.ndarray, is_background: np.ndarray, colors: np.ndarray) -> Self:
        """Read a (depth, rows, columns) array of objects' labels, over scaled, stacked colors."""
        labels = labels_in(objects)
        if not 1 <= len(labels) <= MAX_OBJECTS:
            return cls(tuple(labels))
        ranks, is_marked = np.zeros(objects.shape, np.uint8), objects > 0
        ranks[is_marked] = 1 + np.searchsorted(labels, objects[is_marked])
        ranks[is_background & ~is_marked] = len(labels) + 1
        named = [0, *labels, 0]
        samples = {named[rank]: values for rank, values in sample_under(ranks, colors).items()}
        regions = (ranks == rank for rank in range(1, len(labels[:MAX_KINDS]) + 1))
        return cls(tuple(labels), samples, count_places(regions))


@dataclass(frozen=True)
class LabelMeaning:
    """What labels stand for.

    Attributes
    ----------
    are_instances
        Whether each label is one object, or else a class of objects.
    groups
        For each label, the lowest label that looks like it. A group is found as one, since its
        labels would fight one another, and is then divided among their strokes.
    sentence
        What was assumed, for the user. It is empty if the user said, or there is one label.
    """

    are_instances: bool = False
    groups: dict[int, int] = field(default_factory=dict)
    sentence: str = ""


def decide_labels(
    images: Sequence[LabelEvidence], labels_are: LabelsAre = "auto", are_masks: bool = False
) -> LabelMeaning:
    """Return what the labels of one or more images stand for. `labels_are` overrides the guess.

    The guess is instances if there are very many, or if each marks one place and looks like the
    others. In doubt it is classes, since classes can still be split and nothing is lost.
    """
    labels = sorted({label for image in images for label in image.labels})
    if len(labels) < 2:
        return LabelMeaning(labels_are == "instances", {label: label for label in labels})
    if labels_are == "classes" and len(labels) > MAX_OBJECTS:
        raise InputError(
            f"There are {len(labels):,} labels, and the limit for classes is {MAX_OBJECTS}. "
            "Say that they are instances, or give all objects of a class one label."
        )
    colors = joined_samples(image.colors for image in images)
    if labels_are == "auto":
        are_instances = _seem_instances(images, labels, colors, are_masks)
    else:
        are_instances = labels_are == "instances"

    if are_instances and (are_masks or not colors.keys() >= {*labels}):
        groups = dict.fromkeys(labels, labels[0])
    elif labels_are == "classes":
        groups = {label: label for label in labels}
    else:
        is_loose = are_instances and (labels_are == "instances" or len(labels) > FEW_LABELS)
        groups = _look_alikes(colors, labels, is_loose)
    sentence = _sentence(labels, are_instances) if labels_are == "auto" else ""
    return LabelMeaning(are_instances, groups, sentence)


def count_places(regions: Iterable[np.ndarray]) -> int:
    """Count the pieces of each label's region, seen from above: a cell may have many slices."""
    shadows = (np.asarray(region.any(axis=0, keepdims=True)) for region in regions)
    return sum(label_components(shadow)[1] for shadow in shadows)


def _seem_instances(
    images: Sequence[LabelEvidence], labels: list[int], colors: Samples, are_masks: bool
) -> bool:
    if len(labels) > MAX_KINDS:
        return True
    if are_masks and len(labels) == 2:  # Such as the two halves of an organ.
        return False
    marks = sum(len(image.labels) for image in images)
    if sum(image.places for image in images) >= MAX_PLACES_PER_INSTANCE * marks:
        return False
    looks = len(set(_look_alikes(colors, labels, is_loose=False).values()))
    if looks <= max(len(labels) - 2, 1) or _change_their_look(images):
        return True
    # A dab shows little of its object, so like objects' dabs may differ widely. But two labels
    # that differ are most often two parts, such as nucleus and cytoplasm.
    are_dabs = not are_masks and marks == len(labels) > 2 and 0 in colors
    return are_dabs and (len(labels) > MAX_GROUPS or _differ_only_in_brightness(colors, labels))


def _differ_only_in_brightness(colors: Samples, labels: list[int]) -> bool:
    """Return whether most labels stand out from the background in one hue, and about as far."""
    looks = np.array([_look(colors[label]) for label in labels])
    offsets, spreads = looks[:, :-1] - colors[0].mean(axis=1), 2 * looks[:, -1]
    usual = offsets.mean(axis=0)
    contrast = np.linalg.norm(usual) + 1e-3
    along = (offsets - usual) @ usual / contrast
    across = np.linalg.norm(offsets - usual - np.outer(along, usual / contrast), axis=1)
    # Five or more classes of one hue could be told apart only if their levels were well spaced.
    is_crowded = len(labels) > FEW_LABELS and np.diff(np.sort(along)).min() < 0.1 * np.ptp(along)
    is_as_bright = is_crowded | (abs(along) < BRIGHTER * contrast + spreads)
    return bool(np.mean(is_as_bright & (across < OTHER_HUE * contrast + spreads)) >= 0.75)


def _change_their_look(images: Sequence[LabelEvidence]) -> bool:
    """Return whether labels look different from image to image, as a class does not."""
    looks: dict[int, list[np.ndarray]] = {}
    for image in images:
        for label in image.labels:
            looks.setdefault(label, []).append(_look(image.colors[label]))
    within = [np.var(seen, axis=0, ddof=1).sum() for seen in looks.values() if len(seen) > 1]
    if not within or len(looks) < 3:
        return False
    overall = np.var(np.concatenate(list(looks.values())), axis=0, ddof=1).sum()
    return bool(np.mean(within) > overall / 4)


def _look_alikes(colors: Samples, labels: list[int], is_loose: bool) -> dict[int, int]:
    """Return the lowest label of each label's group. With no background, none is grouped."""
    if 0 not in colors:
        return {label: label for label in labels}
    looks = np.array([_look(colors[label]) for label in labels])
    contrasts = np.linalg.norm(looks - _look(colors[0]), axis=1) + 1e-3
    # A faint instance joins the others. Found apart, it would take the background with it.
    allowed = ALIKE_FOR_INSTANCES * np.maximum(contrasts, np.median(contrasts))
    if not is_loose:  # Flat colors can be told apart however close they are.
        allowed = np.minimum(ALIKE * contrasts, 4 * looks[:, -1] + 0.02)
    apart = np.linalg.norm(looks[:, None] - looks, axis=2) / np.maximum.outer(allowed, allowed)
    hierarchy = scipy.cluster.hierarchy
    tree = hierarchy.linkage(apart[np.triu_indices(len(labels), 1)], "average")
    groups = hierarchy.fcluster(tree, 1, "distance").tolist()
    if is_loose and max(groups) > MAX_GROUPS:
        groups = hierarchy.fcluster(tree, MAX_GROUPS, "maxclust").tolist()
    return {label: labels[groups.index(group)] for label, group in zip(labels, groups, strict=True)}


def _look(colors: np.ndarray) -> np.ndarray:
    """Return the mean of (channel, sample) values, and half their spread to stand for texture."""
    return np.append(colors.mean(axis=1), np.linalg.norm(colors.std(axis=1)) / 2)


def _sentence(labels: list[int], are_instances: bool) -> str:
    named = f"labels {listed(labels)}" if len(labels) <= 6 else f"the {len(labels):,} labels"
    if are_instances:
        return f"Took {named} for one object each. If not, give --labels-are classes."
    return f"Took {named} for classes. If each is one object, give --labels-are instances."
