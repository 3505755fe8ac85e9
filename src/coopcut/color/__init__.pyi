from .correction import Correction as Correction
from .cube import Cube as Cube
from .linear_map import PiecewiseLinearMap as PiecewiseLinearMap
