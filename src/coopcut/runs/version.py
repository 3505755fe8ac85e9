"""The installed version, for reports and for telling whether earlier work still holds."""

from functools import cache
from importlib import metadata

PACKAGE = "napari-coopcut"


@cache  # Each lookup parses the package's metadata, and a folder run asks for every image.
def installed_version() -> str:
    return metadata.version(PACKAGE)
