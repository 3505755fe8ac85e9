"""Speed through every door, as ratios in one run: python benchmarks/doors.py DATA [--parts ...].

Peers use one thread. Ours is timed on one thread and on two. Other programs can only add time, so
each figure is the least of some rounds.
"""

import argparse
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import numpy as np
import tifffile
import workloads
from harness import print_table, say
from optima import load_instance
from PIL import Image
from timing import (
    COOPCUT,
    command_seconds,
    in_new_process,
    peak_bytes,
    thread_limits,
    timed,
    watched,
)

import coopcut
from coopcut.evaluate import correct_strokes

THREADS = (1, 2)
GRABCUT_SCRIPT = """
import sys, cv2, numpy as np
image, strokes = cv2.imread(sys.argv[1]), cv2.imread(sys.argv[2], cv2.IMREAD_UNCHANGED)
state = np.array([cv2.GC_PR_BGD, cv2.GC_BGD, cv2.GC_FGD], np.uint8)[strokes]
cv2.grabCut(image, state, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
cv2.imwrite(sys.argv[3], 255 * (state & 1))
"""


def ours(work, *arguments):
    """Return what some work gives on each number of threads."""
    return np.array([in_new_process(work, *arguments, threads=count) for count in THREADS])


@dataclass
class Ratio:
    """A row of the table: our cost on each number of threads, and what it is set against."""

    work: str
    against: str
    costs: np.ndarray
    others: np.ndarray | float
    unit: str = "s"
    is_speedup: bool = False

    def least(self, again):
        costs, others = np.minimum(self.costs, again.costs), np.minimum(self.others, again.others)
        return replace(self, costs=costs, others=others)

    def cells(self):
        if self.is_speedup:
            cells = [f"{self.others / it:.1f}× faster ({it:.3f} s)" for it in self.costs]
            return [self.work, f"{self.against} ({self.others:.2f} s)", *cells]
        shown = {"s": "{:.3f} s", "MB": "{:,.0f} MB"}[self.unit].format
        pairs = np.broadcast(self.costs, self.others)
        cells = [f"{a / b:.1f}× ({shown(a)}, {shown(b)})" for a, b in pairs]
        return [self.work, self.against, *cells]


def faster(work, peer, theirs, seconds):
    return Ratio(work, peer, seconds, theirs, is_speedup=True)


def segment(case, **options):
    return coopcut.segment(case.image, case.scribbles, **case.options | options)


def whole_processes(case, scratch):
    """Return the grabCut script and our command, for a JPEG with its strokes."""
    image, strokes, out = (scratch / f"{case.name}{end}" for end in (".jpg", "-s.png", "-m.png"))
    Image.fromarray(case.image).save(image, quality=95)
    Image.fromarray(case.scribbles).save(strokes)
    command = [*COOPCUT, "segment", image, "--scribbles", strokes, "--out", out, "--overwrite"]
    return [sys.executable, "-c", GRABCUT_SCRIPT, image, strokes, out], command


def command_rows(data, scratch):
    scripts, commands = zip(
        *(whole_processes(case, scratch) for case in workloads.photos(data)[::3]), strict=True
    )

    def mean_seconds(lines, threads):
        return np.mean([command_seconds(line, 2, **thread_limits(threads)) for line in lines])

    seconds = [mean_seconds(commands, threads) for threads in THREADS]
    work = "`coopcut segment`, 0.3 MP, whole process"
    yield Ratio(work, "a grabCut script", seconds, mean_seconds(scripts, 1))


def cold_rows(data, scratch):
    pairs = [whole_processes(case, scratch) for case in workloads.photos(data)[::3]]
    theirs = np.mean([command_seconds(script, **thread_limits(1)) for script, _ in pairs])
    seconds = [
        command_seconds(pairs[0][1], NUMBA_CACHE_DIR=str(scratch / str(it)), **thread_limits(it))
        for it in THREADS
    ]
    yield Ratio("The same with nothing compiled", "a grabCut script", seconds, theirs)


def photo_seconds(cases):
    """Return the mean time of `segment`, and of a settled mask after a correcting stroke."""
    whole, settled = [], []
    for case in cases:
        whole.append(timed(partial(segment, case), 2)[0])
        segmenter, strokes = coopcut.Segmenter(case.image), case.scribbles
        mask = segmenter.update(strokes)
        for _ in range(3):
            strokes = correct_strokes(strokes, mask, case.truth)
            seconds, mask = timed(partial(segmenter.update, strokes))
            settled.append(seconds)
    return np.mean(whole), np.mean(settled)


def photo_rows(data, _):
    import peers

    cases = workloads.photos(data)
    runs = [partial(peers.grabcut(case), case.scribbles) for case in cases]
    theirs = np.mean([timed(run, clock=time.process_time)[0] for run in runs])
    whole, settled = ours(photo_seconds, cases).T
    yield faster("`segment`, warm, 0.3 MP", "grabCut", theirs, whole)
    yield faster("Stroke to settled mask, 0.3 MP", "grabCut", theirs, settled)


def lock_seconds(shapes):
    scenes = map(workloads.missed_ball, shapes)
    return [timed(partial(coopcut.segment, a, b, locked=c), 4)[0] for a, b, c in scenes]


