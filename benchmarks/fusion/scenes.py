"""Generated scenes whose truth is exact: bodies with thin limbs, among look-alikes."""

from itertools import pairwise

import numpy as np
from scipy import ndimage
from skimage import draw, transform


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def mottle(rng, shape, grain):
    """Smooth noise of unit deviation."""
    small = rng.normal(size=[max(2, int(side / grain / 2)) for side in shape])
    field = ndimage.gaussian_filter(transform.resize(small, shape, order=1), min(grain / 2, 2))
    return (field - field.mean()) / (field.std() + 1e-9)


def body(rng, shape, centre, radius):
    places = np.moveaxis(np.indices(shape, "f4"), 0, -1) - centre
    if rng.random() < 0.2:
        return (np.abs(places) < radius * rng.uniform(0.6, 1.4, len(shape))).all(axis=-1)
    turn = np.linalg.qr(rng.normal(size=(len(shape),) * 2))[0]
    reach = np.linalg.norm(places @ turn / rng.uniform(0.6, 1.5, len(shape)), axis=-1) / radius
    return reach < 1 + rng.choice([0, 0.1, 0.2]) * mottle(rng, shape, max(radius / 3, 1))


def limbs(rng, shape, centre, radius, count, widest=None):
    """Wandering, branching lines from the centre: some of one width, and some tapering."""
    side, ndim = max(shape), len(shape)
    bend, taper = rng.choice([0, 0.1, 0.25]), rng.choice([1, 1, 0.95])
    branching, width = rng.choice([0, 0, 0.1]), log_uniform(rng, 0.5, 1.2 + side / 130)
    if widest:
        bend, branching, width = 0.25, 0.12, widest
    widths = np.zeros(shape, "f4")
    growing = [(centre, rng.normal(size=ndim), width, 0) for _ in range(count)]
    while growing:
        place, heading, width, depth = growing.pop()
        if bend == 0 and rng.random() < 0.5:
            heading = np.where(np.abs(heading) == np.abs(heading).max(), heading, 0)
        path = [place]
        for _ in range(int(20 * (rng.uniform(0.12, 0.8) * 0.5**depth + radius / side))):
            heading = heading / np.linalg.norm(heading) + rng.normal(0, bend, ndim)
            place = place + heading * side / 20
            if (place < 0).any() or (place > np.array(shape) - 1).any():
                break
            path.append(place)
            if depth < 2 and rng.random() < branching:
                fork = heading + rng.normal(0, 0.8, ndim)
                growing.append((place, fork, width * taper ** len(path) * 0.8, depth + 1))
        for step, (start, stop) in enumerate(pairwise(path)):
            line = draw.line_nd(start, stop, endpoint=True)
            widths[line] = np.maximum(widths[line], max(width * taper**step, 0.5))
    if not widths.any():
        return widths > 0
    distance, nearest = ndimage.distance_transform_edt(widths == 0, return_indices=True)
    return distance <= widths[tuple(nearest)]


def creature(rng, shape, radius, limb_share):
    centre = rng.uniform(0.2, 0.8, len(shape)) * (np.array(shape) - 1)
    mask = body(rng, shape, centre, radius)
    if rng.random() < limb_share:
        mask |= limbs(rng, shape, centre, radius, rng.choice([1, 1, 2, 4, 6, 9]))
    return mask


def crop(rng, photos, shape):
    photo = photos[rng.integers(len(photos))]
    sides = (np.array(photo.shape[:2]) * rng.uniform(0.25, 1)).astype(int)
    top, left = rng.integers(0, np.array(photo.shape[:2]) - sides + 1)
    return transform.resize(photo[top : top + sides[0], left : left + sides[1]], shape, order=1)


