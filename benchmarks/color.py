"""The colour layer against its peers: python benchmarks/color.py DATA [PART ...]

The parts are printer, charts, speed, casts and shading. All run by default.
"""

import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np
from datasets import load
from harness import print_table, say
from skimage.exposure import match_histograms
from skimage.transform import resize
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import coopcut
from coopcut import color
from coopcut.color.calibration.spaces import colour, decode, delta_e, encode
from coopcut.evaluate import shade
from coopcut.io import read_image

LAMPS = ("CWF", "TL84", "d65")
CORNERS = [(628, 615), (628, 2060), (1570, 2060), (1570, 615)]
CROSSTALK = np.array([[0.8, 0.15, 0.05], [0.1, 0.8, 0.1], [0.05, 0.2, 0.75]])
CASTS = {
    "blue cast": lambda rgb: rgb * [0.65, 0.85, 1],
    "gamma 1.8": lambda rgb: rgb**1.8,
    "gamma 0.55": lambda rgb: rgb**0.55,
    "warm, clipped, curved": lambda rgb: (rgb * [1.15, 0.9, 0.7]) ** [0.8, 1.1, 1.4],
    "faded S-curve": lambda rgb: 0.15 + 0.7 * rgb**2 * (3 - 2 * rgb),
    "crosstalk": lambda rgb: rgb @ CROSSTALK.T,
}


def printer(data):
    pairs = color.read_pairs(data / "colour/printers/FOGRA39L.ti3")
    inks, first = np.unique(pairs.source, axis=0, return_index=True)
    lab = pairs.target[first]
    models = {
        "Cubic polynomial (no inverse)": make_pipeline(PolynomialFeatures(3), LinearRegression()),
        "minvar, 3³ vertices": color.PiecewiseLinearMap(3),
        "minvar, 4³ vertices": color.PiecewiseLinearMap(4),
        "Default": color.PiecewiseLinearMap(),
    }
    color.PiecewiseLinearMap(3).fit(inks, lab)  # Compiles the kernels.
    rows = []
    for name, model in models.items():
        errors, seconds = [], []
        for train, test in KFold(5, shuffle=True, random_state=0).split(inks):
            start = time.perf_counter()
            model.fit(inks[train], lab[train])
            seconds.append(time.perf_counter() - start)
            predict = getattr(model, "predict", None) or model.transform
            errors.extend(colour.delta_E(predict(inks[test]), lab[test], method="CIE 1976"))
        rows.append([name, f"{np.mean(errors):.2f}", f"{np.mean(seconds):.2f}"])
    title = f"FOGRA39, {len(inks)} patches with K = 0, five folds"
    print_table(title, ["Model", "Mean ΔE76", "Seconds a fit"], rows)


def charts(data):
    folder = data / "colour/charts"
    chart = color.Chart.of(color.read_colors(folder / "real_lab_xrite.csv"))
    photos = [read_image(folder / f"{lamp}_colorchecker.jpg").data for lamp in LAMPS]
    readings = [chart.read(photo, CORNERS)[0] for photo in photos]

    def left_out(predict, seen):
        """`predict` takes the other patches' colours and targets, and the one left out."""
        rest = ~np.eye(len(seen), dtype=bool)
        found = [predict(seen[it], chart.colors[it], seen[~it])[0] for it in rest]
        return delta_e(np.array(found), chart.colors).mean()

    def peer(before, **method):
        return lambda seen, wanted, one: encode(
            colour.colour_correction(before(one), before(seen), decode(wanted), **method)
        )

    cheung = [{"method": "Cheung 2004", "terms": terms} for terms in (3, 4, 5, 7, 8, 10, 11)]
    finlayson = [{"method": "Finlayson 2015", "degree": degree} for degree in (1, 2, 3)]
    methods = {
        "coopcut": [lambda seen, wanted, one: color.fit_patches(seen, wanted).transform(one)],
        "Cheung, best setting": [peer(f, **it) for it in cheung for f in (np.asarray, decode)],
        "Finlayson, best setting": [
            peer(f, **it) for it in finlayson for f in (np.asarray, decode)
        ],
    }
    rows = [
        [name, *(f"{min(left_out(it, seen) for it in settings):.2f}" for seen in readings)]
        for name, settings in methods.items()
    ]
    print_table("A 24-patch chart, leave-one-out ΔE2000", ["Method", *LAMPS], rows)


