import numpy as np
import pytest
from numpy.testing import assert_allclose

from coopcut.measure import label_colors
from coopcut.plugin.state.actions import painting
from coopcut.plugin.state.actions.table import ObjectTable


def measured(desk, table=None):
    table = table or ObjectTable(desk.session)
    table.follow()
    desk.wait()
    return table


def test_the_table_is_the_layers_features_and_a_row_leads_to_its_object(busy, scene):
    busy.do(painting.name_class, "cell")
    table = measured(busy)
    assert table.columns["layer"].tolist() == ["objects", "segmentation"]
    features = busy.layers["segmentation"].features
    assert features["area"].tolist() == [np.count_nonzero(busy.mask) / 4]
    assert features["class"].tolist() == ["cell"]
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


def test_the_skeleton_lies_along_the_part(desk):
    image, strokes = np.zeros((2, 30, 80), np.uint8)
    image[12:17, 5:75], strokes[14, 20:60], strokes[3] = 200, 2, 1
    desk.open(image, strokes, scale=(2, 2))
    table = measured(desk)
    table.show_skeleton(True)
    starts = desk.layers["skeleton"].data[:, 0]
    assert_allclose(starts[:, 0], 14, atol=1)
    assert np.ptp(starts[:, 1]) > 55
    table.show_skeleton(False)
    assert "skeleton" not in desk.layers
