"""Estimate the light that falls on an image, and divide it out."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander
from numpy.typing import ArrayLike

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.color.pixels import sample
from coopcut.color.shading.light_pieces import Cells, fit_pieces
from coopcut.color.shading.shadow_edges import find_edges

_DEGREE = 4
_STIFFNESS = 1.0
# Below this share of the brightest values, a pixel is noise or padding, and tells nothing of light.
_DARK = 0.008
_DIMMEST_LIGHT = 0.03


@dataclass(frozen=True)
class Shading:
    """The fitted light on an image.

    Attributes
    ----------
    field
        The light on each pixel, about 1 where it is brightest.
    edges, pieces
        How many straight shadow edges and affine pieces were found.
    uncovered
        The share of the frame that no piece covers.
    """

    field: np.ndarray
    edges: int = 0
    pieces: int = 0
    uncovered: float = 1.0

    @property
    def summary(self) -> str:
        if not self.pieces:
            return "The background is too dark to show the light, so nothing is changed."
        return (
            f"Straight edges: {self.edges}. Affine pieces: {self.pieces}. "
            f"Left uncovered, as objects or clutter: {self.uncovered:.0%} of the frame."
        )

    def removed_from(self, image: ArrayLike) -> np.ndarray:
        """Return an image with this illumination divided out.

        Parameters
        ----------
        image : (..., channels)
            With the spatial shape of `field`.

        Returns
        -------
        array of floats
        """
        return np.divide(image, self.field[..., None], dtype=np.float32)


def remove_shading(
    image: ArrayLike,
    background: ArrayLike | None = None,
    monitor: Monitor | None = None,
    *,
    object_strokes: ArrayLike | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Divide uneven light out of an image.

    Parameters
    ----------
    image
        ([planes,] rows, columns, channels), in units where 0 is no light.
    background, object_strokes
        Masks of pixels known to be background and object. They tell a shadow from an object.
    monitor
        Gets the progress, and can cancel.

    Returns
    -------
    even : numpy.ndarray
        The image as it would look evenly lit, as float32.
    field : numpy.ndarray
        The light that it was divided by, ([planes,] rows, columns).
    """
    shading = fit_shading(image, background, monitor, object_strokes=object_strokes)
    return shading.removed_from(image), shading.field


def fit_shading(
    image: ArrayLike,
    background: ArrayLike | None = None,
    monitor: Monitor | None = None,
    *,
    object_strokes: ArrayLike | None = None,
) -> Shading:
    """Estimate the light on an image.

    Parameters
    ----------
    image, background, monitor, object_strokes
        As for `remove_shading`.

    Returns
    -------
    Shading
        The field that `remove_shading` divides by, with an account of the fit.
    """
    image, monitor = np.asarray(image), monitor or Monitor()
    if image.ndim not in (3, 4) or image.size == 0:
        raise InputError(
            f"Shading needs ([planes,] rows, columns, channels), not shape {image.shape}. "
            "For a grey image, pass image[..., None]."
        )
    shape = image.shape[:-1]
    masks = [
        np.zeros(shape, bool) if mask is None else np.asarray(mask, bool)
        for mask in (background, object_strokes)
    ]
    for mask in masks:
        if mask.shape != shape:
            raise InputError(f"The strokes have shape {mask.shape}, but the image has {shape}.")
    brightness = sample(image).mean(axis=1)
    top = np.quantile(brightness, 0.995) if len(brightness) else 0
    if top <= 0 or np.mean(brightness < 0) > 0.01 or np.mean(brightness > _DARK * top) < 0.5:
        return Shading(np.ones(shape, np.float32))

    depth = np.zeros(())
    if image.ndim == 4:
        # Shadows and seams run through every plane, so they are found in the typical plane.
        depth = _depth_levels(image, top)[:, None, None]
        planes = np.unique(np.linspace(0, len(image) - 1, 15).astype(int))
        image = np.median(image[planes] / np.exp(depth[planes, ..., None]), axis=0)
        masks = [masks[0].max(axis=0) & ~masks[1].max(axis=0), masks[1].max(axis=0)]
    image = np.divide(image, top, dtype=np.float32)
    level = _log_brightness(image)

    monitor.report("Finding shadow edges", 0)
    edges = find_edges(level - _smooth_light(level, masks[1]), image, masks[0], masks[1], monitor)
    light = np.zeros(level.shape, np.float32)
    for edge in edges:
        light += edge.level(edge.distances(level.shape))
    monitor.report("Fitting the light", 0.4)
    light += _smooth_light(level - light, masks[1])
    stepped, pieces, uncovered = fit_pieces(level - light, image, masks[0], masks[1], monitor)
    if stepped is not None:
        light += stepped

    field = light + depth.astype(np.float32)
    field -= np.quantile(sample(field[..., None]), 0.98)
    np.maximum(np.exp(field, out=field), _DIMMEST_LIGHT, out=field)
    return Shading(field, len(edges), pieces, uncovered)


def _log_brightness(image: np.ndarray) -> np.ndarray:
    brightness = image @ np.full(image.shape[-1], 1 / image.shape[-1], np.float32)
    return np.log(np.where((brightness > _DARK) & np.isfinite(brightness), brightness, np.nan))


def _depth_levels(volume: np.ndarray, top: float) -> np.ndarray:
    """Return each plane's log light, from the typical change between one plane and the next."""
    cells = Cells.over(volume.shape[1:3])
    levels = _log_brightness(np.array([cells.typical(plane) for plane in volume]) / top)
    changes = np.ma.masked_invalid(np.diff(levels, axis=0).reshape(-1, levels[0].size))
    depth = np.r_[0, np.cumsum(np.ma.filled(np.ma.median(changes, axis=1), 0))]
    return depth - depth.max()


def _smooth_light(level: np.ndarray, objects: np.ndarray) -> np.ndarray:
    """Return the polynomial whose slopes best match the image's, between neighbouring cells.

    The loss is Cauchy's, so the large jumps at the edges of objects and shadows count for nothing.
    """
    cells = Cells.over(level.shape)
    values = np.where(cells.touched_by(objects), np.nan, cells.typical(level))
    down, across = (legvander(np.linspace(-1, 1, length), _DEGREE) for length in level.shape)
    degrees = np.add.outer(np.arange(_DEGREE + 1), np.arange(_DEGREE + 1))
    used = (degrees > 0) & (degrees <= _DEGREE)
    terms = np.einsum("ri,cj->rcij", down[cells.rows].mean(1), across[cells.columns].mean(1))
    both = np.dstack([terms[:, :, used], values])
    both = np.vstack([np.diff(both, axis=axis).reshape(-1, both.shape[2]) for axis in (0, 1)])
    both = both[np.isfinite(both[:, -1])]
    if len(both) < 50:
        return np.zeros(level.shape, np.float32)
    slopes, jumps = both[:, :-1], both[:, -1]
    # Clutter makes the noise larger, and so leaves the field to the lower degrees.
    prior = np.diag(_STIFFNESS * 10.0 ** degrees[used])
    fitted = np.zeros(used.sum())
    for _ in range(20):
        errors = jumps - slopes @ fitted
        noise = 1.5 * np.median(np.abs(errors)) + 1e-3
        weighted = slopes.T / (noise**2 + errors**2 / 4)
        fitted = np.linalg.solve(weighted @ slopes + prior, weighted @ jumps)
    coefficients = np.zeros(used.shape)
    coefficients[used] = fitted
    return (down @ coefficients).astype(np.float32) @ across.T.astype(np.float32)
