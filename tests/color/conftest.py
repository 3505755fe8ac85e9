import numpy as np
import pytest

from coopcut.color import Chart
from coopcut.color.calibration.spaces import decode, encode

LAMP = np.array([[0.7, 0.1, 0.02], [0.12, 0.5, 0.06], [0.02, 0.08, 0.3]])


@pytest.fixture(scope="session")
def chart_photo():
    """The classic chart under a warm lamp, and its corners (row, column)."""
    colors = encode(decode(Chart.named().colors) @ LAMP + 0.005).reshape(4, 6, 3)
    patches = np.kron(colors, np.pad(np.ones((16, 16, 1)), ((2, 2), (2, 2), (0, 0))))
    photo = np.pad(patches, ((20, 30), (25, 15), (0, 0)), constant_values=0.3)
    return np.rint(255 * photo).astype(np.uint8), [(20, 25), (20, 145), (100, 145), (100, 25)]


@pytest.fixture(scope="session")
def cell():
    """Return a function that draws a stained cell of a given radius on a pale slide."""

    def draw(radius, seed=0):
        distance = np.hypot(*(np.indices((100, 100)) - 50))[..., None]
        cytoplasm = np.where(distance < radius, [170, 140, 160], [235, 230, 200])
        image = np.where(distance < 0.6 * radius, [90, 30, 100], cytoplasm)
        noise = np.random.default_rng(seed).normal(0, 3, image.shape)
        return np.rint(image + noise).astype(np.uint8)

    return draw
