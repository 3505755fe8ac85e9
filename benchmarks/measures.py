"""How right the numbers for a paper are: g-ratios, neurites, widths, and time for many objects.

python benchmarks/measures.py DATA [--parts fibres taught neurons bands time]
"""

import argparse
import time
from itertools import product
from pathlib import Path

import numpy as np
from harness import print_table, say
from scipy import ndimage
from scipy.special import ndtr
from skimage.draw import disk
from skimage.measure import label
from skimage.segmentation import watershed

import coopcut
from coopcut.io import Geometry, read_image
from coopcut.measure import measure_image

FLAT = Geometry("YX")
MYELIN, AXON = 1, 2
BAND_LOOKS = (1, 0.05, 200), (1, 0.2, -200), (1.5, 0.1, 200), (2, 0.05, -200), (2, 0.2, 200)


def axon_fields(data):
    for path in sorted((data / "axons-tem/images").iterdir()):
        yield (
            path.stem,
            read_image(path).data,
            read_image(path.parents[1] / "classes" / path.name).data,
        )


def g_ratios(classes, **options):
    table = measure_image(classes, FLAT, per=AXON, **options).objects
    return table.get(f"g_ratio_{MYELIN}", np.full(len(table["label"]), np.nan))


def flooded_g_ratios(classes):
    """Share the myelin out as AxonDeepSeg does: by a watershed of the distance from the axons."""
    axons, is_myelin = label(classes == AXON), classes == MYELIN
    fibres = watershed(
        ndimage.distance_transform_edt(axons == 0), axons, mask=is_myelin | (axons > 0)
    )
    return np.sqrt(np.bincount(axons.ravel())[1:] / np.bincount(fibres.ravel())[1:])


def report_fibres(data):
    errors = np.concatenate(
        [g_ratios(classes) - flooded_g_ratios(classes) for _, _, classes in axon_fields(data)]
    )
    known = np.abs(errors[np.isfinite(errors)])
    header = ["Axons", "With a g-ratio", "Within 0.02", "Median difference", "Largest"]
    row = [len(errors), len(known), (known <= 0.02).sum(), f"{np.median(known):.4f}"]
    print_table("g-ratios on the true classes", header, [[*row, f"{known.max():.4f}"]])


def report_taught(data):
    fields, rows = list(axon_fields(data)), []
    taught = fields[::4]
    model = coopcut.train([image for _, image, _ in taught], masks=[it for _, _, it in taught])
    for name, image, classes in (it for index, it in enumerate(fields) if index % 4):
        mask = coopcut.segment(image, model=model)
        true, found = (np.nanmedian(g_ratios(it)) for it in (classes, mask))
        rows.append([name, f"{true:.3f}", f"{found:.3f}", f"{found - true:+.3f}"])
        say(rows[-1])
    print_table("Median g-ratio, taught on three masks", ["Image", "Truth", "Found", "Error"], rows)


