import numpy as np
import PIL.Image
import pytest


@pytest.fixture
def here(tmp_path, monkeypatch):
    """Work in a new folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def disc(here):
    """Write a.png, a bright disc off its centre, and return where the disc is."""
    truth = np.hypot(*np.ogrid[-20:28, -24:40]) < 12
    PIL.Image.fromarray((60 + 120 * truth).astype(np.uint8)).save("a.png")
    return truth
