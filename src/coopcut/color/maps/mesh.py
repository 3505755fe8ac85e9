"""A piecewise-linear bijection of the whole space, held as one mesh with two sets of vertices."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product
from typing import Self

import numpy as np

from coopcut._numerics.kernels import kernel

# A point this far outside a cell, in barycentric units, still belongs to it.
_ROUNDING = 1e-14
_LONGEST_WALK = 200


@dataclass(frozen=True, eq=False)
class Mesh:
    """The map that sends the vertices `p` to `q`, and is affine on each cell.

    The last vertex is the centre c. The first `inner` cells are simplices. Each other cell joins
    c to a facet of the boundary, and stands for the part of that cone beyond the facet:

        f(c + t·(b − c)) = c′ + t·(f(b) − c′)    for b on the boundary and t ≥ 1.

    The map is a bijection when no cell changes orientation and the cones wind once around c′.
    """

    p: np.ndarray
    q: np.ndarray
    cells: np.ndarray
    neighbors: np.ndarray  # neighbors[j, k] lies across the face of cell j opposite its vertex k.
    inner: int

    @classmethod
    def of(cls, vertices: np.ndarray, simplices: np.ndarray) -> Self:
        """Return the identity on a triangulation of a convex region."""
        simplex, corner = np.nonzero(_neighbors(simplices) < 0)
        cones = simplices[simplex]
        cones[np.arange(len(cones)), corner] = len(vertices)
        cells = np.vstack([simplices, cones])
        p = np.vstack([vertices, vertices.mean(axis=0)])
        return cls(p, p.copy(), cells, _neighbors(cells), len(simplices))

    @classmethod
    def grid(cls, size: int, dimensions: int) -> Self:
        """Return the identity on the unit cube, with each grid cube cut into d! simplices."""
        strides = size ** np.arange(dimensions)[::-1]
        origins = np.array(list(product(range(size - 1), repeat=dimensions))) @ strides
        paths = np.array([np.cumsum([0, *order]) for order in permutations(strides)])
        vertices = np.array(list(product(np.linspace(0, 1, size), repeat=dimensions)))
        return cls.of(vertices, (origins[:, None, None] + paths).reshape(-1, dimensions + 1))

    @classmethod
    def affine(cls, matrix: np.ndarray, offset: np.ndarray) -> Self:
        """Return x ↦ x @ matrix + offset."""
        d = len(matrix)
        mesh = cls.of(np.vstack([np.zeros(d), np.eye(d)]), np.arange(d + 1)[None])
        return replace(mesh, q=mesh.p @ matrix + offset)

    @classmethod
    def from_arrays(cls, p: np.ndarray, q: np.ndarray, simplices: np.ndarray) -> Self:
        mesh = replace(cls.of(p[:-1], simplices), p=p, q=q)
        if p.shape != q.shape or not mesh.is_bijection():
            raise ValueError("the mesh is folded")
        return mesh

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {"p": self.p, "q": self.q, "simplices": self.cells[: self.inner]}

    @property
    def dimensions(self) -> int:
        return self.p.shape[1]

    @cached_property
    def inverse(self) -> "Mesh":
        return replace(self, p=self.q, q=self.p)

    def volumes(self, vertices: np.ndarray) -> np.ndarray:
        """Return d! times the signed volume of each cell, with its corners at `vertices`."""
        corners = vertices[self.cells]
        return np.linalg.det(corners[:, 1:] - corners[:, :1])

    def is_bijection(self) -> bool:
        signs = np.sign(self.volumes(self.p)) * np.sign(self.volumes(self.q))
        return abs(signs.sum()) == len(signs) and self.winds_once(self.q)

    def rounding_error(self) -> float:
        """Return the worst error of a round trip, from points in each cell and far up each cone."""
        shares = np.random.default_rng(0).dirichlet(np.ones(self.dimensions + 1), 4)
        errors = []
        for there, back in ((self, self.inverse), (self.inverse, self)):
            points = shares @ there.p[self.cells]
            points[self.inner :] += 20 * (points[self.inner :] - there.p[-1])
            points = points.reshape(-1, self.dimensions)
            errors.append(np.abs(back(there(points)) - points).max())
        return float(max(errors))

    def winds_once(self, vertices: np.ndarray) -> bool:
        """Return whether a ray from the centre, in no special direction, lies in just one cone."""
        cones = self.cells[self.inner :]
        facets = cones[cones != len(vertices) - 1].reshape(len(cones), -1)
        ray = np.cos(np.arange(1.0, self.dimensions + 1)) * np.ptp(vertices, axis=0)
        shares = ray @ np.linalg.inv(vertices[facets] - vertices[-1])
        return bool((shares > 0).all(axis=1).sum() == 1)

    @cached_property
    def gradients(self) -> np.ndarray:
        """(cells, d + 1, d): the gradient of each barycentric coordinate."""
        corners = self.p[self.cells]
        others = np.linalg.inv(corners[:, 1:] - corners[:, :1]).transpose(0, 2, 1)
        return np.ascontiguousarray(np.hstack([-others.sum(axis=1, keepdims=True), others]))

    @cached_property
    def _walls(self) -> tuple[np.ndarray, ...]:
        # A cone's points lie beyond its facet, where the centre's coordinate is negative.
        sides = np.where(self.cells == len(self.p) - 1, -1.0, 1.0)
        return self.p[self.cells[:, 0]], self.gradients, sides, self.neighbors

    @cached_property
    def _starts(self) -> tuple[np.ndarray, np.ndarray, int, np.ndarray]:
        """A coarse grid that names a cell near each place, so that walks are short."""
        d = self.dimensions
        size = max(1, int(min(512 * self.inner, 32_768) ** (1 / d)))
        low, step = self.p.min(axis=0), np.ptp(self.p, axis=0) / size
        centres = low + (np.indices((size,) * d).reshape(d, -1).T + 0.5) * step
        return low, 1 / step, size, self.locate(centres)[0]

    def locate(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each point's cell, and its barycentric coordinates there."""
        found = np.empty(len(points), np.int64)
        weights = np.empty((len(points), self.dimensions + 1))
        _locate(np.ascontiguousarray(points, float), *self._walls, found, weights)
        return found, weights

    def __call__(self, points: np.ndarray) -> np.ndarray:
        mapped = np.empty(points.shape)
        points = np.ascontiguousarray(points, float)
        # A tuple's length is part of its type, so the loops over axes are unrolled.
        axes = tuple(range(self.dimensions))
        _evaluate(points, axes, *self._walls, *self._starts, self.q[self.cells], mapped)
        return mapped


