import errno
import shutil
import sqlite3
import sys
from io import BytesIO, TextIOWrapper
from pathlib import Path

import ngff_zarr
import nibabel
import numpy as np
import PIL.Image
import pytest
import tifffile
import zarr

import coopcut
from coopcut import InputError, io
from coopcut.cli import main
from coopcut.io.listing import RUN_RECORD
from coopcut.runs.options import SegmentOptions
from coopcut.settings import Settings, SettingValues

pytestmark = pytest.mark.usefixtures("no_processes")


def run(**options):
    return coopcut.segment_folder("images", "out", scribbles="strokes", **options)


def test_an_editor_knows_every_setting():
    fields = {name: field.annotation for name, field in Settings.model_fields.items()}
    assert SettingValues.__annotations__ == fields
    assert {"model", "spacing", *fields} <= SegmentOptions.__optional_keys__


def test_red_and_green_strokes_need_the_flag(add, scene, command):
    truth, strokes = add("a"), scene(0)[1]
    colors = np.array([(255, 255, 255), (0, 255, 0), (255, 0, 0)], np.uint8)
    PIL.Image.fromarray(colors[strokes]).save("strokes/a.png")
    line = "segment images/a.png --scribbles strokes --out m.tif"
    for refused in (line, line + " --tile 32", "train images --scribbles strokes --out m.coopcut"):
        status, said = command(refused)
        assert (status, "--object-is" in said) == (1, True)
    assert command(line + " --object-is red")[0] == 0
    np.testing.assert_array_equal(io.read_mask("m.tif"), 2 * truth)
    assert command(line + " --background none --overwrite")[0] == 0


def test_ilastiks_masks_teach_a_model_and_the_reading_is_told(add, command):
    truth = add("a")
    io.write_mask("masks/a_Simple Segmentation.tif", truth + 1)
    assert "1 is taken as background" in command("train images --masks masks --out m.coopcut")[1]
    labels = coopcut.segment_file("images/a.png", "m.png", model="m.coopcut").labels
    np.testing.assert_array_equal(labels > 0, truth)
    assert "background" in coopcut.segment_folder("images", "out", initial="masks").rows[0].note
    add("blank", radius=0)
    said = command("segment images/blank.png --model m.coopcut --out blank.png")[1]
    assert "Warning: In blank.png, nothing was found" in said


def test_each_scene_gets_a_mask_and_a_changed_companion_a_new_one(add, scene, no_processes):
    images, strokes, truths = map(np.stack, zip(*map(scene, range(2)), strict=True))
    io.write_mask("strokes/a/position 0.png", strokes[0])
    io.write_mask("strokes/a/position 1.png", strokes[1])
    io.write_mask("strokes/b.png", strokes[0])
    Path("images").mkdir()
    tifffile.imwrite("images/a.tif", images, photometric="minisblack", metadata={"axes": "RYX"})
    Path("images/b.mhd").write_text(
        "ObjectType = Image\nNDims = 2\nDimSize = 64 48\nElementType = MET_UCHAR\n"
        "ElementDataFile = b.raw\n"
    )
    Path("images/b.raw").write_bytes(images[0].tobytes())
    assert not run().failed
    np.testing.assert_array_equal(io.read_mask("out/a/position 1.png"), 2 * truths[1])
    for _ in range(2):
        one = coopcut.segment_folder("images/a.tif/position 1", "one", scribbles="strokes")
        assert [row.status for row in one.rows] == ["ok"]
    no_processes.clear()
    Path("images/b.raw").write_bytes((images[0] + 1).tobytes())
    run()
    assert no_processes == ["b"]


def test_slices_as_one_volume(add, scene, command):
    for z in range(5):
        truth = add(f"z{z}")
    line = "segment images --scribbles strokes --out m.tif"
    assert "--stack depth" in command(line)[1]
    assert command(line + " --stack depth --spacing 2,1,1um")[0] == 0
    mask = io.read_image("m.tif")
    assert (mask.axes, mask.spacing, mask.unit) == ("ZYX", (2, 1, 1), "µm")
    np.testing.assert_array_equal(mask.data[2], 2 * truth)


