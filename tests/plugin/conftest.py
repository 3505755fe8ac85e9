"""Window tests skip, with the reason, where napari cannot open.

With COOPCUT_REQUIRE_WINDOW=1 they fail instead. A window test is one that uses a Qt fixture.
"""

import gc
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec

import numpy as np
import pytest
import tifffile

from coopcut.plugin.launch import why_no_window
from coopcut.runs import record

QT_FIXTURES = {"qapp", "qtbot", "make_napari_viewer", "make_napari_viewer_proxy"}
PATIENCE = 300  # seconds, since the first solve may compile
missing = cache(why_no_window)


def give_up(reason):
    if os.environ.get("COOPCUT_REQUIRE_WINDOW") == "1":
        pytest.fail(f"COOPCUT_REQUIRE_WINDOW is set. {reason}", pytrace=False)
    pytest.skip(reason, allow_module_level=True)


class NeedsNapari(pytest.Module):
    def collect(self):
        try:
            return super().collect()
        except self.CollectError:
            has_qt = self.config.pluginmanager.has_plugin("pytestqt.plugin")
            if (has_qt and find_spec("napari")) or not missing():
                raise
        return give_up(missing())


def pytest_pycollect_makemodule(module_path, parent):
    return NeedsNapari.from_parent(parent, path=module_path)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if QT_FIXTURES & set(item.fixturenames) and missing():
        give_up(missing())


@pytest.fixture(scope="module", autouse=True)
def quick_collections():
    """napari collects garbage as each layer goes. Leave out what is here, as `coopcut gui` does."""
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session")
def plugins():
    if find_spec("npe2"):
        import npe2

        npe2.PluginManager.instance().discover()


@pytest.fixture(autouse=True)
def recovery_folder(tmp_path, monkeypatch):
    """Keep out of the user's folders, and compile only what a test uses."""
    if not find_spec("napari"):
        yield None
        return
    from coopcut.plugin.state.jobs import compilation
    from coopcut.plugin.state.loop import recovery
    from coopcut.plugin.state.session import Session

    monkeypatch.setattr(recovery, "folder", lambda: tmp_path / "recovery")
    monkeypatch.setattr(compilation, "start", lambda: None)
    yield tmp_path / "recovery"
    for session in list(Session._of_viewer.values()):
        session.close()
        session.images.spaces.clear()


@pytest.fixture(autouse=True)
def workers_in_this_process(monkeypatch):
    """A new process takes seconds to start, and tests/runs has the tests of those."""

    class Worker(ThreadPoolExecutor):
        def shutdown(self, **_):
            super().shutdown()

    monkeypatch.setattr("coopcut.runs.local.LocalPool._new_worker", lambda _: Worker(1))


@pytest.fixture(autouse=True)
def quick_disk(monkeypatch):
    """Neither wait for the disk nor compress each new model. Other packages' tests do both."""
    monkeypatch.setattr("os.fsync", lambda _: None)
    monkeypatch.setattr(record, "SCHEMA", f"PRAGMA synchronous = OFF; {record.SCHEMA}")
    monkeypatch.setattr("zlib.Z_DEFAULT_COMPRESSION", 0)


@pytest.fixture
def notices(monkeypatch):
    """The errors and warnings that the user is shown."""
    if not find_spec("napari"):
        give_up(missing())
    from napari.utils import notifications

    shown = []
    monkeypatch.setattr(notifications, "show_error", shown.append)
    monkeypatch.setattr(notifications, "show_warning", shown.append)
    return shown


class Desk:
    """A viewer with no window, and the session that a Segment widget would show."""

    def __init__(self):
        from napari.components import ViewerModel

        from coopcut.plugin.state.session import Session

        self.viewer = ViewerModel()
        self.layers = self.viewer.layers
        self.session = Session.of(self.viewer)
        self._woken = threading.Event()
        self.session.wake = self._woken.set
        self.session.set_open(True)
        self.session.configure(effort=0)

    def wait(self, until=None):
        deadline = time.monotonic() + PATIENCE
        self.session.tick()
        while not (until() if until else self.session.is_idle):
            assert time.monotonic() < deadline
            self._woken.wait(0.05)
            self._woken.clear()
            self.session.tick()

    def open(self, image, strokes=None, **arguments):
        layer = self.viewer.add_image(image, **arguments)
        self.wait()
        if strokes is not None:
            self.draw(strokes)
        return layer

    def open_file(self, path):
        from coopcut.plugin.state.layers import opening

        opening.add(self.viewer, opening.file_layers(path))
        self.wait()

    def draw(self, strokes, wait=True):
        """Paint each label as one stroke."""
        for label in np.unique(strokes[strokes > 0]):
            self.space.scribbles.data_setitem(np.nonzero(strokes == label), label)
        if wait:
            self.wait()

    def do(self, action, *arguments):
        action(self.session, *arguments)
        self.wait()

    @property
    def space(self):
        return self.session.space

    @property
    def strokes(self):
        return self.space.array("scribbles")

    @property
    def mask(self):
        return self.space.array("segmentation")

    @property
    def status(self):
        from coopcut.plugin.state.status import status

        return status(self.session)


@pytest.fixture
def new_desk(notices, plugins):
    """Makes desks. A test that expects notices takes them out of the list."""
    yield Desk
    assert notices == []


@pytest.fixture
def desk(new_desk):
    return new_desk()


class Scene:
    """Two bright squares on noise, with strokes on the first and on the background."""

    def __init__(self):
        self.first, self.second = np.zeros((2, 40, 48), bool)
        self.first[8:20, 6:20] = self.second[22:34, 28:42] = True
        noise = np.random.default_rng(0).normal(0, 5, self.first.shape)
        self.image = (60 + 120 * (self.first | self.second) + noise).astype(np.uint8)
        self.strokes, self.on_second = np.zeros((2, 40, 48), np.uint8)
        self.strokes[13:15, 9:17] = self.on_second[27:29, 31:39] = 2
        self.strokes[2, 2:46] = self.strokes[37, 2:46] = 1

    @staticmethod
    def matches(mask, truth):
        return ((mask > 0) & truth).sum() / ((mask > 0) | truth).sum() > 0.85


@pytest.fixture
def scene():
    return Scene()


@pytest.fixture
def gate(monkeypatch):
    """Holds each solve, until it is cancelled or `gate.open()` is called."""
    from coopcut.segmentation.segmenter import Segmenter

    class Gate:
        reached, opened = threading.Event(), threading.Event()
        open = opened.set

    update = Segmenter.update

    def held(self, *arguments, monitor=None, **keywords):
        Gate.reached.set()
        while monitor is not None and not Gate.opened.wait(0.002):
            monitor.check()
        return update(self, *arguments, monitor=monitor, **keywords)

    monkeypatch.setattr(Segmenter, "update", held)
    yield Gate
    Gate.open()


@pytest.fixture
def photo(scene, tmp_path):
    path = tmp_path / "images" / "my cells.tif"
    path.parent.mkdir()
    tifffile.imwrite(path, scene.image, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    return path


@pytest.fixture
def busy(desk, scene, photo):
    """A desk with one object kept and another in hand."""
    from coopcut.plugin.state.actions import painting

    desk.open_file(photo)
    desk.draw(scene.strokes)
    desk.do(painting.keep_and_next)
    desk.session.configure(smoothness=7)
    desk.draw(scene.on_second)
    return desk
