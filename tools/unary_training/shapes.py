"""Blobs, rods and branching tubes, drawn into planes of signed distance in 2-D or 3-D."""

import numba
import numpy as np

f32 = np.float32
FAR = -1e3
HARMONICS = 6
compiled = numba.njit(cache=True, fastmath=True)


class Layer:
    """Objects drawn on one another. Each pixel belongs to the one that it lies deepest in.

    `depth` is the distance inside that object, and `rival` that inside the next deepest.
    `label`, `strength` and `radius` describe the deepest.
    """

    def __init__(self, studio, margin=3.0):
        self.studio, self.margin = studio, margin
        self.depth, self.rival = np.full((2, *studio.shape), FAR, f32)
        self.strength, self.radius = np.ones((2, *studio.shape), f32)
        self.label = np.zeros(studio.shape, np.int32)

    @property
    def _planes(self):
        return self.depth, self.rival, self.strength, self.radius, self.label

    @property
    def coverage(self):
        """The share of each pixel that is covered, which is partial for a hair."""
        return np.minimum((self.depth + 0.5).clip(0, 1), 2 * self.radius)

    @property
    def bulge(self):
        """The thickness of a round body: 1 along its middle and 0 at its rim."""
        from_middle = 1 - ((self.depth + 0.5) / (self.radius + 0.5)).clip(0, 1)
        return np.sqrt(1 - from_middle * from_middle)

    def mask(self, growth=0.0):
        return self.depth + np.maximum(0.6 - self.radius, 0) > -growth

    def add_blob(self, centre, radius, label=1, strength=1.0, stretch=0.4, wobble=None, power=None):
        studio, rng = self.studio, self.studio.rng
        wobble = studio.pick(0.02, 0.06, 0.12, 0.22) if wobble is None else wobble
        power = studio.pick(2.0, 2.0, 2.0, 2.0, 1.2, 4.0, 12.0) if power is None else power
        waves = rng.normal(0, wobble, (HARMONICS, 2)) / np.arange(2, HARMONICS + 2)[:, None] ** 0.9
        length = np.exp(rng.normal(0, stretch))
        radii = radius * np.array([np.exp(rng.normal(0, 0.3)), length, 1 / length])
        pose = rng.uniform(0, 2 * np.pi), *rng.normal(0, 0.3, 2)
        look = label, float(strength), studio.slice_gap, self.margin
        _draw_blob(self._planes, np.asarray(centre, float), radii, pose, waves, power, *look)

    def add_tubes(self, segments):
        """Draw rows of (start, end, radius, strength, label), as `grow` gives them."""
        _draw_tubes(self._planes, segments, self.studio.slice_gap, self.margin)

    def warp(self, reach, grain):
        planes = self.studio.warp(self._planes, reach, grain)
        self.depth, self.rival, self.strength, self.radius, self.label = planes


def grow(
    studio,
    starts,
    radius,
    length,
    *,
    branching=0.0,
    bend=0.02,
    jag=0.0,
    taper=1.0,
    fade=0.0,
    headings=None,
    labels=1,
    variety=0.25,
):
    """Return the segments of trees that grow from some places.

    A stem has about `branching` branches, ends at `taper` times its radius, and turns by `bend`
    radians a pixel. With `fade`, a thin branch is fainter than the stem.
    """
    rng, count = studio.rng, len(starts)
    stems = np.empty((count, 8))
    stems[:, :3] = starts
    stems[:, 3] = rng.uniform(0, 2 * np.pi, count) if headings is None else headings
    stems[:, 4] = rng.normal(0, 0.4, count) * studio.is_volume
    stems[:, 5] = radius * rng.uniform(1 - 1.5 * variety, 1 + variety / 2, count)
    stems[:, 6] = length * rng.uniform(1 - 1.5 * variety, 1 + variety, count)
    stems[:, 7] = labels
    habit = branching / length, bend, jag, taper, fade, radius, variety
    seed, side = int(rng.integers(2**31)), float(studio.side)
    return _grow(seed, stems, *map(float, habit), side, float(studio.is_volume))


def scatter(candidates, headings, half_length, spacing):
    """Return which of some rods, taken in turn, keep `spacing` from those accepted before."""
    along = np.c_[np.zeros(len(headings)), np.sin(headings), np.cos(headings)]
    return _scatter(candidates, along * half_length[:, None], spacing)


@compiled
def _scatter(centres, halves, spacing):
    kept, count = np.empty(len(centres), np.int64), 0
    reach = np.sqrt((halves**2).sum(axis=1))
    for new in range(len(centres)):
        is_free = True
        for old in kept[:count]:
            dz, dy = centres[new, 0] - centres[old, 0], centres[new, 1] - centres[old, 1]
            dx = centres[new, 2] - centres[old, 2]
            if dz * dz + dy * dy + dx * dx > (reach[new] + reach[old] + spacing) ** 2:
                continue
            for a in (-1.0, -0.66, -0.33, 0.0, 0.33, 0.66, 1.0):
                for b in (-1.0, -0.66, -0.33, 0.0, 0.33, 0.66, 1.0):
                    y = dy + a * halves[new, 1] - b * halves[old, 1]
                    x = dx + a * halves[new, 2] - b * halves[old, 2]
                    is_free &= dz * dz + y * y + x * x > spacing * spacing
            if not is_free:
                break
        if is_free:
            kept[count] = new
            count += 1
    return kept[:count]


