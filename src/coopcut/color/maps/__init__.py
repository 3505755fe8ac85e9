"""Colour maps: piecewise-linear bijections, lookup tables, and how they are fitted and stored."""
