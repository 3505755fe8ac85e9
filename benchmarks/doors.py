"""Speed through every door, as ratios in one run: python benchmarks/doors.py DATA [--parts ...].

Ours is timed on one thread and on two, and the longest rows only on two. Peers use one thread,
unless a row says otherwise. Other programs can only add time, so the least try counts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path

import datasets
import joblib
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
WARM_SCRIPT = """
import sys, timeit, numpy as np, coopcut
cases = [dict(np.load(path)) for path in sys.argv[1:]]
calls = [lambda case=case: coopcut.segment(**case) for case in cases]
print(np.mean([min(timeit.repeat(call, number=1, repeat=4)) for call in calls]))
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
        shown = {"s": "{:.3f} s", "MB": "{:,.0f} MB"}[self.unit].format

        def cell(cost, other):
            ratio = f"{other / cost:.1f}× faster" if self.is_speedup else f"{cost / other:.2f}×"
            return "–" if np.isnan(cost) else f"{ratio} ({shown(cost)}, {shown(other)})"

        return [
            self.work,
            self.against,
            *(cell(*it) for it in np.broadcast(self.costs, self.others)),
        ]


def on_two_threads(seconds):
    return np.array([np.nan, seconds])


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


def command_rows(arguments, scratch):
    cases = workloads.photos(arguments.data)[::3]
    scripts, commands = zip(*(whole_processes(case, scratch) for case in cases), strict=True)

    def mean_seconds(lines, threads):
        return np.mean([command_seconds(line, 2, **thread_limits(threads)) for line in lines])

    seconds, theirs = [mean_seconds(commands, it) for it in THREADS], mean_seconds(scripts, 1)
    yield Ratio("`coopcut segment`, 0.3 MP, whole process", "a grabCut script", seconds, theirs)
    cold = on_two_threads(first_run(commands[0], scratch))
    yield Ratio("The same with nothing compiled", "a grabCut script", cold, theirs)


def first_run(command, scratch, **variables):
    """Return the seconds of a command that finds nothing compiled."""
    return command_seconds(command, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch), **variables)


def release_rows(arguments, scratch):
    """Both versions take turns, in this environment, so that they share any change of load."""
    cases = workloads.photos(arguments.data)[::3]
    commands = [whole_processes(case, scratch)[1] for case in cases]
    for case in cases:
        np.savez(scratch / f"{case.name}.npz", image=case.image, scribbles=case.scribbles)

    def warm(**variables):
        line = [sys.executable, "-c", WARM_SCRIPT, *scratch.glob("*.npz")]
        return float(subprocess.check_output(line, env=os.environ | variables))

    def command(**variables):
        return np.mean([command_seconds(line, **variables) for line in commands])

    sources = Path(coopcut.__file__).parents[1], arguments.release.absolute() / "src"
    if not (sources[1] / "coopcut").is_dir():
        raise SystemExit(f"{arguments.release} is not a checkout of this project.")
    works = {
        "`segment`, warm, 0.3 MP": (warm, 3),
        "`coopcut segment`, whole process": (command, 3),
        "The same with nothing compiled": (partial(first_run, commands[0], scratch), 1),
    }
    for work, (seconds, turns) in works.items():
        tries = [[seconds(PYTHONPATH=str(source)) for source in sources] for _ in range(turns)]
        now, then = np.min(tries, axis=0)
        yield Ratio(work, "the release", on_two_threads(now), then)


def stroke_seconds(case, **settings):
    """Return the mean time to a settled mask, after each of three correcting strokes."""
    segmenter, strokes, times = coopcut.Segmenter(case.image, **settings), case.scribbles, []
    mask = segmenter.update(strokes)
    for _ in range(3):
        strokes = correct_strokes(strokes, mask, case.truth)
        seconds, mask = timed(partial(segmenter.update, strokes))
        times.append(seconds)
    return np.mean(times)


def photo_seconds(cases):
    """Return the mean time of `segment`, and of a stroke."""
    return np.mean([[timed(partial(segment, it), 2)[0], stroke_seconds(it)] for it in cases], 0)


def volume_seconds(case):
    return stroke_seconds(case), stroke_seconds(case, find="alike", split=True)


def stroke_rows(arguments, _):
    import peers

    cases = workloads.photos(arguments.data)
    runs = [partial(peers.grabcut(case), case.scribbles) for case in cases]
    theirs = np.mean([timed(run, clock=time.process_time)[0] for run in runs])
    whole, settled = ours(photo_seconds, cases).T
    yield faster("`segment`, warm, 0.3 MP", "grabCut", theirs, whole)
    yield faster("Stroke to settled mask, 0.3 MP", "grabCut", theirs, settled)
    plain, split = ours(volume_seconds, workloads.nuclei(arguments.data)).T
    yield Ratio(
        "A stroke on `nuclei.tif`, with 13 times the pixels", "one on 0.3 MP", plain, settled
    )
    yield Ratio('The same with `find="alike"` and `split`', "one on 0.3 MP", split, settled)


