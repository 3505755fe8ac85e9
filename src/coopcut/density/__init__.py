"""Two estimators of where samples lie, in scikit-learn's style."""

from coopcut.density.gibbs import GibbsModel
from coopcut.density.kernel_pca import KernelPCAPotential

__all__ = ["GibbsModel", "KernelPCAPotential"]
