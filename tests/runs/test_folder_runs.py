import csv
import re
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest
import tifffile

import coopcut
from coopcut import InputError, io
from coopcut.io.settings_file import read_settings
from coopcut.runs.record import Record

pytestmark = pytest.mark.usefixtures("no_processes")


def run(**options):
    return coopcut.segment_folder("images", "out", scribbles="strokes", **options)


def summary():
    with Path("out/summary.csv").open(encoding="utf-8-sig") as file:
        return {row["image"]: row for row in csv.DictReader(file)}


def test_a_bad_file_fails_alone_and_the_reports_tell_all(add, command):
    truth = add("day 1/é")
    add("=1+1 & more", 1), add("b", 2), add("small", 3, radius=4)
    add("broken"), add("unpainted", strokes=False)
    Path("images/broken.png").write_text("no picture")
    status, said = command("segment images --scribbles strokes --out out --spacing 2,3 --groups 5")
    assert status == 1
    assert "4 of 6 segmented" in said
    np.testing.assert_array_equal(io.read_mask("out/day 1/é.png"), 2 * truth)
    rows = summary()
    assert float(rows["day 1/é.png"]["area"]) == 6 * truth.sum()
    assert rows["'=1+1 & more.png"]["status"] == "ok"
    assert "damaged" in rows["broken.png"]["error"]
    assert "No strokes" in rows["unpainted.png"]["error"]
    assert read_settings("out/settings.toml")["groups"] == 5
    assert version("napari-coopcut") in Path("out/settings.toml").read_text()
    page = Path("out/contact-sheet.html").read_text(encoding="utf-8")
    assert re.search("<b>(.*?)</b> <mark>(.*?)<", page).groups() == ("small.png", "unusually small")
    assert page.index("<b>small.png") < page.index("<b>=1+1 &amp; more.png")


def test_only_what_changed_is_redone(add, no_processes):
    def redone(**options):
        no_processes.clear()
        assert not run(**options).failed
        return no_processes

    add("a"), add("b", 1), add("c", 2)
    assert redone() == ["a", "b", "c"]
    first = summary()
    assert redone() == []
    assert summary() == first
    add("b", 5)
    Path("out/c.png").unlink()
    assert redone() == ["b", "c"]
    assert redone(smoothness=137) == ["a", "b", "c"]
    assert redone(smoothness=137.0, spacing=None) == []
    assert redone(smoothness=137, format="tiff") == ["a", "b", "c"]
    assert [path.name for path in io.find_images("out")] == ["a.tif", "b.tif", "c.tif"]


def test_a_cancelled_run_resumes(add, no_processes):
    add("a"), add("b"), add("c")
    monitor = coopcut.Monitor(lambda step, done: step == "Segmenting" and done and monitor.cancel())
    with pytest.raises(coopcut.Cancelled):
        run(monitor=monitor)
    assert [row["status"] for row in summary().values()] == ["ok", "waiting", "waiting"]
    assert run().reused == 1
    assert no_processes == ["a", "b", "c"]


def test_a_kill_between_a_mask_and_its_record_is_recovered(add, monkeypatch):
    def killed(*_):
        raise KeyboardInterrupt

    add("a")
    with monkeypatch.context() as patch:
        patch.setattr(Record, "remember", killed)
        with pytest.raises(KeyboardInterrupt):
            run()
    Path("out/.coopcut-partial-0.png").touch()
    assert [row.status for row in run().rows] == ["ok"]
    assert not list(Path("out").glob(".coopcut-partial*"))


def test_other_peoples_files_and_edits_are_kept(add):
    add("edited"), add("theirs")
    Path("out").mkdir()
    kept = [Path("out/theirs.png"), Path("out/summary.csv"), Path("out/edited.png")]
    for path in kept[:2]:
        path.write_text("mine")
    first = run()
    assert [row.status for row in first.rows] == ["ok", "failed"]
    assert first.summary.name == "summary-2.csv"
    kept[2].write_text("mine")
    assert run().rows[0].status == "edited"
    assert "has been edited" in run(smoothness=137).failed[0].error
    assert [path.read_text() for path in kept] == ["mine"] * 3


