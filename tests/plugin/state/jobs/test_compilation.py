"""First-use compilation."""

import subprocess
import threading

import pytest

import coopcut
from coopcut.plugin.state.jobs import compilation
from coopcut.plugin.state.jobs.compilation import start


@pytest.mark.parametrize("child_fails", [False, True])
def test_a_child_compiles_once_while_solves_wait(desk, scene, tmp_path, monkeypatch, child_fails):
    finished, children = threading.Event(), []

    def child(command, **_):
        children.append(command)
        finished.wait()
        if child_fails:
            raise subprocess.CalledProcessError(1, command)

    monkeypatch.setattr(compilation, "_stamp", lambda: (tmp_path / "stamp", "this build"))
    monkeypatch.setattr(compilation.subprocess, "run", child)
    monkeypatch.setattr(coopcut, "warm_up", lambda: None)
    thread = start.__wrapped__()
    try:
        desk.open(scene.image)
        desk.draw(scene.strokes, wait=False)
        desk.wait(lambda: "first use" in desk.status)
        assert not desk.mask.any()
    finally:
        finished.set()
    desk.wait()
    assert scene.matches(desk.mask, scene.first)
    thread.join()
    start.__wrapped__().join()
    assert len(children) == 1 + child_fails
