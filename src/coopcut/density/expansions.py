"""Ways to write the mean and principal axes in feature space as sums of Gaussian kernels.

Points are centred and in units of σ, so k(a, b) = exp(−‖a − b‖² / 2).
"""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh, solve, solve_triangular
from scipy.optimize import minimize

from coopcut._shared.progress import Monitor
from coopcut.density.kernel_sums import DEEPEST_EXPONENT, gaussian_kernel

# Eigenvalues below this, per sample, are rounding error.
SMALLEST_VARIANCE = 1e-10


class Expansion(NamedTuple):
    """Vector l is Σⱼ coefficients[j, l] Φ(centres[j]). Vector 0 is the mean; the rest are axes."""

    centres: np.ndarray
    coefficients: np.ndarray
    # Each vector's inner product with the mean.
    offsets: np.ndarray
    variance_ratios: np.ndarray


def _leading(
    scatter: np.ndarray, total: float, count: int, wanted: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return `wanted` eigenpairs or, for a fraction, as many as explain that much of `total`."""
    values, vectors = eigh(scatter, driver="evd", overwrite_a=True, check_finite=False)
    values, vectors = values[::-1], vectors[:, ::-1]
    kept = np.searchsorted(np.cumsum(values), wanted * total) + 1 if 0 < wanted < 1 else wanted
    kept = min(int(kept), int(np.count_nonzero(values > SMALLEST_VARIANCE * count)))
    return values[:kept], vectors[:, :kept]


def exact_expansion(points: np.ndarray, n_components: float) -> Expansion:
    """Do kernel PCA, with a kernel at every point."""
    count = len(points)
    gram = gaussian_kernel(points, points)
    row_means = gram.mean(axis=1)
    gram -= row_means
    gram -= (row_means - row_means.mean())[:, None]
    total = np.trace(gram)
    values, vectors = _leading(gram, total, count, n_components)
    axes = vectors / np.sqrt(values)
    coefficients = np.column_stack([np.full(count, 1 / count), axes - axes.mean(axis=0)])
    return Expansion(points, coefficients, row_means @ coefficients, values / total)


def low_rank_expansion(
    points: np.ndarray, n_components: float, size: int, rng: np.random.Generator
) -> Expansion:
    """Do PCA of all the points within the span of `size` of them.

    Randomly pivoted Cholesky draws each in proportion to its squared distance from the span so
    far, so that small clusters are covered too.
    """
    count = len(points)
    factor = np.zeros((min(size, count), count))
    residuals = np.ones(count)
    halves = np.einsum("ij,ij->i", points, points) / 2
    pivots: list[int] = []
    for rank, draw in enumerate(rng.random(len(factor))):
        running = np.cumsum(residuals)
        if running[-1] == 0:
            break
        pivot = int(np.searchsorted(running, draw * running[-1], side="right"))
        exponent = points @ points[pivot] - halves - halves[pivot]
        column = np.exp(np.clip(exponent, -DEEPEST_EXPONENT, 0))
        factor[rank] = (column - factor[:rank, pivot] @ factor[:rank]) / np.sqrt(residuals[pivot])
        residuals -= np.square(factor[rank])
        # A point this near the span would make the basis ill-conditioned.
        residuals[residuals < 1e-6] = 0
        residuals[pivot] = 0
        pivots.append(pivot)
    factor = factor[: len(pivots)]
    mean = factor.mean(axis=1)
    centred = factor - mean[:, None]
    total = count * (1 - mean @ mean)
    values, axes = _leading(centred @ centred.T, total, count, n_components)
    vectors = np.column_stack([mean, axes])
    coefficients = solve_triangular(factor[:, pivots], vectors)
    return Expansion(points[pivots], coefficients, mean @ vectors, values / total)


def reduced_expansion(full: Expansion, size: int, monitor: Monitor) -> Expansion:
    """Approximate an expansion with `size` freely placed kernels, added one at a time."""
    points = full.centres
    targets = gaussian_kernel(points, points) @ full.coefficients
    centres = points[:0]
    coefficients = full.coefficients[:0]
    for step in range(size):
        monitor.report("Reducing the set", step / size)
        misfit = np.square(targets - gaussian_kernel(points, centres) @ coefficients).sum(axis=1)
        if misfit.max() < 1e-12:
            break
        residual = np.vstack([points, centres]), np.vstack([full.coefficients, -coefficients])
        start = points[misfit.argmax()]
        best = minimize(_misfit, start, (*residual, misfit.max()), "CG", jac=True, tol=1e-3)
        centres = np.vstack([centres, best.x])
        # B = K_yy⁻¹ K_yx C
        gram = gaussian_kernel(centres, centres) + 1e-10 * np.eye(len(centres))
        overlaps = gaussian_kernel(centres, points) @ full.coefficients
        coefficients = solve(gram, overlaps, assume_a="sym")
    return full._replace(centres=centres, coefficients=coefficients)


def _misfit(
    point: np.ndarray, centres: np.ndarray, coefficients: np.ndarray, unit: float
) -> tuple[float, np.ndarray]:
    """Return −Σₗ ρₗ(point)² / unit and its gradient, where ρ is the given expansion."""
    (kernels,) = gaussian_kernel(point[None], centres)
    residual = kernels @ coefficients
    slope = 2 * (kernels * (coefficients @ residual)) @ (centres - point)
    return -(residual @ residual) / unit, -slope / unit
