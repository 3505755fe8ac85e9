import numpy as np
import pytest
from numpy.testing import assert_array_equal

import coopcut
from coopcut.plugin.state.actions import exporting, painting
from coopcut.series import segment_series


@pytest.fixture
def film(desk, scene):
    """The scene drifts down a pixel a frame, and has strokes on frame 1, which is in view."""
    frames = np.stack([np.roll(scene.image, time - 1, axis=0) for time in range(5)])
    desk.open(frames, axis_labels=("t", "y", "x"))
    desk.viewer.dims.set_point(0, 1)
    strokes = np.zeros(frames.shape, np.uint8)
    strokes[1] = scene.strokes + 3 * (scene.on_second > 0)
    desk.draw(strokes)
    return frames


def test_frames_are_segmented_one_by_one_and_keep_their_masks(desk, film):
    mask = desk.mask.copy()
    assert_array_equal(mask[1], coopcut.segment(film[1], desk.strokes[1]))
    assert not mask[[0, 2, 3, 4]].any()
    desk.viewer.dims.set_point(0, 3)
    desk.wait()
    assert_array_equal(desk.mask, mask)


def test_an_export_has_the_present_settings_in_the_frames_that_are_not_in_view(
    desk, film, tmp_path
):
    desk.viewer.dims.set_point(0, 3)
    desk.session.configure(width=3)
    desk.do(exporting.export, tmp_path / "mask.tif")
    expected = coopcut.segment(film[1], desk.strokes[1], width=3)
    assert_array_equal(coopcut.io.read_mask(tmp_path / "mask.tif")[1], expected)


def test_objects_are_carried_through_time_as_the_command_does(desk, scene, film):
    desk.do(painting.carry)
    for time in range(5):
        assert scene.matches(desk.mask[time] == 2, np.roll(scene.first, time - 1, axis=0))
        assert scene.matches(desk.mask[time] == 3, np.roll(scene.second, time - 1, axis=0))
    options = desk.session.settings.model_dump()
    assert_array_equal(desk.mask, segment_series(film, desk.strokes, **options).labels)
    carried = desk.mask.copy()
    desk.viewer.dims.set_point(0, 3)
    desk.wait()
    assert_array_equal(desk.mask, carried)
    desk.do(painting.keep_and_next)
    assert_array_equal(desk.layers["objects"].data, carried - (carried > 0))
    desk.space.work.history.undo()
    desk.wait()
    assert_array_equal(desk.mask, carried)


def test_a_corrected_frame_keeps_its_mask_when_the_series_is_carried_again(desk, scene, film):
    desk.do(painting.carry)
    desk.viewer.dims.set_point(0, 4)
    desk.space.scribbles.paint((4, 17, 12), 1)
    desk.wait()
    corrected = desk.mask[4].copy()
    assert not corrected[17, 12]
    desk.do(painting.carry)
    assert_array_equal(desk.mask[4], corrected)
    assert desk.space.work.facts.carried == [0, 1, 2, 3]
