"""Fit a mesh to pairs of points in the unit cube, without ever folding it."""

from dataclasses import replace

import numpy as np
from scipy import linalg

from coopcut._shared.progress import Monitor
from coopcut.color.maps.mesh import Mesh
from coopcut.color.maps.mesh_loops import guarded_move, interpolated, normal_equations, sums

_RIDGE = 1e-6
_GUARDED_PASSES = 24


class MeshFit:
    """A mesh being fitted to X → Y. It starts as the one affine map that fits best.

    `smoothing` weighs the bending between neighbouring simplices against the squared error.
    No cell may shrink below the share `least_volume` of the volume that it started with.
    """

    def __init__(
        self,
        mesh: Mesh,
        X: np.ndarray,
        Y: np.ndarray,
        smoothing: float = 0.0,
        least_volume: float = 1e-3,
    ) -> None:
        self._least_volume = least_volume
        self.X, self.Y, self.smoothing = X, Y, smoothing
        matrix = np.linalg.lstsq(X - X.mean(axis=0), Y - Y.mean(axis=0))[0]
        left, stretch, right = np.linalg.svd(matrix)
        # Data that doubles back has a flat best fit, from which no bijection could start.
        matrix = left * np.maximum(stretch, 0.02) @ right
        self.mesh = replace(mesh, q=(mesh.p - X.mean(axis=0)) @ matrix + Y.mean(axis=0))
        self._first_p, self._first_q = mesh.volumes(mesh.p), mesh.volumes(self.mesh.q)
        order = np.argsort(mesh.cells.ravel(), kind="stable")
        self._stars = order // mesh.cells.shape[1]
        self._star_starts = np.searchsorted(mesh.cells.ravel()[order], np.arange(len(mesh.p) + 1))
        # A vertex on a face of the cube stays in that face. The centre has nothing to fit.
        self._free = (mesh.p > 0) & (mesh.p < 1)
        self._free[-1] = False
        self._assign()
        self._refit(_GUARDED_PASSES)

    def _assign(self) -> None:
        self._cell, self._weights = locate_inside(self.mesh, self.X)
        self._corners = self.mesh.cells[self._cell]

    def residuals(self) -> np.ndarray:
        return self.Y - interpolated(self._corners, self._weights, self.mesh.q)

    def _guarded(self, vertices: np.ndarray, goal: np.ndarray, first: np.ndarray) -> np.ndarray:
        moved = vertices.copy()
        goal = np.ascontiguousarray(goal)
        guarded_move(
            moved, goal, self.mesh.cells, self._stars, self._star_starts, first, self._least_volume
        )
        return moved

    def _refit(self, passes: int) -> None:
        """With the knots fixed, bring their images as near to least squares as is invertible."""
        mesh = self.mesh
        normal, pull = normal_equations(
            self._corners, self._weights, self.residuals(), len(mesh.p) - 1
        )
        if self.smoothing:
            stiffness = self.smoothing * bending(mesh)
            normal += stiffness
            pull -= stiffness @ mesh.q[:-1]
        normal[np.diag_indices_from(normal)] += _RIDGE
        goal = mesh.q[:-1] + linalg.cho_solve(linalg.cho_factor(normal), pull)
        cell, weights = mesh.locate(mesh.p[-1:])
        goal = np.vstack([goal, weights @ goal[mesh.cells[cell[0]]]])
        if (mesh.volumes(goal) / self._first_q > self._least_volume).all() and mesh.winds_once(
            goal
        ):
            self.mesh = replace(mesh, q=goal)
            return
        # Vertices that set off together, in short stages, do not block each other.
        q = mesh.q
        for share in np.minimum(2 * np.arange(1, passes + 1) / passes, 1):
            q = self._guarded(q, mesh.q + share * (goal - mesh.q), self._first_q)
        self.mesh = replace(mesh, q=q)

    def _local_maps(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each simplex's count of points, and its own best affine map at its corners."""
        mesh, weights = self.mesh, self._weights
        corners = weights.shape[1]
        both = weights[:, :, None] * np.hstack([weights, self.residuals()])[:, None, :]
        moments = sums(self._cell, both, mesh.inner)
        gram, pull = moments[:, :, :corners], moments[:, :, corners:]
        counts = np.bincount(self._cell, minlength=mesh.inner)
        usable = (counts >= 2 * corners) & (np.linalg.eigvalsh(gram)[:, 0] > 1e-6 * counts)
        values = mesh.q[mesh.cells[: mesh.inner]]
        values[usable] += np.linalg.solve(gram[usable], pull[usable])
        return counts, values

    def _move_knots(self, damping: float) -> float:
        """Move each vertex to where the maps Lⱼ around it disagree least; return the longest move.

        Δ minimises Σ wⱼ‖Lⱼ(p + Δ) − L̄(p + Δ)‖² + λ‖Δ‖², where wⱼ follows the counts of points.
        """
        mesh, d = self.mesh, self.mesh.dimensions
        counts, values = self._local_maps()
        vertex = mesh.cells[: mesh.inner].ravel()
        share = np.repeat(counts + 1e-9, d + 1)
        share /= np.bincount(vertex, share)[vertex]

        def mean(each: np.ndarray) -> np.ndarray:
            return sums(vertex, share[:, None, None] * each, len(mesh.p))

        slopes = np.repeat(values.transpose(0, 2, 1) @ mesh.gradients[: mesh.inner], d + 1, axis=0)
        values = values.reshape(-1, d, 1)
        mean_slope, mean_value = mean(slopes), mean(values)
        D, r = slopes - mean_slope[vertex], values - mean_value[vertex]
        free = self._free[:, :, None]
        curvature = mean(D.mT @ D) * free * free.mT + damping * np.eye(d)
        step = -np.linalg.solve(curvature, mean(D.mT @ r) * free)
        p = self._guarded(mesh.p, mesh.p + (step * free)[..., 0], self._first_p)
        goal = (mean_value + mean_slope @ (p - mesh.p)[..., None])[..., 0]
        goal[-1] = mesh.q[-1]
        self.mesh = replace(mesh, p=p, q=self._guarded(mesh.q, goal, self._first_q))
        return float(np.abs(p - mesh.p).max())

    def minvar(
        self, rounds: int = 100, damping: float = 0.01, monitor: Monitor | None = None
    ) -> Mesh:
        """Run minvar, and return its best mesh: the error does not fall in every round."""
        best, least = self.mesh, np.square(self.residuals()).sum()
        for _ in range(rounds):
            if monitor:
                monitor.check()
            longest_move = self._move_knots(damping)
            self._assign()
            self._refit(passes=2)
            error = np.square(self.residuals()).sum()
            if error < least:
                best, least = self.mesh, error
            if longest_move < 1e-12 or error < 1e-26 * len(self.X):
                break
        return best


def locate_inside(mesh: Mesh, X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Locate points of the unit cube, giving those on its boundary to a simplex, not to a cone."""
    cell, weights = mesh.locate(X)
    if (strayed := cell >= mesh.inner).any():
        cell[strayed], weights[strayed] = mesh.locate(X[strayed] + 1e-9 * (0.5 - X[strayed]))
        back = 1e-9 * (X[strayed] - 0.5)
        weights[strayed] += np.einsum("nkd,nd->nk", mesh.gradients[cell[strayed]], back)
    return cell, weights


def bending(mesh: Mesh) -> np.ndarray:
    """Return the matrix of Σ‖q − L(p)‖², over each simplex's map L and neighbours' far vertices.

    It is zero for affine maps alone, and scaled to approximate ∫‖∇²f‖² on any grid.
    """
    cell, corner = np.nonzero(mesh.neighbors[: mesh.inner] < mesh.inner)
    own, other = mesh.cells[cell], mesh.cells[mesh.neighbors[cell, corner]]
    far = other.sum(axis=1) - own.sum(axis=1) + mesh.cells[cell, corner]
    weights = np.einsum("nkd,nd->nk", mesh.gradients[cell], mesh.p[far] - mesh.p[own[:, 0]])
    weights[:, 0] += 1
    count = len(mesh.p) - 1
    rows = np.c_[own, far], np.c_[weights, -np.ones(len(far))]
    normal, _ = normal_equations(*rows, np.empty((len(far), 0)), count)
    intervals = count ** (1 / mesh.dimensions) - 1
    return normal * intervals**4 / mesh.inner


def leave_one_out(mesh: Mesh, X: np.ndarray, Y: np.ndarray, smoothings: np.ndarray) -> np.ndarray:
    """Return the mean error of a fixed mesh on each point left out, for each smoothing.

    The fit is linear, so that error is the residual over 1 − leverage.
    """
    cell, weights = locate_inside(mesh, X)
    corners = mesh.cells[cell]
    normal, pull = normal_equations(corners, weights, Y, len(mesh.p) - 1)
    normal += 1e-10 * np.eye(len(normal))
    stiffness = bending(mesh)
    errors = []
    for smoothing in smoothings:
        inverse = linalg.inv(normal + smoothing * stiffness)
        blocks = inverse[corners[:, :, None], corners[:, None, :]]
        leverage = np.einsum("nk,nkl,nl->n", weights, blocks, weights)
        missed = np.linalg.norm(Y - interpolated(corners, weights, inverse @ pull), axis=1)
        errors.append(np.mean(missed / np.maximum(1 - leverage, 1e-9)))
    return np.array(errors)
