"""Find straight shadow edges and seams that cross the frame, even over a cluttered background.

The light changes by the same factor all along such an edge, whatever lies under it. The edge of
an object seldom does.
"""

from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import ndimage

from coopcut._shared.progress import Monitor

_CANDIDATES = 24
_VOTING_SIDE = 160
_REACH = 24
_SMALLEST_STEP = 0.04


@dataclass(frozen=True)
class Edge:
    """Log light rises by `step` across the line normal·(row, column) = offset, over `width`."""

    angle: float
    offset: float
    step: float = 0.0
    width: float = 0.0

    @property
    def normal(self) -> np.ndarray:
        return np.array([np.cos(self.angle), np.sin(self.angle)])

    def distances(self, shape: tuple[int, ...]) -> np.ndarray:
        down = (np.arange(shape[0]) * self.normal[0] - self.offset).astype(np.float32)
        return down[:, None] + (np.arange(shape[1]) * self.normal[1]).astype(np.float32)

    def level(self, distances: np.ndarray) -> np.ndarray:
        """Return log light, which is 0 on the lit side. Light itself is linear in a penumbra."""
        lit = np.clip(distances / max(self.width, 1e-4) + 0.5, 0, 1)
        dark = float(np.exp(-self.step))
        return np.log(dark + (1 - dark) * lit)

    def points(self, shape: tuple[int, ...], margin: float, count: int = 240) -> np.ndarray:
        """Return (n, 2) points on the line, at least `margin` inside the frame on both sides."""
        along = np.array([-self.normal[1], self.normal[0]])
        span = np.hypot(shape[0], shape[1])
        points = self.offset * self.normal + np.linspace(-span, span, 2000)[:, None] * along
        room = margin * np.abs(self.normal)
        points = points[((points >= room) & (points <= np.subtract(shape, 1) - room)).all(axis=1)]
        return np.linspace(points[0], points[-1], count) if len(points) > 1 else points[:0]

    def through(self, start: np.ndarray, end: np.ndarray) -> "Edge":
        angle = float(np.arctan2(end[0] - start[0], -(end[1] - start[1])) + np.pi)
        return replace(self, angle=angle, offset=float(start @ [np.cos(angle), np.sin(angle)]))


def find_edges(
    level: np.ndarray,
    image: np.ndarray,
    background: np.ndarray,
    objects: np.ndarray,
    monitor: Monitor,
) -> list[Edge]:
    """Return the edges in `level`, which is the log brightness of `image`, and NaN where dark."""
    edges: list[Edge] = []
    level = level.copy()
    for candidate in _candidates(level):
        monitor.check()
        if edge := _measure(candidate, level, image):
            edges.append(edge)
            level -= edge.level(edge.distances(level.shape))
    doubtful = _sides_of_bars(edges, level.shape) | _sides_of_objects(
        edges, level, background, objects
    )
    return [edge for edge in edges if edge not in doubtful]


def _candidates(level: np.ndarray) -> list[Edge]:
    """Return the lines along which the most of the gradient points one way: a Hough transform."""
    factor = max(1, round(max(level.shape) / _VOTING_SIDE))
    rows, columns = np.array(level.shape) // factor
    if min(rows, columns) < 8:
        return []
    small = level[: rows * factor, : columns * factor].reshape(rows, factor, columns, factor)
    down, across = (np.nan_to_num(ndimage.sobel(small.mean(axis=(1, 3)), axis)) for axis in (0, 1))
    row, column = np.nonzero(np.hypot(down, across) > 3 * _SMALLEST_STEP)
    down, across = down[row, column], across[row, column]
    turn = np.rint(np.degrees(np.arctan2(across, down))).astype(int)
    turns = (turn[:, None] + np.arange(-12, 13)) % 360
    radius = int(np.hypot(rows, columns)) + 1
    cos, sin = np.cos(np.radians(np.arange(360))), np.sin(np.radians(np.arange(360)))
    offsets = np.rint(row[:, None] * cos[turns] + column[:, None] * sin[turns]).astype(int)
    strength = np.repeat(np.minimum(np.hypot(down, across), 1.5) ** 0.5, turns.shape[1])
    votes = np.bincount((turns * 2 * radius + offsets + radius).ravel(), strength, 720 * radius)
    votes = ndimage.uniform_filter1d(votes.reshape(360, -1).astype(float), 2, axis=1)
    peaks = np.argwhere((votes == ndimage.maximum_filter(votes, (9, 7), mode="wrap")) & (votes > 4))
    strongest = peaks[np.argsort(-votes[tuple(peaks.T)], kind="stable")[:_CANDIDATES]]
    return [
        Edge(
            np.radians(turn),
            (place - radius - 0.5) * factor + (factor - 1) / 2 * (cos[turn] + sin[turn]),
        )
        for turn, place in strongest
    ]


