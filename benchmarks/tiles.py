"""Large work: python benchmarks/tiles.py DATA SCRATCH [--parts large cluster agreement].

`large` splits and measures a 400 MP mosaic under a memory cap, for which SCRATCH needs 3 GB.
`cluster` finds how many workers one gathering process can serve, on a local Dask cluster.
`agreement` sets tiles beside a whole cut.
"""

import argparse
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import workloads
import zarr
from harness import print_table, say
from timing import COOPCUT, in_new_process, thread_limits, watched

import coopcut
from coopcut import io
from coopcut.runs.cluster import ClusterPool
from coopcut.runs.runner import POLL_SECONDS

CAP = 4e9
TILE = 2048
IDLE_SECONDS = 15


def agreement(name, image, scratch, scribbles=None, model=None, tile=None):
    say(f"Agreement: {name}")
    np.save(scratch / "image.npy", image)
    if scribbles is not None:
        np.save(scratch / "strokes.npy", scribbles)
    strokes, out = None if scribbles is None else scratch / "strokes.npy", scratch / "tiled.zarr"
    given = {"scribbles": strokes, "model": model, "tile": tile, "split": False}
    result = coopcut.segment_large(scratch / "image.npy", out, overwrite=True, **given)
    tiled = io.read_image(out).data
    whole = coopcut.segment(image, scribbles, model=model, split=False)
    iou = ((tiled > 0) & (whole > 0)).sum() / ((tiled > 0) | (whole > 0)).sum()
    return [name, result.tiles, f"{100 * (tiled == whole).mean():.4f}", f"{iou:.4f}"]


def report_agreement(arguments, study, scratch):
    data, model = arguments.data, coopcut.Model.load(study.model)
    photo, cube = workloads.large_photo(data, 4e6), workloads.volume(data, 128)
    rows = [
        agreement("4 MP photo, strokes", photo.image, scratch, photo.scribbles, tile=700),
        agreement("128³, strokes", cube.image, scratch, cube.scribbles, tile=64),
        agreement("4 MP, a model", study.mosaic(2000, 2000), scratch, model=model, tile=700),
    ]
    print_table("Tiles beside the whole", ["Image", "Tiles", "Pixels that agree (%)", "IoU"], rows)


def stored_mosaic(study, path, side):
    channels = study.mosaic(1, 1).shape[2:]
    layout = {"shape": (side, side, *channels), "chunks": (1000, 1000, *channels)}
    array = zarr.create_array(path, dtype="u1", **layout)
    for top in range(0, side, 1000):
        array[top : top + 1000] = study.mosaic(min(1000, side - top), side)
    return path


def report_large(arguments, study, scratch):
    say("Writing the mosaic")
    side = arguments.side
    command = [*COOPCUT, "segment", stored_mosaic(study, scratch / "big.zarr", side)]
    command += ["--model", study.model, "--memory", "4", "--tile", str(TILE), "--split"]
    seconds, peak = watched([*command, "--export", "objects", "--out", scratch / "mask.zarr"], CAP)
    objects = len((scratch / "mask-objects.csv").read_bytes().splitlines()) - 1
    row = [f"{side**2 / 1e6:.0f} MP of `{arguments.set}`", f"{objects:,}", round(seconds)]
    row += [peak / 1e9, seconds * psutil.cpu_count() / side**2 * 1e12 / 3600]
    header = ["Image", "Objects", "Seconds", "Peak of all processes (GB)", "Core-hours a terapixel"]
    print_table("A model in tiles, with `split` and the table", header, [row])


def cpu_seconds(address, run, sources, scratch, options):
    """Return the processor time of this process, the workers and the scheduler, for each source.

    What the first two use while they only wait is left out, since it does not grow with the work.
    """
    from distributed import Client

    def clocks():
        workers = sum(client.run(time.process_time).values())
        scheduler = client.run_on_scheduler(time.process_time)
        return np.array([time.perf_counter(), time.process_time(), workers, scheduler])

    with Client(address, set_as_default=False) as client:
        readings = [clocks()]
        for source in sources:
            out = Path(tempfile.mkdtemp(dir=scratch)) / "masks.zarr"
            getattr(coopcut, run)(source, out, scheduler=address, **options)
            readings.append(clocks())
        with closing(ClusterPool(address)) as pool:  # It waits as it does in a run.
            pool.collect(0)
            before = clocks()
            while time.perf_counter() < before[0] + IDLE_SECONDS:
                pool.collect(POLL_SECONDS)
            idle = clocks() - before
    steps = np.diff(readings, axis=0)
    idle_rates = idle[1:] / idle[0] * [1, 1, 0]  # The scheduler's is too unsteady.
    return steps[:, 1:] - steps[:, :1] * idle_rates


def report_cluster(arguments, study, scratch):
    """Each share is of the work that a large job adds to a small one, so starting is left out."""
    from distributed import LocalCluster

    count, side = arguments.images, arguments.tiles * TILE
    few, many = study.folder(scratch / "few", 2), study.folder(scratch / "many", 2 + count)
    small, large = (stored_mosaic(study, scratch / f"{it}.zarr", it) for it in (TILE // 2, side))
    tiled = {"split": True, "tile": TILE}
    jobs = {
        "A folder of 1 MP images, with its tables": ("segment_folder", few, many, {}),
        "An image in tiles, with `split`": ("segment_large", small, large, tiled),
        "The same with the table": ("segment_large", small, large, tiled | {"export": "objects"}),
    }
    local = {"host": "127.0.0.1", "dashboard_address": None, "env": thread_limits(1)}
    rows = []
    with LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        for name, (run, less, more, options) in jobs.items():
            say(name)
            given = run, [less, less, more], scratch, options | {"model": study.model}
            _, base, whole = in_new_process(cpu_seconds, cluster.scheduler_address, *given)
            gatherer, workers, scheduler = added = whole - base
            shares = (f"{seconds / added.sum():.2%}" for seconds in (gatherer, scheduler))
            rows.append([name, workers, *shares, round(workers / gatherer)])
    header = ["Work", "Workers' processor time (s)", "The gatherer's share", "Dask's own"]
    print_table("On a local Dask cluster", [*header, "Workers that the gatherer can serve"], rows)


PARTS = {"large": report_large, "cluster": report_cluster, "agreement": report_agreement}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--side", type=int, default=20_000, help="Of the large image.")
    parser.add_argument("--images", type=int, default=24, help="In the cluster's folder.")
    parser.add_argument("--tiles", type=int, default=3, help="Along the cluster's image.")
    workloads.Study.add_arguments(parser)
    arguments = parser.parse_args()
    arguments.scratch.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=arguments.scratch.absolute()) as scratch:
        study = workloads.Study(arguments, Path(scratch))
        for part in arguments.parts:
            PARTS[part](arguments, study, Path(scratch))


if __name__ == "__main__":
    main()
