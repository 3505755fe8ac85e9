"""Saved work, recovery, tables, models and the equivalent command."""

import csv
import shlex
from pathlib import Path

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import coopcut
from coopcut import cli, io
from coopcut._shared import archive
from coopcut._shared.errors import InputError
from coopcut.plugin.state.actions import painting, prompts, recipe, saving, table, teaching
from coopcut.plugin.state.actions.comparison import (
    BOTH,
    ONLY_COOPCUT,
    ONLY_GRAPHCUT,
    ComparisonState,
)
from coopcut.plugin.state.layers import opening

VERSION_1 = Path(__file__).with_name("work-version-1.coopcut")


@pytest.fixture
def photo(scene, tmp_path):
    path = tmp_path / "images" / "my cells.tif"
    path.parent.mkdir()
    tifffile.imwrite(path, scene.image, imagej=True, resolution=(2, 2), metadata={"unit": "um"})
    return path


def open_file(desk, path):
    opening.add(desk.viewer, opening.file_layers(path))
    desk.wait()


@pytest.fixture
def busy(desk, scene, photo):
    """A desk with one object kept and another in hand."""
    open_file(desk, photo)
    desk.draw(scene.strokes)
    desk.do(painting.keep_and_next)
    desk.session.configure(smoothness=7)
    desk.draw(scene.on_second)
    return desk


def assert_same_work(one, other):
    for role in ("scribbles", "objects", "segmentation"):
        assert one.space.array(role).any()
        assert_array_equal(one.space.array(role), other.space.array(role))
    assert one.session.settings == other.session.settings


def test_saved_work_reopens_its_image_even_after_both_are_moved(busy, new_desk, photo):
    busy.do(saving.save_work, photo.with_name("a.coopcut"))
    moved = photo.parent.rename(photo.parent.with_name("moved"))
    later = new_desk()
    later.do(saving.open_work, moved / "a.coopcut")
    assert_same_work(busy, later)
    assert (later.space.source.spacing, later.space.source.unit) == ((0.5, 0.5), "µm")


def test_a_file_of_format_version_1_opens(desk, scene):
    desk.open(scene.image)
    desk.do(saving.open_work, VERSION_1)
    assert_array_equal(desk.strokes, (scene.strokes == 1) + scene.on_second)
    assert_array_equal(desk.layers["objects"].data, scene.first)
    assert (desk.session.settings.smoothness, desk.space.source.unit) == (7, "µm")
    assert desk.session.request().box == np.s_[19:37, 25:45]


def test_opening_work_puts_present_strokes_aside(desk, scene):
    desk.open(scene.image, scene.strokes)
    desk.do(saving.open_work, VERSION_1)
    assert_array_equal(desk.layers["earlier scribbles"].data, scene.strokes)
    desk.space.scribbles.undo()
    assert_array_equal(desk.strokes, scene.strokes)


def test_work_that_cannot_be_opened_changes_nothing(desk, scene, tmp_path):
    desk.open(scene.image[1:], scene.strokes[1:])
    meta, arrays = archive.load(VERSION_1, "saved work")
    archive.save(tmp_path / "short", "saved work", meta, {"scribbles": arrays["scribbles"][1:]})
    archive.save(tmp_path / "model", "model", {}, {})
    (tmp_path / "cut").write_bytes(VERSION_1.read_bytes()[:300])
    faults = {"short": "damaged", "cut": "damaged", "model": "is a model", VERSION_1: r"\(39, 48\)"}
    for name, words in faults.items():
        with pytest.raises(InputError, match=words):
            saving.open_work(desk.session, tmp_path / name)
        assert_array_equal(desk.strokes, scene.strokes[1:])


def test_a_first_mask_is_saved_with_the_work(desk, new_desk, scene, photo, tmp_path):
    open_file(desk, photo)
    desk.do(prompts.start_from, desk.viewer.add_image(0.9 * scene.second))
    desk.do(saving.save_work, tmp_path / "a.coopcut")
    later = new_desk()
    later.do(saving.open_work, tmp_path / "a.coopcut")
    assert scene.matches(later.mask, scene.second)


def test_no_export_replaces_an_open_image(busy, photo):
    for write in (saving.save_work, saving.export_mask):
        with pytest.raises(InputError, match="is open"):
            write(busy.session, photo)


def test_unsaved_work_is_written_unasked_and_offered_after_a_crash(
    desk, new_desk, scene, photo, recovery_folder
):
    open_file(desk, photo)
    assert not recovery_folder.exists()
    desk.draw(scene.strokes, wait=False)
    desk.wait(lambda: list(recovery_folder.glob("my*")))
    later = new_desk()
    open_file(later, photo)
    offer = later.session.recovery.offer
    later.do(saving.open_work, offer)
    assert_array_equal(later.strokes, scene.strokes)
    later.session.recovery.flush()
    assert len(list(recovery_folder.iterdir())) == 1
    assert not offer.exists()


def test_closing_keeps_the_last_stroke_and_saving_drops_the_copy(
    busy, new_desk, photo, recovery_folder, tmp_path
):
    space = busy.space
    space.scribbles.paint((30, 5), 1)
    busy.layers.clear()
    busy.session.close()
    later = new_desk()
    open_file(later, photo)
    later.do(saving.open_work, later.session.recovery.offer)
    assert_array_equal(later.strokes, space.scribbles.data)
    assert later.layers["objects"].data.any()
    later.do(saving.save_work, tmp_path / "a.coopcut")
    later.session.close()
    assert not list(recovery_folder.iterdir())


