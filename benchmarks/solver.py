"""The grid solver beside PyMaxflow, in time and memory: python benchmarks/solver.py DATA."""

import sys
from contextlib import suppress
from pathlib import Path
from unittest import mock

import maxflow
import numpy as np
import workloads
from harness import print_table, say
from timing import in_new_process, peak_bytes, timed

import coopcut
from coopcut.cut import BoundaryCost, Energy, make_solver
from coopcut.segmentation import minimization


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


def pymaxflow_graph_bytes(shape):
    def build():
        graph = maxflow.GraphFloat(np.prod(shape), np.prod(shape) * 4)
        forward = np.arange(9).reshape(3, 3) > 4
        graph.add_grid_edges(graph.add_grid_nodes(shape), 1, forward, symmetric=True)
        return graph

    return peak_bytes(build)


def solver_bytes(energy):
    coopcut.warm_up()
    return peak_bytes(lambda: coopcut.minimize(energy))


def report_memory(data):
    energy = paper_energy(workloads.large_photo(data, 4e6))
    ours = in_new_process(solver_bytes, energy)
    theirs = in_new_process(pymaxflow_graph_bytes, energy.unary.shape[1:])
    row = [round(it / energy.unary.size) for it in (ours, theirs)]
    print_table("Bytes a pixel on 4 MP", ["The grid solver", "PyMaxflow's graph alone"], [row])


if __name__ == "__main__":
    coopcut.warm_up()
    report_solver(Path(sys.argv[1]))
    report_memory(Path(sys.argv[1]))
