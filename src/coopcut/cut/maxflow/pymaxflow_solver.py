"""The reference solver. PyMaxflow is GPL, so it is imported only when this solver is chosen."""

import numpy as np
import psutil

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.cut.maxflow.network import FlowNetwork

BYTES_A_NODE = 56
BYTES_A_PAIR = 64


class PyMaxflowSolver:
    """Solves each network from no flow. It holds the GIL, and stops only between solves."""

    def __init__(self) -> None:
        try:
            import maxflow
        except ImportError:
            raise InputError(
                "--solver pymaxflow needs PyMaxflow, which is GPL and installed separately: "
                "run `pip install PyMaxflow`, or give --solver grid."
            ) from None
        self._new_graph = maxflow.GraphFloat
        self._graph = None

    def solve(self, network: FlowNetwork, monitor: Monitor) -> np.ndarray:
        monitor.check()
        size, count = network.terminal.size, len(network.steps)
        if self._graph is None:
            _check_memory(size * (BYTES_A_NODE + count * BYTES_A_PAIR))
        graph = self._graph = self._graph or self._new_graph(size, size * count)
        graph.reset()
        nodes = graph.add_nodes(size)
        # PyMaxflow gives undecided nodes to the source, so the smallest object is its sink
        # side, and every edge is reversed.
        for d, step in enumerate(network.steps):
            tails = slice(max(-step, 0), max(size - max(step, 0), 0))
            if step and nodes[tails].size:
                there, back = (network.capacities(way, d)[tails] for way in (0, 1))
                graph.add_edges(nodes[tails], nodes[tails] + step, back, there)
        terminal = network.terminal
        graph.add_grid_tedges(nodes, np.maximum(-terminal, 0), np.maximum(terminal, 0))
        graph.maxflow()
        return graph.get_grid_segments(nodes)


def _check_memory(needed: int) -> None:
    # PyMaxflow ends the process, with no message, when an allocation fails.
    if needed > (available := psutil.virtual_memory().available):
        raise InputError(
            f"PyMaxflow needs about {needed / 1e9:.1f} GB for this grid, and {available / 1e9:.1f} "
            "GB of memory is free. Give --solver grid, or crop the image."
        )
