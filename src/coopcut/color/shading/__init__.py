"""Uneven light: piecewise-affine models, and the field that an image is divided by."""
