"""Fit an RGB map to a chart's few patches, with the structure that lamps and cameras have."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares

from coopcut._shared.errors import InputError
from coopcut.color.calibration.spaces import decode, encoding_curves, to_lab
from coopcut.color.maps.curves import Curves
from coopcut.color.maps.linear_map import PiecewiseLinearMap, Stage, checked_pairs
from coopcut.color.maps.mesh import Mesh

FEWEST_PATCHES = 8
_CLIPPED = 0.998
# The cost, in ΔE, of moving a corner of the colour cube by its side, and of tinting black as much.
_HUE_STIFFNESS = 10.0
_TINT_STIFFNESS = 300.0


def fit_patches(seen: ArrayLike, wanted: ArrayLike) -> PiecewiseLinearMap:
    """Fit the map with the least ΔE on a chart's patches.

    It is a tone curve to linear light, six simplices around the grey axis, and sRGB's curve.

    Parameters
    ----------
    seen, wanted
        (patches, 3): the photo's RGB and the true sRGB, as fractions of full intensity.

    Returns
    -------
    PiecewiseLinearMap
        The fitted map.
    """
    seen, wanted = checked_pairs(seen, wanted)
    # An overexposed patch is brighter than its value says, unless it is meant to stay at the top.
    kept = ~((seen >= _CLIPPED) & (seen <= 1) & (wanted < _CLIPPED)).any(axis=1)
    if kept.sum() < FEWEST_PATCHES:
        raise InputError(
            f"{kept.sum()} patches are too few, leaving out {(~kept).sum()} that are overexposed. "
            f"A chart needs at least {FEWEST_PATCHES}."
        )
    seen, wanted = checked_pairs(seen[kept], wanted[kept])
    # Another photo may hold linear light, which needs no curve at the end.
    _, stages = min(
        (_fit(seen, wanted, last) for last in ([encoding_curves()], [])), key=lambda fit: fit[0]
    )
    summary = f"Fitted a smooth map of 2 × 2 × 2 knots to {len(seen)} patches."
    if not kept.all():
        summary += f" Overexposed and left out: {(~kept).sum()}."
    return PiecewiseLinearMap.of_stages(stages, summary)


def _fit(seen: np.ndarray, wanted: np.ndarray, last: list[Curves]) -> tuple[float, list[Stage]]:
    cube, lab = Mesh.grid(2, 3), to_lab(wanted)
    linear = last[0].inverse(wanted) if last else wanted
    chroma = np.hypot(lab[:, 1], lab[:, 2])
    hue = np.exp(-1j * np.arctan2(lab[:, 2], lab[:, 1]))
    # Scaling the greyest patches to the cube's diagonal gives each simplex a sector of hues.
    grey = seen[np.argsort(chroma)[: len(seen) // 4]].clip(1e-6).sum(axis=0)
    white = grey * (seen / grey).max()
    knots = np.outer(white, 1.5 * np.linspace(0, 1, 49) ** 1.5)

    def tone_curves(encoded: float) -> Curves:
        """Return x^(1 − t)·decode(x)^t, which is linear at t = 0 and undoes sRGB at t = 1."""
        light, top = (
            x * (decode(x + 1e-9) / (x + 1e-9)) ** encoded for x in (knots, white[:, None])
        )
        return Curves(knots, light / top)

    def corners(values: np.ndarray) -> np.ndarray:
        q = cube.p @ values[:9].reshape(3, 3) + values[9:12] + values[12]
        q[1:7] += values[14:].reshape(6, 3)
        return q

    def errors(values: np.ndarray, stiffness: float) -> np.ndarray:
        cell, weights = cube.locate(tone_curves(values[13])(seen))
        mapped = np.einsum("nk,nkd->nd", weights, corners(values)[cube.cells[cell]])
        missed = to_lab(last[0](mapped) if last else mapped) - lab
        # ΔE94, which is near ΔE2000 and is a sum of squares.
        turned = (missed[:, 1] + 1j * missed[:, 2]) * hue
        chroma_error, hue_error = (
            turned.real / (1 + 0.045 * chroma),
            turned.imag / (1 + 0.015 * chroma),
        )
        priors = _TINT_STIFFNESS * values[9:12], stiffness * values[14:]
        return np.concatenate([missed[:, 0], chroma_error, hue_error, *priors])

    start, bounds = np.zeros(32), np.outer([-1, 1], np.full(32, np.inf))
    start[:9] = np.linalg.lstsq(tone_curves(0.5)(seen), linear)[0].ravel()
    start[13], bounds[:, 13] = 0.5, (-0.4, 2)
    # Stiffer corners come nearer to an affine map, which cannot fold.
    for stiffness in _HUE_STIFFNESS * 4.0 ** np.arange(6):
        fit = least_squares(errors, start, bounds=bounds, ftol=1e-4, max_nfev=40, args=(stiffness,))
        mesh = replace(cube, q=corners(fit.x))
        volumes = np.abs(mesh.volumes(mesh.q))
        if mesh.is_bijection() and volumes.min() > 1e-2 * volumes.max():
            return fit.cost, [tone_curves(fit.x[13]), mesh, *last]
    raise InputError("These patches settle no invertible map. Check that they are in order.")
