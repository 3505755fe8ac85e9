"""Time and memory, as ratios to a peer in the same run: python benchmarks/speed.py DATA [PART ...].

The parts are solver, segment, live and memory. Close other programs first.
"""

import multiprocessing
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from unittest import mock

import cv2
import maxflow
import numpy as np
import psutil
import workloads
from harness import print_table, say

import coopcut
from coopcut.cut import BoundaryCost, Energy, make_solver
from coopcut.evaluate import correct_strokes
from coopcut.segmentation import minimization


def timed(work, repeats=1):
    """Return the least time of some runs, and the last one's answer."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        answer = work()
        times.append(time.perf_counter() - began)
    return min(times), answer


def paper_energy(case, **settings):
    """Return the energy that `preset="paper"` minimises for a case."""
    with mock.patch.object(minimization, "minimize", side_effect=coopcut.Cancelled) as minimize:
        with suppress(coopcut.Cancelled):
            coopcut.segment(
                case.image,
                case.scribbles,
                **case.options | {"preset": "paper", "find": "alike"} | settings,
            )
        return minimize.call_args.args[0]


class Replay:
    """Solves with the grid solver and, timed apart, gives PyMaxflow the same network.

    PyMaxflow is at its best: its graph is allocated and reused, and every capacity is ready.
    """

    def __init__(self, edges):
        self.edges, self.ours, self.seconds, self.cuts = edges, make_solver("grid"), 0.0, 0
        self.graph = maxflow.GraphFloat(edges.size, edges.size * len(edges.steps))
        nodes = np.arange(edges.size, dtype=np.int32).reshape(edges.shape)
        self.ends = [(nodes[here].ravel(), nodes[there].ravel()) for here, there in edges.regions()]
        self.nodes, self.is_allocated = nodes.ravel(), False

    def solve(self, network, monitor):
        # Edges are added node by node, which is the order that PyMaxflow's solve likes best.
        order = np.argsort(np.concatenate([tails for tails, _ in self.ends]), kind="stable")
        pairs = [np.concatenate(side)[order] for side in zip(*self.ends, strict=True)]
        for way in (1, 0):
            parts = [network.capacities(way, d)[tails] for d, (tails, _) in enumerate(self.ends)]
            pairs.append(np.concatenate(parts)[order].astype(float))
        terminals = [np.maximum(sign * network.terminal, 0).astype(float) for sign in (-1, 1)]

        def build():
            self.graph.reset()
            self.graph.add_nodes(self.nodes.size)
            self.graph.add_edges(*pairs)
            self.graph.add_grid_tedges(self.nodes, *terminals)

        def cut():
            build()
            self.graph.maxflow()
            return self.graph.get_grid_segments(self.nodes)

        if not self.is_allocated:
            build()
            self.is_allocated = True
        seconds, theirs = timed(cut)
        self.seconds, self.cuts = self.seconds + seconds, self.cuts + 1
        labels = self.ours.solve(network, monitor)
        assert np.array_equal(labels, theirs), "the solvers disagree"
        return labels


def race(energy, search):
    """Return PyMaxflow's seconds, ours for all of `minimize`, and the number of cuts."""
    replay = Replay(energy.boundary.edges)
    coopcut.minimize(energy, search, replay)
    ours, _ = timed(lambda: coopcut.minimize(energy, search), 1 if replay.seconds > 5 else 3)
    return replay.seconds, ours, replay.cuts


def report_solver(data):
    loads = {
        "twigs, 0.3 MP (sum of ten)": lambda: map(paper_energy, workloads.photos(data)),
        "4 MP": lambda: [paper_energy(workloads.large_photo(data, 4e6))],
        "128³": lambda: [paper_energy(workloads.volume(data, 128))],
        "Hard, 0.3 MP": lambda: [paper_energy(workloads.hard(data), smoothness=10)],
        "roots, 5.8 MP": lambda: [paper_energy(workloads.roots(data), smoothness=10)],
    }
    rows = []
    for name, load in loads.items():
        say(f"Solver: {name}")
        energies = list(load())
        # A graph cut's best λ is a third of the cooperative cut's.
        plain = [
            Energy.on(it.unary, BoundaryCost(it.boundary.edges, it.boundary.smoothness / 3, None))
            for it in energies
        ]
        works = [("One cut", plain, "tangent"), ("Whole solve, tangent", energies, "tangent")]
        if not name.startswith(("4 MP", "roots")):  # There PyMaxflow would take minutes.
            works.append(("Whole solve, flips", energies, "flips"))
        for work, problems, search in works:
            theirs, ours, cuts = np.sum([race(it, search) for it in problems], axis=0)
            rows.append([name, work, int(cuts), f"{theirs:.2f}", f"{ours:.3f}", theirs / ours])
    header = ["Energy", "Work", "Cuts", "PyMaxflow (s)", "Grid (s)", "Times faster"]
    print_table("Max-flow on the paper's energy, with identical labels", header, rows)