def speed(data):
    photo = read_image(data / "colour/charts/d65_colorchecker.jpg").data
    chart_map = color.fit_chart(photo, CORNERS).color_map
    colors = np.random.default_rng(0).random((2000, 3))
    mesh_map = color.PiecewiseLinearMap(5).fit(colors, colors**1.5 @ CROSSTALK.T)
    lut = colour.LUT3D(chart_map.transform(colour.LUT3D.linear_table(33)))
    scene = read_image(data / "twigs/images/020_smallplant.jpg").data.astype(np.float32)
    image = resize(scene, (3000, 4000), order=1).round().astype(np.uint8)

    def in_strips(pixels):
        """Strips are faster for colour-science than the whole photo, which takes it gigabytes."""
        strips = np.array_split(pixels, max(1, len(pixels) // 10))
        return np.vstack(
            [(255 * lut.apply(it / 255)).round().clip(0, 255).astype(np.uint8) for it in strips]
        )

    methods = {
        "colour-science, 33³ LUT": in_strips,
        "A chart's map": chart_map.apply,
        "A map of 5³ moved vertices": mesh_map.apply,
        "The same 33³ LUT": color.Cube(lut.table, lut.domain).apply,
    }
    rows, peer_seconds = [], None
    for name, apply in methods.items():
        apply(image[:8])
        start = time.perf_counter()
        apply(image)
        seconds = time.perf_counter() - start
        peer_seconds = peer_seconds or seconds
        copies = "–"
        if apply is not in_strips:
            tracemalloc.start()
            apply(image)
            copies = 1 + tracemalloc.get_traced_memory()[1] / image.nbytes
            tracemalloc.stop()
        rows.append([name, f"{seconds:.2f}", peer_seconds / seconds, copies])
    header = ["Applying", "Seconds", "Times faster", "Peak memory, in copies (the photo is one)"]
    print_table("A 12 MP 8-bit photo", header, rows)


def mean_iou(cases, mask_of):
    return float(np.mean([case.truth.score(mask_of(case))["iou"] for case in cases]))


def casts(data):
    cases = list(load(data, "blood-cells"))
    taught, tested = cases[1::3], [case for index, case in enumerate(cases) if index % 3 != 1]
    reference = taught[0].image

    def matched(image):
        return match_histograms(image.astype(float), reference.astype(float), channel_axis=-1)

    def recoloured(image, cast):
        return np.rint(255 * cast(image / 255).clip(0, 1)).astype(np.uint8)

    def row(prepare, **options):
        images, masks = [prepare(it.image) for it in taught], [it.mask for it in taught]
        model = coopcut.train(images, masks=masks, channel_axis=-1, **options)

        def iou_under(cast):
            def mask_of(case):
                image = prepare(recoloured(case.image, cast))
                return coopcut.segment(image, model=model, channel_axis=-1)

            return mean_iou(tested, mask_of)

        plain, *others = map(iou_under, [np.asarray, *CASTS.values()])
        return [plain, *others, float(np.mean(others))]

    rows = [
        ["None", *row(np.asarray)],
        ["Histogram matching", *row(matched)],
        ["reference=", *row(np.asarray, reference=reference)],
    ]
    title = f"blood-cells: IoU of a model taught on {len(taught)} cells, on the other {len(tested)}"
    print_table(title, ["Correction", "no cast", *CASTS, "mean of casts"], rows)


def shading(data):
    cases = list(load(data, "twigs"))

    def iou(kind, removed):
        def mask_of(case):
            image = shade(case.image, kind, channel_axis=-1) if kind else case.image
            return coopcut.segment(image, case.scribbles, shading=removed, **case.options)

        return mean_iou(cases, mask_of)

    plain = iou(None, False)
    rows = [["none", plain, iou(None, True), "–"]]
    for kind in ("ramp", "shadow"):
        shaded, removed = iou(kind, False), iou(kind, True)
        regained = f"{(removed - shaded) / (plain - shaded):.0%}" if shaded < plain else "no loss"
        rows.append([kind, shaded, removed, regained])
    print_table("twigs: IoU", ["Shading", "Left in", "Removed", "Share of the loss regained"], rows)


PARTS = {part.__name__: part for part in (printer, charts, speed, casts, shading)}

if __name__ == "__main__":
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(PARTS):
        sys.exit(__doc__)
    for name in sys.argv[2:] or PARTS:
        say(f"{name}…")
        PARTS[name](Path(sys.argv[1]))