@compiled
def _grow(seed, stems, rate, bend, jag, taper, fade, widest, variety, side, is_volume):
    np.random.seed(seed)  # noqa: NPY002 (numba has a generator of its own)
    normal, uniform = np.random.normal, np.random.uniform
    queue, segments = np.empty((len(stems) + 300, 8)), np.empty((12_000, 9))
    queue[: len(stems)] = stems
    taken, queued, count = 0, len(stems), 0
    while taken < queued:
        z, y, x, heading, pitch, radius, length, label = queue[taken]
        taken += 1
        step = min(max(3.0, radius), length)
        steps, curve = int(length / step + 0.5), normal(0, bend)
        swell, shade = 0.0, uniform(1 - variety, 1)
        for index in range(min(steps, len(segments) - count)):
            curve = 0.85 * curve + normal(0, 0.5 * bend)
            swell = 0.9 * swell + normal(0, 0.12 * variety + 0.25 * jag)
            heading += curve * step
            pitch = 0.97 * pitch + normal(0, bend * step) * is_volume
            angle = heading + normal(0, jag + 1e-9)
            here = max(radius * taper ** (index / steps) * np.exp(swell), 0.35)
            segments[count, :3] = z, y, x
            z += step * np.sin(pitch)
            y += step * np.cos(pitch) * np.sin(angle)
            x += step * np.cos(pitch) * np.cos(angle)
            strength = shade * (1 - fade + fade * min(here / widest, 1.0))
            segments[count, 3:] = z, y, x, here, strength, label
            count += 1
            if min(y, x) < -0.2 * side or max(y, x) > 1.2 * side:
                break
            if uniform(0, 1) < rate * step and queued < len(queue) and length > 14:
                turn = uniform(0.4, 1.4) * np.sign(normal(0, 1))
                rise = pitch + normal(0, 0.6) * is_volume
                size = here * uniform(0.4, 0.9), length * uniform(0.2, 0.65)
                queue[queued] = z, y, x, heading + turn, rise, size[0], size[1], label
                heading -= 0.15 * turn * (bend > 0)
                queued += 1
    return segments[:count]


@compiled
def _claim(planes, at, inside, shade, size, label):
    depth, rival, strength, radius, labels = planes
    if inside > depth[at]:
        if label != labels[at]:
            rival[at] = depth[at]
        depth[at], strength[at], radius[at], labels[at] = inside, shade, size, label
    elif label != labels[at] and inside > rival[at]:
        rival[at] = inside


@compiled
def _span(low, high, size):
    return range(max(int(np.ceil(low)), 0), min(int(np.floor(high)) + 1, size))


@compiled
def _draw_tubes(planes, segments, gap, margin):
    depth = planes[0]
    for z0, y0, x0, z1, y1, x1, size, shade, label in segments:
        dz, dy, dx, reach = z1 - z0, y1 - y0, x1 - x0, size + margin + gap / 3
        square = dz * dz + dy * dy + dx * dx + 1e-9
        for z in _span((min(z0, z1) - reach) / gap, (max(z0, z1) + reach) / gap, len(depth)):
            for y in _span(min(y0, y1) - reach, max(y0, y1) + reach, depth.shape[1]):
                for x in _span(min(x0, x1) - reach, max(x0, x1) + reach, depth.shape[2]):
                    w, v, u = z * gap - z0, y - y0, x - x0
                    t = min(max((w * dz + v * dy + u * dx) / square, 0.0), 1.0)
                    # A slice has a thickness, so a tube between two slices shows in the nearer.
                    w = max(abs(w - t * dz) - (gap - 1) / 2, 0.0)
                    inside = size - np.sqrt(w * w + (v - t * dy) ** 2 + (u - t * dx) ** 2)
                    at = z, y, x
                    _claim(planes, at, inside, shade, size, label)


@compiled
def _draw_blob(planes, centre, radii, pose, waves, power, label, shade, gap, rim):
    depth, rival = planes[:2]
    cosine, sine, size = np.cos(pose[0]), np.sin(pose[0]), min(radii[1], radii[2])
    swell = np.exp(min(np.sqrt((waves**2).sum(axis=1)).sum(), 0.7))
    reach = max(radii[1], radii[2]) * swell * (1.42 if power > 2 else 1) + rim
    height = radii[0] * swell + rim
    for z in _span((centre[0] - height) / gap, (centre[0] + height) / gap, len(depth)):
        dz = z * gap - centre[0]
        middle_y, middle_x, w = centre[1] + pose[1] * dz, centre[2] + pose[2] * dz, dz / radii[0]
        for y in _span(middle_y - reach, middle_y + reach, depth.shape[1]):
            for x in _span(middle_x - reach, middle_x + reach, depth.shape[2]):
                at_most = reach - rim - np.sqrt((y - middle_y) ** 2 + (x - middle_x) ** 2)
                if at_most < max(rival[z, y, x], -rim):
                    continue
                v = (cosine * (y - middle_y) + sine * (x - middle_x)) / radii[1]
                u = (cosine * (x - middle_x) - sine * (y - middle_y)) / radii[2]
                flat = np.sqrt(u * u + v * v) + 1e-6
                turn = complex(u / flat, v / flat)
                wave, wobble = turn, 0.0
                for k in range(HARMONICS):
                    wave *= turn
                    wobble += waves[k, 0] * wave.real + waves[k, 1] * wave.imag
                out = flat if power == 2 else (abs(u) ** power + abs(v) ** power) ** (1 / power)
                out = np.sqrt((out * np.exp(-wobble)) ** 2 + w * w)
                slope = np.sqrt((v / radii[1]) ** 2 + (u / radii[2]) ** 2) / flat
                inside = (1 - out) / max(slope, 0.5 / reach)
                _claim(planes, (z, y, x), inside, shade, size, label)
