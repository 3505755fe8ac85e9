"""The peer of a folder run: python benchmarks/forest_folder.py FOREST IMAGES OUT.

It is the script that a user would write: scikit-image's features, a trained forest, a mask for each
image and one table of objects. It works on an image for each core.
"""

import csv
import sys
from pathlib import Path

import joblib
import numpy as np
from PIL import Image
from skimage import feature, measure

COLUMNS = ("label", "area", "perimeter", "centroid", "intensity_mean")


def features(image):
    return feature.multiscale_basic_features(image, sigma_min=1, sigma_max=16)


def rows_of(forest, path, out):
    image = np.asarray(Image.open(path))
    classes = forest.predict(features(image).reshape(image.size, -1))
    objects = measure.label(classes.reshape(image.shape) == 2)
    Image.fromarray(objects.astype(np.uint16)).save(out / path.name)
    table = measure.regionprops_table(objects, image, COLUMNS)
    return [[path.name, *row] for row in zip(*table.values(), strict=True)]


if __name__ == "__main__":
    stored, images, out = map(Path, sys.argv[1:])
    out.mkdir()
    forest, work = joblib.load(stored), joblib.delayed(rows_of)
    tables = joblib.Parallel(-1)(work(forest, path, out) for path in sorted(images.iterdir()))
    with (out / "objects.csv").open("w", newline="") as file:
        csv.writer(file).writerows(row for table in tables for row in table)
