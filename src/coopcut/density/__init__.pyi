from .gibbs import GibbsModel as GibbsModel
from .kernel_pca import KernelPCAPotential as KernelPCAPotential
