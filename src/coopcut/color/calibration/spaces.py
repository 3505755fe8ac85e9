"""Colour spaces and differences, from colour-science. RGB is sRGB in 0 to 1. Lab is under D50."""

import numpy as np

from coopcut.color.maps.curves import Curves
from coopcut.color.maps.mesh import Mesh

# Importing colour-science changes how NumPy prints, for the whole program.
with np.printoptions():
    import colour

D50 = colour.CCS_ILLUMINANTS["CIE 1931 2 Degree Standard Observer"]["D50"]
_TO_XYZ = colour.RGB_to_XYZ(np.eye(3), "sRGB", D50, "Bradford")
_FROM_XYZ = np.linalg.inv(_TO_XYZ)


def decode(rgb: np.ndarray) -> np.ndarray:
    """Return linear light."""
    return colour.models.eotf_sRGB(rgb)


def encode(linear: np.ndarray) -> np.ndarray:
    return colour.models.eotf_inverse_sRGB(linear)


def to_lab(rgb: np.ndarray) -> np.ndarray:
    return colour.XYZ_to_Lab(decode(rgb) @ _TO_XYZ, D50)


def from_lab(lab: np.ndarray) -> np.ndarray:
    """Return sRGB, unclipped, so that colours outside its gamut keep their values."""
    return encode(colour.Lab_to_XYZ(lab, D50) @ _FROM_XYZ)


def delta_e(rgb: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return ΔE2000 between colours as they would be shown."""
    return colour.delta_E(to_lab(rgb), to_lab(other), method="CIE 2000")


def encoding_curves() -> Curves:
    """Return linear light → sRGB as a piecewise-linear curve."""
    shown = np.r_[0, 0.04 + 1.16 * np.linspace(0, 1, 64) ** 1.5]
    return Curves(np.tile(decode(shown), (3, 1)), np.tile(shown, (3, 1)))


def lab_stages() -> list[Curves | Mesh]:
    """Return Lab → sRGB as piecewise-linear bijections.

    Lab is affine in f(X/Xn), f(Y/Yn) and f(Z/Zn), and each of those is a curve of one variable.
    """
    to_roots = np.array([[1 / 116] * 3, [1 / 500, 0, 0], [0, 0, -1 / 200]])
    roots = np.r_[0, np.linspace(6 / 29, 1.1, 128)]
    greys = colour.Lab_to_XYZ(np.outer(116 * roots - 16, [1, 0, 0]), D50)
    return [
        Mesh.affine(to_roots, np.full(3, 16 / 116)),
        Curves(np.tile(roots, (3, 1)), np.ascontiguousarray(greys.T)),
        Mesh.affine(_FROM_XYZ, np.zeros(3)),
        encoding_curves(),
    ]
