"""Simulated strokes in many hands, so that the fusion depends on no one way of painting."""

import numpy as np
from fusion.scenes import mottle
from scipy import ndimage
from skimage import measure, morphology

distance = ndimage.distance_transform_edt


def walk(rng, allowed, start, length, bend):
    """A curve through a start point that turns away from where it may not go."""
    path = np.zeros(allowed.shape, bool)
    path[tuple(start)] = True
    first = rng.uniform(0, 2 * np.pi)
    for angle in (first, first + np.pi):
        place = np.array(start, float)
        for _ in range(int(length / 2)):
            for turn in (rng.normal(0, bend), 0.4, -0.4, 0.9, -0.9):
                ahead = place + np.array([np.sin(angle + turn), np.cos(angle + turn)])
                y, x = int(ahead[0] + 0.5), int(ahead[1] + 0.5)
                if 0 <= y < path.shape[0] and 0 <= x < path.shape[1] and allowed[y, x]:
                    place, angle, path[y, x] = ahead, angle + turn, True
                    break
            else:
                break
    return path


def curves(rng, allowed, preference, count, length, bend):
    paths = np.zeros(allowed.shape, bool)
    chances = np.cumsum(preference * allowed, dtype=float)
    for _ in range(count if chances[-1] else 0):
        start = np.unravel_index(np.searchsorted(chances, rng.random() * chances[-1]), paths.shape)
        paths |= walk(rng, allowed, start, length * rng.uniform(0.5, 1.5), bend)
    return paths


def widen(paths, radius):
    return distance(~paths) <= radius if paths.any() and radius >= 1 else paths


def paint_slice(rng, truth, clear):
    """Return strokes for one slice. `clear` is where background strokes may go."""
    side = np.sqrt(truth.size)
    inside, outside = (
        distance(truth),
        distance(~truth) if truth.any() else np.full(truth.shape, side),
    )
    bend, brush = rng.choice([0, 0.03, 0.1]), rng.choice([0, 1, 1.5, 2, 3]) * max(side / 350, 0.7)
    dabs = rng.random() < 0.15
    own = np.zeros(truth.shape, bool)
    pieces = measure.label(truth)
    sizes = np.bincount(pieces.ravel())
    sizes[0] = 0
    for piece in np.flatnonzero(sizes > 0.08 * sizes.sum())[:6]:
        depth = inside * (pieces == piece)
        allowed = depth >= min(depth.max() * rng.uniform(0.2, 0.6), side / 30)
        length = 2 if dabs else np.sqrt(sizes[piece]) * rng.choice([0.5, 1, 2])
        own |= curves(rng, allowed, depth**3, rng.choice([1, 1, 2, 4]), length, bend)
    if truth.any() and rng.random() < 0.15:
        skeleton = morphology.skeletonize(truth)
        own |= skeleton & widen(curves(rng, skeleton, inside, 4, 0, 0), side / 8)

    margin = min(rng.uniform(0.02, 0.15) * side, np.quantile(outside[clear], 0.5))
    allowed = clear & (outside >= margin)
    style = rng.choice(["lines", "lines", "lines", "near", "thick", "frame", "loop", "edge"])
    rest_brush = side * rng.uniform(0.015, 0.05) if style == "thick" else brush + dabs
    if style == "loop" and truth.any():
        rest = np.abs(distance(~morphology.convex_hull_image(truth)) - margin / 2) < 0.8
    elif style in ("frame", "edge"):
        inset, rest = int(side * rng.uniform(0, 0.05)), np.zeros(truth.shape, bool)
        for turns in range(4) if style == "frame" else rng.integers(0, 4, 2):
            np.rot90(rest, turns)[inset, inset : -1 - inset] = True
    else:
        preference = 1 / (1 + outside) ** 2 if style == "near" else np.ones(truth.shape)
        length = 2 if dabs else side * (0.9 if style == "thick" else rng.choice([0.2, 0.4, 0.8]))
        rest = curves(rng, allowed, preference, rng.choice([1, 2, 3, 3, 4, 6]), length, bend)
    if not (rest & clear).any():
        rest = curves(rng, allowed, allowed, 2, side / 3, bend)

    if truth.any() and rng.random() < 0.3:
        # Corrections: short strokes on either side of the outline.
        count = rng.choice([1, 3, 8])
        own |= curves(rng, inside >= min(2, inside.max()), 1 / (1 + inside), count, side / 12, bend)
        rest |= curves(rng, clear & (outside > 3), 1 / (1 + outside) ** 2, count, side / 8, bend)
    rest = widen(rest, rest_brush) & clear & (outside > min(2, margin / 2))
    # A brush is often wider than a thin object.
    spills = inside.max() < 4 and rng.random() < 0.4
    return np.where(widen(own, min(brush, 2) if spills else brush) & (truth | spills), 2, rest)


def paint(rng, truth):
    """Return strokes for a truth of 0, 128 and 255. A volume gets them on a few slices."""
    if truth.ndim == 2:
        return paint_slice(rng, truth == 255, truth == 0).astype(np.uint8)
    strokes = np.zeros(truth.shape, np.uint8)
    for _ in range(rng.choice([1, 1, 2, 3, 5])):
        axis = rng.choice([0, 0, 0, 1, 2])
        slices = np.moveaxis(truth, axis, 0)
        areas = (slices == 255).sum(axis=(1, 2)).astype(float) ** 3
        index = rng.choice(len(slices), p=areas / areas.sum())
        if (slices[index] == 0).any():
            painted = paint_slice(rng, slices[index] == 255, slices[index] == 0)
            np.copyto(np.moveaxis(strokes, axis, 0)[index], painted, "unsafe", painted > 0)
    return strokes


def paint_closely(rng, truth):
    """Return a scribble that fills much of the object, and a loop or strokes close round it."""
    inside, outside = distance(truth == 255), distance(truth == 0)
    size = np.sqrt((truth == 255).sum())
    margin = min(size * rng.uniform(0.04, 0.2), inside.max() * 0.7)
    own = curves(
        rng, inside >= margin, inside, rng.choice([1, 2, 4]), size * rng.uniform(1, 3), 0.1
    )
    gap = 2 + size * rng.uniform(0.04, 0.3)
    wobble = 1 + 0.25 * mottle(rng, truth.shape, 20).clip(-2, 2)
    rest = morphology.skeletonize(np.abs(outside - gap * wobble) < 1.2)
    if rng.random() < 0.5:
        rest &= mottle(rng, truth.shape, size / 3 + 2) > -0.5
    if rng.random() < 0.4:
        rest |= curves(rng, outside > gap, 1 / (1 + outside), 3, 2 * size, 0.05)
    brush = rng.choice([1, 1.5, 2])
    return np.where(widen(own, brush), 2, widen(rest, brush) & (truth == 0)).astype(np.uint8)


def paint_along(rng, truth, strong):
    """Return loose strokes along some strong vessels, and others that avoid those."""
    skeleton, clear = morphology.skeletonize(strong), distance(~strong) > 5
    own = skeleton & (mottle(rng, truth.shape, 25) > rng.uniform(-1, 0.7))
    own = np.roll(own, rng.integers(-1, 2, 2), axis=(0, 1))
    allowed = clear & (distance(truth == 0) > rng.choice([0, 2]))
    rest = curves(rng, allowed, allowed, rng.integers(3, 12), 60, 0.05)
    brush = rng.choice([1, 1.5])
    return np.where(widen(own, brush), 2, widen(rest, brush)).astype(np.uint8)
