"""Write the images and strokes that the manual uses: python examples/practice_files.py.

They go into a new folder, `practice`. The retina is a real photograph, and the other images are
generated, so that the right answers are known. All strokes are simulated.
"""

from pathlib import Path

import numpy as np
from scipy import ndimage

from coopcut import io, samples

BACKGROUND, OBJECT = 1, 2
MYELIN, AXON = 2, 3


def write(name, pixels, axes="YX", spacing=None, rgb=False, frame_interval=None):
    path = Path("practice", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    geometry = io.Geometry(axes, spacing, spacing and "µm", frame_interval=frame_interval)
    io.write_image(path, io.Image(pixels, geometry, path, rgb))


def grain(rng, shape, size):
    field = ndimage.gaussian_filter(rng.normal(size=shape), size)
    return field / field.std()


def scatter(rng, shape, radii, gap):
    """Return a centre for each radius, at least `gap` times the sum of two radii from another."""
    centers = np.empty((0, 2))
    while len(centers) < len(radii):
        radius = radii[len(centers)]
        center = rng.uniform(1.5 * radius, np.subtract(shape, 1.5 * radius))
        if (np.hypot(*(centers - center).T) > gap * (radius + radii[: len(centers)])).all():
            centers = np.vstack([centers, center])
    return centers


def nearest_oval(shape, centers, radii):
    """Return each pixel's nearest oval, and its distance from that oval's centre, in radii."""
    rows, columns = np.indices(shape)
    distances = []
    for index, ((row, column), radius) in enumerate(zip(centers, radii, strict=True)):
        turned = (columns - column + 1j * (rows - row)) * np.exp(1j * index)
        distances.append(np.hypot(turned.real / 1.12, turned.imag * 1.12) / radius)
    return np.argmin(distances, axis=0), np.min(distances, axis=0)


def strokes_on(distance, is_painted):
    """Return strokes over the middle of some objects, and two bands across the background."""
    strokes = np.where(is_painted & (distance < 0.5), OBJECT, 0).astype(np.uint8)
    rows, columns = np.indices(distance.shape) / len(distance)
    bands = (abs(rows - 0.2 - 0.2 * columns) < 0.008) | (abs(rows - 0.85 + 0.1 * columns) < 0.008)
    strokes[bands & (distance > 1.4)] = BACKGROUND
    return strokes


def stained_nuclei(rng, shape, centers, radii):
    """Return a fluorescence image of nuclei, and strokes on the first four."""
    nearest, distance = nearest_oval(shape, centers, radii)
    brightness = 90 + 25 * np.cos(2.0 * nearest)
    glow = (distance < 1) * brightness * (1 - 0.35 * distance**4) * (1 + grain(rng, shape, 1.3) / 9)
    light = 30 + 3 * grain(rng, shape, 30) + ndimage.gaussian_filter(glow, 0.8)
    return rng.poisson(light).astype(np.uint16), strokes_on(distance, nearest < 4)


def field_of_nuclei(seed, count, radius):
    rng, shape = np.random.default_rng(seed), (256, 256)
    radii = rng.normal(radius, 1, count)
    return stained_nuclei(rng, shape, scatter(rng, shape, radii, 0.92), radii)


def nerve():
    """Return 30 nerve fibres in section, each with a g-ratio of 0.7, and strokes on three."""
    rng, shape = np.random.default_rng(1), (320, 320)
    radii = np.linspace(30, 14, 30)
    nearest, distance = nearest_oval(shape, scatter(rng, shape, radii, 1.05), radii)
    grey = np.select([distance < 0.7, distance < 1], [205.0, 55.0], 145 + 14 * grain(rng, shape, 2))
    image = ndimage.gaussian_filter(grey, 0.8) + rng.normal(0, 9, shape)
    is_painted = np.isin(nearest, [0, 8, 20])
    strokes = strokes_on(distance, False)
    strokes[is_painted & (distance < 0.3)] = AXON
    strokes[is_painted & (abs(distance - 0.85) < 0.05)] = MYELIN
    return image.clip(0, 255).astype(np.uint8), strokes


def movie():
    """Return five frames of eight drifting nuclei, of which one divides, and strokes on frame 0."""
    rng, shape = np.random.default_rng(4), (192, 192)
    radii = rng.normal(11, 1, 8)
    starts = 16 + scatter(rng, (160, 160), radii, 1.9)
    steps = rng.normal(0, 2.5, starts.shape)
    frames = []
    for time in range(5):
        centers, sizes = starts + time * steps, radii
        if time >= 3:
            apart = np.array([0, 3.5 * time])
            centers = np.vstack([centers[:-1], centers[-1] - apart, centers[-1] + apart])
            sizes = np.r_[radii[:-1], 0.75 * radii[-1], 0.75 * radii[-1]]
        frames.append(stained_nuclei(rng, shape, centers, sizes))
    images, strokes = map(np.stack, zip(*frames, strict=True))
    strokes[1:] = 0
    return images, strokes


def main():
    if Path("practice").exists():
        raise SystemExit("A folder named practice is here already. Move it away to start afresh.")
    retina, stack = samples.retina(), samples.nuclei()
    write("retina.png", retina.image, rgb=True)
    write("retina-strokes.png", retina.scribbles)
    scenes = {
        "cells": (field_of_nuclei(0, 60, 10), {"spacing": (0.5, 0.5)}),
        "nerve": (nerve(), {"spacing": (0.1, 0.1)}),
        "stack": ((stack.image, stack.scribbles), {"axes": "ZYX", "spacing": (1.0, 0.5, 0.5)}),
        "movie": (movie(), {"axes": "TYX", "spacing": (0.5, 0.5), "frame_interval": 600}),
    }
    for name, ((image, strokes), geometry) in scenes.items():
        write(f"{name}.tif", image, **geometry)
        write(f"{name}-strokes.tif", strokes, **geometry)

    # Treated fields have fewer and larger nuclei. The first field of each condition has strokes.
    for condition, radius, counts in (("control", 10, (40, 44, 37)), ("treated", 13, (22, 19, 25))):
        for number, count in enumerate(counts, 1):
            image, strokes = field_of_nuclei(count, count, radius)
            write(f"images/{condition}/field{number}.tif", image, spacing=(0.5, 0.5))
            if number == 1:
                write(f"strokes/{condition}/field{number}.tif", strokes)
    print("Wrote the folder practice.")


if __name__ == "__main__":
    main()
