"""How deep each pixel lies in its own object."""

import numpy as np

from coopcut._numerics.kernels import kernel


def object_depth(labels: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Return each object pixel's Euclidean distance to the nearest pixel with another label.

    Unlike scipy's transform, it serves all labels in one pass, whether or not they touch. Objects
    are taken to go on beyond the image's edge. The result is float32, 0 on the background, and at
    most the image's diagonal.
    """
    labels = np.ascontiguousarray(labels, np.int32)
    diagonal = np.linalg.norm(np.multiply(labels.shape, spacing))
    squared = (labels != 0) * np.float32(diagonal**2)
    for axis, step in enumerate(spacing):
        lines = (int(np.prod(labels.shape[:axis])), labels.shape[axis], -1)
        _spread_along_lines(labels.reshape(lines), squared.reshape(lines), float(step) ** 2)
    return np.sqrt(squared, out=squared)


@kernel
def _spread_along_lines(labels: np.ndarray, squared: np.ndarray, weight: float) -> None:
    """Set f(p) = min over q of f(q) + weight (p − q)², within each run of a label on axis 1.

    That is the lower envelope of parabolas (Felzenszwalb and Huttenlocher 2012). The pixels just
    outside a run have f = 0.
    """
    length = labels.shape[1]
    sites, heights, starts = np.empty(length + 2), np.empty(length + 2), np.empty(length + 2)
    for outer in range(labels.shape[0]):
        for inner in range(labels.shape[2]):
            stop = 0
            while stop < length:
                first, label = stop, labels[outer, stop, inner]
                while stop < length and labels[outer, stop, inner] == label:
                    stop += 1
                if label == 0:
                    continue
                count = 0
                for site in range(max(first - 1, 0), min(stop + 1, length)):
                    height = squared[outer, site, inner] / weight if first <= site < stop else 0.0
                    start = -np.inf
                    while count:
                        last = sites[count - 1]
                        start = ((height - heights[count - 1]) / (site - last) + site + last) / 2
                        if start > starts[count - 1]:
                            break
                        count -= 1
                    sites[count], heights[count], starts[count] = site, height, start
                    count += 1
                for at in range(stop - 1, first - 1, -1):
                    while starts[count - 1] > at:
                        count -= 1
                    reach = (at - sites[count - 1]) ** 2
                    squared[outer, at, inner] = weight * (reach + heights[count - 1])
