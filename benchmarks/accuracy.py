"""Accuracy beside other scribble tools, what each part of the default adds, and a simulated user.

python benchmarks/accuracy.py DATA [--parts accuracy ablation user] [--sets twigs ...] [--cache DIR]
"""

import argparse
from functools import partial
from pathlib import Path

import datasets
import strokes_to_90
from harness import Cache, ours, print_table, say, with_interval
from peers import PEERS

from coopcut.evaluate.scores import mean_of_known

PARTS = ("accuracy", "ablation", "user")
USUAL_SETS = (
    *datasets.BIOLOGY,
    *datasets.SCRIBBLED,
    *("cracks", "mitochondria", "hippocampus", "multilabel"),
)
ABLATED_SETS = ("drive", "membranes", "cracks", "twigs", "photos")
SCORES = ("iou", "thin_iou")

# Each maps a case to a function from strokes to a mask.
ABLATIONS = {
    "Default": ours(),
    "No cut": ours(smoothness=0),
    "Graph cut, same λ": ours(method="graphcut"),
    "Everything alike": ours(find="alike"),
    "Histograms for mixtures": ours(unary="histogram"),
    "The paper's model": ours(preset="paper", find="alike"),
}


def measure(method, case):
    return case.truth.score(method(case)(case.scribbles), SCORES)


def report_accuracy(sets, peers, cache):
    rows = []
    for name, cases in sets:
        say(f"Accuracy: {name}")
        numbers, default = [it.number for it in cases], [measure(ours(), it) for it in cases]
        others = [
            [cache.get(peer, it, partial(measure, method, it)) for it in cases]
            for peer, method in peers.items()
        ]
        for score in SCORES if name == "twigs" else SCORES[:1]:
            title = f"`{name}`" if score == "iou" else f"`{name}`, thin IoU"
            means = [mean_of_known(it[score] for it in scores) for scores in others]
            interval = with_interval([it[score] for it in default], numbers)
            rows.append([title, len(set(numbers)), cases[0].options["find"], interval, *means])
    header = ["Set", "Images", "Find", "coopcut (95% interval)", *peers]
    print_table("Mean IoU in percent", header, rows)


def report_ablation(sets):
    columns = {}
    for name, cases in sets:
        say(f"Ablation: {name}")
        columns[f"{name} ({len(cases)})"] = [
            mean_of_known(measure(method, case)["iou"] for case in cases)
            for method in ABLATIONS.values()
        ]
    rows = zip(ABLATIONS, *columns.values(), strict=True)
    print_table("The default with one part changed: mean IoU in percent", ["", *columns], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sets", nargs="+", choices=datasets.SETS, help="in place of the usual")
    parser.add_argument("--most", type=int, help="images a set, evenly spaced, for a quick look")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' scores")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--out", type=Path, default=Path(), help="a folder for the plot")
    given = parser.parse_args()
    cache, peers = Cache(given.cache), {name: PEERS[name] for name in given.peers}

    def load(usual):
        for name in given.sets or usual:
            yield name, list(datasets.load(given.data, name, given.most))

    if "accuracy" in given.parts:
        report_accuracy(load(USUAL_SETS), peers, cache)
    if "ablation" in given.parts:
        report_ablation(load(ABLATED_SETS))
    if "user" in given.parts:
        methods = {"Default": ours()}
        strokes_to_90.report(given.data, given.sets or USUAL_SETS, methods, peers, cache, given.out)


if __name__ == "__main__":
    main()
