import csv
from functools import partial

import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal

import coopcut
from coopcut import io
from coopcut._shared import limits
from coopcut.io.images import turn
from coopcut.plugin.state.actions import (
    extent,
    measuring,
    painting,
    projects,
    prompts,
    review,
    teaching,
)
from coopcut.plugin.state.actions.folder import choose, show
from coopcut.plugin.state.actions.gallery import Thumbnails
from coopcut.plugin.state.layers import opening
from coopcut.runs.overlay import overlay


@pytest.fixture
def folder(desk, scene, tmp_path):
    """Four images. The one called odd also has a dark square, which is wanted too."""
    (images := tmp_path / "images").mkdir()
    for name in ("a", "b", "c", "odd"):
        image = scene.image.copy()
        if name == "odd":
            image[scene.second] = 5
        tifffile.imwrite(images / f"{name}.tif", image)
    desk.open_file(images / "a.tif")
    desk.draw(scene.strokes)
    return images, tmp_path / "masks"


def summary(masks):
    with (masks / "summary.csv").open(encoding="utf-8-sig") as file:
        return {row["image"]: row for row in csv.DictReader(file)}


def look_at(desk, name):
    folder = desk.session.study.review
    desk.do(show, result := folder.result_of(folder.images / name))
    return result


def test_a_painted_image_keeps_exactly_its_mask(desk, scene, folder):
    painted = desk.mask.copy()
    desk.do(review.run_folder, *folder)
    assert io.read_mask(folder[1] / "b.png")[scene.second].any()  # The model finds more.
    assert_array_equal(io.read_mask(folder[1] / "a.png"), painted)
    assert int(summary(folder[1])["a.tif"]["pixels"]) == np.count_nonzero(painted)
    look_at(desk, "a.tif")
    assert_array_equal(desk.mask, painted)


@pytest.mark.parametrize("is_closed", [False, True])
def test_a_setting_reaches_the_images_that_were_left_unless_they_are_locked(
    desk, scene, folder, is_closed
):
    choose(desk.session, *folder)
    look_at(desk, "b.tif")
    desk.draw(scene.strokes)
    desk.do(painting.toggle_lock)
    locked = desk.mask.copy()
    look_at(desk, "c.tif")
    desk.do(prompts.draw_box)
    desk.space.start.add_rectangles([[4, 3], [23, 24]])
    desk.wait()
    look_at(desk, "odd.tif")
    if is_closed:
        desk.layers.remove("a")
    desk.session.configure(width=3)
    wider = coopcut.segment(scene.image, scene.strokes, width=3)
    boxed = coopcut.segment(scene.image, box=np.s_[4:24, 3:25], width=3)
    assert wider.sum() > 1.2 * locked.sum()
    desk.do(review.run_folder)
    for name, mask in {"a": wider, "b": locked, "c": boxed}.items():
        assert_array_equal(io.read_mask(folder[1] / f"{name}.png"), mask)


def test_a_setting_that_changes_after_teaching_reaches_the_painted_images(
    desk, new_desk, scene, folder, tmp_path
):
    choose(desk.session, *folder)
    for name in ("b.tif", "c.tif"):
        look_at(desk, name)
        desk.draw(scene.strokes)
    painted = desk.mask.copy()
    desk.do(review.run_folder)
    look_at(desk, "b.tif")
    desk.do(review.accept)
    look_at(desk, "c.tif")
    desk.draw(scene.on_second)
    corrected = desk.mask.copy()
    desk.do(projects.save_project, tmp_path / "a.coopcut")
    (desk := new_desk()).do(projects.open_project, tmp_path / "a.coopcut")
    desk.session.configure(width=3)
    desk.do(review.run_folder)
    wider = coopcut.segment(scene.image, scene.strokes, width=3)
    for name, mask in {"a": wider, "b": painted, "c": corrected}.items():
        assert_array_equal(io.read_mask(folder[1] / f"{name}.png"), mask)
        assert int(summary(folder[1])[f"{name}.tif"]["pixels"]) == np.count_nonzero(mask)