def grabcut_seconds(case, scribbles):
    codes = np.array([cv2.GC_PR_BGD, cv2.GC_BGD, cv2.GC_FGD], np.uint8)[scribbles]
    cv2.setRNGSeed(0)
    return timed(
        lambda: cv2.grabCut(case.image, codes, None, None, None, 5, cv2.GC_INIT_WITH_MASK)
    )[0]


def segment_seconds(case, repeats=2):
    return timed(lambda: coopcut.segment(case.image, case.scribbles, **case.options), repeats)[0]


def report_segment(data):
    rows, loads = [], {"twigs, 0.3 MP (mean)": workloads.photos(data)}
    loads |= {"4 MP": [workloads.large_photo(data, 4e6)], "roots, 5.8 MP": [workloads.roots(data)]}
    for name, cases in loads.items():
        say(f"Segment: {name}")
        theirs = np.array([grabcut_seconds(case, case.scribbles) for case in cases])
        ours = np.array([segment_seconds(case) for case in cases])
        ratios = theirs.mean() / ours.mean(), (theirs / ours).min()
        rows.append([name, f"{theirs.mean():.2f}", f"{ours.mean():.2f}", *ratios])
    header = ["Image", "grabCut (s)", "`segment` (s)", "Times faster", "On the worst photo"]
    print_table("`segment` with the defaults, beside five iterations of grabCut", header, rows)


def report_live(data):
    theirs, previews, settles, overlaps = [], [], [], []
    for case in workloads.photos(data):
        say(f"Live: {case.name}")
        segmenter, strokes = coopcut.Segmenter(case.image), case.scribbles
        mask = segmenter.update(strokes)
        for _ in range(3):
            strokes = correct_strokes(strokes, mask, case.truth)
            first, preview = timed(lambda: segmenter.preview(strokes))  # noqa: B023
            rest, mask = timed(lambda: segmenter.update(strokes))  # noqa: B023
            previews.append(first)
            settles.append(first + rest)
            overlaps.append(((preview > 0) & (mask > 0)).sum() / ((preview > 0) | (mask > 0)).sum())
        theirs.append(grabcut_seconds(case, strokes))
    rows = [
        [name, f"{1000 * np.mean(ours):.0f}", np.mean(theirs) / np.mean(ours)]
        for name, ours in (("grabCut", theirs), ("Preview", previews), ("Settled mask", settles))
    ]
    title = "After a simulated correcting stroke, three on each twigs photo"
    print_table(title, ["To the", "Mean (ms)", "Times faster"], rows)
    print(f"\nThe preview's IoU with the settled mask: mean {np.mean(overlaps):.3f}, ", end="")
    print(f"least {np.min(overlaps):.3f}.")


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


def our_cost(case):
    """Return seconds and peak bytes. It runs in a new process, whose memory is its own."""
    coopcut.warm_up()
    peak = peak_bytes(lambda: coopcut.segment(case.image, case.scribbles, **case.options))
    return segment_seconds(case, 1), peak


def pymaxflow_graph_bytes(shape):
    def build():
        count = 4 if len(shape) == 2 else 3
        graph = maxflow.GraphFloat(np.prod(shape), np.prod(shape) * count)
        forward = np.arange(3 ** len(shape)).reshape((3,) * len(shape)) > 3 ** len(shape) // 2
        near = maxflow.vonNeumann_structure(3) if len(shape) == 3 else 1
        graph.add_grid_edges(graph.add_grid_nodes(shape), 1, forward * near, symmetric=True)
        return graph

    return peak_bytes(build)


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def report_memory(data):
    rows, costs = [], {}
    cases = {f"{size:g} MP": workloads.large_photo(data, size * 1e6) for size in (0.4, 1.2, 4, 12)}
    for name, case in (cases | {"256³": workloads.volume(data, 256)}).items():
        say(f"Memory: {name}")
        seconds, ours = costs[name] = in_new_process(our_cost, case)
        theirs, size = in_new_process(pymaxflow_graph_bytes, case.mask.shape), case.mask.size
        rows.append(
            [
                name,
                f"{seconds:.2f}",
                round(ours / size),
                round(theirs / size),
                f"{ours / theirs:.2f}",
            ]
        )
    header = ["Image", "Seconds", "`segment`, bytes a pixel", "PyMaxflow's graph alone", "Ratio"]
    print_table("Peak memory", header, rows)
    pairs = (("0.4 MP", "4 MP"), ("1.2 MP", "12 MP"))
    rows = [[f"{a} to {b}", *np.divide(costs[b], costs[a])] for a, b in pairs]
    print_table("Ten times the pixels", ["From", "Times the time", "Times the memory"], rows)
    energy = paper_energy(cases["4 MP"])
    solver = in_new_process(solver_bytes, energy) / energy.unary.size
    print(f"\nThe grid solver alone, on 4 MP with 8 neighbours: {solver:.0f} bytes a pixel.")


def solver_bytes(energy):
    coopcut.warm_up()
    return peak_bytes(lambda: coopcut.minimize(energy))


PARTS = {
    "solver": report_solver,
    "segment": report_segment,
    "live": report_live,
    "memory": report_memory,
}

if __name__ == "__main__":
    coopcut.warm_up()
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))