def test_painting_before_recovering_loses_neither(busy, new_desk, scene, photo):
    busy.session.close()
    later = new_desk()
    open_file(later, photo)
    later.draw(scene.strokes)
    later.session.recovery.flush()
    later.do(saving.open_work, later.session.recovery.offer)
    assert_same_work(busy, later)
    assert_array_equal(later.layers["earlier scribbles"].data, scene.strokes)


def test_a_recovery_folder_that_cannot_be_written_is_reported(
    desk, scene, recovery_folder, notices
):
    recovery_folder.write_text("in the way")
    desk.open(scene.image, scene.strokes)
    desk.wait(lambda: notices)
    assert "save your work" in notices.pop()


def test_the_table_and_the_mask_are_exported_in_physical_units(busy, scene, tmp_path):
    busy.do(table.export_table, tmp_path / "a.csv")
    with (tmp_path / "a.csv").open(encoding="utf-8-sig") as file:
        kept, present = csv.DictReader(file)
    assert (kept["layer"], present["layer"]) == ("objects", "segmentation")
    assert float(present["area (µm²)"]) == np.count_nonzero(busy.mask) / 4
    assert "length (µm)" in kept
    busy.do(saving.export_mask, tmp_path / "mask.tif")
    mask = io.read_image(tmp_path / "mask.tif")
    assert mask.spacing == (0.5, 0.5)
    assert scene.matches(mask.data == 1, scene.first)
    assert scene.matches(mask.data == 2, scene.second)


@pytest.mark.parametrize("kind", ["file", "channels and box"])
def test_the_command_and_the_call_give_the_same_mask(
    desk, scene, photo, tmp_path, monkeypatch, kind
):
    if kind == "file":
        open_file(desk, photo)
    else:
        desk.open(np.stack([scene.image, scene.image[::-1]]), channel_axis=0, scale=(1, 3))
        prompts.draw_box(desk.session).add_rectangles([[4, 3], [17, 24]])
    desk.session.configure(smoothness=3.5, groups=4, find="alike")
    desk.draw(scene.strokes)
    desk.do(recipe.export_inputs, tmp_path)
    monkeypatch.chdir(tmp_path)
    made = recipe.recipe(desk.session)
    assert (str(photo) in made.arguments) == (kind == "file")
    with pytest.raises(SystemExit, match="0"):
        cli.main(made.arguments)
    assert_array_equal(tifffile.imread("mask.tif"), desk.mask)
    Path("mask.tif").unlink()
    exec(made.python)
    assert_array_equal(tifffile.imread("mask.tif"), desk.mask)
    assert len(shlex.split(made.command)) == 1 + len(made.arguments)
    with pytest.raises(InputError, match="already holds"):
        recipe.export_inputs(desk.session, tmp_path)


def test_a_saved_model_segments_with_no_strokes_and_travels_with_work(
    busy, new_desk, scene, photo, tmp_path
):
    busy.do(teaching.save_model, tmp_path / "model")
    later = new_desk()
    open_file(later, photo)
    later.do(teaching.load_model, tmp_path / "model")
    model = coopcut.Model.load(tmp_path / "model")
    assert_array_equal(later.mask, coopcut.segment(scene.image, model=model))
    assert scene.matches(later.mask, scene.first | scene.second)
    later.do(saving.save_work, tmp_path / "work")
    later.do(teaching.forget_model)
    assert not later.mask.any()
    later.do(saving.open_work, tmp_path / "work")
    assert scene.matches(later.mask, scene.first | scene.second)


def test_a_folder_is_run_from_the_strokes(busy, scene, photo, tmp_path):
    busy.do(teaching.run_folder, photo.parent, tmp_path / "masks")
    assert scene.matches(io.read_mask(tmp_path / "masks/my cells.png"), scene.first | scene.second)
    assert "contact-sheet.html" in busy.status


def test_compare_colors_what_each_method_alone_keeps(desk, scene):
    scene.image = scene.image + np.random.default_rng(1).normal(0, 40, scene.image.shape)
    desk.session.configure(preset="paper")
    desk.open(scene.image, scene.strokes)
    comparison = ComparisonState(desk.session)
    comparison.set_open(True)
    comparison.start(desk.viewer.add_labels(scene.first.astype(int)))
    desk.wait()
    assert comparison.chosen["coopcut"].scores["iou"] == max(
        trial.scores["iou"] for trial in comparison.outcome.sweep.of("coopcut")
    )
    for pair in ((10_000, 0), (0, 10_000)):
        for method, smoothness in zip(("graphcut", "coopcut"), pair, strict=True):
            comparison.choose(method, smoothness)
        used = {method: trial.smoothness for method, trial in comparison.chosen.items()}
        theirs, ours = (
            coopcut.segment(
                scene.image, scene.strokes, preset="paper", method=it, smoothness=used[it]
            )
            > 0
            for it in ("graphcut", "coopcut")
        )
        expected = np.select([ours & theirs, ours, theirs], [BOTH, ONLY_COOPCUT, ONLY_GRAPHCUT])
        assert_array_equal(desk.layers["difference"].data, expected)
        assert (ours != theirs).any()
    desk.draw(scene.on_second)
    comparison.follow()
    assert "difference" not in desk.layers
    assert desk.space.segmentation.visible


def test_the_next_file_of_the_same_shape_starts_with_no_strokes(busy, scene, photo):
    strokes = busy.space.scribbles
    tifffile.imwrite(photo.with_name("next.tif"), scene.image[::-1])
    open_file(busy, photo.with_name("next.tif"))
    assert not busy.layers["scribbles"].data.any()
    assert busy.layers["scribbles of my cells"] is strokes
    assert strokes.data.any()