def _beside(values: np.ndarray, points: np.ndarray, edge: Edge, gaps: np.ndarray) -> np.ndarray:
    """Return (points, gaps): the values at these signed distances from the line."""
    places = points.T[:, :, None] + edge.normal[:, None, None] * gaps
    return ndimage.map_coordinates(values, places, np.float32, order=1, mode="nearest")


def _measure(edge: Edge, level: np.ndarray, image: np.ndarray) -> Edge | None:
    """Return the edge placed exactly, or None if the light does not step evenly along it."""
    unit = max(1.0, max(level.shape) / (4 * _VOTING_SIDE))
    points = edge.points(level.shape, 3 * unit)
    if len(points) == 0 or np.linalg.norm(points[-1] - points[0]) < 0.4 * min(level.shape):
        return None
    gaps = unit * np.arange(-_REACH, _REACH + 1)
    strip = _beside(level, points, edge, gaps)
    rises = np.nan_to_num(strip[:, 3:] - strip[:, :-3])
    rises = np.tanh(rises / max(np.quantile(rises[:, _REACH - 8 : _REACH + 5], 0.9), 0.01))
    ends = np.mgrid[-10:11, -10:11].reshape(2, -1)
    paths = np.rint(np.linspace(ends[0], ends[1], len(points))).astype(int) + _REACH - 2
    first, last = ends[:, np.take_along_axis(rises, paths, axis=1).sum(axis=0).argmax()] - 0.5
    edge = edge.through(*(points[[0, -1]] + np.outer([first, last], unit * edge.normal)))

    strip = _beside(level, edge.points(level.shape, 3 * unit), edge, gaps)
    steps = np.ma.masked_invalid(strip[:, _REACH:] - strip[:, _REACH::-1])
    if steps[:, 2].count() < len(points) / 2:
        return None
    # The step grows with the gap across the line, until the gap spans the whole penumbra.
    growth = np.ma.median(steps, axis=0).filled(0)
    gap = next((k for k in range(2, _REACH) if growth[k + 1] <= (1 + 0.3 / k) * growth[k]), 0)
    step = float(growth[gap])
    if step < _SMALLEST_STEP or _agreement(steps[:, gap].compressed(), step).mean() < 0.4:
        return None
    edge = _polished(replace(edge, step=step), level, (gap + 0.5) * unit, unit)
    return _confirmed(edge, level, image, 0.6 * edge.width + 1.2 * unit)


def _confirmed(edge: Edge, level: np.ndarray, image: np.ndarray, gap: float) -> Edge | None:
    """Measure the step just beside the line. It must hold all along it, and in every channel."""
    points, sides = edge.points(level.shape, gap), np.array([-gap, gap])
    rises = np.diff(_beside(level, points, edge, sides))[:, 0]
    points, rises = points[np.isfinite(rises)], rises[np.isfinite(rises)]
    if len(rises) < 100:
        return None
    step = float(np.median(rises))
    agrees = _agreement(rises, step)
    everywhere = min(part.mean() for part in np.array_split(agrees, 6)) > 0.3
    if step < _SMALLEST_STEP or agrees.mean() < 0.75 or not everywhere:
        return None
    for channel in np.moveaxis(image, -1, 0):
        dark, lit = _beside(channel, points, edge, sides).T
        shown = (dark > 0) & (lit > 0)
        if shown.any() and abs(np.median(np.log(lit[shown] / dark[shown])) - step) > 0.3 * step:
            return None
    return replace(edge, step=step)


