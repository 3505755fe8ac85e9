"""Images of the sizes that the speed benchmarks name, each with strokes."""

from dataclasses import replace

import datasets
import numpy as np
from PIL import Image
from scipy import ndimage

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


def volume(data, side):
    """`nuclei.tif`, resampled to a cube, with simulated strokes on its bright parts."""
    nuclei = io.read_image(data / "volumes/nuclei.tif").data
    crop = nuclei[:, :side, :side]
    image = ndimage.zoom(crop, (side / len(crop), 1, 1), order=1)
    blurred = ndimage.uniform_filter(image.astype("f4"), 5)
    mask = np.uint8(255) * (blurred > (blurred.mean() + blurred.std() / 2))
    return datasets.Case("volumes", "nuclei", image, simulate_strokes(mask), mask, None, None)


def hard(data):
    """A photo's true shape at a contrast of half its noise, to be cut with strong smoothing."""
    case = photos(data)[6]
    image = 0.5 * (case.mask > 0) + np.random.default_rng(0).normal(size=case.mask.shape)
    return replace(case, image=image, channel_axis=None)


def roots(data):
    return next(datasets.load(data, "roots", 1))
