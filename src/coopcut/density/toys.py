"""Two-dimensional sets with known answers, for trying the estimators."""

from collections.abc import Callable

import numpy as np

RING_LINE_SQUARE_AREA = np.pi * (1 - 0.5**2) + 1.5 * 0.2 + 2.2**2 - 1.8**2
RING_LINE_SQUARE_BOUNDS = (0.0, 0.0), (6.7, 3.0)


def ring_line_square(seed: int = 0) -> np.ndarray:
    """Return 850 points spread evenly over a ring, a bar and a square frame.

    Parameters
    ----------
    seed

    Returns
    -------
    (850, 2)
    """
    rng = np.random.default_rng(seed)
    annulus = _circle(np.sqrt(rng.uniform(0.5**2, 1, 470)), rng) + 1.5
    bar = rng.uniform((2.5, 1.4), (4, 1.6), (60, 2))
    # The frame is four strips of 2 × 0.2, each a quarter turn from the last.
    strips = rng.uniform(-0.9, 1.1, 320) + 1j * rng.uniform(0.9, 1.1, 320)
    frame = strips * 1j ** rng.integers(4, size=320) + (5.1 + 1.5j)
    return np.vstack([annulus, bar, np.column_stack([frame.real, frame.imag])])


def sine_wave(seed: int = 0) -> np.ndarray:
    """Return 800 points on one period of y = sin x, then 50 outliers with |y| ≤ 1.5.

    Parameters
    ----------
    seed

    Returns
    -------
    (850, 2)
    """
    rng = np.random.default_rng(seed)
    x = rng.uniform(0, 2 * np.pi, 850)
    return np.column_stack([x, np.r_[np.sin(x[:800]), rng.uniform(-1.5, 1.5, 50)]])


def ring(count: int, seed: int = 0) -> np.ndarray:
    """Return points whose distance from the origin is 1, with a deviation of 0.1.

    Parameters
    ----------
    count
        How many points.
    seed

    Returns
    -------
    (count, 2)
    """
    rng = np.random.default_rng(seed)
    return _circle(rng.normal(1, 0.1, count), rng)


def three_blobs(count: int, seed: int = 0) -> np.ndarray:
    """Return points from three equal Gaussians, each with a deviation of 0.18.

    Parameters
    ----------
    count
        How many points.
    seed

    Returns
    -------
    (count, 2)
    """
    rng = np.random.default_rng(seed)
    return rng.normal(rng.choice([(-0.7, -0.5), (0.7, -0.3), (0, 0.8)], count), 0.18)


def quality(potential: Callable[[np.ndarray], np.ndarray], points: np.ndarray) -> float:
    """Return Hoffmann's Q for a potential fitted to `ring_line_square`.

    Parameters
    ----------
    potential
        From an array of points to a value for each.
    points : (n_points, 2)

    Returns
    -------
    float
        The percentage of the points inside the contour that encloses the true shape's area.
    """
    low, high = np.array(RING_LINE_SQUARE_BOUNDS)
    cells = (np.indices((268, 120)).reshape(2, -1).T + 0.5) / (268, 120)
    field = potential(low + cells * (high - low))
    level = np.quantile(field, RING_LINE_SQUARE_AREA / np.prod(high - low))
    return float(100 * np.mean(potential(points) <= level))


def _circle(radii: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    angles = rng.uniform(0, 2 * np.pi, len(radii))
    return radii[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