def drawn_neurons(seed, crosses, side=400, radius=14):
    """Return four bodies (2) with neurites (3), and each cell's true length.

    The neurites wander and fork. One that meets another cell's ends on it, or else `crosses` it.
    """
    rng = np.random.default_rng(seed)
    centers = np.array([(1, 1), (1, 2), (2, 1), (2, 2)]) * side / 3 + rng.uniform(-20, 20, (4, 2))
    owners, lengths = np.zeros((side, side), int), np.zeros(4)
    growing = [
        (
            cell,
            center + radius * np.array([np.sin(angle), np.cos(angle)]),
            angle,
            rng.integers(50, 130),
        )
        for cell, center in enumerate(centers)
        for angle in rng.uniform(0, 2 * np.pi) + np.arange(4) * np.pi / 2
    ]
    while growing:
        cell, place, angle, left = growing.pop(0)
        angle += rng.normal(0, 0.04)
        place = place + np.array([np.sin(angle), np.cos(angle)])
        is_clear = 4 < place.min() < place.max() < side - 4
        if not (left and is_clear and np.linalg.norm(centers - place, axis=1).min() > radius):
            continue
        brush = disk(place, 1.8)
        touches = not np.isin(owners[brush], (0, cell + 1)).all()
        owners[brush] = cell + 1
        lengths[cell] += 1
        if crosses or not touches:
            growing.append((cell, place, angle, left - 1))
            if left > 30 and rng.random() < 0.008:
                growing.append((cell, place, angle + rng.choice([-0.8, 0.8]), left // 2))
    classes = 3 * (owners > 0)
    for center in centers:
        classes[disk(center, radius)] = 2
    return classes, centers, lengths


def with_gaps(classes, seed, count=12):
    """Rub out the neurites at some places, each 6 to 16 pixels across."""
    rng, gaps = np.random.default_rng(seed), np.zeros(classes.shape, bool)
    for place in rng.choice(np.argwhere(classes == 3), count):
        gaps[disk(place, rng.uniform(3, 8), shape=gaps.shape)] = True
    return classes * ~(gaps & (classes == 3))


def report_neurons(_):
    rows = []
    for crosses, has_gaps in product((False, True), repeat=2):
        errors = []
        for seed in range(25):
            classes, centers, lengths = drawn_neurons(seed, crosses)
            found = measure_image(with_gaps(classes, seed) if has_gaps else classes, FLAT, per=2)
            own = found.frames[0].rows[tuple(centers.astype(int).T)] - 1
            if label(classes > 0).max() < len(centers):
                errors += np.abs(found.objects["skeleton_length_3"][own] / lengths - 1).tolist()
        errors = 100 * np.array(errors)
        kind = ("cross" if crosses else "touch") + ", with gaps" * has_gaps
        rows.append([kind, len(errors), (errors <= 10).sum(), np.median(errors), errors.max()])
    header = ["Neurites", "Cells", "Within 10%", "Median error, %", "Largest"]
    print_table("Neurite length for each drawn cell", header, rows)


def blurred_band(width, blur, noise, contrast, seed):
    """Return an image of a winding band, strokes, and the band's full width at half maximum."""
    rng, (rows, columns) = np.random.default_rng(seed), np.mgrid[:160, :256]
    phase = columns / 45 + rng.uniform(0, 6)
    across = (rows - 80 - 30 * np.sin(phase)) / np.hypot(1, 30 / 45 * np.cos(phase))

    def profile(offsets):
        return ndtr((width / 2 - offsets) / blur) - ndtr((-width / 2 - offsets) / blur)

    offsets = np.arange(0, 30, 0.01)
    full_width = 2 * offsets[profile(offsets) > profile(0) / 2].max()
    image = 500 + contrast * (profile(across) / profile(0) + rng.normal(0, noise, rows.shape))
    strokes = np.zeros(image.shape, np.uint8)
    strokes[(np.abs(across) < 1) & (np.abs(columns - 100) < 40)] = 2
    strokes[(np.abs(np.abs(across) - 30) < 1.5) & (np.abs(columns - 128) < 80)] = 1
    return image.astype(np.uint16), strokes, full_width


def report_bands(_):
    rows = []
    for blur, noise, contrast in BAND_LOOKS:
        rows.append([f"{blur:g}", f"{noise:.0%}", "bright" if contrast > 0 else "dark"])
        for width in (4, 7, 14):
            image, strokes, full_width = blurred_band(width, blur, noise, contrast, seed=width)
            found = measure_image(coopcut.segment(image, strokes), FLAT).summary["mean_diameter"]
            rows[-1].append(f"{found / full_width - 1:+.0%}")
    header = ["Blur, σ", "Noise", "Band", "4 pixels", "7 pixels", "14 pixels"]
    print_table("A band's diameter against its full width at half maximum", header, rows)


def report_time(_):
    def seconds(labels, **options):
        began = time.process_time()
        measure_image(labels, FLAT, **options)
        return time.process_time() - began

    radius = np.hypot(*np.ogrid[-12:12, -12:12])
    fibre, rows = np.select([radius < 7, radius < 12.5], [AXON, MYELIN]), []
    for options in ({"each_piece": True}, {"per": AXON}):
        few, many = (
            min(seconds(np.tile(fibre, (count, 40)), **options) for _ in range(3))
            for count in (25, 250)
        )
        rows.append([next(iter(options)), many / few])
    print_table("Time for 10,000 fibres over that for 1,000", ["Rows", "Ratio"], rows)


PARTS = {
    "fibres": report_fibres,
    "taught": report_taught,
    "neurons": report_neurons,
    "bands": report_bands,
    "time": report_time,
}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    given = parser.parse_args()
    for part in given.parts:
        PARTS[part](given.data)


if __name__ == "__main__":
    main()
