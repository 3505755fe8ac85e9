"""napari layers as data: an image's pixels and axes, and the layers that are made on it."""
