"""Densities over the colours of one label."""
