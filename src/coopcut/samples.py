"""Images to try, with simulated strokes: scikit-image's bundled photos, and generated scenes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import ndimage
from skimage import data, draw

__all__ = ["SAMPLES", "Sample", "beetle", "neuron", "nuclei", "tripod", "vessel"]

Point = tuple[float, ...]
Line = Sequence[Point]


@dataclass(frozen=True, eq=False)
class Sample:
    """An image with strokes (1 background, 2 object) and, if it is generated, its true mask.

    Attributes
    ----------
    name, truth
    image, scribbles, channel_axis, spacing
        As `coopcut.segment` takes them.
    """

    name: str
    image: np.ndarray
    scribbles: np.ndarray
    truth: np.ndarray | None = None
    channel_axis: int | None = None
    spacing: tuple[float, ...] | None = None


def _near(shape: tuple[int, ...], lines: Sequence[Line], radius: float) -> np.ndarray:
    """Return the pixels within a radius of some polylines."""
    clear = np.ones(shape, bool)
    for line in lines:
        for start, stop in pairwise(line):
            clear[draw.line_nd(start, stop, endpoint=True)] = False
    return ndimage.distance_transform_edt(clear) <= radius


def _strokes(shape: tuple[int, ...], objects: Sequence[Line], others: Sequence[Line]) -> np.ndarray:
    return (2 * _near(shape, objects, 2) + _near(shape, others, 3)).astype(np.uint8)


def _wander(rng: np.random.Generator, start: Point, angle: float, steps: int, bend: float) -> Line:
    angles = angle + np.cumsum(rng.normal(0, bend, steps))
    moves = 12 * np.stack([np.sin(angles), np.cos(angles)], axis=1)
    return [start, *map(tuple, start + np.cumsum(moves, axis=0))]


def _clip(lines: Sequence[Line], shape: tuple[int, ...]) -> list[Line]:
    return [list(map(tuple, np.clip(line, 0, np.array(shape) - 1))) for line in lines]


def _mottle(rng: np.random.Generator, shape: tuple[int, ...], grain: float) -> np.ndarray:
    field = ndimage.gaussian_filter(rng.normal(size=shape), grain)
    return field / field.std()


def _as_bytes(image: np.ndarray) -> np.ndarray:
    return (255 * image.clip(0, 1)).round().astype(np.uint8)


def tripod() -> Sample:
    """A real photo: scikit-image's `camera` (CC0, by Lav Varshney).

    Returns
    -------
    Sample
    """
    image = data.camera()
    objects = [
        [(150, 228), (90, 200), (180, 130), (300, 80), (480, 80)],
        [(160, 270), (170, 300), (215, 290), (460, 293)],
    ]
    others = [
        [(120, 30), (30, 120), (40, 420), (150, 470), (260, 450), (490, 470)],
        [(325, 205), (490, 180)],
        [(240, 335), (200, 350), (195, 440)],
    ]
    return Sample("tripod", image, _strokes(image.shape, objects, others))


def retina() -> Sample:
    """A real fundus photograph at half size: scikit-image's `retina` (CC0, by Mikael Häggström)."""
    image = data.retina()[:1410, :1410].reshape(705, 2, 705, 2, 3).mean(axis=(1, 3))
    vessels = [
        [(168, 290), (170, 325), (177, 350), (200, 384), (209, 402), (211, 435), (216, 462)],
        [(548, 150), (572, 176), (592, 212), (603, 232), (607, 270)],
        [(257, 383), (268, 400), (290, 428)],
    ]
    others = [
        [(110, 290), (145, 310)],
        [(340, 230), (350, 255)],
        [(345, 325), (355, 385)],
        [(500, 560), (560, 560)],
        [(20, 20), (60, 100), (125, 135)],
        [(690, 690), (600, 625)],
        [(310, 130), (345, 135)],
    ]
    shape = image.shape[:2]
    scribbles = (2 * _near(shape, vessels, 1) + _near(shape, others, 3)).astype(np.uint8)
    return Sample("retina", _as_bytes(image / 255), scribbles, channel_axis=-1)


