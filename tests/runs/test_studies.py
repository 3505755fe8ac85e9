"""From folders to the tables that people publish: by cell, by region and by condition."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import roifile

from coopcut import io

ROW, COLUMN = np.ogrid[:64, :96]


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def save(path, array):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(array.astype(np.uint8)).save(path)


def fibres(inner):
    """Two axons, of label 3, in sheaths of label 2."""
    radius = np.minimum(np.hypot(ROW - 32, COLUMN - 25), np.hypot(ROW - 32, COLUMN - 70))
    return np.select([radius < inner, radius < 20], [3, 2])


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Two conditions. The masks are locked, so a run's masks are exactly these."""
    monkeypatch.chdir(tmp_path)
    for name, inner in {"control/a": 12, "control/b": 13, "<mutant>/a": 16}.items():
        save(f"truth/{name}.png", fibres(inner))
        save(f"images/{name}.png", 60 * fibres(inner))
        save(f"gfp/{name}.png", 7 * fibres(inner))
    return "segment images --locked truth --out out"


def test_a_run_measures_again_without_segmenting_again(study, command, no_processes):
    assert command(f"{study} --class-names 2=myelin,3=axon")[0] == 0
    assert [row["class"] for row in rows("out/objects.csv")] == ["myelin", "axon"] * 3
    assert [row["objects_axon"] for row in rows("out/summary.csv")] == ["2"] * 3

    asked = "--per axon --intensities GFP=gfp --sholl-step 18"
    assert command(f"{study} --class-names 2=myelin,3=axon {asked}")[0] == 0
    assert len(no_processes) == 3
    ratios = [float(row["median_g_ratio_myelin"]) for row in rows("out/summary.csv")]
    assert ratios == pytest.approx([0.8, 0.6, 0.65], abs=0.015)
    assert {row["mean_intensity_GFP_myelin"] for row in rows("out/objects.csv")} == {"14.0"}

    assert command(f"measure out --images images {asked} --summary summary.csv")[0] == 0
    assert rows("objects.csv") == rows("out/objects.csv")
    assert rows("objects-sholl.csv") == rows("out/sholl.csv")
    for ours, runs in zip(rows("summary.csv"), rows("out/summary.csv"), strict=True):
        assert ours.items() <= runs.items()


def test_a_misspelt_class_is_refused_before_any_image_is_segmented(study, command, no_processes):
    status, said = command(
        "segment images --initial truth --out out --class-names 3=axon --per axn"
    )
    assert (status, "Choose from axon" in said, no_processes) == (1, True, [])


def test_the_report_opens_with_plots_by_subfolder_and_the_methods(study, command):
    status, said = command("measure truth --per 3 --spacing 0.1um --report report.html")
    assert (status, said.splitlines()[-1]) == (0, "Wrote report.html.")
    page = Path("report.html").read_text(encoding="utf-8")
    titles = re.findall(r'aria-label="(.*?)"', page)
    assert titles[:3] == ["Objects", "Median g-ratio 2", "Median thickness 2 (µm)"]
    assert ("control (2)" in page, "&lt;mutant&gt; (1)" in page, "<mutant>" in page) == (1, 1, 0)
    assert "Objects in 3 images were measured" in page
    assert "The g-ratio is" in page


def test_a_region_for_the_folder_or_for_each_image(study, command, no_processes):
    save("left.png", 255 * np.broadcast_to(COLUMN < 48, (64, 96)))
    assert command(f"{study} --region left.png")[0] == 0
    summary = {(it["region"], it["region_area"], it["objects_3"]) for it in rows("out/summary.csv")}
    assert summary == {("drawn", "3072", "1")}

    save("regions/control/a_mask.png", np.ones((64, 96)))
    status, said = command(f"{study} --region regions")
    assert (status, "no file named after control/b.png" in said) == (1, True)
    assert [row["objects_3"] for row in rows("out/summary.csv")] == ["", "2", ""]
    assert "nothing at lti" in command(f"{study} --region lti")[1]


@pytest.mark.parametrize("tiles", ["", "--tile 32"])
def test_drop_border_drops_what_a_region_cuts_off(study, command, no_processes, tiles):
    save("discs.png", 200 * (fibres(0) > 0))
    save("left.png", 255 * np.broadcast_to(COLUMN < 70, (64, 96)))
    asked = "--region left.png --drop-border"
    assert command(f"segment discs.png --initial discs.png --out a.tif {asked} {tiles}")[0] == 0
    assert command(f"measure a.tif {asked}")[0] == 0
    for table in ("objects.csv", "a-objects.csv"):
        assert [round(float(row["centroid_x"])) for row in rows(table)] == [25]


