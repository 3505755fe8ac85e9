"""What the accuracy benchmarks share: our methods as peers are given, a cache, and tables."""

import hashlib
import json
import sys
from pathlib import Path

import numpy as np

import coopcut
from coopcut._shared.files import write_text


def ours(**settings):
    """Return a method in the form of `peers.PEERS`: case -> (strokes -> mask)."""

    def prepare(case):
        return coopcut.Segmenter(case.image, **case.options | settings).update

    return prepare


class Cache:
    """Peers' results, filed by the case's content. Empty it after changing a peer."""

    def __init__(self, folder):
        self.folder = folder and Path(folder)

    def get(self, name, case, compute):
        if not self.folder:
            return compute()
        digest = hashlib.sha256(name.encode())
        for array in (case.image, case.scribbles, case.mask):
            digest.update(array.tobytes())
        path = self.folder / f"{case.set}-{digest.hexdigest()[:20]}.json"
        if not path.exists():
            write_text(path, json.dumps(compute()))
        return json.loads(path.read_text())


def with_interval(values, groups):
    """Return the mean, and its 95% bootstrap interval over distinct images, as text."""
    values, groups = np.asarray(values, float), np.asarray(groups)
    values, groups = values[~np.isnan(values)], groups[~np.isnan(values)]
    names, which = np.unique(groups, return_inverse=True)
    if len(names) < 3:
        return f"{values.mean():.1f}"
    drawn = np.random.default_rng(0).integers(len(names), size=(4000, len(names)))
    means = np.bincount(which, values)[drawn].sum(axis=1) / np.bincount(which)[drawn].sum(axis=1)
    low, high = np.quantile(means, [0.025, 0.975])
    return f"{values.mean():.1f} ({low:.0f} to {high:.0f})"


def say(message):
    print(message, file=sys.stderr, flush=True)


def print_table(title, header, rows):
    print(f"\n### {title}\n")
    for row in [header, ["---"] * len(header), *rows]:
        cells = (f"{it:.1f}".replace("nan", "–") if isinstance(it, float) else it for it in row)
        print(f"| {' | '.join(map(str, cells))} |", flush=True)
