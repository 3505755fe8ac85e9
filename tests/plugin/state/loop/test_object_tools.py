import numpy as np
import pytest
from numpy.testing import assert_array_equal

from coopcut.plugin.state.actions import painting, projects, teaching
from coopcut.plugin.state.loop.object_tools import ADD, CUT, DELETE, MERGE, RECLASS


def use(desk, tool, *path):
    if desk.session.tools.tool != tool:
        desk.do(painting.toggle_tool, tool)
    desk.session.tools.use(list(path))
    desk.wait()


@pytest.fixture
def imported(desk, scene, photo):
    """Another program's mask: the first square in two pieces, and the second missed."""
    desk.open_file(photo)
    labels = 7 * scene.first
    labels[8:20, 13:20], labels[30:34, 4:8] = 3, 12
    desk.viewer.add_labels(labels.copy(), name="theirs")
    return labels


def test_each_tool_edits_an_imported_mask_keeps_the_other_numbers_and_is_undone(
    desk, scene, imported
):
    use(desk, DELETE, (31, 5))
    assert_array_equal(desk.mask, imported * scene.first)
    use(desk, MERGE, (14, 8), (14, 17))
    assert_array_equal(desk.mask, 7 * scene.first)
    use(desk, ADD, (28, 35))
    assert scene.matches(desk.mask == 13, scene.second)
    use(desk, CUT, (12, 3), (12, 23))
    assert (desk.mask[9, 10], desk.mask[18, 10]) == (14, 7)
    assert "Cut 14 off object 7" in desk.status
    for _ in range(4):
        desk.space.undo()
    desk.wait()
    assert_array_equal(desk.mask, imported)
    assert_array_equal(desk.layers["theirs"].data, imported)


def test_an_edit_after_an_undo_starts_from_the_mask_as_it_then_is(desk, imported):
    use(desk, DELETE, (31, 5))
    desk.space.undo()
    use(desk, MERGE, (31, 5), (14, 8))
    assert_array_equal(desk.mask, np.where(imported == 7, 12, imported))
    assert_array_equal(desk.layers["segmentation"].data, desk.mask)


def test_edits_and_classes_are_saved_and_teach(desk, new_desk, imported, tmp_path):
    desk.do(painting.choose_label, 3)
    use(desk, RECLASS, (31, 5))
    use(desk, MERGE, (14, 8), (14, 17))
    desk.do(projects.save_project, tmp_path / "a.coopcut")
    later = new_desk()
    later.do(projects.open_project, tmp_path / "a.coopcut")
    (lesson,) = teaching.lessons(later.session)
    example = lesson.example(later.session.settings, 2)
    assert_array_equal(example.mask, desk.mask)
    assert (example.classes[7], example.classes[12], example.is_inferred) == (2, 3, False)


def test_a_deleted_object_does_not_grow_back_from_its_stroke(desk, scene):
    desk.open(scene.image, scene.strokes + scene.on_second)
    both = desk.mask.copy()
    use(desk, DELETE, (23, 30))
    assert_array_equal(desk.mask[:21], both[:21])
    assert not desk.mask[21:].any()
    desk.space.undo()
    desk.wait()
    assert_array_equal(desk.strokes, scene.strokes + scene.on_second)
    assert_array_equal(desk.mask, both)


def test_a_mask_with_no_image_can_be_edited(desk, scene):
    desk.viewer.add_labels(scene.first + 5 * scene.second)
    desk.viewer.scene.camera.zoom = 2
    use(desk, DELETE, (14, 4))  # It is near enough.
    assert_array_equal(desk.mask, 5 * scene.second)


def test_a_miss_says_so_and_changes_nothing(desk, imported):
    use(desk, MERGE, (1, 1), (1, 9))
    assert "drag from one object into another" in desk.status
    assert_array_equal(desk.mask, imported)


def test_a_cut_goes_through_every_slice_of_a_volume(desk, scene):
    desk.open(np.stack([scene.image] * 6))
    desk.viewer.add_labels(np.stack([scene.first + 2 * scene.second] * 6))
    use(desk, CUT, (2, 3, 10), (2, 23, 10))
    assert (desk.mask[:, 14, 7] == 3).all()
    assert (desk.mask[:, 14, 18] == 1).all()