def _agreement(rises: np.ndarray, step: float) -> np.ndarray:
    """Return where the light rises by about `step`, once texture is averaged out along the line."""
    return np.abs(ndimage.median_filter(rises, 15) - step) < 0.25 * step


def _polished(edge: Edge, level: np.ndarray, gap: float, unit: float) -> Edge:
    """Fit the line's ends and width to the pixels on it, so that no sliver is left behind."""
    pixels = np.argwhere(np.abs(edge.distances(level.shape)) < gap - unit)
    pixels = pixels[np.random.default_rng(0).permutation(len(pixels))[:3000]]
    distances = pixels @ edge.normal - edge.offset
    feet = pixels - distances[:, None] * edge.normal
    dark, lit = _beside(level, feet, edge, np.array([-gap, gap])).T
    even = np.abs(lit - dark - edge.step) < 0.3 * edge.step
    seen = level[tuple(pixels.T)] - (lit + dark + edge.step) / 2
    even &= np.isfinite(seen)
    start, end = edge.points(level.shape, 0, 2)
    along = (feet[even] - start) @ (end - start) / np.sum((end - start) ** 2)
    seen, distances = seen[even], distances[even]

    def misfit(first: float, last: float, width: float) -> float:
        expected = replace(edge, width=width).level(distances - first - (last - first) * along)
        return float(np.minimum(np.abs(seen - expected), edge.step).sum())

    best = np.array([0.0, 0.0, gap / 2])
    moves = np.mgrid[-1:2, -1:2, -1:2].reshape(3, -1).T * [1, 1, 2]
    moves = moves[np.argsort(np.abs(moves).sum(axis=1), kind="stable")]
    for size in np.geomspace(gap / 3, 0.02, 14):
        trials = np.maximum(best + size * moves, [-gap, -gap, 0])
        best = min(trials, key=lambda trial: misfit(*trial))
    placed = edge.through(start + best[0] * edge.normal, end + best[1] * edge.normal)
    return replace(placed, width=float(best[2]))


def _sides_of_bars(edges: list[Edge], shape: tuple[int, ...]) -> set[Edge]:
    """Return pairs of close, opposed edges. A stem or a fibre is likelier than so thin a shadow."""
    return {
        edge
        for one, other in combinations(edges, 2)
        if one.normal @ other.normal < -0.9
        and np.prod(gaps := one.points(shape, 0, 2) @ other.normal - other.offset) > 0
        and np.abs(gaps).mean() < 0.1 * max(shape)
        for edge in (one, other)
    }


def _sides_of_objects(
    edges: list[Edge], level: np.ndarray, background: np.ndarray, objects: np.ndarray
) -> set[Edge]:
    """Return the edges around a region that has only object strokes, and looks like them."""
    if not edges or not objects.any():
        return set()
    region = sum((edge.distances(level.shape) > 0) << bit for bit, edge in enumerate(edges))
    region, usable = np.asarray(region), np.isfinite(level)
    regions, doubtful = set(np.unique(region[::4, ::4])), set()
    for code in set(np.unique(region[objects & usable])) - set(np.unique(region[background])):
        inside = (region == code) & usable
        contrast = abs(np.median(level[inside & objects]) - np.median(level[inside]))
        around = (edge for bit, edge in enumerate(edges) if code ^ (1 << bit) in regions)
        doubtful |= {edge for edge in around if contrast < 0.25 * edge.step}
    return doubtful
