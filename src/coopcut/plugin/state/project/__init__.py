"""The project file, and the work that it holds. This knows nothing of napari."""