def _photograph(
    rng: np.random.Generator, truth: np.ndarray, ground: Point, color: Point
) -> np.ndarray:
    """Return a photo of an object on mottled ground, among specks of its own color."""
    shape = truth.shape
    behind = ground + 0.07 * (_mottle(rng, shape, 14) + _mottle(rng, shape, 1))[..., None]
    surface = color + 0.035 * _mottle(rng, shape, 4)[..., None]
    specks = ndimage.binary_dilation(rng.random(shape) < 0.0008, iterations=2)
    cover = ndimage.gaussian_filter((truth | specks).astype(float), 0.6)[..., None]
    return _as_bytes(cover * surface + (1 - cover) * behind + rng.normal(0, 0.03, (*shape, 3)))


def beetle(seed: int = 3) -> Sample:
    """A generated insect with long legs, on speckled ground.

    Parameters
    ----------
    seed
        Each gives other legs and other ground. The strokes suit the default.

    Returns
    -------
    Sample
    """
    rng, shape = np.random.default_rng(seed), (360, 480)
    body = np.zeros(shape, bool)
    body[draw.ellipse(180, 225, 30, 55)] = body[draw.ellipse(180, 292, 17, 22)] = True
    hips = [((180 + side * 22, x), side * turn) for side in (-1, 1) for x, turn in _HIPS]
    legs = _clip([_wander(rng, hip, angle, 11, 0.17) for hip, angle in hips], shape)
    feelers = _clip([_wander(rng, (180, 308), side * 0.5, 12, 0.08) for side in (-1, 1)], shape)
    truth = body | _near(shape, legs, 1.5) | _near(shape, feelers, 1)
    image = _photograph(rng, truth, (0.62, 0.55, 0.42), (0.30, 0.19, 0.14))
    others = [[(40, 30), (180, 50), (330, 30)], [(20, 380), (50, 455)], [(340, 380), (310, 460)]]
    return Sample("beetle", image, _strokes(shape, [[(180, 190), (178, 295)]], others), truth, -1)


_HIPS = ((195, 2.3), (225, 1.65), (255, 1.0))


def plant(seed: int) -> Sample:
    """A generated pot plant, whose thin stalks end in leaves, before a speckled wall."""
    rng, shape = np.random.default_rng(seed), (320, 360)
    angles = np.sort(rng.uniform(-2.5, -0.6, 7))
    stalks = [_wander(rng, (260, 180), angle, int(rng.integers(9, 18)), 0.12) for angle in angles]
    truth = _near(shape, _clip(stalks, shape), rng.uniform(1, 2))
    truth[draw.ellipse(275, 180, 26, 40)] = True
    for row, column in (stalk[-1] for stalk in stalks):
        truth[draw.ellipse(row, column, 6, 14, shape, rng.uniform(0, np.pi))] = True
    image = _photograph(rng, truth, (0.72, 0.70, 0.64), (0.24, 0.40, 0.18))
    strokes = _strokes(shape, [[(275, 155), (275, 205)]], [[(305, 20), (305, 110)]])
    return Sample("plant", image, strokes, truth, -1)


def neuron(seed: int = 5) -> Sample:
    """A generated fluorescent cell with branching neurites, in 16 bits with photon noise.

    Parameters
    ----------
    seed
        Each gives other neurites and other debris. The strokes suit the default.

    Returns
    -------
    Sample
    """
    rng, shape = np.random.default_rng(seed), (400, 400)
    trunks = [_wander(rng, (200, 200), angle, 14, 0.16) for angle in np.arange(5) * 1.257]
    twigs = [
        _wander(rng, trunk[at], 1.257 * index + turn, 7, 0.2)
        for index, trunk in enumerate(trunks)
        for at, turn in ((5, 0.7), (9, -0.8))
    ]
    truth = _near(shape, _clip(trunks, shape), 1.5) | _near(shape, _clip(twigs, shape), 1)
    truth[draw.ellipse(200, 200, 24, 19, rotation=0.5)] = True
    # Neurites are beaded and fade towards their tips, among specks of debris.
    fading = np.exp(-np.hypot(*(np.indices(shape) - 200)) / 130) * (1 + _mottle(rng, shape, 4) / 4)
    debris = ndimage.binary_dilation(rng.random(shape) < 0.001)
    glow = ndimage.gaussian_filter(np.maximum(60 * fading * truth, 25 * debris), 0.7)
    light = 40 + 5 * _mottle(rng, shape, 25) + glow
    objects = [[(190, 195), (210, 205)]]
    others = [[(15, 20), (20, 90)], [(385, 20), (330, 15)], [(385, 310), (380, 385)]]
    scribbles = _strokes(shape, objects, others)
    return Sample("neuron", rng.poisson(light).astype(np.uint16), scribbles, truth)


