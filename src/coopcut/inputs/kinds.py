"""Which labels mark objects of one kind. Those are found together, and told apart afterwards."""

import numpy as np
import scipy  # Its parts load on first use, which one object never reaches.

from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT, Samples

MOST_FOUND_APART = 8
FEW_LABELS = 4  # More labels than this usually number objects, and do not name kinds.
# Labels are of one kind if they differ by less than this share of their contrast with the ground.
SAME_KIND, SAME_KIND_IF_NUMBERED = 0.2, 0.85


def kinds_of(samples: Samples, are_numbered: bool | None = None) -> np.ndarray:
    """Return the table from each label in a plane of seeds to the label of its kind.

    Parameters
    ----------
    samples
        The colors under each label. With no background among them, each is a kind of its own.
    are_numbered
        Whether the labels seem to number objects, which may then differ widely in brightness.
        By default, whether there are many.
    """
    table = np.arange(256, dtype=np.uint8)
    labels = sorted(samples.keys() - {BACKGROUND})
    if len(labels) < 2 or BACKGROUND not in samples:
        return table
    if are_numbered is None:
        are_numbered = len(labels) > FEW_LABELS
    differences = _differences(samples, labels, are_numbered)
    hierarchy = scipy.cluster.hierarchy
    tree = hierarchy.linkage(differences[np.triu_indices(len(labels), 1)], "average")
    groups = hierarchy.fcluster(tree, 1, "distance")
    if are_numbered and groups.max() > MOST_FOUND_APART:
        groups = hierarchy.fcluster(tree, MOST_FOUND_APART, "maxclust")
    in_order = list(dict.fromkeys(groups))
    table[labels] = [FIRST_OBJECT + in_order.index(group) for group in groups]
    return table


def are_arbitrary(images: list[Samples]) -> bool:
    """Return whether labels say nothing of appearance, given the colors under them in some images.

    A kind looks the same in every image. Where no label recurs, only their number is a guide.
    """
    looks: dict[int, list[np.ndarray]] = {}
    for samples in images:
        for label in samples.keys() - {BACKGROUND}:
            looks.setdefault(label, []).append(_appearance(samples[label]))
    within = [np.var(it, axis=0, ddof=1).sum() for it in looks.values() if len(it) > 1]
    if not within:
        return len(looks) > FEW_LABELS
    overall = np.var(np.concatenate(list(looks.values())), axis=0, ddof=1).sum()
    return bool(len(looks) > 2 and np.mean(within) > overall / 4)


def _appearance(colors: np.ndarray) -> np.ndarray:
    """Return the mean of (color, sample) values, and half their spread to stand for texture."""
    return np.append(colors.mean(axis=1), np.linalg.norm(colors.std(axis=1)) / 2)


def _differences(samples: Samples, labels: list[int], are_numbered: bool) -> np.ndarray:
    """Return how far apart each two labels look, where 1 is the most that one kind allows."""
    looks = np.array([_appearance(samples[label]) for label in labels])
    contrasts = np.linalg.norm(looks - _appearance(samples[BACKGROUND]), axis=1) + 1e-3
    allowed = SAME_KIND_IF_NUMBERED * contrasts
    if not are_numbered:
        # Flat colors can be told apart however close they are.
        allowed = np.minimum(SAME_KIND * contrasts, 4 * looks[:, -1] + 0.02)
    return np.linalg.norm(looks[:, None] - looks, axis=2) / np.maximum.outer(allowed, allowed)
