"""The Gibbs model on face landmarks (MUCT), beside a Gaussian and a mixture.

python benchmarks/landmarks.py DATA [--out FOLDER]
"""

import argparse
import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import GridSearchCV, GroupKFold

from coopcut.density import GibbsModel

COMPONENTS = 33
FEATURE_COUNTS = 0, 10, 30, 50
# Jaw, brows, eyes, nose and lips, as runs of MUCT's landmark numbers.
OUTLINES = [
    [*range(15)],
    [*range(15, 21), 15],
    [*range(21, 27), 21],
    [*range(27, 31), 27],
    [*range(32, 36), 32],
    [*range(37, 46)],
    [*range(48, 60), 48],
    [48, 60, 61, 62, 54, 63, 64, 65, 48],
]


def read_faces(path):
    """Return the complete, unmirrored faces as complex points, and each one's person."""
    table = np.loadtxt(path, str, delimiter=",", skiprows=1)
    coordinates = table[:, 2:].astype(float)
    faces = coordinates[:, ::2] + 1j * coordinates[:, 1::2]
    kept = (faces != 0).all(axis=1) & ~np.char.startswith(table[:, 0], "ir")
    return faces[kept], np.array([int(name[1:4]) for name in table[kept, 0]])


def aligned(faces, training):
    """Return Procrustes-aligned coordinates. Only the training faces shape the mean."""
    faces = faces - faces.mean(axis=1, keepdims=True)
    for _ in range(5):
        mean = faces[training].mean(axis=0)
        faces = faces / (faces @ mean.conj() / np.linalg.norm(mean))[:, None]
    return faces.view(float)


def draw_faces(rows, pca, path):
    figure, grid = plt.subplots(len(rows), 8, figsize=(12, 1.6 * len(rows)), layout="constrained")
    for panels, (name, scores) in zip(grid, rows.items(), strict=True):
        panels[0].set_ylabel(name)
        for panel, face in zip(panels, pca.inverse_transform(scores[:8]), strict=True):
            for outline in OUTLINES:
                panel.plot(*face.reshape(-1, 2)[outline].T, color="black", linewidth=0.8)
    plt.setp(grid, xlim=(-0.25, 0.25), ylim=(0.25, -0.22), xticks=[], yticks=[], aspect="equal")
    figure.savefig(path)


def draw_histograms(model, train, synthesised, path):
    figure, grid = plt.subplots(4, 5, figsize=(14, 9), layout="constrained")
    observed, matched = model.histograms(train), model.histograms(synthesised)
    shown = np.linspace(0, len(observed) - 1, 10).astype(int)
    for feature, above, below in zip(shown, grid[::2].flat, grid[1::2].flat, strict=True):
        above.stairs(observed[feature], fill=True, color="lightgrey", label="training faces")
        above.stairs(matched[feature], color="tab:blue", label="synthesised")
        above.set_title(f"Feature {feature + 1}")
        below.stairs(model.potentials_[feature], baseline=None, color="tab:orange")
    plt.setp(grid[::2, 0], ylabel="share of faces")
    plt.setp(grid[1::2, 0], ylabel="potential")
    plt.setp(grid[-1], xlabel="bin")
    figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=2)
    figure.savefig(path)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder that holds landmarks/")
    parser.add_argument("--out", type=Path, default=Path("out"), help="where the pictures go")
    arguments = parser.parse_args()
    arguments.out.mkdir(parents=True, exist_ok=True)

    faces, people = read_faces(arguments.data / "landmarks" / "muct76-opencv.csv")
    training = people % 5 != 0
    coordinates = aligned(faces, training)
    pca = PCA(COMPONENTS, whiten=True, svd_solver="full").fit(coordinates[training])
    train, test = pca.transform(coordinates[training]), pca.transform(coordinates[~training])
    print(
        f"{len(train)} training faces of {len(set(people[training]))} people, and {len(test)} "
        f"faces of {len(set(people[~training]))} others. {COMPONENTS} whitened components hold "
        f"{pca.explained_variance_ratio_.sum():.1%} of the variance.\n"
    )
    print("| Model | Training NLL | Held-out NLL | Histogram mismatch | Fit, s |")
    print("|---|---|---|---|---|")

    def report(name, model):
        start = time.perf_counter()
        model.fit(train)
        seconds = time.perf_counter() - start
        synthesised, mismatch = None, ""
        if isinstance(model, GibbsModel):
            name += f", {len(model.gains_)} features"
            synthesised = model.sample(model.n_chains)
            if len(model.gains_):
                gaps = np.abs(model.histograms(train) - model.histograms(synthesised))
                mismatch = f"{gaps.sum(axis=1).mean() / 2:.3f}"
        cells = f"{-model.score(train):.2f} | {-model.score(test):.2f} | {mismatch} | {seconds:.1f}"
        print(f"| {name} | {cells} |", flush=True)
        return synthesised

    report("Gaussian", GaussianMixture())
    mixture = GridSearchCV(
        GaussianMixture(random_state=0),
        {"n_components": [2, 3, 5], "reg_covar": [0.01, 0.1, 0.2]},
        cv=GroupKFold(3),
    ).fit(train, groups=people[training])
    best = mixture.best_estimator_
    report(f"Mixture of {best.n_components}, tuned by person", best)
    report("Gibbs, defaults", GibbsModel())
    for reference in "uniform", "gaussian":
        rows = {"real": np.random.default_rng(0).permutation(test)}
        for count in FEATURE_COUNTS:
            model = GibbsModel(count, min_gain=None, reference=reference)
            rows[f"{count} features"] = synthesised = report(f"Gibbs from {reference}", model)
        draw_faces(rows, pca, arguments.out / f"faces_{reference}.png")
        draw_histograms(model, train, synthesised, arguments.out / f"histograms_{reference}.png")
    print(
        "\nNLL is the mean negative log-likelihood in nats. Mismatch is the mean total variation "
        f"between training and synthesised histograms. Pictures: {arguments.out}"
    )


if __name__ == "__main__":
    main()
