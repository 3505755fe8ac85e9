"""Cooperative energies on grids of any dimension, and their minimisation. Knows no images."""

from coopcut.cut.discounts import Concave, Discount, SquareRoot, Truncated
from coopcut.cut.edges import Edges
from coopcut.cut.energy import BoundaryCost, Energy
from coopcut.cut.expansion import LabelEnergy, expand
from coopcut.cut.maxflow.solvers import Solver, make_solver
from coopcut.cut.search import Result, minimize

__all__ = [
    "BoundaryCost",
    "Concave",
    "Discount",
    "Edges",
    "Energy",
    "LabelEnergy",
    "Result",
    "Solver",
    "SquareRoot",
    "Truncated",
    "expand",
    "make_solver",
    "minimize",
]
