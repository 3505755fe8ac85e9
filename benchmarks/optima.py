"""Energies of each search on the fixed instances: python benchmarks/optima.py DATA."""

import csv
import sys
from pathlib import Path

import numpy as np

import coopcut


def load_instance(path):
    arrays = np.load(path)
    discount = coopcut.Truncated(float(arrays["threshold"]), float(arrays["slope"]))
    names = ("unary", "offsets", "weights", "groups", "smoothness")
    return coopcut.Energy(*(arrays[name] for name in names), discount)


def main(data):
    with (data / "instances/energies.csv").open() as file:
        listed = list(csv.DictReader(file))
    energies = [load_instance(data / f"instances/{row['instance']}.npz") for row in listed]
    optimum = np.array([float(row["optimum"]) for row in listed])
    published = np.array([float(row["iteration_2011"]) for row in listed])
    print("| Search | Reaches the optimum (1e-4) | Worst excess | Cuts, mean |\n|---|---|---|---|")
    for search in ("bounds", "tangent", "flips", "exact"):
        results = [coopcut.minimize(energy, search) for energy in energies]
        found = np.array([result.energy for result in results])
        excess = found / optimum - 1
        cuts = np.mean([len(result.trace) for result in results])
        reached = (np.abs(excess) <= 1e-4).sum()
        print(f"| `{search}` | {reached} of {len(listed)} | {excess.max():.2%} | {cuts:.0f} |")
        if search == "bounds":
            gap = np.abs(found / published - 1).max()
    print(f"\n`bounds` is within {gap:.2%} of the authors' 2011 energies.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