def paint_a_part(desk, scene, tmp_path, part):
    """Paint only a part of `a`, whose first square runs out of it."""
    (images := tmp_path / "images").mkdir()
    for name in "ab":
        tifffile.imwrite(images / f"{name}.tif", scene.image)
    desk.open_file(images / "a.tif")
    desk.session.images.change(region=tuple((span.start, span.stop) for span in part))
    desk.draw(scene.strokes[part])
    desk.do(painting.toggle_lock)
    notched = desk.mask.copy()
    notched[8:11, 6:9] = 0  # No model would give this.
    desk.do(painting.use_as_mask, desk.viewer.add_labels(notched))
    return images, tmp_path / "masks"


@pytest.mark.parametrize("split", [False, True])
def test_a_painted_part_is_kept_exactly_while_reruns_renew_the_rest(desk, scene, tmp_path, split):
    desk.session.configure(split=split, find="alike")
    images, masks = paint_a_part(desk, scene, tmp_path, part := np.s_[0:40, 0:17])
    painted = desk.mask > 0
    desk.do(review.run_folder, images, masks)
    mask = io.read_mask(masks / "a.png")
    assert_array_equal(mask[part] > 0, painted)
    assert scene.matches(mask, scene.first | scene.second)
    assert len(np.unique(mask[scene.first & (mask > 0)])) == 1
    assert int(summary(masks)["a.tif"]["pixels"]) == np.count_nonzero(mask)
    look_at(desk, "a.tif")
    assert_array_equal(desk.mask, mask)

    desk.session.configure(min_size=1000)
    desk.do(review.run_folder)
    mask = io.read_mask(masks / "a.png")
    assert_array_equal(mask[part] > 0, painted)
    assert int(summary(masks)["a.tif"]["pixels"]) == np.count_nonzero(mask) == painted.sum()

    mask[30:34, 30:34] = 9
    io.write_mask(masks / "a.png", mask)
    desk.session.configure(min_size=None)
    desk.do(review.run_folder)
    assert_array_equal(io.read_mask(masks / "a.png"), mask)


@pytest.mark.parametrize("split", [False, True])
def test_a_painted_part_wins_in_an_image_that_is_cut_in_tiles(
    desk, scene, tmp_path, monkeypatch, split
):
    desk.session.configure(split=split, find="alike")
    images, masks = paint_a_part(desk, scene, tmp_path, part := np.s_[0:40, 0:17])
    painted = desk.mask > 0
    for module in (limits, io.images):
        monkeypatch.setattr(module, "MAX_PIXELS", scene.image.size - 1)
    desk.do(review.run_folder, images, masks)
    mask = io.read_mask(masks / "a.tif")
    assert_array_equal(mask[part] > 0, painted)
    assert scene.matches(mask, scene.first | scene.second)
    assert int(summary(masks)["a.tif"]["pixels"]) == np.count_nonzero(mask)
    assert summary(masks)["a.tif"]["objects"] == "2"

    thumbnails = Thumbnails(desk.session)
    thumbnails.of("b.tif")
    thumbnails.draw_next()
    desk.wait(lambda: thumbnails.of("b.tif"))
    assert thumbnails.of("b.tif") == overlay(
        io.read_image(images / "b.tif"), io.read_mask(masks / "b.tif", object_is="all")
    )

    result = look_at(desk, "a.tif")
    desk.do(review.accept)
    assert result.is_accepted
    measuring.set_region(desk.session, scene.second)
    desk.do(review.update_tables)
    assert [row["objects"] for row in summary(masks).values()] == ["1", "1"]
    assert_array_equal(io.read_mask(masks / "a.tif"), mask)


@pytest.mark.parametrize("tag", [3, 6])
def test_a_rotated_photo_that_was_painted_upright_keeps_its_mask(desk, scene, tmp_path, tag):
    (images := tmp_path / "images").mkdir()
    (exif := PIL.Image.Exif())[0x0112] = tag
    for name in "ab":
        PIL.Image.fromarray(scene.image).save(images / f"{name}.jpg", exif=exif, quality=95)
    opening.add(desk.viewer, opening.file_layers(images / "a.jpg", orientation="upright"))
    desk.wait()
    shown = partial(turn, orientation=tag)
    desk.draw(shown(scene.strokes))
    painted = desk.mask.copy()
    desk.do(review.run_folder, images)
    assert_array_equal(shown(io.read_mask(tmp_path / "images-masks/a.png")), painted)
    assert int(summary(tmp_path / "images-masks")["a.jpg"]["pixels"]) == np.count_nonzero(painted)
    desk.layers.remove("a")
    desk.wait()
    look_at(desk, "a.jpg")
    assert_array_equal(desk.mask, painted)


