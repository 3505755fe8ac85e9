"""Images, strokes and masks on disk. Every front end reads and writes through here."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
