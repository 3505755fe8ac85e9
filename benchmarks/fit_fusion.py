"""Fit the default unary term's weights: python benchmarks/fit_fusion.py DATA OUT.

Each stage is fitted once on everything, and once without each fold. A stage learns from the
previous stage's held-out answers, which are like those it will meet on new images. OUT gets
weights.npz, to copy into src/coopcut/unary/fusion, and without-N.npz, for cross-validation.
It takes about ten minutes and 16 GB.
"""

import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from fusion.cases import FOLDS, SCRIBBLED_SETS, SHARES, pictures, seeded
from scipy.ndimage import distance_transform_edt as distance
from skimage.measure import label

from coopcut import Monitor
from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.perceptron import Perceptron
from coopcut.evaluate import Truth, correct_strokes
from coopcut.inputs.layout import Layout
from coopcut.inputs.prepared_image import PreparedImage, pool_colors
from coopcut.unary.appearance.mixture import Mixture
from coopcut.unary.fusion.locate import Locator
from coopcut.unary.fusion.overview import Overview
from coopcut.unary.fusion.sharpen import Sharpener
from coopcut.unary.fusion.trace import Tracer, refit_coloring
from coopcut.unary.fusion.weighing import Weigher, save_weighers
from coopcut.unary.scribbled import overview_of
from coopcut.unary.seeds import PooledSeeds

POINTS = 1_500_000
THIN_EMPHASIS = 0.5
threads = ThreadPoolExecutor(2)


class Subject:
    """One picture, with its thin parts."""

    def __init__(self, picture):
        self.picture = picture
        layout = Layout.of(picture.image, -1, picture.spacing)
        self.canvas = PreparedImage(layout.channels_last(picture.image), layout.grid)
        truth = picture.truth.reshape(layout.grid.shape)
        self.mask, self.scored = truth == 255, truth != 128
        core = distance(picture.truth > 0) > 3
        thick = distance(~core) <= 4.5 if core.any() else core
        thin = (picture.truth == 255) & ~thick
        self.thin_count = thin.sum()
        zone = (distance(~thin) <= 5) & ~thick if self.thin_count > 50 else thin & False
        self.zone = zone.reshape(truth.shape)


class Case:
    """One set of strokes on a subject, and the latest held-out log-odds for it."""

    def __init__(self, subject, strokes, kind=None):
        self.subject, self.fold = subject, subject.picture.fold
        self.kind = kind or subject.picture.kind
        canvas = subject.canvas
        self.marks = strokes.reshape(canvas.grid.shape)
        seeds = PooledSeeds.of(self.marks, canvas.colors, (1, 1, 1)).against_rest(2)
        self.overview = overview_of(canvas.pooled)
        self.locator = Locator(self.overview, seeds, Mixture)
        self.odds, self.scores = None, (0.65, 0.5)

    def evidence(self, evidence_of):
        """Return a stage's evidence, and free the planes that are too large to keep for all."""
        evidence = evidence_of(self)
        for name in ("bank", "ridges", "links"):
            vars(self.overview).pop(name, None)
        return evidence

    def overview_odds(self):
        is_coarse = self.odds.shape != self.marks.shape
        return self.overview.unpooled(self.odds) if is_coarse else self.odds

    def importance(self):
        """Each pixel's effect on IoU and, in part, on thin IoU: 1 if missed, the IoU if extra."""
        subject, area = self.subject, self.subject.mask.sum()
        iou, thin_iou = np.clip(np.nan_to_num(self.scores), 0.3, 1)
        thin = THIN_EMPHASIS * subject.zone / (subject.thin_count + 0.05 * area)
        effect = np.where(subject.mask, 1 / area + thin, iou / area + thin_iou * thin)
        return (effect * subject.scored * (self.marks == 0)).astype("f4")

    def ious(self):
        subject = self.subject
        found = np.where(self.marks > 0, self.marks == 2, self.overview_odds() > 0) & subject.scored
        both, either = found & subject.mask, found | subject.mask
        thin = (
            both[subject.zone].sum() / max(either[subject.zone].sum(), 1)
            if subject.zone.any()
            else np.nan
        )
        return both.sum() / either.sum(), thin


def draw_points(case, evidence, count, rng):
    """Return features, targets and importances, drawn mostly where the answer is in doubt."""
    subject = case.subject
    importance = case.importance()
    target = subject.mask.astype("f4")
    shape = next(iter(evidence.values())).shape
    if shape != target.shape:
        target = case.overview.pooled(target * importance)
        importance = case.overview.pooled(importance)
        target /= importance + 1e-20
        importance *= case.marks.size / importance.size
    if "guess" in evidence:
        interest = 0.02 + 0.1 * target + np.abs(sigmoid(evidence["guess"]) - target)
    else:
        interest = 0.15 + target
    chances = np.cumsum(importance * interest, dtype=float)
    chosen = np.searchsorted(chances, rng.random(count) * chances[-1])
    rows = [it.take(chosen) if np.ndim(it) else np.full(count, it) for it in evidence.values()]
    return np.array(rows, "f4"), target.take(chosen), chances[-1] / count / interest.take(chosen)


