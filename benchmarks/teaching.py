"""A model taught on three images beside a random forest: python benchmarks/teaching.py DATA.

Both get the same simulated strokes, and are scored on the set's other images, with no strokes.
"""

import sys
from pathlib import Path

import datasets
import numpy as np
from harness import print_table
from peers import Forest

import coopcut

TRIALS = 3


def split(cases, trial):
    """Return three images spread over the set, and the rest."""
    taught = cases[trial :: -(-len(cases) // 3)][:3]
    return taught, [case for case in cases if case not in taught]


def iou(case, mask):
    return case.truth.score(mask, ["iou"])["iou"]


def our_iou(taught, others):
    model = coopcut.train([it.image for it in taught], [it.scribbles for it in taught])
    return np.mean([iou(case, coopcut.segment(case.image, model=model)) for case in others])


def forest_iou(taught, others):
    forest = Forest().fit(map(Forest.features, taught), [it.scribbles for it in taught])
    return np.mean([iou(case, forest.predict(Forest.features(case)) > 1) for case in others])


def main(data):
    rows = []
    for name in ("blood-cells", "cracks"):
        cases = list(datasets.load(data, name))
        splits = [split(cases, trial) for trial in range(TRIALS)]
        for method, score in (("Random forest", forest_iou), ("coopcut train", our_iou)):
            ious = [score(*it) for it in splits]
            rows.append([name, method, *ious, np.mean(ious)])
    header = ["Set", "Method", *(f"Images {trial + 1}" for trial in range(TRIALS)), "Mean"]
    print_table("Mean IoU in percent on the other images, for three choices of three", header, rows)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