def test_unsafe_output_folders_are_refused(add):
    add("a")
    for out in ("images", "strokes"):
        with pytest.raises(InputError, match="folder of their own"):
            coopcut.segment_folder("images", out, scribbles="strokes")
    with closing(Record(Path("out"))), pytest.raises(InputError, match="Another run"):
        run()


def test_one_image_gives_the_folders_mask_and_is_not_overwritten_unasked(add, command):
    add("a")
    run()
    line = "segment images/a.png --scribbles strokes/a.png --out "
    assert command(line + "one.png")[0] == 0
    assert Path("one.png").read_bytes() == Path("out/a.png").read_bytes()
    assert "--overwrite" in command(line + "one.png")[1]
    assert command(line + "one.png --overwrite")[0] == 0
    assert "one of the inputs" in command(line + "strokes/a.png --overwrite")[1]
    assert "End it in .png" in command(line + "one.jpg")[1]
    assert "Nothing says what" in command("segment images/a.png --out two.png")[1]


def test_left_out_pieces_are_mentioned(add, scene, command):
    image, strokes, _ = scene(0)
    image[30:44, 48:62] += 120
    np.save("a.npy", image), np.save("s.npy", strokes)
    said = command("segment a.npy --scribbles s.npy --out one.png")[1]
    assert "Left out 1 similar piece" in said
    assert "--find alike" in said
    assert (
        "Left out" not in command("segment a.npy --scribbles s.npy --out all.png --find alike")[1]
    )
    assert (io.read_mask("one.png")[37, 55], io.read_mask("all.png")[37, 55]) == (0, 2)


@pytest.mark.parametrize("guide", ["--box 8:42,8:42", "--initial rough.png"])
def test_a_box_or_a_rough_mask_stands_for_strokes(add, command, guide):
    truth = add("a")
    io.write_mask("rough.png", np.roll(truth, 2, axis=0) * 255)
    assert command(f"segment images/a.png {guide} --out a.png")[0] == 0
    np.testing.assert_array_equal(io.read_mask("a.png") > 0, truth)


@pytest.mark.parametrize("teacher", ["--scribbles strokes", "--masks truth"])
def test_a_model_segments_images_without_strokes(add, command, no_processes, teacher):
    for stem, top in [("a", 1), ("b", 255)]:
        io.write_mask(f"truth/{stem}.png", add(stem, top) * top)
    truth = add("new", 7, strokes=False)
    add("blank", radius=0, strokes=False)
    assert "from 2 images" in command(f"train images {teacher} --out m.coopcut")[1]
    assert "--overwrite" in command(f"train images {teacher} --out m.coopcut")[1]
    assert command("segment images --model m.coopcut --out out")[0] == 0
    np.testing.assert_array_equal(io.read_mask("out/new.png") > 0, truth)
    assert summary()["blank.png"]["check"] == "nothing found"
    again = coopcut.segment_folder("images", "out", model=coopcut.Model.load("m.coopcut"))
    assert again.reused == 4
    with pytest.raises(InputError, match="Train it again"):
        coopcut.segment_folder("images", "out", model="m.coopcut", unary="gibbs")


def test_strokes_on_one_frame_teach_a_time_series(add, scene, command):
    images, strokes, truths = map(np.stack, zip(*map(scene, range(5)), strict=True))
    strokes[1:] = 0
    tifffile.imwrite("film.tif", images, imagej=True, metadata={"axes": "TYX"})
    tifffile.imwrite("strokes.tif", strokes)
    assert "5 frames" in command("segment film.tif --scribbles strokes.tif --out mask.tif")[1]
    mask = io.read_image("mask.tif")
    assert mask.axes == "TYX"
    np.testing.assert_array_equal(mask.data, 2 * truths)
