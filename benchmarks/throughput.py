"""How folder runs scale: two workers against one, and peak memory at 100 and 1,000 images.

    python benchmarks/throughput.py DATA

DATA holds `twigs`. Each run is the `coopcut segment` command, with one thread for each worker.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from harness import print_table, say
from PIL import Image

from coopcut import io

ONE_THREAD = dict.fromkeys(["NUMBA_NUM_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")


def make_folder(folder, cases, count, shrink):
    for role in ("images", "strokes"):
        (folder / role).mkdir(parents=True)
    for index in range(count):
        case = cases[index % len(cases)]
        for role, array in [("images", case.image.data), ("strokes", case.scribbles)]:
            small = Image.fromarray(array[::shrink, ::shrink])
            small.save(folder / role / f"{index:04}.png", compress_level=1)
    return folder


def run(folder, workers):
    """Return the seconds of the whole command, and the peak MB of all its processes together."""
    say(f"{folder.name}, {workers} at once")
    line = f"-m coopcut segment images --scribbles strokes --out out{workers} --workers {workers}"
    began, peak = time.perf_counter(), 0
    process = psutil.Popen(
        [sys.executable, *line.split()],
        cwd=folder,
        env=os.environ | ONE_THREAD,
        stdout=subprocess.DEVNULL,
    )
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit("The run failed.")
    return time.perf_counter() - began, peak / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=240, help="how many to time")
    arguments = parser.parse_args()
    twigs = arguments.data / "twigs"
    pairs = io.pair_folders(twigs / "images", scribbles=twigs / "scribbles").pairs
    cases = [io.read_case(pair.image, **pair.partners) for pair in pairs]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(make_folder(scratch / "warm-up", cases, 2, 1), 1)  # Compiles the kernels.
        photos = make_folder(scratch / "photos", cases, arguments.photos, 1)
        seconds = {workers: run(photos, workers)[0] for workers in (1, 2)}
        print_table(
            f"Throughput on {arguments.photos} photos, start-up included",
            ["Workers", "Seconds", "Images a minute", "Against one worker"],
            [
                [workers, it, 60 * arguments.photos / it, f"{seconds[1] / it:.2f}×"]
                for workers, it in seconds.items()
            ],
        )
        peaks = {
            count: run(make_folder(scratch / f"{count} images", cases, count, 6), 2)[1]
            for count in (100, 1000)
        }
        print_table(
            "Peak memory with two workers, on photos shrunk six times",
            ["Images", "MB", "Against 100 images"],
            [[count, it, f"{it / peaks[100]:.2f}×"] for count, it in peaks.items()],
        )


if __name__ == "__main__":
    main()
