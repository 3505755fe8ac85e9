"""Compiling the cut in a second process, while the first compiles the unary term.

numba compiles one function at a time, and the two halves take about as long.
"""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from coopcut._numerics.grid import Grid
from coopcut._numerics.kernels import awaits_compiling, thread_count
from coopcut._shared.progress import Monitor
from coopcut.boundary import BoundaryParameters, EdgeModel
from coopcut.cut import Edges, make_solver
from coopcut.cut.maxflow.trees import push_flow
from coopcut.inputs.prompts import Prompts
from coopcut.measure.skeleton.thinning import flip_simple_pixels
from coopcut.segmentation.minimization import cut_labels
from coopcut.settings import Settings


@contextmanager
def compiling_the_cut() -> Iterator[None]:
    """On a first run, fill numba's disk cache meanwhile."""
    if thread_count() == 1 or not awaits_compiling(push_flow):
        yield
        return
    # -P: a script named like one of our imports must not be run in its place.
    command = [sys.executable, "-P", "-m", __name__]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as child:
        try:
            yield
        finally:
            child.kill()


def cut_some_dots() -> None:
    """Cut a picture whose many pieces need bridges, and whose groups need a wider type.

    Then move its outline, as is done after a cut.
    """
    for count in (3, 17):
        dots = np.tile(np.pad(np.ones((6, 6), np.float32), (0, 4)), (1, 1, count, count))
        grid, settings = Grid((1, 10 * count, 10 * count)), Settings()
        edges = Edges(*EdgeModel(0.1, np.zeros((1, 1), np.float32), False).edges(dots, grid))
        prices, prompts = (
            BoundaryParameters.of(settings, grid, None),
            Prompts(np.zeros(grid.shape, "u1"), (2,)),
        )
        odds, solver = 16 * dots - 8, make_solver("grid")
        cut = cut_labels(odds, edges, prices, grid, prompts, settings, solver, Monitor())
    flip_simple_pixels(cut.indices[0], 1, np.arange(1))


if __name__ == "__main__":
    cut_some_dots()
