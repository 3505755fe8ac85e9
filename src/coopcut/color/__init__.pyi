from .affine_model import PiecewiseAffineModel as PiecewiseAffineModel
from .correction import Correction as Correction
from .cube import Cube as Cube
from .linear_map import PiecewiseLinearMap as PiecewiseLinearMap
from .shading import Shading as Shading
from .shading import fit_shading as fit_shading
from .shading import remove_shading as remove_shading