def fit_stage(cases, evidence_of, hidden, steps, shares=SHARES):
    """Return a weigher without each fold, and last one with them all."""
    counts = Counter(case.kind for case in cases)
    total = sum(shares[kind] for kind in counts)

    def points_of(index):
        case = cases[index]
        share = shares[case.kind] / total / counts[case.kind]
        evidence, rng = case.evidence(evidence_of), np.random.default_rng(index)
        features, targets, importance = draw_points(case, evidence, int(POINTS * share), rng)
        return features, targets, importance * share, np.full(len(targets), case.fold)

    example = evidence_of(cases[0])
    parts = zip(*threads.map(points_of, range(len(cases))), strict=True)
    features, targets, importance, folds = (np.concatenate(part, axis=-1) for part in parts)
    # A number that is the same over a whole image could name it, so such numbers are blurred.
    rng = np.random.default_rng(0)
    for feature, (name, value) in zip(features, example.items(), strict=True):
        if not np.ndim(value) and name != "volume":
            feature += rng.normal(0, 0.5 * feature.std(), feature.size)

    def without(fold):
        options = {"hidden": hidden, "steps": steps, "rate": 0.005, "decay": 5e-5}
        return Weigher(
            list(example),
            Perceptron.fit(features, targets, importance * (folds != fold), **options),
        )

    return list(threads.map(without, range(FOLDS + 1)))


def advance(stage, cases, evidence_of, weighers):
    def step(case):
        case.odds = weighers[case.fold](case.evidence(evidence_of))
        case.scores = case.ious()
        return case.scores

    by_kind = defaultdict(list)
    for case, ious in zip(cases, threads.map(step, cases), strict=True):
        by_kind[case.kind].append(ious)
    means = (f"{kind} {100 * np.mean(ious, axis=0)[0]:.1f}" for kind, ious in by_kind.items())
    print(f"Held-out IoU after {stage}:", ", ".join(means), flush=True)


def corrected(case, weighers):
    """Return the case after a simulated user has answered the first stage's errors a few times."""
    picture = case.subject.picture
    truth, rng = Truth(picture.truth), seeded(picture.name)
    for _ in range(rng.choice([1, 2, 4])):
        mask = case.overview.unpooled(weighers[case.fold](case.locator.first)) > 0
        strokes, mask = case.marks.reshape(picture.truth.shape), mask.reshape(picture.truth.shape)
        for _ in range(rng.choice([1, 2, 3])):
            before, strokes = (
                strokes,
                correct_strokes(strokes, mask, truth, spacing=picture.spacing),
            )
            errors = label(np.where(mask == (picture.truth == 255), 0, 1 + mask))
            mask ^= np.isin(errors, errors[strokes != before]) & (errors > 0)
        case = Case(case.subject, strokes, "corrected")
    case.evidence(locating_evidence)
    return case


def sharpening_evidence(case, stages):
    """Run every other stage on a pooled copy, as for a large image, and look at the original."""
    canvas, weigh = case.subject.canvas, {name: it[case.fold] for name, it in stages.items()}
    by = 2 if canvas.grid.side < 300 else 2 + int(case.marks.sum()) % 3
    factors = (by if canvas.grid.ndim == 3 else 1, by, by)
    overview = Overview(
        pool_colors(canvas.colors, factors), canvas.grid.pooled(factors), canvas.pooled.axis
    )
    locator = Locator(
        overview, PooledSeeds.of(case.marks, canvas.colors, factors).against_rest(2), Mixture
    )
    odds = overview.unpooled(weigh["relocate"](locator.again(weigh["locate"](locator.first))))
    odds = weigh["trace"](Tracer(locator, odds, Monitor()).evidence())
    case.scores = (0.85, 0.7)
    look = refit_coloring(locator, sigmoid(odds))
    sharpener = Sharpener(odds, overview.colors, overview.grid, factors, look)
    return sharpener.evidence(canvas.colors, canvas.grid.whole)


def locating_evidence(case):
    return case.locator.first


def relocating_evidence(case):
    return case.locator.again(case.odds)


def tracing_evidence(case):
    return Tracer(case.locator, case.overview_odds(), Monitor()).evidence()


def main(data, out):
    subjects = threads.map(Subject, pictures(data))
    cases = [Case(subject, strokes) for subject in subjects for strokes in subject.picture.strokes]
    draft = fit_stage(cases, locating_evidence, [32, 16], 5_000)
    correctable = [case for case in cases if not case.kind.startswith(("vessels", "networks"))]
    cases += threads.map(lambda case: corrected(case, draft), correctable[::7])

    stages = {}
    for stage, evidence_of in (("locate", locating_evidence), ("relocate", relocating_evidence)):
        stages[stage] = fit_stage(cases, evidence_of, [48, 16], 14_000)
        advance(stage, cases, evidence_of, stages[stage])
    # Vessels are too thin for the coarse stages, so they count for more here.
    shares = SHARES | {kind: 2.5 * SHARES[kind] for kind in ("vessels", "vessels+")}
    stages["trace"] = fit_stage(cases, tracing_evidence, [32, 16], 22_000, shares)
    advance(
        "trace",
        [it for it in cases if it.kind in SCRIBBLED_SETS],
        tracing_evidence,
        stages["trace"],
    )
    large = [case for case in cases if case.subject.canvas.grid.side > 200][::2]
    stages["sharpen"] = fit_stage(large, lambda it: sharpening_evidence(it, stages), [16], 8_000)
    out.mkdir(parents=True, exist_ok=True)
    for fold in range(FOLDS + 1):
        name = f"without-{fold}.npz" if fold < FOLDS else "weights.npz"
        save_weighers(out / name, {stage: weighers[fold] for stage, weighers in stages.items()})


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
