from numpy.testing import assert_array_equal

import coopcut
from coopcut.plugin.state.actions import painting


def test_existing_strokes_are_adopted_with_their_undo(desk, scene):
    desk.viewer.add_image(scene.image)
    theirs = desk.viewer.add_labels(scene.strokes.copy(), name="scribbles")
    theirs.paint((28, 35), 2)
    painted = theirs.data.copy()
    desk.wait()
    assert desk.space.scribbles is theirs
    assert_array_equal(theirs.data, painted)
    theirs.undo()
    assert_array_equal(theirs.data, scene.strokes)


def test_paint_on_the_mask_becomes_strokes(desk, scene):
    desk.open(scene.image, scene.strokes)
    mask = desk.layers.selection.active = desk.space.segmentation
    mask.paint((28, 35), 2)
    desk.wait()
    assert desk.strokes[28, 35] == 2
    assert desk.layers.selection.active is desk.space.scribbles
    mask.paint((10, 8), 0)
    desk.wait()
    assert desk.strokes[10, 8] == 1
    assert_array_equal(desk.mask, coopcut.segment(scene.image, desk.strokes))
    mask.undo()
    mask.undo()
    desk.wait()
    assert_array_equal(desk.strokes, scene.strokes)


def test_paint_on_the_mask_survives_an_answer_that_arrives_mid_drag(desk, scene, gate):
    desk.open(scene.image)
    desk.draw(scene.strokes, wait=False)
    desk.wait(gate.reached.is_set)
    with desk.space.segmentation.block_history():
        desk.space.segmentation.paint((28, 35), 3)
        gate.open()
        desk.wait()
    desk.wait()
    assert desk.strokes[28, 35] == desk.mask[28, 35] == 3


def test_deleted_strokes_come_back_with_undo(desk, scene):
    desk.open(scene.image, scene.strokes)
    desk.layers.remove("scribbles")
    desk.wait()
    assert "deleted" in desk.status
    desk.do(painting.paint_object)
    assert not desk.layers["scribbles"].data.any()
    desk.layers["scribbles"].undo()
    assert_array_equal(desk.layers["scribbles"].data, scene.strokes)


def test_assigned_data_is_solved_and_undo_writes_no_stale_pixels(desk, scene):
    desk.open(scene.image, scene.strokes)
    assigned = scene.strokes + scene.on_second
    desk.space.scribbles.data = assigned.copy()
    desk.space.scribbles.undo()
    desk.wait()
    assert_array_equal(desk.strokes, assigned)
    assert scene.matches(desk.mask, scene.first | scene.second)