def test_puncta_from_a_second_mask_and_an_image_with_none(study, command):
    spots = np.zeros((64, 96), int)
    spots[30:32, 20:22] = spots[35:37, 26:28] = spots[2:4, 2:4] = 4
    for name, own in {"a": spots, "b": 0 * spots}.items():
        save(f"cells/{name}_masks.png", fibres(20) > 0)
        save(f"puncta/{name}.png", own)
        save(f"both/{name}.png", np.maximum(own, fibres(20)))
    assert command("measure cells --other-mask puncta --per cells")[0] == 0
    assert [row["pieces_puncta"] for row in rows("objects.csv")] == ["2", "0", "0", "0"]
    assert command("measure both --per 3 --overwrite")[0] == 0
    assert [row["pieces_4"] for row in rows("objects.csv")] == ["2", "0", "0", "0"]


@pytest.mark.parametrize("name", ["{}_{}", "{1}/{0}", "{}{}"])
def test_files_of_one_channel_each_are_joined(study, command, no_processes, name):
    for well in ("A01", "A02"):
        save(f"plate/{name.format(well, 'w1')}.png", fibres(12))
        save(f"masks/{name.format(well, 'w1')}_mask.png", fibres(12) == 3)
    save(f"plate/{name.format('A01', 'w2')}.png", 10 * fibres(12))
    save(f"plate/{name.format('A01', 'w10')}.png", 20 * fibres(12))
    for line in ("measure masks --images plate", "segment plate --locked masks --out ."):
        status, said = command(f"{line} --channels w1,w2")
        assert (status, "for the channel w2" in said) == (1, True), said
    for table in ("objects.csv", "objects-2.csv"):
        found = {(it["mean_intensity_w1"], it["mean_intensity_w2"]) for it in rows(table)}
        assert found == {("3.0", "30.0")}
    assert Path("A01.png").exists()
    joined = io.open_image(f"plate/{name.format('A01', '{w1,w2,w10}')}.png")
    assert (joined.axes, joined.rgb, joined.data[32, 25, 2].compute()) == ("YXC", False, 60)


def test_exports_carry_the_classes(study, command):
    pytest.importorskip("SimpleITK")
    line = "segment images/control/a.png --locked truth/control/a.png --out a.png --spacing 2um"
    assert command(f"{line} --class-names 2=myélin,3=axon --export slicer,rois,geojson")[0] == 0
    assert [roi.name for roi in roifile.roiread("a-rois.zip")] == ["2 myélin", "3 axon"]
    features = json.loads(Path("a.geojson").read_text())["features"]
    assert [it["properties"]["classification"]["name"] for it in features] == ["myélin", "axon"]
    Path("a.classes.toml").unlink()
    assert np.array_equal(io.read_mask("a.seg.nrrd", object_is="axon"), fibres(12) == 3)
    assert command("measure a.seg.nrrd --per axon")[0] == 0
    row = rows("objects.csv")[0]
    assert (float(row["thickness_myélin"]), row["unit"]) == (pytest.approx(16, abs=0.3), "µm")


def test_a_segmentation_for_slicer_lies_on_its_scan(tmp_path, command):
    sitk = pytest.importorskip("SimpleITK")
    labels = np.arange(24, dtype=np.uint8).reshape(2, 3, 4) // 12
    scan = sitk.GetImageFromArray(labels)
    scan.SetSpacing((0.5, 0.7, 2))
    scan.SetOrigin((10, -20, 30))
    scan.SetDirection((0, 1, 0, -1, 0, 0, 0, 0, 1))
    sitk.WriteImage(scan, tmp_path / "a.nii.gz")
    assert command(f"measure {tmp_path}/a.nii.gz --out {tmp_path}/a.csv --export slicer")[0] == 0
    written = sitk.ReadImage(tmp_path / "exports/a.seg.nrrd")
    assert np.array_equal(sitk.GetArrayFromImage(written), labels)
    for fact in ("GetSpacing", "GetOrigin", "GetDirection"):
        assert getattr(written, fact)() == pytest.approx(getattr(scan, fact)(), abs=1e-5)


@pytest.mark.parametrize("asked", ["--per 3 --sholl-step 9", "--region left.png --each-piece"])
def test_tiles_give_the_same_tables(study, command, no_processes, asked):
    save("left.png", 255 * np.broadcast_to(COLUMN < 70, (64, 96)))
    line = f"segment images/control/a.png --locked truth/control/a.png {asked}"
    line += " --intensities gfp/control"
    assert command(f"{line} --out whole.tif")[0] == 0
    assert command(f"{line} --out tiled.tif --tile 32")[0] == 0
    for kind in ("objects", "summary", "sholl")[: 2 + ("sholl" in asked)]:
        for whole, tiled in zip(rows(f"whole-{kind}.csv"), rows(f"tiled-{kind}.csv"), strict=True):
            assert tiled == whole
