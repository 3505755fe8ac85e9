import csv
import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import roifile
import tifffile

from coopcut import io
from coopcut.measure import EXPORTS, label_colors


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def column(path, name):
    return [float(row[name]) for row in rows(path)]


@pytest.fixture
def plate(tmp_path, monkeypatch):
    """Masks as other tools name them: a black-and-white one with two bars, and a numbered one."""
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    Path("masks").mkdir()
    bars = np.zeros((30, 70), np.uint8)
    bars[4:9, 5:65], bars[15:24, 5:45] = 7, 9
    PIL.Image.fromarray(10 * bars).save("images/a.png")
    PIL.Image.fromarray(np.dstack([bars, 2 * bars, 3 * bars])).save("images/b.png")
    PIL.Image.fromarray(bars > 0).save("masks/a_mask.png")
    tifffile.imwrite("masks/b_cp_masks.tif", bars.astype(np.uint16))
    return bars


def test_other_tools_masks_in_physical_units(plate, command):
    status, said = command(
        "measure masks --images images --spacing 0.5mm --branches b.csv --diameter-classes 3"
    )
    assert (status, said) == (0, "Wrote objects.csv: 4 objects in 2 masks.\nWrote b.csv.\n")
    table = rows("objects.csv")
    assert [(it["image"], it["label"], it["piece"], it["unit"]) for it in table] == [
        ("a.png", "1", "1", "mm"),
        ("a.png", "1", "2", "mm"),
        ("b.png", "7", "", "mm"),
        ("b.png", "9", "", "mm"),
    ]
    assert column("objects.csv", "area") == [75, 90] * 2
    assert column("objects.csv", "mean_intensity") == [70, 90, 14, 18]
    assert [it["mean_intensity_2"] for it in table] == ["", "", "21.0", "27.0"]
    assert column("objects.csv", "mean_diameter") == pytest.approx([2.5, 4.5] * 2, rel=0.02)
    assert column("objects.csv", "length_at_diameter_0_to_3") == pytest.approx([27.5, 0] * 2, 0.02)
    assert column("b.csv", "length") == column("objects.csv", "skeleton_length")


def test_one_mask_with_or_without_its_image(plate, command):
    assert command("measure masks/a_mask.png --each-label --out alone.csv")[0] == 0
    (row,) = rows("alone.csv")
    assert (row["pieces"], row["unit"], "mean_intensity" in row) == ("2", "pixel", False)
    for images in ("images", "images/a.png"):
        assert command(f"measure masks/a_mask.png --images {images} --overwrite")[0] == 0
        assert column("objects.csv", "mean_intensity") == [70, 90]


def test_a_bad_mask_fails_alone_and_nothing_is_overwritten(plate, command):
    Path("masks/a_mask.png").write_text("not a picture")
    status, said = command("measure masks --images images")
    assert (status, len(rows("objects.csv"))) == (1, 2)
    assert "Failed: a.png" in said
    for line, words in {
        "measure masks": "already exists",
        "measure masks --out table.xlsx": "End it in .csv",
        "measure nowhere --out t.csv": "nowhere",
        "measure masks --out t.csv --export stl": "Choose from",
        "measure masks --out t.csv --export overlay": "--images",
        "measure masks --out t.csv --diameter-classes 2,1": "rise",
    }.items():
        status, said = command(line)
        assert (status, words in said) == (1, True), said


def test_every_export_of_a_series_of_volumes(tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    labels = np.zeros((2, 5, 12, 40), np.uint16)
    labels[0, 1:4, 3:6, 4:36], labels[1, 2, 6:9, 4:30] = 3, 300
    geometry = io.Geometry("TZYX", (2.0, 1.0, 1.0), "µm", frame_interval=30.0)
    io.write_mask("mask.tif", labels, geometry)
    io.write_mask("image.tif", 1000 + labels, geometry)
    kinds = ",".join(EXPORTS.keys() - {"slicer", "sholl"})
    assert command(f"measure mask.tif --images image.tif --export {kinds}")[0] == 0
    assert [(it["frame"], it["seconds"], it["volume"]) for it in rows("objects.csv")] == [
        ("0", "0.0", "576.0"),
        ("1", "30.0", "156.0"),
    ]
    assert rows("exports/image-objects.csv") == rows("objects.csv")
    binary, overlay = (io.read_image(f"exports/image-{it}.tif") for it in ("binary", "overlay"))
    assert (binary.data == 255 * (labels > 0)).all()
    assert (overlay.axes, overlay.spacing) == ("TZYXC", geometry.spacing)
    assert overlay.data[0, 1, 3, 4] == pytest.approx(0.9 * label_colors(3), abs=2)
    names = [roi.name for roi in roifile.roiread("exports/image-rois.zip")]
    assert names == ["3-t1-z2", "3-t1-z3", "3-t1-z4", "300-t2-z3"]
    assert len(json.loads(Path("exports/image.geojson").read_text())["features"]) == 4
    assert "# frame 1, label 300" in Path("exports/image.swc").read_text()


def test_one_image_from_strokes_to_table(add, command):
    truth = add("a")
    line = "segment images/a.png --scribbles strokes/a.png --out a.png --export objects,binary"
    status, said = command(f"{line} --split")
    assert (status, "1 object." in said) == (0, True)
    assert column("a-objects.csv", "area") == pytest.approx([truth.sum()], rel=0.05)
    assert np.unique(PIL.Image.open("a-binary.png")).tolist() == [0, 255]
    Path("a.png").unlink()
    assert "a-objects.csv already exists" in command(line)[1]


def test_a_folder_run_measures_and_exports_corrected_masks(add, command, no_processes):
    sizes = [add("a").sum(), add("deep/b", 1, radius=14).sum()]
    line = "segment images --scribbles strokes --out out --split --spacing 2um"
    assert command(line)[0] == 0
    assert column("out/objects.csv", "area") == pytest.approx(4 * np.array(sizes), rel=0.05)
    assert command(f"{line} --export rois,binary")[0] == 0
    assert no_processes == ["a", "deep/b"]
    assert len(roifile.roiread("out/exports/deep/b-rois.zip")) == 1

    assert command("measure out --images images --out again.csv")[0] == 0
    assert column("again.csv", "area") == pytest.approx(column("out/objects.csv", "area"))

    mask = np.array(PIL.Image.open("out/a.png"))
    mask[40:45, 50:60] = 2
    PIL.Image.fromarray(mask).save("out/a.png")
    assert command(f"{line} --export rois")[0] == 0
    assert column("out/objects.csv", "area")[1] == 200
    assert column("out/summary.csv", "objects") == [2, 1]
    assert len(roifile.roiread("out/exports/a-rois.zip")) == 2