def vessel() -> Sample:
    """A generated branching tube, in a volume whose slices are two pixels apart.

    Returns
    -------
    Sample
    """
    rng, shape = np.random.default_rng(0), (64, 96, 96)
    trunk = [(32, 10, 48), (32, 45, 46)]
    branches = [[trunk[1], (40, 65, 30), (54, 90, 18)], [trunk[1], (24, 62, 66), (10, 88, 80)]]
    truth = (_near(shape, [trunk], 9) | _near(shape, branches, 2.2))[::2]
    image = _as_bytes(0.3 + 0.3 * ndimage.gaussian_filter(truth * 1.0, 0.5))
    image = _as_bytes(image / 255 + rng.normal(0, 0.05, truth.shape))
    scribbles = np.zeros(truth.shape, np.uint8)
    others = [[(8, 12), (85, 8)], [(8, 85), (60, 88)]]
    scribbles[16] = _strokes(shape[1:], [[(14, 48), (42, 46)]], others)
    return Sample("vessel", image, scribbles, truth, spacing=(2.0, 1.0, 1.0))


def nuclei() -> Sample:
    """Generated fluorescent nuclei, many of which touch, in a volume with slices two pixels apart.

    Returns
    -------
    Sample
        Its truth numbers the 24 nuclei.
    """
    rng, shape, spacing = np.random.default_rng(2), (24, 128, 128), (2.0, 1.0, 1.0)
    places = np.moveaxis(np.indices(shape, np.float32), 0, -1) * np.array(spacing, np.float32)
    centers = [np.array([24.0, 64, 64])]
    while len(centers) < 24:
        step = rng.normal(size=3) * (0.4, 1, 1)
        gap = 17.5 if rng.random() < 0.6 else 27
        center = centers[rng.integers(len(centers))] + gap * step / np.linalg.norm(step)
        is_inside = (np.abs(center - centers[0]) < (11, 46, 46)).all()
        if is_inside and np.linalg.norm(centers - center, axis=1).min() > 17.4:
            centers.append(center)
    radii = rng.uniform(8.5, 10.3, (len(centers), 3))
    reach = np.array(
        [
            np.linalg.norm((places - at) / axes, axis=-1)
            for at, axes in zip(centers, radii, strict=True)
        ]
    )
    truth = ((reach.argmin(axis=0) + 1) * (reach.min(axis=0) < 1)).astype(np.uint8)
    glow = np.r_[0, rng.uniform(60, 110, len(centers))][truth] * (1 - 0.3 * reach.min(axis=0) ** 4)
    glow *= 1 + 0.08 * _mottle(rng, shape, 1.2)
    light = 20 + ndimage.gaussian_filter(glow, (0.4, 0.8, 0.8))
    scribbles = np.zeros(shape, np.uint8)
    others = [[(3, 6), (3, 60)], [(124, 70), (124, 120)]]
    dabs = [[(y - 1, x - 3), (y + 1, x + 3)] for z, y, x in centers if abs(z - 24) < 2.5][:4]
    scribbles[12] = _strokes(shape[1:], dabs, others)
    return Sample("nuclei", rng.poisson(light).astype(np.uint16), scribbles, truth, None, spacing)


SAMPLES: dict[str, Callable[[], Sample]] = {
    make.__name__: make for make in (tripod, retina, beetle, neuron, vessel, nuclei)
}
