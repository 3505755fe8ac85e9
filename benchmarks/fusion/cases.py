"""The images on which the fusion is fitted, each with one or more sets of strokes."""

import zlib
from dataclasses import dataclass, replace

import numpy as np
from fusion.scenes import log_uniform, network, organ, scene
from fusion.strokes import paint, paint_along, paint_closely
from skimage import measure, transform
from weights import FOLDS

from coopcut import io

SCRIBBLED_SETS = ("twigs", "photos", "medical", "vessels")

# Each kind's share of the loss. A + marks altered images or simulated strokes.
SHARES = {
    "twigs": 7, "twigs+": 14, "photos": 16, "photos+": 8, "medical": 15, "medical+": 3,
    "vessels": 8, "vessels+": 3, "horses+": 4, "cracks+": 2, "roots+": 1, "blood-cells+": 1.5,
    "hippocampus+": 2.5, "mitochondria+": 1, "scenes+": 20, "volumes+": 5, "organs+": 12,
    "networks+": 4, "corrected": 18,
}  # fmt: skip


@dataclass
class Picture:
    kind: str
    name: str
    fold: int  # The same for every version of one subject, so that none is on both sides.
    image: np.ndarray  # channels last
    truth: np.ndarray  # 0, 128 (not scored) or 255
    strokes: list
    spacing: tuple | None = None


