"""Fit a mesh to pairs of points in the unit cube, without ever folding it."""

from dataclasses import replace

import numpy as np
from scipy import linalg, sparse

from coopcut.color.mesh import Mesh
from coopcut.kernels import kernel
from coopcut.progress import Monitor

# No cell may shrink below this share of the volume that it started with.
_LEAST_VOLUME = 1e-3
_RIDGE = 1e-6
_GUARDED_PASSES = 24


class MeshFit:
    """A mesh being fitted to X → Y. It starts as the one affine map that fits best.

    `smoothing` weighs the bending between neighbouring simplices against the squared error.
    """

    def __init__(self, mesh: Mesh, X: np.ndarray, Y: np.ndarray, smoothing: float = 0.0) -> None:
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
        self._design = _rows(self.mesh.cells[self._cell], self._weights, len(self.mesh.p) - 1)

    def residuals(self) -> np.ndarray:
        return self.Y - self._design @ self.mesh.q[:-1]

    def _guarded(self, vertices: np.ndarray, goal: np.ndarray, first: np.ndarray) -> np.ndarray:
        moved = vertices.copy()
        goal = np.ascontiguousarray(goal)
        _move(moved, goal, self.mesh.cells, self._stars, self._star_starts, first)
        return moved

    def _refit(self, passes: int) -> None:
        """With the knots fixed, bring their images as near to least squares as is invertible."""
        mesh = self.mesh
        normal = (self._design.T @ self._design).toarray()
        pull = self._design.T @ self.residuals()
        if self.smoothing:
            stiffness = self.smoothing * bending(mesh)
            normal += stiffness
            pull -= stiffness @ mesh.q[:-1]
        normal[np.diag_indices_from(normal)] += _RIDGE
        goal = mesh.q[:-1] + linalg.cho_solve(linalg.cho_factor(normal), pull)
        cell, weights = mesh.locate(mesh.p[-1:])
        goal = np.vstack([goal, weights @ goal[mesh.cells[cell[0]]]])
        if (mesh.volumes(goal) / self._first_q > _LEAST_VOLUME).all() and mesh.winds_once(goal):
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
        members = _rows(self._cell[:, None], np.ones((len(weights), 1)), mesh.inner).T
        both = weights[:, :, None] * np.hstack([weights, self.residuals()])[:, None, :]
        moments = (members @ both.reshape(len(both), -1)).reshape(mesh.inner, corners, -1)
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
        averaging = _rows(vertex[:, None], share[:, None], len(mesh.p)).T

        def mean(each: np.ndarray) -> np.ndarray:
            return (averaging @ each.reshape(len(each), -1)).reshape(-1, *each.shape[1:])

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
    cell, _ = mesh.locate(X + 1e-9 * (0.5 - X))
    offsets = X - mesh.p[mesh.cells[cell, 0]]
    weights = np.einsum("nkd,nd->nk", mesh.gradients[cell], offsets)
    weights[:, 0] += 1
    return cell, weights


def _rows(columns: np.ndarray, values: np.ndarray, width: int) -> sparse.csr_array:
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return sparse.csr_array((values.ravel(), columns.ravel(), starts), (len(columns), width))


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
    rows = _rows(np.c_[own, far], np.c_[weights, -np.ones(len(far))], count)
    intervals = count ** (1 / mesh.dimensions) - 1
    return (rows.T @ rows).toarray() * intervals**4 / mesh.inner


def leave_one_out(mesh: Mesh, X: np.ndarray, Y: np.ndarray, smoothings: np.ndarray) -> np.ndarray:
    """Return the mean error of a fixed mesh on each point left out, for each smoothing.

    The fit is linear, so that error is the residual over 1 − leverage.
    """
    cell, weights = locate_inside(mesh, X)
    corners = mesh.cells[cell]
    design = _rows(corners, weights, len(mesh.p) - 1)
    normal = (design.T @ design).toarray() + 1e-10 * np.eye(design.shape[1])
    stiffness = bending(mesh)
    errors = []
    for smoothing in smoothings:
        inverse = linalg.inv(normal + smoothing * stiffness)
        blocks = inverse[corners[:, :, None], corners[:, None, :]]
        leverage = np.einsum("nk,nkl,nl->n", weights, blocks, weights)
        missed = np.linalg.norm(Y - design @ (inverse @ (design.T @ Y)), axis=1)
        errors.append(np.mean(missed / np.maximum(1 - leverage, 1e-9)))
    return np.array(errors)


@kernel
def _volume(vertices: np.ndarray, cell: np.ndarray, edges: np.ndarray) -> float:
    d = len(edges)
    for row in range(d):
        for axis in range(d):
            edges[row, axis] = vertices[cell[row + 1], axis] - vertices[cell[0], axis]
    volume = 1.0
    for axis in range(d):
        pivot = axis
        for row in range(axis + 1, d):
            if abs(edges[row, axis]) > abs(edges[pivot, axis]):
                pivot = row
        if edges[pivot, axis] == 0:
            return 0.0
        if pivot != axis:
            volume = -volume
            for k in range(d):
                edges[axis, k], edges[pivot, k] = edges[pivot, k], edges[axis, k]
        volume *= edges[axis, axis]
        for row in range(axis + 1, d):
            factor = edges[row, axis] / edges[axis, axis]
            for k in range(axis, d):
                edges[row, k] -= factor * edges[axis, k]
    return volume


@kernel
def _move(
    vertices: np.ndarray,
    goal: np.ndarray,
    cells: np.ndarray,
    stars: np.ndarray,
    star_starts: np.ndarray,
    first_volumes: np.ndarray,
) -> None:
    """Move each vertex in turn towards its goal, as far as leaves its cells half their volume.

    A volume is linear in one vertex, so no cell is flat on the way, and the map stays a bijection.
    """
    d = vertices.shape[1]
    edges, start = np.empty((d, d)), np.empty(d)
    for vertex in range(len(vertices)):
        share = 1.0
        for cell in stars[star_starts[vertex] : star_starts[vertex + 1]]:
            now = _volume(vertices, cells[cell], edges) / first_volumes[cell]
            for axis in range(d):
                start[axis], vertices[vertex, axis] = vertices[vertex, axis], goal[vertex, axis]
            then = _volume(vertices, cells[cell], edges) / first_volumes[cell]
            for axis in range(d):
                vertices[vertex, axis] = start[axis]
            least = min(now, max(now / 2, _LEAST_VOLUME))
            if then < least:
                share = min(share, (now - least) / (now - then))
        for axis in range(d):
            vertices[vertex, axis] += share * (goal[vertex, axis] - vertices[vertex, axis])