def test_the_one_painted_frame_of_a_series_is_kept(desk, scene, tmp_path):
    (images := tmp_path / "images").mkdir()
    series = np.stack([scene.image] * 2)
    tifffile.imwrite(images / "a.tif", series, imagej=True, metadata={"axes": "TYX"})
    desk.open_file(images / "a.tif")
    desk.viewer.dims.set_point(0, 1)
    desk.draw(np.stack([0 * scene.strokes, scene.strokes]))
    painted = desk.mask[1].copy()
    desk.do(review.run_folder, images)
    mask = io.read_mask(tmp_path / "images-masks/a.tif")
    assert_array_equal(mask[1], painted)
    assert scene.matches(mask[0], scene.first | scene.second)


def test_a_mask_edited_on_disk_is_shown_counted_and_never_written_over(desk, scene, folder):
    desk.do(review.run_folder, *folder)
    result, edited = look_at(desk, "b.tif"), 2 * scene.second.astype(np.uint8)
    for name in "bc":
        io.write_mask(folder[1] / f"{name}.png", edited)
    desk.do(review.accept)
    assert not result.is_accepted
    assert_array_equal(desk.mask, edited)
    desk.do(review.accept)
    look_at(desk, "odd.tif")
    desk.draw(scene.on_second)
    desk.do(review.run_folder)
    for name in "bc":
        assert_array_equal(io.read_mask(folder[1] / f"{name}.png"), edited)
        assert int(summary(folder[1])[f"{name}.tif"]["pixels"]) == scene.second.sum()


@pytest.mark.parametrize("winner", ["shown", "file"])
def test_a_mask_changed_here_and_on_disk_is_asked_about(desk, scene, folder, notices, winner):
    desk.do(review.run_folder, *folder)
    look_at(desk, "odd.tif")
    desk.draw(scene.on_second)
    masks = {"shown": desk.mask.copy(), "file": 2 * np.roll(scene.first, 2).astype(np.uint8)}
    io.write_mask(path := folder[1] / "odd.png", masks["file"])
    desk.do(review.accept)
    assert "edited on disk" in notices.pop()
    desk.do(review.update_tables)
    assert "lack your corrections to odd" in desk.status
    assert_array_equal(io.read_mask(path), masks["file"])
    desk.do(review.accept, lambda _: winner)
    look_at(desk, "odd.tif")
    assert_array_equal(io.read_mask(path), masks[winner])
    assert_array_equal(desk.mask, masks[winner])


def test_a_correction_after_accept_reaches_the_file_and_the_tables(desk, scene, folder):
    desk.do(review.run_folder, *folder)
    look_at(desk, "odd.tif")
    desk.do(review.accept)
    look_at(desk, "odd.tif")
    desk.draw(scene.on_second)
    shown = desk.mask.copy()
    assert shown[scene.second].any()
    for _ in range(4):
        desk.do(review.accept)
    assert "up to date" in desk.status
    assert_array_equal(io.read_mask(folder[1] / "odd.png"), shown)
    assert int(summary(folder[1])["odd.tif"]["pixels"]) == np.count_nonzero(shown)


def test_a_correction_is_written_when_another_image_is_opened(desk, scene, folder):
    desk.do(review.run_folder, *folder)
    desk.draw(scene.on_second)
    desk.do(projects.open_file, folder[0] / "b.tif")
    assert scene.matches(io.read_mask(folder[1] / "odd.png"), scene.first | scene.second)


