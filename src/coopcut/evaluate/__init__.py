"""Scores, simulated strokes and shadings, and the comparison of graph cut with cooperative cut."""

import lazy_loader

# The names are in __init__.pyi. matplotlib loads only when a page is drawn.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
