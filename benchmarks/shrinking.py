"""Thin parts kept against flaws left: python benchmarks/shrinking.py DATA.

It sets the default beside no cut, graph cut and removing small objects, on the same unary terms.
"""

import argparse

import datasets
from harness import print_table, say

from coopcut import Settings
from coopcut.evaluate import Trade, sweep
from coopcut.evaluate.findings import interval
from coopcut.evaluate.summary import mean_score
from coopcut.evaluate.sweeps import removed_size

SETS = ["twigs", "cracks", "drive", "membranes", "vessels-3d"]
SCORES = ["flaws", "centreline", "iou", "piece_error"]
SMOOTHNESS = Settings().smoothness
GRID = sorted({0.05, 0.1, 0.2, 0.35, 0.6, 1, 1.5, 2.5, 4, 6, 10, 20, SMOOTHNESS})


def trade_of(cases):
    sweeps = []
    for case in cases:
        say(f"{case.set} {case.name}")
        options = case.options | {"grid": GRID, "scores": SCORES}
        methods = ["graphcut", "coopcut", "remove-small"]
        sweeps.append(sweep(case.image, case.scribbles, case.truth, methods=methods, **options))
    return Trade(sweeps)


def rows_of(name, trade):
    def row(title, trials, gain=""):
        return [name, title, *(mean_score(trials, score) for score in SCORES), gain]

    def as_clean(method, title):
        smoothness, match = trade.shown_smoothness(method), trade.as_clean(method)
        title = title.format(smoothness=smoothness, size=removed_size(smoothness))
        gain = interval(match.gain) if match else "never as clean"
        return row(title, trade.summary.at(method, smoothness), gain)

    # The truth chooses this size, for each set.
    best = trade.summary.best_single("remove-small", "piece_error")
    usual = trade.summary.at("remove-small", SMOOTHNESS)
    return [
        row("No cut", trade.uncut),
        row("**Default**", trade.ours),
        as_clean("graphcut", "Graph cut, as clean (λ {smoothness:g})"),
        as_clean("remove-small", "Removing, as clean ({size} pixels)"),
        row(f"Removing, one size for all ({removed_size(SMOOTHNESS)} pixels)", usual),
        row(f"Removing, best for pieces ({removed_size(best[0].smoothness)} pixels)", best),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--most", type=int, help="evenly spaced images of each set")
    chosen = parser.parse_args()
    rows = []
    for name in chosen.sets:
        rows += rows_of(name, trade_of(datasets.load(chosen.data, name, chosen.most)))
    header = ["Set", "Method", "Flaws", "Centreline", "IoU", "Error in pieces"]
    print_table("Thin parts against flaws", [*header, "The default's gain in centreline"], rows)