def test_tables_from_other_settings_are_not_called_up_to_date(desk, folder):
    desk.do(review.run_folder, *folder)
    desk.session.configure(min_size=200)
    desk.do(review.update_tables)
    assert "earlier model or settings" in desk.status
    desk.do(review.run_folder)
    assert "3 of 3 other masks changed" in desk.status
    assert summary(folder[1])["b.tif"]["objects"] == "0"


@pytest.mark.parametrize("typed", ["", "2 µm"])
def test_each_file_keeps_its_pixel_size_unless_one_is_typed(desk, scene, tmp_path, typed):
    (images := tmp_path / "sized").mkdir()
    sizes = {"a": 0.994, "b": 0.621}
    for name, size in sizes.items():
        resolution = {"resolution": (1 / size, 1 / size), "metadata": {"unit": "um"}}
        tifffile.imwrite(images / f"{name}.tif", scene.image, imagej=True, **resolution)
    desk.open_file(images / "a.tif")
    desk.draw(scene.strokes)
    desk.do(extent.set_spacing, typed)
    desk.do(review.run_folder, images)
    for name, size in sizes.items():
        row = summary(tmp_path / "sized-masks")[f"{name}.tif"]
        assert float(row["area"]) == pytest.approx(int(row["pixels"]) * (2 if typed else size) ** 2)
    look_at(desk, "b.tif")
    desk.draw(scene.strokes)
    taught = [lesson.work.facts.spacing["X"] for lesson in teaching.lessons(desk.session)]
    assert taught == pytest.approx([2, 2] if typed else list(sizes.values()))


def test_a_typed_pixel_size_reaches_the_images_that_were_left(desk, scene, folder):
    choose(desk.session, *folder)
    for name in ("b.tif", "c.tif"):
        look_at(desk, name)
        desk.draw(scene.strokes)
    for typed, size in (("2 µm", (2, "µm")), ("", (1, "px"))):
        desk.do(extent.set_spacing, typed)
        taught = [lesson.work.facts for lesson in teaching.lessons(desk.session)]
        assert [(facts.spacing["X"], facts.unit) for facts in taught] == [size] * 3
        look_at(desk, "odd.tif")
        assert (desk.space.source.spacing[1], desk.space.source.unit) == size


def test_a_folder_is_reviewed_corrected_and_rerun(desk, new_desk, scene, folder, tmp_path):
    desk.do(review.run_folder, *folder)
    assert review.in_view(desk.session).image == "odd.tif"
    assert scene.matches(desk.mask, scene.first)
    desk.draw(scene.on_second)
    corrected = desk.mask.copy()
    assert scene.matches(corrected, scene.first | scene.second)
    desk.do(review.accept)
    assert "odd" not in desk.layers
    assert_array_equal(io.read_mask(folder[1] / "odd.png"), corrected)
    second = folder[1] / review.in_view(desk.session).mask
    desk.do(review.accept)
    desk.do(projects.save_project, tmp_path / "a.coopcut")

    later, written = new_desk(), second.stat().st_mtime_ns
    later.do(projects.open_project, tmp_path / "a.coopcut")
    later.do(review.run_folder)
    assert "Taught on 3 images" in later.status
    odd = tifffile.imread(folder[0] / "odd.tif")
    assert coopcut.segment(odd, model=later.session.study.folder_model)[scene.second].mean() > 1.5
    assert second.stat().st_mtime_ns == written
    assert len(later.session.study.review.accepted) == 2
    for _ in range(2):
        later.do(review.accept)
    assert "All 4 are accepted" in later.status
    assert int(summary(folder[1])["odd.tif"]["pixels"]) == np.count_nonzero(corrected)


def test_a_correction_of_a_loaded_model_teaches_the_next_run(desk, new_desk, scene, folder):
    desk.do(teaching.save_model, folder[0].parent / "model")
    later = new_desk()
    later.open_file(folder[0] / "odd.tif")
    later.do(teaching.load_model, folder[0].parent / "model")
    later.do(review.run_folder, *folder)
    assert not io.read_mask(folder[1] / "odd.png")[scene.second].any()
    later.draw(scene.on_second)
    later.do(review.run_folder)
    assert scene.matches(io.read_mask(folder[1] / "odd.png"), scene.first | scene.second)
