"""Images of the sizes that the speed benchmarks name, each with strokes."""

from dataclasses import replace
from functools import cached_property
from pathlib import Path

import datasets
import numpy as np
from PIL import Image
from scipy import ndimage

import coopcut
from coopcut import io
from coopcut.evaluate import simulate_strokes


def photos(data):
    """The ten `twigs` photos, of about 0.3 MP."""
    return list(datasets.load(data, "twigs"))


def enlarged(case, pixels):
    """Return a photo at a larger size, with the sensor noise that enlarging lacks."""
    rows, columns = case.scribbles.shape
    factor = (pixels / (rows * columns)) ** 0.5
    size = round(columns * factor), round(rows * factor)
    image = np.asarray(Image.fromarray(case.image).resize(size, Image.Resampling.BICUBIC))
    grain = np.random.default_rng(0).integers(-3, 4, image.shape, np.int16)
    scribbles, mask = (
        np.asarray(Image.fromarray(it).resize(size, Image.Resampling.NEAREST))
        for it in (case.scribbles, case.mask)
    )
    return replace(
        case, image=(image + grain).clip(0, 255).astype("u1"), scribbles=scribbles, mask=mask
    )


def large_photo(data, pixels):
    return enlarged(photos(data)[3], pixels)


def nuclei(data):
    """`nuclei.tif`, with simulated strokes on its bright parts."""
    return _bright_parts(io.read_image(data / "volumes/nuclei.tif").data)


def volume(data, side):
    """The same, resampled to a cube."""
    crop = io.read_image(data / "volumes/nuclei.tif").data[:, :side, :side]
    return _bright_parts(ndimage.zoom(crop, (side / len(crop), 1, 1), order=1))


def _bright_parts(image):
    blurred = ndimage.uniform_filter(image.astype("f4"), 5)
    mask = np.uint8(255) * (blurred > (blurred.mean() + blurred.std() / 2))
    return datasets.Case("volumes", "nuclei", image, simulate_strokes(mask), mask, None, None)


class Study:
    """Mosaics of one set's images, and a model that three of its masks have tuned."""

    @staticmethod
    def add_arguments(parser):
        parser.add_argument("--set", default="nuclei-fluo", help="Its images pave the mosaics.")
        parser.add_argument("--model", type=Path, help="Of that set. By default one is trained.")

    def __init__(self, arguments, scratch):
        self.cases = list(datasets.load(arguments.data, arguments.set, 12))
        self.teachers = self.cases[:: len(self.cases) // 3]
        self._model, self._scratch = arguments.model, scratch
        self._rng = np.random.default_rng(0)

    @cached_property
    def model(self):
        """The model's path."""
        if self._model:
            return self._model.absolute()
        images, masks = zip(*((case.image, case.mask) for case in self.teachers), strict=True)
        coopcut.train(images, masks=masks).save(path := self._scratch / "study.coopcut")
        return path

    def mosaic(self, rows, columns):
        """Return a picture paved with the images of the first one's size, flipped at random."""
        height, width = self.cases[0].mask.shape
        images = [case.image for case in self.cases if case.mask.shape == (height, width)]

        def piece():
            down, across = self._rng.choice([-1, 1], 2)
            return images[self._rng.integers(len(images))][::down, ::across]

        strips = [
            np.hstack([piece() for _ in range(0, columns, width)]) for _ in range(0, rows, height)
        ]
        return np.vstack(strips)[:rows, :columns]

    def folder(self, path, count):
        """Make a folder of so many mosaics of 1 MP."""
        path.mkdir()
        for number in range(count):
            Image.fromarray(self.mosaic(1000, 1000)).save(path / f"{number}.png")
        return path


def hard(data):
    """A photo's true shape at a contrast of half its noise, to be cut with strong smoothing."""
    case = photos(data)[6]
    image = 0.5 * (case.mask > 0) + np.random.default_rng(0).normal(size=case.mask.shape)
    return replace(case, image=image, channel_axis=None)


def roots(data):
    return next(datasets.load(data, "roots", 1))


def spots(shape, count, seed=0):
    """So many bright balls on noise, with a dab of the label 2 on each, and a truth of numbers."""
    rng, ndim = np.random.default_rng(seed), len(shape)
    across = int(np.ceil(count ** (1 / ndim)))
    cell = np.array(shape) // across
    radius = cell.min() * 0.3
    places = np.indices(cell) - (cell // 2).reshape(-1, *[1] * ndim)
    distance = np.linalg.norm(places, axis=0)
    mask, scribbles = np.zeros((2, *shape), np.uint8)
    for number, corner in enumerate(list(np.ndindex((across,) * ndim))[:count], 2):
        window = tuple(map(slice, corner * cell, np.add(corner, 1) * cell))
        mask[window] = number * (distance < radius * rng.uniform(0.7, 1))
        scribbles[window] = 2 * (distance < max(radius / 4, 1.5))
    scribbles[..., :2, :] = scribbles[..., cell[-1] - 1] = 1
    image = ndimage.uniform_filter(100 * (mask > 0).astype("f4"), 3) + rng.normal(60, 12, shape)
    image = image.clip(0, 255).astype(np.uint8)
    return datasets.Case("spots", "spots", image, scribbles, mask, None, None)


def missed_ball(shape):
    """Return an image, a stroke on its one ball, and a locked mask that lacks the ball."""
    image = np.random.default_rng(0).integers(0, 40, shape, np.uint8)
    locked, strokes = np.zeros((2, *shape), np.uint8)
    middle = tuple(slice(side // 2 - 12, side // 2 + 13) for side in shape)
    image[middle] += np.uint8(100) * (
        np.linalg.norm(np.indices((25,) * len(shape)) - 12, axis=0) <= 10
    )
    strokes[middle][(*[12] * (len(shape) - 1), slice(7, 18))] = 2
    return image, strokes, locked
