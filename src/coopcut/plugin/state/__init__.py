"""All that the widgets know and do, on napari's models alone. Nothing here imports Qt."""