def test_a_zarr_mask_lies_on_its_image(add, scene):
    image, strokes, truth = scene(0)
    placed = ngff_zarr.to_ngff_image(
        image,
        "yx",
        {"y": 500, "x": 250},
        {"y": 1e5, "x": 2e5},
        axes_units=dict.fromkeys("yx", "nanometer"),
    )
    ngff_zarr.to_ngff_zarr("a.zarr", ngff_zarr.to_multiscales(placed, scale_factors=[]))
    np.save("s.npy", strokes)
    coopcut.segment_large("a.zarr", "m.zarr", scribbles="s.npy")
    mask = ngff_zarr.from_ngff_zarr("m.zarr").images[0]
    assert (mask.scale, mask.translation) == ({"y": 0.5, "x": 0.25}, {"y": 100, "x": 200})
    np.testing.assert_array_equal(mask.data, 2 * truth)
    coopcut.segment_large("s.npy", "m.tif", scribbles="s.npy", spacing=(2, 0.5))
    assert io.read_image("m.tif").spacing == (2, 0.5)
    zarr.open_group("a.zarr/labels/old.zarr")
    with pytest.raises(InputError, match="one of the inputs"):
        coopcut.segment_large("a.zarr", "a.zarr/labels/old.zarr", scribbles="s.npy", overwrite=True)


def test_tiles_check_the_grid(add, scene):
    for name, array, sign in zip(("a.nii", "s.nii"), scene(0), (1, -1), strict=False):
        nibabel.Nifti1Image(array, np.diag([sign, 1, 1, 1])).to_filename(name)
    with pytest.raises(InputError, match="not on the grid"):
        coopcut.segment_large("a.nii", "m.tif", scribbles="s.nii", tile=32)


def test_reports_name_what_was_passed_over_and_no_parent_folder(add, command, tmp_path):
    add("a"), add("b")
    Path("images/b.png").write_text("junk")
    Path("images/c\x1b[2J.oib").touch()
    said = command(f"segment {tmp_path}/images --scribbles strokes --out out --spacing 0.1mm")[1]
    assert "c\\x1b[2J.oib" in said
    assert "\x1b" not in said
    assert "[2J.oib" in Path("out/contact-sheet.html").read_text(encoding="utf-8")
    assert ",mm," in Path("out/summary.csv").read_text(encoding="utf-8")
    for report in (it for it in Path("out").iterdir() if it.suffix != ".png"):
        assert tmp_path.name.encode() not in report.read_bytes()


def test_an_edited_mask_is_measured(add):
    edited = add("a").copy()
    run()
    edited[:3] = True
    io.write_mask("out/a.png", 2 * edited)
    (row,) = run().rows
    assert (row.status, row.area) == ("edited", edited.sum())


@pytest.mark.parametrize("where", ["mask", "record"])
def test_a_full_disk_stops_the_run_in_one_line(add, command, monkeypatch, no_processes, where):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def small_database(*arguments, connect=sqlite3.connect, **options):
        tables = connect(*arguments, **options)
        tables.execute("PRAGMA max_page_count = 5")
        return tables

    for stem in "abcde":
        add(stem)
    with monkeypatch.context() as patch:
        if where == "mask":
            patch.setattr("os.fsync", no_room)
        else:
            patch.setattr("sqlite3.connect", small_database)
        status, said = command("segment images --scribbles strokes --out out")
    assert (status, said.count("\n"), "disk is full" in said) == (1, 1, True)
    assert len(no_processes) < 5
    assert not run().failed


def test_output_in_windows_encoding(monkeypatch):
    monkeypatch.setattr(sys, "stdout", TextIOWrapper(BytesIO(), "cp1252"))
    with pytest.raises(SystemExit) as ended:
        main(["segment", "--help"])
    assert ended.value.code == 0
    assert b"\\u03bb" in sys.stdout.buffer.getvalue()


def test_a_record_of_the_first_release_still_tells_whose_each_mask_is(add):
    shutil.copytree(Path(__file__).with_name("run-version-1"), "out")
    Path("out/record.sqlite").rename(Path("out", RUN_RECORD))
    truth = add("a")
    add("b")
    Path("out/b.png").write_text("mine")
    ours, edited = run().rows
    np.testing.assert_array_equal(io.read_mask("out/a.png"), 2 * truth)
    assert (ours.status, "has been edited" in edited.error) == ("ok", True)
