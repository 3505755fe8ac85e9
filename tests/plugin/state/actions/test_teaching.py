import numpy as np
from numpy.testing import assert_array_equal
from PIL import Image

import coopcut
from coopcut import io
from coopcut.plugin.state.actions import projects, review, teaching


def test_learned_shapes_wait_for_strokes_complete_the_object_and_are_saved(desk, scene, tmp_path):
    (masks := tmp_path / "masks").mkdir()
    for index in range(5):
        Image.fromarray(np.pad(np.full((12, 13 + index), 255, "u1"), 3)).save(
            masks / f"{index}.png"
        )
    image, strokes, hidden = scene.image.copy(), scene.strokes.copy(), np.s_[9:19, 12:15]
    image[:, 12:15], strokes[:, 12:15] = 0, 0
    assert (coopcut.segment(image, strokes)[hidden] > 0).mean() < 0.5

    desk.open(image)
    desk.do(teaching.learn_shapes, masks)
    assert not desk.mask.any()
    desk.do(teaching.save_model, tmp_path / "alone.coopcut")
    alone = coopcut.Model.load(tmp_path / "alone.coopcut")
    desk.draw(strokes)
    assert (desk.mask[hidden] > 0).mean() > 0.9
    assert np.array_equal(desk.mask, coopcut.segment(image, strokes, model=alone))

    desk.do(teaching.save_model, tmp_path / "both.coopcut")
    both = coopcut.Model.load(tmp_path / "both.coopcut")
    assert both.shapes
    assert both.term


def test_a_saved_model_segments_with_no_strokes_and_travels_with_work(
    busy, new_desk, scene, photo, tmp_path
):
    busy.do(teaching.save_model, tmp_path / "model")
    later = new_desk()
    later.open_file(photo)
    later.do(teaching.load_model, tmp_path / "model")
    model = coopcut.Model.load(tmp_path / "model")
    assert_array_equal(later.mask, coopcut.segment(scene.image, model=model))
    assert scene.matches(later.mask, scene.first | scene.second)
    later.do(projects.save_project, tmp_path / "work")
    later.do(teaching.use_model, None)
    assert not later.mask.any()
    later.do(projects.open_project, tmp_path / "work")
    assert scene.matches(later.mask, scene.first | scene.second)


def test_a_folder_is_run_from_the_strokes(busy, scene, photo, tmp_path):
    busy.do(review.run_folder, photo.parent, tmp_path / "masks")
    assert scene.matches(io.read_mask(tmp_path / "masks/my cells.png"), scene.first | scene.second)
    assert "Taught on 1 image" in busy.status
