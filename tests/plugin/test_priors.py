import numpy as np
from PIL import Image

import coopcut
from coopcut.plugin.state.actions import teaching


def test_novelty_and_a_ring_show_what_has_no_stroke(desk, scene):
    image = scene.image.copy()
    image[22:34, 4:18] = 120
    desk.open(image, scene.strokes)
    for name in ("novelty", "next stroke"):
        desk.session.live.explain(name, True)
    desk.wait()
    assert desk.layers["novelty"].data[25:31, 7:15].mean() > 0.7
    row, column = np.argwhere(desk.layers["next stroke"].data).mean(axis=0)
    assert desk.layers["novelty"].data[round(row), round(column)] > 0.5
    assert "yellow ring" in desk.status
    assert desk.layers.selection.active is desk.space.scribbles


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
