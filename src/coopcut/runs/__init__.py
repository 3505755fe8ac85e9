"""Segmenting and training on files: one, a folder, or a folder on a Dask cluster."""