def seeded(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def read_set(data, name, step=1):
    """Yield a set's pictures. Files named SUBJECT_N are one image with several people's strokes."""
    subjects = {}
    for path in sorted((data / name / "images").iterdir())[::step]:
        stem = path.name.split(".")[0]
        subjects.setdefault(stem[:-2] if name in ("medical", "vessels") else stem, []).append(path)
    for index, (subject, paths) in enumerate(subjects.items()):
        strokes = []
        for path in paths:
            for file in (data / name / "scribbles").glob(f"{path.stem}.*"):
                strokes.append(io.read_case(path, file).scribbles)
        image = io.read_image(path)
        pixels = image.data if image.channel_axis is not None else image.data[..., None]
        truth = io.read_image(
            next((data / name / "truth").glob(f"{path.name.split('.')[0]}.*"))
        ).data
        truth = truth if name in SCRIBBLED_SETS else 255 * (truth > 0).astype(np.uint8)
        yield Picture(name, subject, index % FOLDS, pixels, truth, strokes, image.spacing)


def resized(picture, factor):
    shape = [round(side * factor) for side in picture.truth.shape]
    share = transform.resize(
        (picture.truth > 0) * (picture.truth / 255), shape, anti_aliasing=False
    )
    truth = np.select([share > 0.65, share > 0.3], [255, 128]).astype(np.uint8)
    strokes = [transform.resize(it, shape, order=0) for it in picture.strokes]
    image = transform.resize(picture.image.astype("f4"), shape, anti_aliasing=factor < 0.6)
    return replace(picture, image=image, truth=truth, strokes=strokes)


def repainted(picture, rng, count, keep_given=False):
    strokes = [paint(rng, picture.truth) for _ in range(count)] + picture.strokes * keep_given
    return replace(picture, kind=f"{picture.kind}+", strokes=strokes)


def altered(picture, rng, factor):
    """Another camera: a new size, and at random grey, another tone curve, or noise."""
    picture = resized(picture, factor)
    image = (picture.image / picture.image.max()).clip(0) ** log_uniform(rng, 0.6, 1.6)
    if rng.random() < 0.3:
        image = image.mean(axis=-1, keepdims=True)
    image = image + rng.normal(0, rng.choice([0, 0.01, 0.03]), image.shape)
    return replace(picture, image=1 - image if rng.random() < 0.5 else image)


def cropped(picture, rng, sides):
    """A window round a random object pixel."""
    pixels = np.argwhere(picture.truth == 255)
    room = np.array(picture.truth.shape) - sides
    corner = (pixels[rng.integers(len(pixels))] - np.array(sides) // 2).clip(0, room)
    window = tuple(slice(start, start + side) for start, side in zip(corner, sides, strict=True))
    return replace(picture, image=picture.image[window], truth=picture.truth[window])


def only_scribbled(picture):
    """Leave the objects that have no stroke unscored: they may fairly be found or not."""
    pieces = measure.label(picture.truth == 255)
    others = (pieces > 0) & ~np.isin(pieces, pieces[picture.strokes[0] == 2])
    truth = np.where(others, np.uint8(128), picture.truth)
    return replace(picture, truth=truth, strokes=picture.strokes[:1])


def real_pictures(data):
    for name in SCRIBBLED_SETS:
        for picture in read_set(data, name):
            rng = seeded(picture.name)
            yield picture
            if name == "twigs":
                yield repainted(picture, rng, 4)
                for factor in (0.45, 0.6, 0.8, 1.3):
                    yield repainted(altered(picture, rng, factor), rng, 1, keep_given=True)
            elif name != "vessels":
                yield repainted(altered(picture, rng, rng.uniform(0.5, 1)), rng, 2)
    for name, step, side in (("horses", 5, 330), ("cracks", 1, 0), ("blood-cells", 2, 0)):
        for picture in read_set(data, name, step):
            factor = side / np.sqrt(picture.truth.size) or 1
            yield repainted(resized(picture, factor), seeded(picture.name), 1)
    for picture in read_set(data, "hippocampus"):
        yield repainted(picture, seeded(picture.name), 2)
    for picture in read_set(data, "roots"):
        rng, small = seeded(picture.name), resized(picture, 0.5)
        yield from (repainted(cropped(small, rng, (300, 300)), rng, 1) for _ in range(4))
    image, truth = (io.read_image(data / f"volumes/mitochondria{it}.tif") for it in ("", "-truth"))
    mask, rng = 255 * (truth.data > 0).astype(np.uint8), seeded("mitochondria")
    pixels = image.data[:, ::2, ::2, None]
    whole = Picture("mitochondria", "crop", 0, pixels, mask[:, ::2, ::2], [], (50, 9.2, 9.2))
    yield from (repainted(cropped(whole, rng, (20, 100, 100)), rng, 2) for _ in range(6))


def generated_pictures(data, count):
    photos = [it for it in read_set(data, "photos") if it.image.shape[-1] == 3]
    for index in range(count):
        rng, fold, spacing = np.random.default_rng(index), index % FOLDS, None
        if is_volume := index % 5 == 0:
            shape = tuple(rng.integers(28, 72, 3))
        else:
            shape = tuple((log_uniform(rng, 48, 480) * rng.uniform(0.8, 1.25, 2)).astype(int))
        image, mask = scene(rng, shape, [it.image for it in photos if it.fold == fold])
        if is_volume and (stride := rng.choice([1, 1, 2, 4])) > 1:
            image, mask, spacing = image[::stride], mask[::stride], (stride, 1, 1)
        if 20 < mask.sum() < mask.size / 2:
            kind, truth = "volumes" if is_volume else "scenes", 255 * mask.astype(np.uint8)
            picture = Picture(kind, str(index), fold, image.astype("f4"), truth, [], spacing)
            yield repainted(picture, rng, 1 + is_volume)


def clinical_pictures(data):
    """Grey pictures with strokes as they are drawn on scans: close round, or along vessels."""
    photos = [it for it in read_set(data, "photos") if it.image.shape[-1] == 3]
    for index in range(160):
        rng, fold = np.random.default_rng(1000 + index), index % FOLDS
        shape, grounds = (
            (rng.integers(160, 280),) * 2,
            [it.image for it in photos if it.fold == fold],
        )
        image, mask, *strong = (organ if index % 4 else network)(rng, shape, grounds)
        truth = 255 * mask.astype(np.uint8)
        strokes = paint_along(rng, truth, *strong) if strong else paint_closely(rng, truth)
        kind = "networks+" if strong else "organs+"
        yield Picture(kind, str(index), fold, image.astype("f4"), truth, [strokes])
    for picture in [*read_set(data, "medical"), *photos[::2]]:
        rng = seeded(f"{picture.name} again")
        small = altered(picture, rng, rng.uniform(200, 300) / np.sqrt(picture.truth.size))
        strokes = [
            paint_closely(rng, small.truth),
            *small.strokes[:2] * (picture.kind == "medical"),
        ]
        yield replace(small, kind="organs+", strokes=strokes)
    for picture in read_set(data, "vessels"):
        rng = seeded(picture.name)
        yield from (repainted(altered(picture, rng, size), rng, 0, True) for size in (0.9, 1.4))


def pictures(data):
    for source in (real_pictures(data), generated_pictures(data, 360), clinical_pictures(data)):
        for picture in source:
            picture.strokes = [it for it in picture.strokes if (it == 1).any() and (it == 2).any()]
            if picture.strokes:
                is_crowded = picture.kind in ("mitochondria+", "roots+")
                yield only_scribbled(picture) if is_crowded else picture