def folder_rows(arguments, scratch):
    import forest_folder
    from peers import Forest

    study = workloads.Study(arguments, scratch)
    images = study.folder(scratch / "images", arguments.images)
    features = (forest_folder.features(case.image) for case in study.teachers)
    labels = [1 + (case.mask > 0) for case in study.teachers]
    joblib.dump(Forest().fit(features, labels, in_proportion=True).trees, scratch / "forest")
    script = [
        sys.executable,
        forest_folder.__file__,
        scratch / "forest",
        images,
        scratch / "theirs",
    ]
    command = [*COOPCUT, "segment", "--model", study.model, "--out"]
    command_seconds([*command, scratch / "first", study.folder(scratch / "one", 1)])  # It compiles.
    seconds = on_two_threads(command_seconds([*command, scratch / "ours", images]))
    work = f"A tuned model on {arguments.images} grey images of 1 MP, with its tables"
    yield faster(work, "a script with a forest, on both cores", command_seconds(script), seconds)


def compare_seconds(case):
    coopcut.compare(case.image[::8, ::8], case.scribbles[::8, ::8])  # It imports and compiles.
    comparing = partial(coopcut.compare, case.image, case.scribbles)
    return timed(comparing)[0], timed(partial(segment, case), 3)[0]


def compare_rows(arguments, scratch):
    photo = workloads.enlarged(next(datasets.load(arguments.data, "photos", 1)), 2e6)
    yield Ratio("`compare`, 2 MP", "one `segment`", *ours(compare_seconds, photo).T)
    cold = on_two_threads(first_run([*COOPCUT, "compare", "--out", scratch / "report"], scratch))
    yield Ratio(
        "`coopcut compare` on the bundled scenes, with nothing compiled", "a minute", cold, 60
    )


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
    return timed(partial(segment, case, find="alike"), 2)[0]


def forest_rows(arguments, _):
    from peers import Forest

    def forest(case):
        features = Forest.features(case)
        return Forest().fit([features], [case.scribbles]).predict(features)

    data = arguments.data
    cases = {"1 MP": workloads.large_photo(data, 1e6), "128³": workloads.volume(data, 128)}
    for name, case in cases.items():
        theirs, _ = timed(partial(forest, case), clock=time.process_time)  # It uses every core.
        seconds = ours(alike_seconds, case)
        yield faster(f'`find="alike"`, {name}', "features and a forest", theirs, seconds)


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


def solve_rows(arguments, _):
    paths = sorted((arguments.data / "instances").glob("*.npz"))
    theirs = in_new_process(solve_seconds, paths, "pymaxflow", threads=1)
    work = "A whole cooperative solve, on `instances`"
    yield faster(work, "the PyMaxflow back end", theirs, ours(solve_seconds, paths))


def scaling_rows(arguments, scratch):
    small, large = (
        ours(cost, workloads.large_photo(arguments.data, size)) for size in (0.6e6, 6e6)
    )
    yield from cost_rows("6 MP", "0.6 MP", large, small)
    case = workloads.spots((200, 200), 9)
    coopcut.train([case.image], [case.scribbles], effort=0).save(model := scratch / "spots.coopcut")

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
    "folder": folder_rows,
    "strokes": stroke_rows,
    "compare": compare_rows,
    "release": release_rows,
    "command": command_rows,
    "lock": lock_rows,
    "forest": forest_rows,
    "labels": label_rows,
    "solve": solve_rows,
    "scaling": scaling_rows,
}
SIZES = ("small", "large")


def ratios(arguments, parts):
    for part in parts:
        with tempfile.TemporaryDirectory() as scratch:
            for row in RATIOS[part](arguments, Path(scratch)):
                say(" | ".join(row.cells()))
                yield row


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=[*RATIOS, *SIZES], default=[*RATIOS, *SIZES])
    parser.add_argument("--features", nargs="+", help="Of the parts small and large, only these.")
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--release", type=Path, help="Another checkout, for the part release.")
    parser.add_argument("--images", type=int, default=24, help="In the part folder.")
    workloads.Study.add_arguments(parser)
    arguments = parser.parse_args()
    coopcut.warm_up()
    parts = [
        it for it in RATIOS if it in arguments.parts and (it != "release" or arguments.release)
    ]
    rounds = [list(ratios(arguments, parts)) for _ in range(arguments.rounds)]
    if rows := [reduce(Ratio.least, tries).cells() for tries in zip(*rounds, strict=True)]:
        print_table("Ratios in one run", ["Work", "Against", "One thread", "Two threads"], rows)
    if sizes := [it for it in SIZES if it in arguments.parts]:
        import features

        features.report(arguments.data, sizes, arguments.features, arguments.rounds)


if __name__ == "__main__":
    main()
