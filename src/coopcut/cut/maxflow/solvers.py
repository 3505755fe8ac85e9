"""What a max-flow solver does, and the two that exist."""

from typing import Protocol

import numpy as np

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.cut.maxflow.grid_solver import GridSolver
from coopcut.cut.maxflow.network import FlowNetwork
from coopcut.cut.maxflow.pymaxflow_solver import PyMaxflowSolver


class Solver(Protocol):
    def solve(self, network: FlowNetwork, monitor: Monitor) -> np.ndarray:
        """Return the smallest source side of a minimum cut, as a flat boolean array."""


SOLVERS: dict[str, type[Solver]] = {"grid": GridSolver, "pymaxflow": PyMaxflowSolver}


def make_solver(solver: str | Solver) -> Solver:
    """Return a new solver of this name. A solver passes through, and keeps the flow it holds."""
    if not isinstance(solver, str):
        return solver
    if solver not in SOLVERS:
        raise InputError(f"There is no solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
    return SOLVERS[solver]()