def scene(rng, shape, photos):
    """Return an image (*shape, channel) and the mask of the objects that will be scribbled on."""
    side = min(shape[-2:])
    radius = side * log_uniform(rng, 0.04, 0.25)
    truth = creature(rng, shape, radius, 0.8)
    if rng.random() < 0.15:
        truth |= creature(rng, shape, radius, 0.5)
    others = np.zeros(shape, bool)
    for _ in range(rng.choice([0, 0, 1, 2, 6])):
        other = creature(rng, shape, radius * rng.uniform(0.3, 1), 0.2)
        other = np.roll(other, rng.integers(0, side, 2), axis=(-2, -1))
        if not (ndimage.binary_dilation(other, iterations=3 + side // 60) & truth).any():
            others |= other
    if rng.random() < 0.35:
        specks = ndimage.binary_dilation(rng.random(shape) < log_uniform(rng, 1e-4, 3e-3))
        others |= specks & ~ndimage.binary_dilation(truth, iterations=2)

    channels = rng.choice([1, 1, 2, 3, 3])
    on_photo = len(shape) == 2 and rng.random() < 0.45
    contrast = rng.normal(size=channels)
    contrast *= rng.uniform(0.25, 0.7) / np.linalg.norm(contrast)
    is_flat = not on_photo and rng.random() < 0.4

    def surface(colour, roughness):
        grain = log_uniform(rng, 1, side / 4)
        pattern = mottle(rng, shape, grain)[..., None] * rng.normal(1, 0.3, channels)
        return colour + (0 if is_flat else rng.uniform(0, roughness)) * pattern

    if on_photo:
        ground = crop(rng, photos, shape)[..., :channels] * rng.uniform(0.5, 1)
        usual = ground.mean(axis=(0, 1))
        paint = surface(usual + contrast, 0.05)
        if rng.random() < 0.4:
            pattern = crop(rng, photos, shape)[..., :channels]
            paint += 0.5 * (pattern - pattern.mean(axis=(0, 1)))
    else:
        ground, paint = surface(np.zeros(channels), 0.09), surface(contrast, 0.06)
    if not is_flat and rng.random() < 0.25:
        # Fluorescence: thin parts are dimmer than the body, and add to the ground.
        fullness = ndimage.uniform_filter((truth | others).astype("f4"), 9)[..., None]
        paint = ground + contrast * (0.55 + 0.45 * fullness)
    blur = rng.choice([0, 0, 0.5, 0.7, 1.0])
    cover = ndimage.gaussian_filter((truth | others).astype("f4"), blur)[..., None]
    image = ground + cover * (paint - ground)
    if rng.random() < 0.2:
        image = (image + 0.7) * (1 + 0.15 * mottle(rng, shape, side / 3)[..., None])
    noise = rng.choice(
        [0, log_uniform(rng, 0.01, 0.2), log_uniform(rng, 0.03, 0.2)], p=[0.15, 0.45, 0.4]
    )
    return image + rng.normal(0, noise * (0.2 if on_photo else 1), image.shape), truth


def network(rng, shape, photos):
    """Return a grey image of faint vessels, their mask, and the mask of the stronger ones."""
    side = min(shape)
    ground = crop(rng, photos, (12, 12)).mean(axis=-1)
    image = 0.4 * transform.resize(ground, shape, order=3) + 0.02 * mottle(rng, shape, 4)
    truth, contrast = np.zeros(shape, bool), rng.choice([-1, 1]) * log_uniform(rng, 0.06, 0.25)
    for count, strength in ((5, 0.3), (3, 0.55), (2, 1)):
        strong = np.zeros(shape, bool)
        for _ in range(count):
            strong |= limbs(
                rng, shape, rng.random(2) * (side - 1), 0, 3, widest=0.5 + 1.5 * strength
            )
        image += contrast * strength * ndimage.gaussian_filter((strong & ~truth) * 1.0, 0.7)
        truth |= strong
    grain = ndimage.gaussian_filter(rng.normal(size=shape), rng.choice([0, 0.6]))
    return (image + grain * rng.uniform(0.005, 0.035))[..., None], truth, strong


def organ(rng, shape, photos):
    """Return a grey image in which a smooth body differs only a little from its clutter."""
    side = min(shape)
    centre, radius = rng.uniform(0.3, 0.7, 2) * shape, side * log_uniform(rng, 0.07, 0.3)
    truth = body(rng, shape, centre, radius)
    for _ in range(rng.choice([0, 1, 2])):
        truth |= body(rng, shape, centre + rng.normal(0, 0.7 * radius, 2), 0.7 * radius)
    if rng.random() < 0.2:
        truth &= ~body(rng, shape, centre, 0.6 * radius)
    ground, inside = (
        ndimage.gaussian_filter(crop(rng, photos, shape).mean(axis=-1), 1.5) for _ in range(2)
    )
    showing = rng.uniform(0.1, 1)
    inside = showing * ground + (1 - showing) * (0.3 * inside + 0.7 * ground[truth].mean())
    inside += rng.choice([-1, 1]) * log_uniform(rng, 0.03, 0.3)
    cover = ndimage.gaussian_filter(truth * 1.0, log_uniform(rng, 0.6, 3))
    speckle = mottle(rng, shape, 1) * log_uniform(rng, 0.003, 0.06)
    return (ground + cover * (inside - ground) + speckle)[..., None], truth
