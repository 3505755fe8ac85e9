"""Accuracy beside other scribble tools, what each part of the default adds, and a simulated user.

python benchmarks/accuracy.py DATA [--parts accuracy ablation user] [--sets twigs ...] [--cache DIR]
"""

import argparse
from collections import defaultdict
from functools import partial
from pathlib import Path
from unittest import mock

import datasets
import strokes_to_90
import weights
from harness import Cache, ours, print_table, say
from peers import PEERS

from coopcut import Settings
from coopcut.evaluate import SCORES, smoothness_grid, sweep
from coopcut.evaluate.scores import mean_of_known

PARTS = ("accuracy", "ablation", "user")
USUAL_SETS = (*datasets.SCRIBBLED, "cracks", "hippocampus", "mitochondria", "multilabel")
THIN_SETS = ("twigs", "cracks")
BEST_GRAPH_CUT = "Graph cut, the default's unary terms, best λ for each set"


def with_every_piece(case):
    def segment(scribbles):
        with mock.patch(
            "coopcut.segmentation.segmenter.keep_pointed_at", lambda indices, *_: (indices, 0)
        ):
            return ours()(case)(scribbles)

    return segment


# Each maps a case to a function from strokes to a mask.
METHODS = {
    "Graph cut, the paper's model, λ 25": ours(preset="paper", method="graphcut", smoothness=25),
    "Cooperative cut, the paper's model": ours(preset="paper"),
    "Default": ours(),
}
ABLATIONS = {
    "Default": ours(),
    "No discount, same λ": ours(method="graphcut"),
    "One edge group": ours(groups=1),
    "Log-ratio edge groups": ours(grouping="log-ratio"),
    "Square-root discount": ours(discount="square-root"),
    "Everything alike, not only the scribbled": ours(find="alike"),
    "Histograms for mixtures": ours(unary="histogram"),
    "No distances or diffusion": ours(without=("distance", "diffusion")),
    "No stroke geometry": ours(without=("geometry",)),
    "No texture classifier": ours(without=("texture",)),
    "No refitted colours": ours(without=("refit",)),
    "No local colours": ours(without=("local",)),
    "No ridges": ours(without=("ridge",)),
    "Unscribbled pieces not left out": with_every_piece,
}


def measure(method, case, names=SCORES):
    return case.truth.score(method(case)(case.scribbles), names)


def mean(scores, name):
    return mean_of_known(it[name] for it in scores)


def best_graph_cut(cases):
    """Return the one λ with the best mean IoU on these cases, and each case's scores there."""
    run, sweeps = partial(sweep, methods=["graphcut"], scores=["iou"]), []
    for case in cases:
        weights.use_for(case)
        sweeps.append(run(case.image, case.scribbles, case.truth, **case.options))
    best = max(
        smoothness_grid(Settings().smoothness),
        key=lambda value: mean([it.at("graphcut", value).scores for it in sweeps], "iou"),
    )
    masks = (it.at("graphcut", best).mask for it in sweeps)
    return best, [case.truth.score(mask) for case, mask in zip(cases, masks, strict=True)]


def print_scores(title, results):
    """Print IoU for each method (row) and set (column), and thin IoU where it matters most."""
    sets = next(iter(results.values()))
    columns = [
        (name, score) for name in sets for score in ("iou", "thin_iou")[: 1 + (name in THIN_SETS)]
    ]
    header = [
        f"{name} ({len(sets[name])})" if score == "iou" else f"{name}, thin"
        for name, score in columns
    ]
    rows = [
        [method, *(mean(by_set[name], score) for name, score in columns)]
        for method, by_set in results.items()
    ]
    print_table(title, ["Method", *header], rows)


def report_accuracy(sets, methods, cache):
    results, best_smoothness = defaultdict(dict), {}
    for name, cases in sets:
        say(f"Accuracy: {name}")
        for peer, method in PEERS.items():
            results[peer][name] = [
                cache.get(peer, it, partial(measure, method, it)) for it in cases
            ]
        if methods:
            best_smoothness[name], results[BEST_GRAPH_CUT][name] = best_graph_cut(cases)
        for title, method in methods.items():
            results[title][name] = [measure(method, case) for case in cases]
    print_scores("Mean IoU in percent (number of images)", results)
    if simulated := [name for name in results["watershed"] if name in datasets.SIMULATED]:
        print(f"\nThe strokes are simulated on {', '.join(simulated)}.")
    if best_smoothness:
        print(
            f"\nGraph cut's best λ: {', '.join(f'{n} {v:g}' for n, v in best_smoothness.items())}."
        )
    if "twigs" in results["watershed"]:
        rows = [[it, *(mean(results[it]["twigs"], name) for name in SCORES)] for it in results]
        print_table("Every score on twigs, in percent", ["Method", *SCORES.values()], rows)


def report_ablation(sets):
    results = defaultdict(dict)
    for name, cases in sets:
        say(f"Ablation: {name}")
        for title, method in ABLATIONS.items():
            results[title][name] = [measure(method, it, ["iou", "thin_iou"]) for it in cases]
    print_scores("The default with one part changed: mean IoU in percent", results)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--sets", nargs="+", choices=datasets.SETS, help="in place of the usual")
    parser.add_argument("--most", type=int, help="images a set, evenly spaced, for a quick look")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' scores")
    parser.add_argument("--peers-only", action="store_true", help="only fill the cache")
    parser.add_argument("--out", type=Path, default=Path(), help="a folder for the plot")
    parser.add_argument("--held-out", type=Path, help="the folder that fit_fusion.py wrote")
    given = parser.parse_args()
    weights.hold_out(given.held_out)
    cache = Cache(given.cache)

    def load(usual):
        for name in given.sets or usual:
            yield name, list(datasets.load(given.data, name, given.most))

    if "accuracy" in given.parts:
        report_accuracy(load(USUAL_SETS), {} if given.peers_only else METHODS, cache)
    if "ablation" in given.parts and not given.peers_only:
        report_ablation(load(datasets.SCRIBBLED))
    if "user" in given.parts:
        methods = {} if given.peers_only else {"Default": ours()}
        strokes_to_90.report(given.data, given.sets or USUAL_SETS, methods, PEERS, cache, given.out)


if __name__ == "__main__":
    main()
