"""What each prior adds: appearance models, shapes, the folder's novelty flag, and SAM.

python benchmarks/priors.py DATA [--parts appearance shape novelty sam]

--most 10 gives a quick look. sam needs the extra, is slow, and runs only if named.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import datasets
import numpy as np
from harness import print_table, say
from scipy.ndimage import gaussian_filter
from sklearn.metrics import roc_auc_score

import coopcut
from coopcut.evaluate import simulate_strokes
from coopcut.evaluate.scores import mean_of_known
from coopcut.io import pair_folders, read_case, read_image

PARTS = ("appearance", "shape", "novelty", "sam")
ESTIMATORS = ("kernel-pca", "gibbs")
TEST_HORSES, FOLDS = 40, 3


def means(numbered, **options):
    """Return mean IoU, thin IoU and seconds over (place in its set, case) pairs."""
    results = []
    for _, case in numbered:
        start = time.perf_counter()
        mask = coopcut.segment(case.image, case.scribbles, **case.options, **options)
        seconds = time.perf_counter() - start
        results.append([*case.truth.score(mask, ["iou", "thin_iou"]).values(), seconds])
    return [mean_of_known(column) for column in zip(*results, strict=True)]


def numbered(data, name, most):
    return datasets.evenly_spaced(list(enumerate(datasets.load(data, name))), most)


def report_unary(title, unaries, data, most):
    rows = []
    for name in ("twigs", "photos"):
        cases, usual = numbered(data, name, most), None
        for unary in ("mixture", *unaries):
            say(f"{name}: {unary}")
            means(cases[:1], unary=unary)  # Imports and compiles.
            iou, thin, seconds = means(cases, unary=unary)
            usual = usual or seconds
            rows.append([f"{name} ({len(cases)})", unary, iou, thin, seconds / usual])
    print_table(title, ["Set", "--unary", "IoU", "Thin IoU", "Time over the mixture's"], rows)


def behind_a_bar(index, case):
    """Hide a fifth of the object's length, and the strokes there, behind a bar of any colour."""
    rng = np.random.default_rng(index)
    places = np.argwhere(case.mask > 0)
    axis = 1 if case.mask.ndim == 2 else np.ptp(places, axis=0).argmax()
    length = np.ptp(places[:, axis])
    start = int(places[:, axis].min() + length * rng.uniform(0.2, 0.6))
    bar = (slice(None),) * axis + (slice(start, start + length // 5),)
    image, strokes, top = case.image.astype("f4"), case.scribbles.copy(), case.image.max()
    colour = rng.uniform(0, top, image.shape[case.mask.ndim :])
    image[bar], strokes[bar] = rng.normal(colour, top / 64, image[bar].shape), 0
    # A volume is painted on a few slices, and keeps its strokes if the bar would take them all.
    return replace(case, image=image, scribbles=strokes if (strokes == 2).any() else case.scribbles)


def sparsely_painted(case):
    counts = {"object_strokes": 1, "background_strokes": 2, "spacing": case.spacing}
    return replace(case, scribbles=simulate_strokes(case.mask, **counts))


def horse(pair):
    read = read_case(pair.image, mask=pair.partners["truth"])
    drawn, image = (simulate_strokes(read.mask), read.mask), read.image
    return datasets.Case("horses", pair.stem, image.data, *drawn, image.channel_axis, None)


def shape_splits(data, most):
    """Yield each set's name with its (training masks, test cases) splits."""
    files = pair_folders(data / "horses/images", truth=data / "horses/truth").pairs
    # Every sixth horse helped to choose the prior's constants.
    unseen = [index for index in range(len(files)) if index % 6 != 3]
    test = datasets.evenly_spaced(unseen, TEST_HORSES)
    truths = [it.partners["truth"] for index, it in enumerate(files) if index not in test]
    masks = [read_image(it).data > 0 for it in truths]
    cases = [(index, horse(files[index])) for index in datasets.evenly_spaced(test, most)]
    yield "horses", [(masks, cases)]
    cases = numbered(data, "hippocampus", None)
    yield (
        "hippocampus",
        [
            ([case.mask for index, case in cases if index % FOLDS != fold], cases[fold::FOLDS])
            for fold in range(FOLDS)
        ],
    )


def report_shape(data, most):
    rows = []
    for name, splits in shape_splits(data, most):
        counts = [len(cases) for _, cases in splits]
        for estimator in (None, *ESTIMATORS):
            say(f"{name}: {estimator or 'no shapes'}")
            results = []
            for masks, cases in splits:
                model = estimator and coopcut.train(shapes=masks, shape_model=estimator)
                hidden = [(index, behind_a_bar(index, case)) for index, case in cases]
                sparse = [(index, sparsely_painted(case)) for index, case in cases]
                results.append([means(it, model=model) for it in (cases, sparse, hidden)])
            ious, _, (seconds, *_) = np.average(results, axis=0, weights=counts).T
            if estimator is None:
                usual_ious, usual_seconds = ious, seconds
            gains = *np.ravel([ious, ious - usual_ious], "F"), seconds / usual_seconds
            rows.append([f"{name} ({sum(counts)})", estimator or "none", *gains])
    header = ["Set", "Shape model", "IoU", "Gain", "Fewer strokes", "Gain", "Behind a bar", "Gain"]
    header.append("Time over none's")
    print_table("Shape priors, with the same simulated strokes", header, rows)


def report_novelty(data):
    """Train on a third of 30 images, and rank altered and foreign images against the rest."""
    names, rng, rows = ("blood-cells", "cracks", "horses", "photos"), np.random.default_rng(0), []
    sets = {name: list(datasets.load(data, name, 30)) for name in names}
    for name in names[:-1]:
        say(f"Novelty: {name}")
        cases = [it for it in sets[name] if it.image.ndim == 3]
        taught, others = cases[1::3], [it.image for it in cases[::3] + cases[2::3]]
        masks = [it.mask > 0 for it in taught]
        # The flag does not depend on the networks, so they are not tuned.
        model = coopcut.train([it.image for it in taught], masks=masks, effort=0)
        foreign = [it.image for other in names if other != name for it in sets[other][::4]]
        groups = {
            "ordinary": others,
            "blurred": [gaussian_filter(it, (2, 2, 0)) for it in others],
            "recoloured": [(it * rng.permutation([0.75, 1, 1.25])).clip(0, 255) for it in others],
            "foreign": [it for it in foreign if it.ndim == 3],
        }
        scores = {
            kind: [coopcut.Segmenter(it, model=model).unfamiliarity().score for it in images]
            for kind, images in groups.items()
        }
        ordinary = scores.pop("ordinary")
        scores["all"] = np.concatenate(list(scores.values()))
        areas = [
            roc_auc_score([0] * len(ordinary) + [1] * len(it), [*ordinary, *it])
            for it in scores.values()
        ]
        flagged = (100 * np.mean(np.greater(it, 1)) for it in (ordinary, scores["all"]))
        rows.append([name, *(f"{area:.2f}" for area in areas), *flagged])
    header = ["Set", "Blurred", "Recoloured", "Foreign", "All"]
    flags = ["Ordinary flagged, %", "Others flagged, %"]
    print_table("The folder's flag: ROC area against ordinary images", header + flags, rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS[:-1])
    parser.add_argument("--most", type=int, help="images a set, evenly spaced, for a quick look")
    given = parser.parse_args()
    if "appearance" in given.parts:
        report_unary("Appearance models", ESTIMATORS, given.data, given.most)
    if "shape" in given.parts:
        report_shape(given.data, given.most)
    if "novelty" in given.parts:
        report_novelty(given.data)
    if "sam" in given.parts:
        report_unary("SAM", ["sam"], given.data, given.most)


if __name__ == "__main__":
    main()
