"""Invertible colour maps, and the removal of shading."""

import lazy_loader

# The names are in __init__.pyi. colour-science and scikit-learn load only when they are needed.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
