"""The estimator for invertible piecewise-linear maps."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import factorial
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.color.maps.base import ColorMap
from coopcut.color.maps.curves import FEWEST_POINTS_IN_INTERVAL, Curves, graph_intersection, rising
from coopcut.color.maps.mesh import Mesh
from coopcut.color.maps.minvar import MeshFit, leave_one_out
from coopcut.color.pixels import Pointwise, full_scale, in_units, map_pixels, with_channels

Stage = Curves | Mesh

MAX_DIMENSIONS = 6
MAX_VERTICES = 5_000
MAX_SIMPLICES = 50_000
_SIZES = (2, 3, 4, 5, 7, 9, 13, 17, 25)
_SMOOTHINGS = np.logspace(-6, 2, 9)
_FLATTEST = 5e-3


class PiecewiseLinearMap(ColorMap, TransformerMixin, BaseEstimator):
    """A continuous piecewise-linear map that has an exact inverse everywhere.

    Parameters
    ----------
    vertices
        The number of vertices along each axis. "auto" chooses it, a smoothing and whether to move
        the knots, by the error on points left out.
    move_knots
        Whether the vertices may move: by Graph Intersection in one dimension, by minvar in more.
    damping
        minvar's λ, which shortens each move.
    max_rounds
        The most rounds of moving. By default 200 in one dimension and 100 in more, or 25 while
        choosing the mesh.

    Attributes
    ----------
    stages_
        The bijections that are applied in turn. `fit` makes one, `mesh_`.
    knots_, values_
        The mesh's vertices and their images, (vertices, d).
    knots_moved_
        Whether the knots were moved from their grid.
    summary_
        A sentence that says what was fitted.

    Notes
    -----
    Outside the mesh, each boundary facet is extended along the cone from the mesh's centre. So the
    target gamut is taken to be star-shaped, and data that doubles back cannot be followed.

    References
    ----------
    Groff, Khargonekar and Koditschek, "Learning Piecewise Linear Maps for Approximation of
    Invertible Maps".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((500, 3))
    >>> fitted = PiecewiseLinearMap().fit(X, X**2)
    >>> np.allclose(fitted.inverse_transform(fitted.transform(5 * X)), 5 * X)
    True
    """

    def __init__(
        self,
        vertices: int | Literal["auto"] = "auto",
        *,
        move_knots: bool = True,
        damping: float = 0.01,
        max_rounds: int | None = None,
    ) -> None:
        self.vertices = vertices
        self.move_knots = move_knots
        self.damping = damping
        self.max_rounds = max_rounds

    def fit(self, X: ArrayLike, Y: ArrayLike, monitor: Monitor | None = None) -> Self:
        """Fit X → Y.

        Parameters
        ----------
        X, Y
            Source points and their targets: both (n, d), or (n,) in one dimension.
        monitor
            Gets the progress, and can cancel.

        Returns
        -------
        PiecewiseLinearMap
            This map, fitted.
        """
        X, Y = checked_pairs(X, Y)
        n, d = X.shape
        self._check_parameters(d)
        monitor = monitor or Monitor()
        low_x, span_x, low_y = X.min(axis=0), np.ptp(X, axis=0), Y.min(axis=0)
        # One scale keeps distances such as ΔE in proportion, unless Y mixes very unlike units.
        span_y = np.minimum(np.ptp(Y, axis=0).max(), 4 * np.ptp(Y, axis=0))
        X, Y = (X - low_x) / span_x, (Y - low_y) / span_y

        too_few = not _can_move(n, d, 3 if self.vertices == "auto" else self.vertices)
        if self.vertices == "auto":
            size, smoothing, moved = self._choose(X, Y, monitor)
        else:
            size, moved = self.vertices, self.move_knots and not too_few
            smoothing = 0.0 if moved else _best_smoothing(X, Y, size)[1]
        # Data that no bijection follows squeezes cells into slivers, which magnify rounding.
        for least_volume in (1e-3, 1e-2, 0.1, 0.5):
            mesh = self._fit_mesh(X, Y, size, smoothing, moved, monitor, least_volume=least_volume)
            if d == 1 or mesh.rounding_error() < 2e-11:
                break

        self.stages_: list[Stage] = [
            replace(mesh, p=mesh.p * span_x + low_x, q=mesh.q * span_y + low_y)
        ]
        self.knots_moved_ = moved
        self.n_features_in_ = d
        top = (low_x + span_x).max()
        self.full_scale_ = 1.0 if top <= 2 else 255.0 if top <= 512 else 65535.0
        shape = " × ".join([str(size)] * d)
        self.summary_ = f"{n} pairs, {shape} knots, {'moved' if moved else 'fixed'}."
        if too_few:
            self.summary_ = f"{n} pairs are too few to move knots, so {shape} knots stay fixed."
            if self.move_knots:
                warnings.warn(self.summary_, stacklevel=2)
        return self

    def _check_parameters(self, d: int) -> None:
        size = self.vertices
        if size != "auto" and not (isinstance(size, int | np.integer) and size >= 2):
            raise InputError(f"vertices must be 'auto' or a whole number from 2, not {size!r}.")
        if size != "auto" and (size**d > MAX_VERTICES or _simplices(size, d) > MAX_SIMPLICES):
            raise InputError(f"{size} vertices on each of {d} axes are too many. Use fewer.")
        if not self.damping > 0:
            raise InputError(f"damping must be positive, not {self.damping!r}.")

    def _choose(self, X: np.ndarray, Y: np.ndarray, monitor: Monitor) -> tuple[int, float, bool]:
        """Return the size, the smoothing, and whether to move knots."""
        # A repeated patch would vouch for itself when its twin is left out.
        distinct = np.unique(X, axis=0, return_index=True)[1]
        chosen = np.random.default_rng(0).permutation(distinct)[:10_000]
        X, Y = X[chosen], Y[chosen]
        n, d = X.shape
        most = min(750, max(2 * n, 2**d))
        sizes = [size for size in _SIZES if size**d <= most and _simplices(size, d) <= 7_000]
        trials: list[tuple[float, float, int]] = []
        for size in sizes:
            monitor.report("Choosing the mesh", 0.5 * len(trials) / len(sizes))
            trials.append((*_best_smoothing(X, Y, size), size))
        # The coarsest mesh that is about as good as the best.
        enough = 1.02 * min(trials)[0] + 1e-7
        smoothing, size = next(trial[1:] for trial in trials if trial[0] <= enough)
        held = n // 5
        movable = [size for size in sizes[1:] if self.move_knots and _can_move(n - held, d, size)]
        plans = [(size, smoothing, False), *((size, 0.0, True) for size in movable[: 6 // d + 1])]
        if not movable:
            return plans[0]

        def error(plan: tuple[int, float, bool]) -> float:
            monitor.report("Choosing the mesh", 0.5 + 0.5 * plans.index(plan) / len(plans))
            mesh = self._fit_mesh(X[held:], Y[held:], *plan, monitor, rounds=25)
            tie_break = 1e-9 if plan[2] else 0  # Fixed knots win a tie.
            return float(np.linalg.norm(mesh(X[:held]) - Y[:held], axis=1).mean() + tie_break)

        return min(plans, key=error)

    def _fit_mesh(
        self,
        X: np.ndarray,
        Y: np.ndarray,
        size: int,
        smoothing: float,
        move: bool,
        monitor: Monitor,
        rounds: int | None = None,
        least_volume: float = 1e-3,
    ) -> Mesh:
        fit = MeshFit(Mesh.grid(size, X.shape[1]), X, Y, smoothing, least_volume)
        rounds = rounds if self.max_rounds is None else self.max_rounds
        if not move:
            return fit.mesh
        if X.shape[1] > 1:
            return fit.minvar(100 if rounds is None else rounds, self.damping, monitor)
        p, q = fit.mesh.p[:-1, 0], fit.mesh.q[:-1, 0]
        sign = np.sign(q[-1] - q[0])
        p, q, _ = graph_intersection(X[:, 0], Y[:, 0], p, q, 200 if rounds is None else rounds)
        q = sign * rising(p, sign * q)
        return replace(fit.mesh, p=np.r_[p, 0.5][:, None], q=np.r_[q, q[[0, -1]].mean()][:, None])

    @property
    def mesh_(self) -> Stage:
        return next((stage for stage in self.stages_ if isinstance(stage, Mesh)), self.stages_[0])

    @property
    def knots_(self) -> np.ndarray:
        return self.mesh_.p[:-1] if isinstance(self.mesh_, Mesh) else self.mesh_.p.T

    @property
    def values_(self) -> np.ndarray:
        return self.mesh_.q[:-1] if isinstance(self.mesh_, Mesh) else self.mesh_.q.T

    @property
    def channels(self) -> int:
        check_is_fitted(self)
        return self.n_features_in_

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Map points (..., d), in the units of `fit`. Only float32 gives float32.

        Parameters
        ----------
        X : (..., channels)

        Returns
        -------
        (..., channels) floats
        """
        check_is_fitted(self)
        return self._run(self.stages_, X)

    def inverse_transform(self, Y: ArrayLike) -> np.ndarray:
        """Return the one X that `transform` sends to each Y.

        Parameters
        ----------
        Y : (..., channels)

        Returns
        -------
        (..., channels) floats
        """
        check_is_fitted(self)
        return self._run([stage.inverse for stage in reversed(self.stages_)], Y)

    def _run(self, stages: Sequence[Stage], points: ArrayLike) -> np.ndarray:
        points = np.asarray(points)
        flat = self.channels == 1 and points.ndim < 2
        columns = with_channels(points[..., None] if flat else points, self.channels, "colour map")
        dtype = np.float32 if points.dtype == np.float32 else np.float64
        return map_pixels(stages, columns, dtype).reshape(points.shape)

    def steps_for(self, image: np.ndarray) -> list[Pointwise]:
        with_channels(image, self.channels, "colour map")
        # A map of fractions suits any type of image. Any other is in the image's own numbers.
        return in_units(self.stages_, full_scale(image) if self.full_scale_ == 1 else 1)

    def inverted(self) -> "PiecewiseLinearMap":
        stages = [stage.inverse for stage in reversed(self.stages_)]
        return self.of_stages(stages, f"The inverse of: {self.summary_}", self.full_scale_)

    @classmethod
    def of_stages(cls, stages: Sequence[Stage], summary: str, scale: float = 1.0) -> Self:
        """Return the fitted map that applies these bijections in turn.

        Parameters
        ----------
        stages
            Curves and meshes with the same channels.
        summary
            A sentence on what was fitted.
        scale
            The value of full intensity.

        Returns
        -------
        PiecewiseLinearMap
        """
        fitted = cls()
        fitted.stages_, fitted.summary_, fitted.full_scale_ = list(stages), summary, scale
        (fitted.n_features_in_,) = {stage.dimensions for stage in stages}
        fitted.knots_moved_ = False
        return fitted

    def to_arrays(self) -> dict[str, np.ndarray]:
        check_is_fitted(self)
        arrays = {
            f"stage{index}_{name}": array
            for index, stage in enumerate(self.stages_)
            for name, array in stage.to_arrays().items()
        }
        summary = np.frombuffer(self.summary_.encode(), np.uint8)
        flags = np.array([self.full_scale_, self.knots_moved_])
        return arrays | {"summary": summary, "flags": flags}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """Return the map whose `to_arrays` gave these.

        Parameters
        ----------
        arrays
            A dict, or what `numpy.load` gives for an .npz file.

        Returns
        -------
        PiecewiseLinearMap
        """
        stages: list[Stage] = []
        while f"stage{len(stages)}_p" in arrays:
            name = f"stage{len(stages)}"
            p, q, simplices = arrays[f"{name}_p"], arrays[f"{name}_q"], f"{name}_simplices"
            if simplices in arrays:
                stages.append(Mesh.from_arrays(p, q, arrays[simplices]))
            else:
                stages.append(Curves.from_arrays(p, q))
        scale, moved = arrays["flags"].tolist()
        fitted = cls.of_stages(stages, arrays["summary"].tobytes().decode(), scale)
        fitted.knots_moved_ = bool(moved)
        return fitted


