"""Tiles beside a whole cut, and 400 MP under a memory cap: python benchmarks/tiles.py DATA SCRATCH.

SCRATCH gets a mosaic of about 1 GB, and the masks.
"""

import sys
from pathlib import Path

import datasets
import numpy as np
import psutil
import workloads
import zarr
from harness import print_table, say
from timing import COOPCUT, watched

import coopcut
from coopcut import io

SIDE, CAP = 20_000, 4e9


def agreement(name, image, scratch, scribbles=None, model=None, tile=None):
    say(f"Agreement: {name}")
    np.save(scratch / "image.npy", image)
    if scribbles is not None:
        np.save(scratch / "strokes.npy", scribbles)
    strokes, out = None if scribbles is None else scratch / "strokes.npy", scratch / "tiled.zarr"
    result = coopcut.segment_large(
        scratch / "image.npy", out, scribbles=strokes, model=model, tile=tile, overwrite=True
    )
    tiled, whole = io.read_image(out).data, coopcut.segment(image, scribbles, model=model)
    iou = ((tiled > 0) & (whole > 0)).sum() / ((tiled > 0) | (whole > 0)).sum()
    return [name, result.tiles, f"{100 * (tiled == whole).mean():.4f}", f"{iou:.4f}"]


def mosaic(cases, rows, columns, rng):
    """Return a picture paved with the cases' images, each flipped at random."""
    height, width = cases[0].mask.shape
    cases = [case for case in cases if case.mask.shape == (height, width)]

    def piece():
        return cases[rng.integers(len(cases))].image[:: rng.choice([-1, 1]), :: rng.choice([-1, 1])]

    strips = [
        np.concatenate([piece() for _ in range(0, columns, width)], axis=1)
        for _ in range(0, rows, height)
    ]
    return np.concatenate(strips)[:rows, :columns]


def main(data, scratch):
    scratch.mkdir(parents=True, exist_ok=True)
    cells, rng = list(datasets.load(data, "blood-cells")), np.random.default_rng(0)
    model = coopcut.train([it.image for it in cells[::10]], [it.scribbles for it in cells[::10]])
    photo, roots, cube = (
        workloads.large_photo(data, 4e6),
        workloads.roots(data),
        workloads.volume(data, 128),
    )
    rows = [
        agreement("4 MP photo, strokes", photo.image, scratch, photo.scribbles, tile=700),
        agreement("roots, strokes", roots.image, scratch, roots.scribbles, tile=900),
        agreement("128³, strokes", cube.image, scratch, cube.scribbles, tile=64),
        agreement(
            "4 MP of cells, a model", mosaic(cells, 2000, 2000, rng), scratch, model=model, tile=700
        ),
    ]
    print_table("Tiles beside the whole", ["Image", "Tiles", "Pixels that agree (%)", "IoU"], rows)

    say("Writing the mosaic")
    path, options = scratch / "big.zarr", {"chunks": (1000, 1000, 3), "overwrite": True}
    big = zarr.create_array(path, shape=(SIDE, SIDE, 3), dtype="u1", **options)
    for top in range(0, SIDE, 1000):
        big[top : top + 1000] = mosaic(cells, 1000, SIDE, rng)
    model.save(scratch / "cells.coopcut")
    command = [*COOPCUT, "segment", path, "--model", scratch / "cells.coopcut", "--memory", "4"]
    command += ["--out", scratch / "mask.zarr", "--overwrite"]
    for flags in ([], ["--split", "--export", "objects"]):
        seconds, peak = watched([*command, *flags], CAP)
        core_hours = seconds * psutil.cpu_count() / 3600 * 1e12 / big.nbytes
        print(
            f"\n400 MP of RGB {' '.join(flags)}: {seconds:.0f} s, {peak / 1e9:.1f} GB at the peak."
        )
        print(f"At that rate a terabyte takes {core_hours:.0f} core-hours.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
