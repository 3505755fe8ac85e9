"""A kernel-PCA potential as sums of Gaussian kernels. It needs only NumPy, which loads quickly."""

from collections.abc import Mapping

import numpy as np

# Kernels stop falling at exp(−this), because subnormal numbers make the processor crawl.
DEEPEST_EXPONENT = 200.0


def gaussian_kernel(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Return exp(−‖a − b‖² / 2) for each row a of the first and b of the second."""
    exponent = first @ second.T
    exponent -= np.einsum("ij,ij->i", first, first)[:, None] / 2
    exponent -= np.einsum("ij,ij->i", second, second) / 2
    return np.exp(np.clip(exponent, -DEEPEST_EXPONENT, 0, out=exponent), out=exponent)


def kernels_at(fitted: Mapping[str, np.ndarray], points: np.ndarray) -> np.ndarray:
    """Return each (point, centre) kernel, given a `KernelPCAPotential`'s fitted attributes."""
    mean, sigma = fitted["mean_"], fitted["sigma_"]
    return gaussian_kernel((points - mean) / sigma, (fitted["centres_"] - mean) / sigma)


def distances(
    fitted: Mapping[str, np.ndarray], kernels: np.ndarray, kind: str
) -> tuple[np.ndarray, np.ndarray]:
    """Return E = 1 − 2u₀ + o₀ − Σₗ fₗ², and the projections fₗ = uₗ − oₗ."""
    kept = None if kind == "cylindrical" else 0
    projections = kernels @ fitted["axis_coefficients_"][:, :kept] - fitted["axis_offsets_"][:kept]
    spherical = 1 - 2 * (kernels @ fitted["mean_coefficients_"]) + fitted["mean_norm_"]
    return spherical - np.einsum("ij,ij->i", projections, projections), projections


def potential(fitted: Mapping[str, np.ndarray], points: np.ndarray) -> np.ndarray:
    """Return the cylindrical potential of a stored model at each row."""
    return np.maximum(distances(fitted, kernels_at(fitted, points), "cylindrical")[0], 0)
