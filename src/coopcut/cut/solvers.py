"""What a max-flow solver does, and the two that exist."""

from typing import Protocol

import numpy as np

from coopcut.cut.grid_solver import GridSolver
from coopcut.cut.network import Network
from coopcut.cut.pymaxflow_solver import PyMaxflowSolver
from coopcut.errors import InputError
from coopcut.progress import Monitor


class Solver(Protocol):
    def solve(self, network: Network, monitor: Monitor) -> np.ndarray:
        """Return the smallest source side of a minimum cut, as a flat boolean array."""


SOLVERS: dict[str, type[Solver]] = {"grid": GridSolver, "pymaxflow": PyMaxflowSolver}


def make_solver(solver: str | Solver) -> Solver:
    """Return a new solver of this name. A solver passes through, and keeps the flow it holds."""
    if not isinstance(solver, str):
        return solver
    if solver not in SOLVERS:
        raise InputError(f"There is no solver {solver!r}. Choose from {', '.join(SOLVERS)}.")
    return SOLVERS[solver]()
