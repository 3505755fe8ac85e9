"""Clocks and memory gauges for the speed benchmarks."""

import os
import subprocess
import sys
import threading
import time
from contextlib import suppress

import loky
import psutil

from coopcut.runs.local import THREAD_VARIABLES

COOPCUT = [sys.executable, "-m", "coopcut"]


def timed(work, repeats=1, clock=time.perf_counter):
    """Return the least time of some runs, and the last one's answer."""
    times = []
    for _ in range(repeats):
        began = clock()
        answer = work()
        times.append(clock() - began)
    return min(times), answer


def peak_bytes(work):
    """Return how far resident memory rises above its present level during some work."""
    process, done = psutil.Process(), threading.Event()
    levels = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            levels.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    kept = work()
    levels.append(process.memory_info().rss)
    done.set()
    watcher.join()
    del kept
    return max(levels) - levels[0]


def thread_limits(threads):
    """Return the environment variables that hold a process to so many threads."""
    return dict.fromkeys(THREAD_VARIABLES, str(threads))


def in_new_process(work, *arguments, threads=None):
    """Return `work(*arguments)` from a process whose memory and threads are its own."""
    with loky.ProcessPoolExecutor(1, env=thread_limits(threads) if threads else {}) as pool:
        return pool.submit(work, *arguments).result()


def command_seconds(command, repeats=1, folder=None, **variables):
    """Return the least time of a whole process."""
    options = {"cwd": folder, "env": os.environ | variables, "stdout": subprocess.DEVNULL}
    return timed(lambda: subprocess.run(command, check=True, **options), repeats)[0]


def watched(command, cap=float("inf"), **variables):
    """Run a command, and return its seconds and the peak bytes of all its processes together."""
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(command, env=os.environ | variables, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        with suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(it.memory_info().rss for it in family))
        if peak > cap:
            process.kill()
        time.sleep(0.05)
    if process.returncode:
        raise SystemExit(f"The run failed, at a peak of {peak / 1e9:.1f} GB.")
    return time.perf_counter() - began, peak
