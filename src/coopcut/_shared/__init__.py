"""Errors, progress, limits and stored files: what every other package may use."""
