"""The default solver: max-flow on every core, keeping its flow from one network to the next."""

import numpy as np

from coopcut._numerics.kernels import SMALLEST_SPAN, in_parallel, spans
from coopcut._shared.progress import Monitor
from coopcut.cut.maxflow import loading, trees
from coopcut.cut.maxflow.network import FlowNetwork

STEPS_BETWEEN_CHECKS = 2_000_000  # Some tens of milliseconds.
LATEST_CLOCK = 2**30  # Stamps are int32, so a solver this old starts afresh.

Span = tuple[int, int]


class GridSolver:
    """Solves one block of the grid on each thread, then the whole from the flow that they found."""

    def __init__(self) -> None:
        self._nodes: trees.Nodes | None = None
        self._solved: FlowNetwork | None = None
        self._clock = 0

    def solve(self, network: FlowNetwork, monitor: Monitor) -> np.ndarray:
        # An interrupted solve leaves no usable state, so it counts as solved only at the end.
        previous, self._solved = self._solved, None
        if previous is None or self._clock > LATEST_CLOCK or not _same_edges(previous, network):
            previous = self._nodes = None
            self._clock = 0
        if self._nodes is None:
            self._nodes = trees.allocate_nodes(network.terminal.size, network.steps)
        self._clock = _Solve(self._nodes, previous, network, monitor).run(self._clock + 1)
        self._solved = network
        return self._nodes.tree == trees.SOURCE


def _same_memory(first: np.ndarray, second: np.ndarray) -> bool:
    return first.__array_interface__ == second.__array_interface__


def _same_edges(first: FlowNetwork, second: FlowNetwork) -> bool:
    return first.steps is second.steps and _same_memory(first.groups, second.groups)


class _Solve:
    """The passage from one network's maximum flow, or from none, to another's."""

    def __init__(
        self, nodes: trees.Nodes, old: FlowNetwork | None, new: FlowNetwork, monitor: Monitor
    ) -> None:
        self.nodes, self.old, self.new, self.monitor = nodes, old, new, monitor
        self.directions = tuple(nodes.steps.tolist())
        self.reach = max(self.directions)
        self.blocks = spans(new.terminal.size, max(SMALLEST_SPAN, 4 * self.reach))

    def run(self, clock: int) -> int:
        """Find the maximum flow, and return the clock after it."""
        for block in self.blocks:
            for rim in self._rims(block):
                self._reweigh(rim, block, crossing=True)
        clock = max(in_parallel(lambda block: self._solve_block(block, clock), self.blocks))
        whole = trees.new_cursor(0, self.new.terminal.size, clock + 1)
        for block in self.blocks:
            for rim in self._rims(block):
                self.nodes.flags[slice(*rim)] |= trees.TOUCHED
                loading.repair_trees(self.nodes, whole, len(self.directions), rim)
        return self._push_flow(whole)

    def _rims(self, block: Span) -> list[Span]:
        """Return the parts of a block that have neighbours in another."""
        start, stop = block
        first = [(start, start + self.reach)] if start > 0 else []
        return first + ([(stop - self.reach, stop)] if stop < self.new.terminal.size else [])

    def _solve_block(self, block: Span, clock: int) -> int:
        cursor, part = trees.new_cursor(*block, clock), slice(*block)
        if self.old is None:
            loading.load_edges(
                *block, self.nodes, self.directions, loading.capacity_arrays(self.new)
            )
            self.nodes.excess[part] = self.new.terminal[part]
            loading.sweep_excess(*block, self.nodes, self.directions)
            loading.plant_trees(self.nodes, cursor)
            return self._push_flow(cursor)
        self._reweigh(block, block, crossing=False)
        if self.old.terminal is not self.new.terminal:
            self.nodes.excess[part] += self.new.terminal[part] - self.old.terminal[part]
        for rim in self._rims(block):
            self.nodes.flags[slice(*rim)] |= trees.TOUCHED
        loading.repair_trees(self.nodes, cursor, len(self.directions), block)
        return self._push_flow(cursor)

    def _reweigh(self, span: Span, block: Span, crossing: bool) -> None:
        old, new = self.old, self.new
        if old is None:
            return
        changed = (old.rates != new.rates).view(np.uint8)
        if not (
            _same_memory(old.forward, new.forward) and _same_memory(old.backward, new.backward)
        ):
            changed[:] = 1
        if changed.any():
            arrays = loading.capacity_arrays(old), loading.capacity_arrays(new)
            loading.reweigh_edges(
                self.nodes, self.directions, span, block, crossing, changed, *arrays
            )

    def _push_flow(self, cursor: np.ndarray) -> int:
        self.monitor.check()
        while not trees.push_flow(self.nodes, cursor, self.directions, STEPS_BETWEEN_CHECKS):
            self.monitor.check()
        return int(cursor[trees.CLOCK])
