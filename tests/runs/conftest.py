from pathlib import Path

import numpy as np
import PIL.Image
import pytest

from coopcut.cli import main


@pytest.fixture
def scene():
    def draw(seed, radius=10):
        """Return a noisy bright disc, strokes on it and its truth."""
        rng = np.random.default_rng(seed)
        row, column = rng.integers(22, 28, 2)
        truth = np.hypot(*np.ogrid[-row : 48 - row, -column : 64 - column]) < radius
        image = (rng.normal(60, 6, truth.shape) + 120 * truth).astype(np.uint8)
        strokes = np.zeros_like(image)
        strokes[row - 1 : row + 2, column - 2 : column + 3], strokes[2:4, 4:60] = 2, 1
        return image, strokes, truth

    return draw


@pytest.fixture
def add(scene, tmp_path, monkeypatch):
    """Work in a new folder, and return a function that adds to its images/ and strokes/."""
    monkeypatch.chdir(tmp_path)

    def add_image(stem, seed=0, radius=10, strokes=True):
        image, drawn, truth = scene(seed, radius)
        for folder, array in [("images", image), ("strokes", drawn)][: 1 + strokes]:
            path = Path(folder, f"{stem}.png")
            path.parent.mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(array).save(path)
        return truth

    return add_image


@pytest.fixture
def command(capsys):
    def run(line):
        """Return the exit status of `coopcut` and all that it printed."""
        with pytest.raises(SystemExit) as ended:
            main(line.split())
        return ended.value.code, "".join(capsys.readouterr())

    return run


@pytest.fixture
def no_processes(monkeypatch):
    """Run tasks in this process, which saves the start of a worker. Returns those that ran."""
    ran = []

    class InlinePool:
        def __init__(self, *_):
            self.task = None

        def start(self, task):
            self.task = self.task or task
            return self.task is task

        def collect(self, _):
            task, self.task = self.task, None
            ran.append(getattr(task.item, "stem", "a tile"))
            return [(task, task.call(*task.shared))]

        def close(self):
            pass

    monkeypatch.setattr("coopcut.runs.resources.LocalPool", InlinePool)
    return ran
