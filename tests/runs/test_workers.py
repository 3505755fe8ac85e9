import json
import os
import socket
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import psutil
import pytest

import coopcut
from coopcut import io
from coopcut.runs import cluster
from coopcut.runs.local import LocalPool
from coopcut.runs.runner import Task, WorkerLost, has_room, run_tasks


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def masks(folder):
    return {path.name: path.read_bytes() for path in io.find_images(folder)}


@pytest.fixture
def expected(add):
    """Twelve images, and the masks of single runs on them."""
    for seed in range(12):
        add(seed, seed)
        coopcut.segment_file(f"images/{seed}.png", f"single/{seed}.png", scribbles="strokes")
    return masks("single")


def test_memory_decides_how_many_tasks_run():
    small, large = Task(None, int, 4), Task(None, int, 99)
    assert has_room(small, [small], slots=3, memory=10)
    assert not has_room(small, [small, small], slots=3, memory=10)
    assert not has_room(small, [small], slots=1, memory=10)
    assert has_room(large, [], slots=3, memory=10)


def test_a_killed_workers_task_is_tried_once_more(tmp_path):
    # A script, since a worker cannot import this file.
    script = (
        "import os\n"
        "with open(log, 'a') as file: file.write('x')\n"
        "if os.path.getsize(log) <= deaths: os._exit(9)"
    )
    tasks = [
        Task(deaths, partial(exec, script, {"log": tmp_path / str(deaths), "deaths": deaths}), 0)
        for deaths in (1, 5, 0)
    ]
    with closing(LocalPool(3, 0, workers=2)) as pool:
        answers = dict(run_tasks(pool, tasks, coopcut.Monitor()))
    assert answers[0] is answers[1] is None
    assert isinstance(answers[5], WorkerLost)
    assert [(tmp_path / name).read_text() for name in "015"] == ["x", "xx", "xx"]


def test_a_killed_run_opens_no_port_leaves_no_worker_and_resumes(expected, no_processes):
    script = (
        "import coopcut, time\n"
        "pause = lambda step, done: step == 'Segmenting' and done > 0.2 and time.sleep(600)\n"
        "monitor = coopcut.Monitor(pause)\n"
        "coopcut.segment_folder('images', 'out', scribbles='strokes', monitor=monitor)"
    )
    Path("unguarded.py").write_text(script)
    with psutil.Popen([sys.executable, "unguarded.py"], stderr=subprocess.DEVNULL) as process:
        try:
            wait_for(lambda: Path("out").exists() and len(masks("out")) == 3)
            workers = process.children(recursive=True)
            assert workers
            assert not [port for it in (process, *workers) for port in it.net_connections()]
        finally:
            process.kill()
    wait_for(lambda: not any(map(is_alive, workers)))
    assert coopcut.segment_folder("images", "out", scribbles="strokes").reused >= 2
    assert 0 < len(no_processes) <= 10
    assert masks("out") == expected


def test_a_worker_that_has_used_blosc_ends_with_no_warning():
    script = (
        "import functools, numcodecs\n"
        "from coopcut.runs import local, runner\n"
        "pool = local.LocalPool(1, 0)\n"
        "pool.start(runner.Task(None, functools.partial(numcodecs.Blosc().encode, b'x'), 0))\n"
        "print(type(pool.collect(120)[0][1]).__name__)\n"
        "pool.close()"
    )
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (ended.stdout, ended.stderr) == ("bytes\n", "")


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.fixture
def dask_cluster(tmp_path):
    """A real scheduler and two workers on loopback. Yields the address and the workers."""
    distributed = pytest.importorskip("distributed")
    file, processes = tmp_path / "scheduler.json", []
    private = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(*arguments):
        line = [sys.executable, "-m", "dask", *arguments, *private, "--scheduler-file", file]
        processes.append(subprocess.Popen(line, cwd=tmp_path.parent, stderr=subprocess.DEVNULL))

    try:
        start("scheduler", "--port", "0")
        for _ in range(2):
            start("worker", "--nthreads", "1", "--no-nanny", "--local-directory", tmp_path)
        with distributed.Client(scheduler_file=str(file)) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(file.read_text())["address"], processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_same_masks(expected, dask_cluster, monkeypatch):
    address, workers = dask_cluster
    start, died = cluster.ClusterPool.start, Path("died").absolute()

    # The task ends its own worker, so the death does not depend on which worker is quicker.
    def die_once(call, *shared):
        if not died.exists():
            died.touch()
            os._exit(9)
        return call(*shared)

    def start_with_a_death(pool, task):
        is_fatal = getattr(task.item, "name", None) == "5.png"
        return start(pool, replace(task, call=partial(die_once, task.call)) if is_fatal else task)

    monkeypatch.setattr(cluster.ClusterPool, "start", start_with_a_death)
    assert not coopcut.segment_folder(
        "images", "out", scribbles="strokes", scheduler=address
    ).failed
    assert died.exists()
    wait_for(lambda: {worker.poll() for worker in workers} == {9, None})
    assert masks("out") == expected

    # The worker that is left cuts tiles as well.
    coopcut.train_folder("images", scribbles="strokes").save("discs.coopcut")
    np.save("wide.npy", np.hstack([io.read_image(f"images/{it}.png").data for it in range(4)]))
    options = {"model": "discs.coopcut"}
    whole = coopcut.segment_file("wide.npy", "whole.npy", **options).labels
    tiled = coopcut.segment_large("wide.npy", "tiled.zarr", tile=64, scheduler=address, **options)
    assert tiled.tiles == 4
    assert whole.any()
    assert np.array_equal(io.read_image("tiled.zarr").data, whole)


def test_a_missing_scheduler_is_explained(add, monkeypatch):
    pytest.importorskip("distributed")
    add("a")
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 0.3)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*silent.getsockname())
        with pytest.raises(coopcut.InputError, match="No Dask scheduler answers"):
            coopcut.segment_folder("images", "out", scribbles="strokes", scheduler=address)