def lock_rows(*_):
    shapes = [(550, 550), (3000, 4000), (67, 67, 67), (256, 256, 256)]
    small, large, cube, volume = ours(lock_seconds, shapes).T
    yield Ratio("A locked correction, 12 MP", "the same on 0.3 MP", large, small)
    yield Ratio("A locked correction, 256³", "the same on 0.3 MP", volume, small)
    yield Ratio("A locked correction, 256³", "the same on 67³, as many voxels", volume, cube)


def alike_seconds(case):
    """Return the time of `find="alike"`, and of applying a model."""
    layout = {"channel_axis": case.channel_axis}
    model = coopcut.train([case.image], [case.scribbles], **layout)
    apply = partial(coopcut.segment, case.image, model=model, **layout)
    return timed(partial(segment, case, find="alike"), 2)[0], timed(apply, 2)[0]


def forest_rows(data, _):
    from peers import Forest

    cpu_timed = partial(timed, clock=time.process_time)  # The features use every core.
    cases = {"1 MP": workloads.large_photo(data, 1e6), "128³": workloads.volume(data, 128)}
    for name, case in cases.items():
        filtering, features = cpu_timed(partial(Forest.features, case))
        fitting, forest = cpu_timed(partial(Forest().fit, [features], [case.scribbles]))
        applying = filtering + cpu_timed(partial(forest.predict, features))[0]
        alike, model = ours(alike_seconds, case).T
        yield faster(f'`find="alike"`, {name}', "features and a forest", applying + fitting, alike)
        yield faster(f"A model, {name}", "the same, trained", applying, model)


def cost(case):
    """Return the seconds and peak megabytes of `segment`."""
    segment(numbered(workloads.spots((64, 64), 4)))
    peak = peak_bytes(partial(segment, case))
    return timed(partial(segment, case))[0], peak / 1e6


def numbered(case):
    """Give each dab the number of its object."""
    return replace(case, scribbles=np.where(case.scribbles > 1, case.mask, case.scribbles))


def cost_rows(work, against, large, small):
    """Yield the rows of time and memory, given both for each number of threads."""
    yield Ratio(work, against, large[:, 0], small[:, 0])
    yield Ratio(f"{work}, memory", against, large[:, 1], small[:, 1], "MB")


def label_rows(*_):
    case = workloads.spots((550, 550), 100)
    yield from cost_rows("100 labels", "one label", ours(cost, numbered(case)), ours(cost, case))


def solve_seconds(paths, solver="grid"):
    solves = [partial(coopcut.minimize, load_instance(path), solver=solver) for path in paths]
    return sum(timed(solve, 2)[0] for solve in solves)


def solve_rows(data, _):
    paths = sorted((data / "instances").glob("*.npz"))
    theirs = in_new_process(solve_seconds, paths, "pymaxflow", threads=1)
    work = "A whole cooperative solve, on `instances`"
    yield faster(work, "the PyMaxflow back end", theirs, ours(solve_seconds, paths))


def scaling_rows(data, scratch):
    small, large = (ours(cost, workloads.large_photo(data, size)) for size in (0.6e6, 6e6))
    yield from cost_rows("6 MP", "0.6 MP", large, small)
    case = workloads.spots((200, 200), 9)
    coopcut.train([case.image], [case.scribbles]).save(model := scratch / "spots.coopcut")

    def costs(name):
        line = [*COOPCUT, "segment", scratch / name, "--model", model, "--out"]
        runs = [watched([*line, scratch / f"{it}-{name}"], **thread_limits(it)) for it in THREADS]
        return np.divide(runs, [1, 1e6])

    for count in (10, 100):
        frames = np.array([np.roll(case.image, step, axis=0) for step in range(count)])
        tifffile.imwrite(scratch / f"{count}.tif", frames, imagej=True, metadata={"axes": "TYX"})
        (scratch / str(count)).mkdir()
        for step, frame in enumerate(frames):
            Image.fromarray(frame).save(scratch / f"{count}/{step}.png")
    yield from cost_rows(
        "100 frames, whole process", "10 frames", costs("100.tif"), costs("10.tif")
    )
    yield from cost_rows("100 files, whole process", "10 files", costs("100"), costs("10"))


RATIOS = {
    "command": command_rows,
    "cold": cold_rows,
    "photos": photo_rows,
    "lock": lock_rows,
    "forest": forest_rows,
    "labels": label_rows,
    "solve": solve_rows,
    "scaling": scaling_rows,
}
SIZES = ("small", "large")


def ratios(data, parts):
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            for row in RATIOS[part](data, Path(scratch)):
                say(" | ".join(row.cells()))
                yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=[*RATIOS, *SIZES], default=[*RATIOS, *SIZES])
    parser.add_argument("--features", nargs="+", help="Of the parts small and large, only these.")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    coopcut.warm_up()
    parts = [it for it in RATIOS if it in arguments.parts]
    rounds = [list(ratios(arguments.data, parts)) for _ in range(arguments.rounds)]
    if rows := [reduce(Ratio.least, tries).cells() for tries in zip(*rounds, strict=True)]:
        print_table("Ratios in one run", ["Work", "Against", "One thread", "Two threads"], rows)
    if sizes := [it for it in SIZES if it in arguments.parts]:
        import features

        features.report(arguments.data, sizes, arguments.features, arguments.rounds)


if __name__ == "__main__":
    main()
