import csv
import hashlib
import re
from base64 import b64encode
from hashlib import sha256
from html import unescape

import numpy as np
import pytest
from PIL import Image

import coopcut
from coopcut import Cancelled, InputError, Monitor
from coopcut.cli import main
from coopcut.evaluate import METHODS, Difference, Summary, Sweep, Trial, smoothness_grid, sweep
from coopcut.evaluate.findings import ordering, verdict
from coopcut.evaluate.subjects import find_subjects
from coopcut.evaluate.sweeps import CUTS

AWKWARD = "=a & 'b' {{7}} é"


@pytest.fixture
def folders(tmp_path, lollipop):
    paths = [tmp_path / name for name in ("images", "strokes", "truth")]
    for seed, name in enumerate(["plain", AWKWARD]):
        for folder, pixels in zip(paths, lollipop(seed), strict=True):
            folder.mkdir(exist_ok=True)
            Image.fromarray(pixels).save(folder / f"{name}.png")
    return paths


def run(*arguments):
    with pytest.raises(SystemExit) as stop:
        main(["compare", *map(str, arguments)])
    return stop.value.code


def table(out):
    return list(csv.DictReader((out / "results.csv").read_text("utf-8-sig").splitlines()))


def page(out):
    return (out / "index.html").read_text("utf-8")


def test_the_sweep_shows_the_shrinking_bias(lollipop):
    found = sweep(*lollipop(), grid=10 ** np.arange(0, 4.1, 0.25))
    shrunk = [it for it in found.of("graphcut") if it.scores["thin_error"] > 90]
    assert shrunk
    assert found.at("coopcut", shrunk[0].smoothness).scores["thin_error"] < 10


def test_each_trial_is_what_segment_gives(lollipop):
    image, strokes, _ = lollipop()
    changes = {
        "graphcut": {"method": "graphcut"},
        "one-group": {"groups": 1, "grouping": "difference"},
        "coopcut": {},
    }
    box = np.s_[6:42, 2:70]
    found = sweep(image, strokes, box=box, grid=[3, 3000], methods=changes)
    assert len(found.trials) == 6
    for it in found.trials:
        alone = coopcut.segment(
            image, strokes, box=box, smoothness=it.smoothness, **changes[it.method]
        )
        assert np.array_equal(it.mask, alone)
    assert np.array_equal(found.uncut.mask, coopcut.segment(image, strokes, box=box, smoothness=0))


def test_the_grid_holds_its_centre_and_a_hundredth_of_it():
    assert {17.5} < set(smoothness_grid(17.5))
    assert smoothness_grid(20)[::9] == [0.2, 200]
    assert max(smoothness_grid(9000)) == 10_000


def test_best_single_setting_is_not_best_for_each_image():
    def made(*ious):
        trials = [Trial("coopcut", i, 0, 0, {"iou": it}, None) for i, it in enumerate(ious)]
        return Sweep(trials, coopcut.Settings())

    summary = Summary([made(90, 80, 10), made(10, 80, 95)])
    assert [it.scores["iou"] for it in summary.best_single("coopcut")] == [80, 80]
    assert [it.scores["iou"] for it in summary.best_each("coopcut")] == [90, 95]


@pytest.mark.parametrize(
    ("errors", "said"),
    [
        ((3, 2, 1), "holds"),
        ((3, 3, 1), "holds in part: one group gains nothing"),
        ((3, 1, 2), "does not hold"),
        ((2, 2, 2), "does not hold"),
    ],
)
def test_the_papers_ordering(errors, said):
    pairs = zip(CUTS, errors, strict=True)
    trials = [Trial(method, 1, 0, 0, {"error": error}, None) for method, error in pairs]
    assert ordering(Summary([Sweep(trials, coopcut.Settings())])) == said


def test_the_verdict_claims_no_more_than_the_interval():
    assert verdict(Difference(5, 1, 9, 8)) == "Cooperative cut is better"
    assert verdict(Difference(-5, -9, -1, 8)) == "Graph cut is better"
    assert "could be chance" in verdict(Difference(5, -1, 11, 8))


