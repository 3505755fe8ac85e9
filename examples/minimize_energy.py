"""Minimise a cooperative energy that has nothing to do with images."""

import numpy as np

import coopcut

# Every other node of a chain would like to be object, by less than its two edges cost.
unary = np.tile([5.0, -1.5], 20)
weights = np.ones((1, unary.size))

for name, discount in [("Graph cut", None), ("Cooperative cut", coopcut.Truncated(0.05, 0.1))]:
    energy = coopcut.Energy(unary, offsets=[[1]], weights=weights, discount=discount)
    result = coopcut.minimize(energy, search="exact")
    print(f"{name}: {result.labels.sum()} object nodes, energy {result.energy:.2f}")