def _neighbors(cells: np.ndarray) -> np.ndarray:
    """Return the cell across each face, or −1 where there is none."""
    corners = cells.shape[1]
    faces = np.stack([np.delete(cells, corner, axis=1) for corner in range(corners)], axis=1)
    faces = np.sort(faces.reshape(-1, corners - 1), axis=1)
    order = np.lexsort(faces.T)
    shared = np.flatnonzero((faces[order[1:]] == faces[order[:-1]]).all(axis=1))
    across = np.full(len(faces), -1)
    across[order[shared]] = order[shared + 1] // corners
    across[order[shared + 1]] = order[shared] // corners
    return across.reshape(cells.shape)


@kernel
def _deepest_cell(
    point: np.ndarray, origins: np.ndarray, gradients: np.ndarray, sides: np.ndarray
) -> int:
    """Search every cell. A walk can go round in a circle, so this is how it is sure to end."""
    best, best_depth = 0, -np.inf
    for cell in range(len(origins)):
        depth = np.inf
        for corner in range(len(point) + 1):
            weight = 1.0 if corner == 0 else 0.0
            for axis in range(len(point)):
                weight += gradients[cell, corner, axis] * (point[axis] - origins[cell, axis])
            depth = min(depth, weight * sides[cell, corner])
        if depth > best_depth:
            best, best_depth = cell, depth
    return best


@kernel
def _locate(
    points: np.ndarray,
    origins: np.ndarray,
    gradients: np.ndarray,
    sides: np.ndarray,
    neighbors: np.ndarray,
    found: np.ndarray,
    weights: np.ndarray,
) -> None:
    d = points.shape[1]
    for i in range(len(points)):
        cell = 0
        for step in range(_LONGEST_WALK + 1):
            if step == _LONGEST_WALK:
                cell = _deepest_cell(points[i], origins, gradients, sides)
            found[i] = cell
            depth, way_out = -_ROUNDING, -1
            for corner in range(d + 1):
                weight = 1.0 if corner == 0 else 0.0
                for axis in range(d):
                    offset = points[i, axis] - origins[cell, axis]
                    weight += gradients[cell, corner, axis] * offset
                weights[i, corner] = weight
                if weight * sides[cell, corner] < depth:
                    depth, way_out = weight * sides[cell, corner], corner
            if way_out < 0:
                break
            cell = neighbors[cell, way_out]


@kernel
def _evaluate(
    points: np.ndarray,
    axes: tuple[int, ...],
    origins: np.ndarray,
    gradients: np.ndarray,
    sides: np.ndarray,
    neighbors: np.ndarray,
    low: np.ndarray,
    scale: np.ndarray,
    size: int,
    starts: np.ndarray,
    images: np.ndarray,
    mapped: np.ndarray,
) -> None:
    """Walk as `_locate` does, from a start that depends on the point alone, and interpolate."""
    d = len(axes)
    weights = np.empty(d + 1)
    for i in range(len(points)):
        place = 0
        for axis in range(d):
            along = (points[i, axis] - low[axis]) * scale[axis]
            place = place * size + (int(min(along, size - 1)) if along > 0 else 0)
        cell = starts[place]
        for step in range(_LONGEST_WALK + 1):
            if step == _LONGEST_WALK:
                cell = _deepest_cell(points[i], origins, gradients, sides)
            depth, way_out = -_ROUNDING, -1
            for corner in range(d + 1):
                weight = 1.0 if corner == 0 else 0.0
                for axis in range(d):
                    offset = points[i, axis] - origins[cell, axis]
                    weight += gradients[cell, corner, axis] * offset
                weights[corner] = weight
                if weight * sides[cell, corner] < depth:
                    depth, way_out = weight * sides[cell, corner], corner
            if way_out < 0 or step == _LONGEST_WALK:
                break
            cell = neighbors[cell, way_out]
        for axis in range(d):
            value = images[cell, 0, axis]
            for corner in range(1, d + 1):
                value += weights[corner] * (images[cell, corner, axis] - images[cell, 0, axis])
            mapped[i, axis] = value
