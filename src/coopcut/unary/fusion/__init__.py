"""The default unary term: many kinds of evidence, weighed by small fixed perceptrons.

`locate` finds the object on a coarse grid, `trace` follows its outline and thin parts on the
overview, and `sharpen` carries either to a finer grid. Each gives named evidence for each
pixel, and `weights.npz`, written by `benchmarks/fit_fusion.py`, turns that into log-odds.
"""
