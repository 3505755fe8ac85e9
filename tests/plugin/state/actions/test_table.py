import csv

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

from coopcut import InputError
from coopcut.measure import label_colors
from coopcut.plugin.state.actions import measuring, painting, projects, review
from coopcut.plugin.state.actions.table import ObjectTable


def measured(desk, table=None):
    table = table or ObjectTable(desk.session)
    table.follow()
    desk.wait()
    return table


def test_the_table_is_the_layers_features_and_a_row_leads_to_its_object(busy, scene):
    table = measured(busy)
    assert table.columns["label"].tolist() == [1, 2]
    assert list(table.columns)[1] == "area"
    features = busy.layers["segmentation"].features
    assert features["index"].tolist() == [2]
    assert features["area"].tolist() == [np.count_nonzero(busy.mask) / 4]
    assert features["mean_intensity"][0] == pytest.approx(180, abs=5)
    table.go_to(1)
    assert_allclose(busy.viewer.scene.camera.center[-2:], np.argwhere(busy.mask).mean(axis=0) / 2)
    busy.draw(scene.strokes)
    table.follow(is_in_view=False)
    assert busy.layers["segmentation"].features.empty


def test_separate_objects_have_a_row_each_and_the_colours_of_reports(desk, scene):
    desk.session.configure(find="alike", split=True)
    desk.open(scene.image, scene.strokes)
    assert measured(desk).columns["label"].tolist() == [1, 2]
    labels = np.arange(1, 300, dtype=np.uint16)
    assert_allclose(
        255 * desk.space.segmentation.colormap.map(labels)[:, :3], label_colors(labels), 1e-5
    )


def test_objects_are_coloured_by_a_column_and_dropped_by_a_range_of_it(desk, scene):
    desk.open(scene.image)
    labels = 4 * scene.first + 9 * scene.second
    labels[2:4, 30:33] = 5
    desk.do(painting.use_as_mask, desk.viewer.add_labels(labels))
    table = measured(desk)
    table.shows_colors = True
    table.plot("area")
    assert desk.layers["measure"].data[2, 30] == 6
    table.select((0, 10))
    assert_array_equal(desk.layers["selected"].data, labels == 5)
    table.drop_selected()
    desk.wait()
    assert measured(desk, table).columns["label"].tolist() == [4, 9]
    assert "selected" not in desk.layers
    desk.space.undo()
    assert_array_equal(desk.mask, labels)


def test_a_drawn_region_bounds_the_table_and_is_saved(desk, new_desk, scene, photo, tmp_path):
    desk.open_file(photo)
    desk.draw(scene.strokes + scene.on_second)
    desk.do(measuring.draw_region)
    desk.layers["region"].add_polygons([[0, 0], [0, 24], [39, 24], [39, 0]])
    desk.do(projects.save_project, tmp_path / "a.coopcut")
    later = new_desk()
    later.do(projects.open_project, tmp_path / "a.coopcut")
    assert measured(later).columns["pixels"].tolist() == [np.count_nonzero(desk.mask[:, :24])]


def test_other_files_are_stored_and_reach_the_folders_tables(desk, new_desk, scene, tmp_path):
    for count, name in enumerate(("a.tif", "b.tif"), 1):
        spots = np.zeros(scene.image.shape, np.uint8)
        spots[12, 9 : 9 + count] = 1
        files = {"images": scene.image, "puncta": spots, "GFP": np.full_like(spots, 7 * count)}
        for folder, pixels in files.items():
            (tmp_path / "old" / folder).mkdir(parents=True, exist_ok=True)
            tifffile.imwrite(tmp_path / "old" / folder / name, pixels)
    desk.open_file(tmp_path / "old/images/a.tif")
    desk.session.configure(split=True)
    desk.draw(scene.strokes)
    desk.do(measuring.add_file, tmp_path / "old/GFP/a.tif", False)
    desk.do(measuring.add_file, tmp_path / "old/puncta/a.tif", True)
    measuring.configure(desk.session, per=measuring.OWN_MASK)
    desk.do(projects.save_project, tmp_path / "old/a.coopcut")

    moved, later = (tmp_path / "old").rename(tmp_path / "new"), new_desk()
    later.do(projects.open_project, moved / "a.coopcut")
    table = measured(later)
    assert table.columns["area_puncta"].tolist() == [1, 0]
    assert table.columns["mean_intensity_GFP"].tolist() == [7, 7]
    table.select((0, np.inf))
    with pytest.raises(InputError, match="two masks"):
        table.drop_selected()
    later.do(review.run_folder, moved / "images")
    text = (moved / "images-masks/objects.csv").read_text("utf-8-sig")
    rows = list(csv.DictReader(text.splitlines()))
    assert [float(row["area_puncta"]) for row in rows] == [1, 0, 2, 0]
    assert [float(row["mean_intensity_GFP"]) for row in rows] == [7, 7, 14, 14]
    later.do(measuring.drop_files, True)
    assert "area_puncta" not in measured(later, table).columns


def test_a_file_for_one_image_is_not_measured_with_another_of_its_name(desk, scene, tmp_path):
    for name in ("one", "two"):
        (tmp_path / name).mkdir()
        tifffile.imwrite(tmp_path / name / "a.tif", scene.image)
    tifffile.imwrite(tmp_path / "GFP.tif", scene.image)
    desk.open_file(tmp_path / "one/a.tif")
    desk.do(measuring.add_file, tmp_path / "GFP.tif", False)
    assert len(measuring.others_in_view(desk.session)) == 1
    desk.layers.remove("a")
    desk.open_file(tmp_path / "two/a.tif")
    assert measuring.others_in_view(desk.session) == []


def test_a_folder_of_region_masks_bounds_the_table_and_moves_with_the_project(
    desk, new_desk, scene, tmp_path, notices
):
    (regions := tmp_path / "old" / "regions").mkdir(parents=True)
    inside = np.zeros(scene.image.shape, np.uint8)
    inside[:, :24] = 255
    tifffile.imwrite(regions / "a.tif", inside)
    tifffile.imwrite(tmp_path / "old" / "a.tif", scene.image)
    desk.open_file(tmp_path / "old" / "a.tif")
    desk.draw(scene.strokes + scene.on_second)
    desk.do(measuring.set_region, regions)
    desk.do(projects.save_project, tmp_path / "old" / "a.coopcut")
    moved, later = (tmp_path / "old").rename(tmp_path / "new"), new_desk()
    later.do(projects.open_project, moved / "a.coopcut")
    table = measured(later)
    assert table.columns["pixels"].tolist() == [np.count_nonzero(desk.mask[:, :24])]
    assert measuring.folder_options(later.session.study)["region"] == moved / "regions"
    (others := tmp_path / "others").mkdir()
    tifffile.imwrite(others / "b.tif", inside)
    later.do(measuring.set_region, others)
    assert not measured(later, table).columns
    assert "no file named after a.tif" in notices.pop()


def test_the_skeleton_lies_along_the_part(desk):
    image, strokes = np.zeros((2, 30, 80), np.uint8)
    image[12:17, 5:75], strokes[14, 20:60], strokes[3] = 200, 2, 1
    desk.open(image, strokes, scale=(2, 2))
    table = measured(desk)
    table.shows_skeleton = True
    table.draw()
    starts = desk.layers["skeleton"].data[:, 0]
    assert_allclose(starts[:, 0], 14, atol=1)
    assert np.ptp(starts[:, 1]) > 55
    table.shows_skeleton = False
    table.draw()
    assert "skeleton" not in desk.layers