def test_a_folder_gives_a_table_and_a_self_contained_page(folders, tmp_path):
    images, strokes, truth = folders
    out = tmp_path / "out"
    assert (
        run(images, "--scribbles", strokes, "--truth", truth, "--out", out, "--smoothness", 7) == 0
    )
    rows, html = table(out), page(out)
    assert len(rows) == 2 * ((len(METHODS) + len(CUTS)) * len(smoothness_grid(7)) + 2)
    rows = [row for row in rows if row["preset"] == "default"]
    assert {row["image"] for row in rows} == {"plain.png", f"'{AWKWARD}.png"}
    best = [row for row in rows if row["best_single_setting"] == "1"]
    assert len(best) == 2 * len(METHODS)
    assert all(float(row["iou"]) > 90 for row in best)
    assert "=a &amp; &#39;b&#39; {{7}} é.png" in html
    assert "Best for each image" in html
    lead = unescape(html[: html.index("<img")])
    for finding in (
        "At smoothness 7",
        "Removing small",
        "IoU, each at its best",
        "The paper's ord",
    ):
        assert finding in lead
    assert html.count('<input type="range"') == 2 * 3
    (script,) = re.findall("<script>(.*)</script>", html, re.DOTALL)
    assert f"'sha256-{b64encode(sha256(script.encode()).digest()).decode()}'" in unescape(html)
    assert set(re.findall(r'(?:src|href)="(.{5})', html)) == {"data:"}


def test_with_no_truth_masks_are_shown_and_a_bad_file_is_reported(folders, tmp_path, capsys):
    images, strokes, _ = folders
    (images / "plain.png").write_text("not a picture")
    assert run(images, "--scribbles", strokes, "--out", tmp_path / "out") == 1
    assert "Not compared: plain.png" in capsys.readouterr().err
    assert {row["iou"] for row in table(tmp_path / "out")} == {""}
    html = page(tmp_path / "out")
    assert html.count('<div class="frame">') == 3
    assert "pixels of skeleton" in html
    assert [row["pieces"] for row in table(tmp_path / "out") if row["smoothness"] == "10.0"] == [
        "1"
    ] * 3


def test_the_bundled_scenes_are_shaded_once():
    def bundled(is_shaded):
        return find_subjects(None, None, None, 1, is_shaded)[0]

    shaded, plain = bundled(False), bundled(True)
    assert len(shaded) == len(plain) == 15
    scene = shaded["plant 3, shadow"]()
    assert np.array_equal(scene.image, plain["plant 3"]().under("shadow").image)
    assert np.array_equal(np.unique(scene.scribbles[scene.truth.labels > 0]), [0, 2])


def test_shading_reports_the_ordering(lollipop, tmp_path):
    found = coopcut.compare(*lollipop(), shade=["shadow", "ramp"], out=tmp_path)
    assert {row["shading"] for row in table(tmp_path)} == {"ramp", "shadow"}
    energies = [found.sweeps[it]["image"].trials[0].energy for it in ("ramp", "shadow")]
    assert energies[0] != energies[1]
    said = re.findall("<b>(holds[^<]*|does not hold)</b>", page(tmp_path))
    assert [it == "holds" for it in said] == [
        found.published_summary(it).ordering_holds() for it in ("ramp", "shadow")
    ]


def test_a_volume_with_only_a_truth_gets_simulated_strokes(lollipop, tmp_path):
    image, _, truth = (np.stack([it[::2, ::2]] * 5) for it in lollipop())
    found = coopcut.compare(image, truth=truth, spacing=(3, 1, 1), out=tmp_path)
    assert found.summary().best_single("coopcut")[0].scores["iou"] > 75
    assert "through all 5 slices" in page(tmp_path)
    assert "Simulated strokes" in page(tmp_path)


def test_only_its_own_unedited_files_are_replaced(lollipop, tmp_path):
    image, strokes, _ = lollipop()
    found = coopcut.compare(image, strokes, out=tmp_path)
    found.save(tmp_path)
    (tmp_path / "results.csv").write_text("my notes")
    with pytest.raises(InputError, match=r"results\.csv has been edited"):
        coopcut.compare(image, strokes, out=tmp_path)
    assert (tmp_path / "results.csv").read_text() == "my notes"


def test_the_first_releases_receipt_still_counts(lollipop, tmp_path):
    (tmp_path / "results.csv").write_bytes(b"old")
    (tmp_path / ".coopcut-compare").write_text(hashlib.sha256(b"old").hexdigest())
    coopcut.compare(*lollipop()[:2], out=tmp_path)
    assert b"graphcut" in (tmp_path / "results.csv").read_bytes()


def test_progress_rises_and_a_cancelled_run_writes_nothing(lollipop, tmp_path):
    fractions = []

    def watch(step, fraction):
        fractions.append(fraction)
        if fraction > 0.5:
            monitor.cancel()

    monitor = Monitor(watch)
    with pytest.raises(Cancelled):
        coopcut.compare(*lollipop(), out=tmp_path, monitor=monitor)
    assert fractions == sorted(fractions)
    assert 0.5 < fractions[-1] < 0.6
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"shade": "fog"}, "Choose from"),
        ({"thin_parts": 0}, "above 0"),
        ({"truth": "somewhere"}, "Give the images"),
        ({"images": np.ones((5, 5))}, "scribbles, or a truth"),
    ],
)
def test_mistakes_are_explained(arguments, message):
    with pytest.raises(InputError, match=message):
        coopcut.compare(**arguments)