def _simplices(size: int, d: int) -> int:
    return factorial(d) * (size - 1) ** d


def _can_move(n: int, d: int, size: int) -> bool:
    return n >= _simplices(size, d) * (FEWEST_POINTS_IN_INTERVAL if d == 1 else 3)


def _best_smoothing(X: np.ndarray, Y: np.ndarray, size: int) -> tuple[float, float]:
    """Return the least leave-one-out error of a fixed grid, and the smoothing that gives it."""
    errors = leave_one_out(Mesh.grid(size, X.shape[1]), X, Y, _SMOOTHINGS)
    best = np.flatnonzero(errors <= errors.min() + 1e-7)[-1]
    return float(errors[best]), float(_SMOOTHINGS[best])


def checked_pairs(X: ArrayLike, Y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return both as (n, d), or say why no invertible map can be fitted to them."""
    X, Y = (np.asarray(side, float) for side in (X, Y))
    X, Y = (side[:, None] if side.ndim == 1 else side for side in (X, Y))
    if X.ndim != 2 or Y.ndim != 2:
        raise InputError(f"Give one colour a row. The shapes are {X.shape} and {Y.shape}.")
    n, d = X.shape
    if len(Y) != n:
        raise InputError(f"There are {n} source colours but {len(Y)} targets. They must pair up.")
    if Y.shape[1] != d:
        raise InputError(
            f"The source has {d} channels and the target {Y.shape[1]}. "
            "An invertible map needs equal dimensions."
        )
    if not 1 <= d <= MAX_DIMENSIONS:
        raise InputError(f"A map has 1 to {MAX_DIMENSIONS} channels, not {d}.")
    if n <= d:
        raise InputError(f"{n} colours are too few: {d} channels need at least {d + 1}.")
    for name, side in (("source", X), ("target", Y)):
        if not np.isfinite(side).all():
            row = np.flatnonzero(~np.isfinite(side).all(axis=1))[0] + 1
            raise InputError(f"The {name} colour of pair {row} is not a finite number.")
        span = np.ptp(side, axis=0)
        scaled = (side - side.mean(axis=0)) / np.where(span > 0, span, np.inf)
        spread = np.linalg.svd(scaled, compute_uv=False)
        if spread[-1] <= _FLATTEST * spread[0]:
            raise InputError(
                f"The {name} colours are all alike, collinear or in one plane, as greys are, so "
                "they do not settle an invertible map. Add colours of other hues and lightness."
            )
    return X, Y
