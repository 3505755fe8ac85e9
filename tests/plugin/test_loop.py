"""From strokes to mask, and everything that must not lose a stroke on the way."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import coopcut
from coopcut._shared.errors import InputError
from coopcut.plugin.state.actions import painting, prompts
from coopcut.plugin.state.jobs.explanations import EXPLANATIONS
from coopcut.segmentation.segmenter import Segmenter


def test_an_image_gets_a_small_object_brush_and_a_hint_for_each_step(desk, scene):
    desk.wait()
    assert "Open an image" in desk.status
    desk.open(scene.image)
    brush = desk.layers.selection.active
    assert (brush.name, brush.mode, brush.selected_label) == ("scribbles", "paint", 2)
    assert brush.brush_size <= 3
    assert "on the object" in desk.status
    desk.draw(scene.strokes * (scene.strokes == 2))
    assert "Background" in desk.status
    desk.draw(scene.strokes * (scene.strokes == 1))
    assert scene.matches(desk.layers["segmentation"].data, scene.first)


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


def test_a_segmentation_layer_that_is_not_ours_is_left_alone(desk, scene):
    theirs = desk.viewer.add_labels(scene.second * 9, name="segmentation")
    desk.open(scene.image, scene.strokes)
    assert_array_equal(theirs.data, scene.second * 9)
    assert scene.matches(desk.mask, scene.first)


@pytest.mark.parametrize("is_visible", [True, False])
def test_undo_and_redo_give_the_masks_of_segment(desk, scene, is_visible):
    desk.open(scene.image, scene.strokes)
    desk.draw(scene.on_second)
    both = coopcut.segment(scene.image, scene.strokes + scene.on_second)
    assert_array_equal(desk.mask, both)
    desk.space.scribbles.visible = is_visible
    desk.space.scribbles.undo()
    desk.wait()
    assert_array_equal(desk.mask, coopcut.segment(scene.image, scene.strokes))
    assert not desk.mask[scene.second].any()
    desk.space.scribbles.redo()
    desk.wait()
    assert_array_equal(desk.mask, both)


def test_erasing_the_object_clears_the_mask(desk, scene):
    desk.open(scene.image, scene.strokes)
    desk.space.scribbles.fill((13, 10), 0)
    desk.wait()
    assert not desk.mask.any()


def test_settings_reach_the_mask_and_left_out_pieces_are_counted(desk, scene):
    desk.open(scene.image, scene.strokes)
    segmenter = Segmenter(scene.image)
    segmenter.update(scene.strokes)
    assert (f"Left out {segmenter.left_out} " in desk.status) == (segmenter.left_out > 0)
    desk.session.configure(preset="paper", find="scribbled", smoothness=1)
    desk.wait()
    assert "Left out 1 similar piece " in desk.status
    desk.session.configure(find="alike")
    desk.wait()
    assert scene.matches(desk.mask, scene.first | scene.second)


def test_a_newer_stroke_supersedes_running_work(desk, scene, gate):
    desk.open(scene.image)
    desk.draw(scene.strokes, wait=False)
    desk.wait(gate.reached.is_set)
    gate.reached.clear()
    desk.draw(scene.on_second, wait=False)
    desk.wait(gate.reached.is_set)  # The first solve can have ended only by being cancelled.
    gate.open()
    desk.wait()
    assert_array_equal(desk.mask, coopcut.segment(scene.image, scene.strokes + scene.on_second))


def test_cancel_stops_the_work_and_update_resumes_it(desk, scene, gate):
    desk.open(scene.image)
    desk.draw(scene.strokes, wait=False)
    desk.wait(gate.reached.is_set)
    desk.session.cancel()
    desk.session.live.runner.join()
    desk.wait()
    assert "Press Update" in desk.status
    gate.open()
    desk.session.refresh()
    desk.wait()
    assert_array_equal(desk.mask, coopcut.segment(scene.image, scene.strokes))


def test_with_live_update_off_the_mask_waits_and_keep_settles_it_first(desk, scene):
    desk.session.live.is_on = False
    desk.open(scene.image, scene.strokes)
    assert not desk.mask.any()
    desk.do(painting.keep_and_next)
    assert scene.matches(desk.layers["objects"].data, scene.first)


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


def test_keep_and_next_numbers_objects_and_one_undo_reverses_it(desk, scene):
    desk.open(scene.image, scene.strokes)
    first = desk.mask.copy()
    desk.do(painting.keep_and_next)
    kept = desk.layers["objects"].data
    assert_array_equal(kept, first > 0)
    assert_array_equal(desk.strokes, scene.strokes == 1)
    assert not desk.mask.any()
    desk.draw(scene.on_second)
    desk.do(painting.keep_and_next)
    assert scene.matches(kept == 2, scene.second)

    desk.space.scribbles.undo()
    assert_array_equal(kept, first > 0)
    desk.space.scribbles.undo()
    desk.space.scribbles.undo()
    desk.wait()
    assert not kept.any()
    assert_array_equal(desk.strokes, scene.strokes)
    assert_array_equal(desk.mask, first)
    desk.space.scribbles.redo()
    assert_array_equal(kept, first > 0)


def test_several_objects_are_kept_apart(desk, scene):
    desk.open(scene.image, scene.strokes)
    desk.do(painting.paint_new_object)
    assert desk.space.scribbles.selected_label == 3
    desk.draw((scene.on_second > 0) * 3)
    desk.do(painting.keep_and_next)
    assert scene.matches(desk.layers["objects"].data == 1, scene.first)
    assert scene.matches(desk.layers["objects"].data == 2, scene.second)


def test_a_stroke_made_while_keep_waits_is_not_swallowed(desk, scene, gate, notices):
    desk.open(scene.image)
    desk.draw(scene.strokes, wait=False)
    painting.keep_and_next(desk.session)
    desk.wait(gate.reached.is_set)
    desk.draw(scene.on_second, wait=False)
    gate.open()
    desk.wait()
    assert "Nothing was kept" in notices.pop()
    assert_array_equal(desk.strokes, scene.strokes + scene.on_second)


def test_clear_can_be_undone(desk, scene):
    desk.open(scene.image, scene.strokes)
    desk.do(painting.clear)
    assert not desk.strokes.any()
    desk.space.scribbles.undo()
    assert_array_equal(desk.strokes, scene.strokes)


@pytest.mark.parametrize(
    ("error", "words"), [(MemoryError(), "Out of memory"), (KeyError("x"), "Unexpected KeyError")]
)
def test_an_error_is_a_notice_and_the_strokes_stay(desk, scene, notices, error, words):
    def fail(*_, **__):
        raise error

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Segmenter, "update", fail)
        desk.open(scene.image, scene.strokes)
    assert words in notices.pop()
    assert words in desk.status
    assert_array_equal(desk.strokes, scene.strokes)
    desk.draw(scene.on_second)
    assert scene.matches(desk.mask, scene.first | scene.second)


@pytest.mark.parametrize("name", ["photo", "scribbles", "segmentation"])
@pytest.mark.parametrize("change", ["rename", "delete"])
def test_layers_may_change_mid_solve(desk, scene, gate, name, change):
    desk.open(scene.image, name="photo")
    space = desk.space
    desk.draw(scene.strokes, wait=False)
    desk.wait(gate.reached.is_set)
    if change == "rename":
        desk.layers[name].name = "other"
    else:
        desk.layers.remove(name)
    gate.open()
    desk.wait()
    assert_array_equal(space.scribbles.data, scene.strokes)
    if change == "rename" or name == "segmentation":
        assert_array_equal(desk.mask, coopcut.segment(scene.image, scene.strokes))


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


def test_each_image_keeps_its_own_strokes(desk, scene):
    one = desk.open(scene.image, scene.strokes)
    two = desk.open(scene.image.T, scene.on_second.T)
    assert desk.space.source.image is two
    desk.session.images.choose(one)
    desk.wait()
    assert_array_equal(desk.strokes, scene.strokes)
    assert one.visible
    assert not two.visible
    desk.session.images.choose(two)
    assert_array_equal(desk.strokes, scene.on_second.T)


def test_new_pixels_in_the_image_layer_are_read(desk, scene):
    layer = desk.open(scene.image, scene.strokes)
    layer.data = np.roll(scene.image, 3, axis=0)
    desk.wait()
    assert scene.matches(desk.mask, np.roll(scene.first, 3, axis=0))


@pytest.mark.parametrize("kind", ["labels", "image"])
def test_a_mask_or_probability_layer_is_refined(desk, scene, kind):
    desk.open(scene.image)
    rough = np.roll(scene.second, 1, axis=1)
    initial = rough.astype(np.uint8) if kind == "labels" else 0.1 + 0.8 * rough
    layer = getattr(desk.viewer, f"add_{kind}")(initial)
    desk.wait()
    desk.do(prompts.start_from, layer)
    assert_array_equal(desk.mask, coopcut.segment(scene.image, initial=initial))
    assert scene.matches(desk.mask, scene.second)
    with pytest.raises(InputError, match=r"\(39, 48\).*\(40, 48\)"):
        prompts.start_from(desk.session, desk.viewer.add_labels(rough[1:] * 1))


def test_keep_clears_the_box_and_undo_restores_it(desk, scene):
    desk.open(scene.image)
    box = prompts.draw_box(desk.session)
    box.add_rectangles([[4, 3], [23, 24]])
    desk.wait()
    assert scene.matches(desk.mask, scene.first)
    desk.do(painting.keep_and_next)
    assert (box.nshapes, desk.mask.any()) == (0, False)
    desk.space.history.undo()
    desk.wait()
    assert (box.nshapes, desk.layers["objects"].data.any()) == (1, False)
    assert scene.matches(desk.mask, scene.first)


def test_explanations_are_layers_that_follow_the_strokes(desk, scene):
    desk.open(scene.image, scene.strokes, scale=(2, 2))
    for name in EXPLANATIONS:
        desk.session.live.explain(name, True)
    desk.draw(scene.on_second)
    segmenter = Segmenter(scene.image)
    segmenter.update(desk.strokes)
    assert_array_equal(desk.layers["unary term"].data, segmenter.explain().unary)
    assert_array_equal(desk.layers["edge groups"].data, segmenter.explain().edge_groups)
    assert tuple(desk.layers["discount"].scale) == (2, 2)
    assert desk.layers.selection.active is desk.space.scribbles
    desk.session.live.explain("discount", False)
    assert "discount" not in desk.layers


def test_the_state_imports_no_qt():
    code = """
import importlib, pkgutil, sys
from coopcut.plugin import state
for module in pkgutil.walk_packages(state.__path__, f"{state.__name__}."):
    importlib.import_module(module.name)
sys.exit(any(name.endswith("QtWidgets") for name in sys.modules))
"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_flat_image_opened_after_a_volume_is_chosen_and_in_view(desk, scene):
    desk.open(np.zeros((6, 300, 300)))
    flat = desk.open(scene.image, scene.strokes)
    assert desk.space.source.image is flat
    assert desk.viewer.scene.camera.center[-2:] == (19.5, 23.5)
    assert scene.matches(desk.layers["segmentation"].data, scene.first)
