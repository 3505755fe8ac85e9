import numpy as np
from numpy.testing import assert_array_equal

from coopcut.plugin.state.jobs.explanations import EXPLANATIONS
from coopcut.segmentation.segmenter import Segmenter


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
