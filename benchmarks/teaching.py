"""Models taught on three images and scored on others, beside a random forest and a U-Net.

python benchmarks/teaching.py DATA [--parts masks strokes ...] [--sets drive ...] [--effort 1]

Of a set's first twelve cases, those at 0, n/3 and 2n/3 teach, and the first five others are scored.
A set of five or fewer has one teacher. `unet` trains for as much processor time as `masks` took on
that set, and `long_unet` for five times as much.
"""

import argparse
import time
from functools import cache, partial
from itertools import islice
from pathlib import Path

import datasets
import numpy as np
from harness import print_table, say
from objects import f1
from peers import Forest

import coopcut
from coopcut.io import read_image
from coopcut.measure import measure_objects

SETS = (
    *("drive", "membranes", "neurons", "cracks", "barley-roots", "axons-tem", "heart-3d"),
    *("fibroblasts", "bacteria", "worms", "nuclei-fluo"),
)
VOLUMES = ("vessels-3d", "embryos-3d")
WITH_CLASSES = ("axons-tem", "coatings", "superalloy")
NUMBERED = ("fibroblasts", "bacteria", "worms", "nuclei-fluo", "embryos-3d")
THIN = ("drive", "cracks", "barley-roots")
SCORES = ("IoU", "F1", "Length error", "Diameter error", "CPU seconds")


class Trial:
    """One set's teachers and pupils. Each method returns a function from a case to its mask."""

    def __init__(self, data, name, settings):
        cases = list(islice(datasets.load(data, name), 12))
        count, self.folder, self.name, self.settings = len(cases), data / name, name, settings
        self.seconds = {}  # That each part took to train.
        chosen = [0, count // 3, 2 * count // 3] if count > 5 else [0]
        self.teachers = [cases[index] for index in chosen]
        others = [case for case in cases if case not in self.teachers]
        self.pupils, self.spare = others[:5], others[5:]

    def stored(self, case, part):
        return read_image(next((self.folder / part).glob(f"{case.name}.*"))).data

    def mask_of(self, case):
        return self.stored(case, "instances") if self.name in NUMBERED else case.mask

    def taught(self, cases, scribbles=None, masks=None, **settings):
        axes = {"channel_axis": cases[0].channel_axis, "spacing": cases[0].spacing}
        images = [case.image for case in cases]
        self.model = coopcut.train(
            images, scribbles, masks=masks, **axes | settings | self.settings
        )
        return lambda case: coopcut.segment(case.image, model=self.model, **axes)

    def masks(self):
        return self.taught(self.teachers, masks=list(map(self.mask_of, self.teachers)))

    def strokes(self):
        strokes = [case.scribbles for case in self.teachers]
        return self.taught(self.teachers, strokes, split=self.name in NUMBERED)

    def mixed(self):
        """Three painted images, and the true masks of two that are not scored."""
        extra, painted = self.spare[-2:], self.teachers
        strokes = [case.scribbles for case in painted] + [None] * len(extra)
        masks = [None] * len(painted) + list(map(self.mask_of, extra))
        return self.taught(painted + extra, strokes, masks, split=self.name in NUMBERED)

    def classes(self):
        return self.taught(
            self.teachers, masks=[self.stored(it, "classes") for it in self.teachers]
        )

    def painting(self):
        """No model: each pupil from its own strokes."""
        options = {"split": self.name in NUMBERED}
        return lambda case: coopcut.segment(case.image, case.scribbles, **case.options | options)

    def forest(self):
        labels = [np.select([it.mask == 255, it.mask == 0], [2, 1]) for it in self.teachers]
        trees = Forest().fit(map(Forest.features, self.teachers), labels, in_proportion=True)
        return lambda case: trees.predict(Forest.features(case)) > 1

    def unet(self, times=1):
        from plain_unet import train_unet  # It needs PyTorch.

        return train_unet(self.teachers, times * self.seconds["masks"])

    def long_unet(self):
        return self.unet(times=5)

    def scores(self, part):
        begun = time.process_time()
        segment = getattr(self, part)()
        self.seconds[part], rows = time.process_time() - begun, []
        for case in self.pupils:
            mask, row = segment(case), dict.fromkeys(SCORES, np.nan)
            row["IoU"] = case.truth.score(mask > 0, ["iou"])["iou"]
            if part == "classes":
                row["IoU"] = class_iou(mask, self.stored(case, "classes"))
            elif self.name in NUMBERED and mask.dtype != bool:
                row["F1"] = f1(mask, self.stored(case, "instances"))
            elif self.name in THIN:
                ratios = length_and_diameter(mask > 0) / length_and_diameter(case.mask == 255)
                row["Length error"], row["Diameter error"] = 100 * np.abs(ratios - 1)
            rows.append(list((row | {"CPU seconds": self.seconds[part]}).values()))
        return np.mean(rows, axis=0)


def class_iou(mask, truth):
    masks = [(mask == value, truth == value) for value in np.unique(truth[truth > 0])]
    return np.mean([100 * (found & true).sum() / (found | true).sum() for found, true in masks])


def length_and_diameter(mask):
    if not mask.any():
        return np.zeros(2)
    table = measure_objects(mask).objects
    return np.array([table["skeleton_length"].sum(), table["mean_diameter"].mean()])


def main():
    usual = dict.fromkeys(("masks", "strokes", "painting"), SETS + VOLUMES)
    usual |= dict.fromkeys(("forest", "unet", "long_unet", "mixed"), SETS)
    usual |= {"classes": WITH_CLASSES}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=usual, default=usual)
    parser.add_argument("--sets", nargs="+", help="in place of the usual")
    parser.add_argument("--effort", type=float)
    given = parser.parse_args()
    settings = {} if given.effort is None else {"effort": given.effort}
    if {"unet", "long_unet"} & set(given.parts) and "masks" not in given.parts:
        parser.error("The U-Net's time comes from the part masks, so give that too.")
    trial_of = cache(partial(Trial, given.data, settings=settings))
    for part in (part for part in usual if part in given.parts):
        rows = []
        for name in given.sets or usual[part]:
            rows.append([name, *trial_of(name).scores(part).tolist()])
            say(f"{part}, {name}: {np.round(rows[-1][1:], 1).tolist()}")
        print_table(f"Taught by {part}, in percent", ["Set", *SCORES], rows)


if __name__ == "__main__":
    main()
