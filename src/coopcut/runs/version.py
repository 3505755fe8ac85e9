"""The installed version, which is looked up once, since that parses the package's metadata."""

from importlib import metadata

PACKAGE = "napari-coopcut"
VERSION = metadata.version(PACKAGE)
