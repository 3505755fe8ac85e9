import numpy as np
from numpy.testing import assert_array_equal

import coopcut
from coopcut.evaluate.findings import answers
from coopcut.plugin.state.actions import prompts
from coopcut.plugin.state.actions.comparison import (
    BOTH,
    ONLY_COOPCUT,
    ONLY_GRAPHCUT,
    ComparisonState,
)


def test_compare_colors_what_each_method_alone_keeps(desk, scene):
    scene.image = scene.image + np.random.default_rng(1).normal(0, 40, scene.image.shape)
    desk.session.configure(preset="paper")
    desk.open(scene.image, scene.strokes)
    comparison = ComparisonState(desk.session)
    comparison.set_open(True)
    comparison.start(desk.viewer.add_labels(scene.first.astype(int)))
    desk.wait()
    comparison.plot("iou")
    assert comparison.chosen["coopcut"].scores["iou"] == max(
        trial.scores["iou"] for trial in comparison.outcome.sweep.of("coopcut")
    )
    for pair in ((10_000, 0), (0, 10_000)):
        for method, smoothness in zip(("graphcut", "coopcut"), pair, strict=True):
            comparison.choose(method, smoothness)
        used = {method: trial.smoothness for method, trial in comparison.chosen.items()}
        theirs, ours = (
            coopcut.segment(
                scene.image, scene.strokes, preset="paper", method=it, smoothness=used[it]
            )
            > 0
            for it in ("graphcut", "coopcut")
        )
        expected = np.select([ours & theirs, ours, theirs], [BOTH, ONLY_COOPCUT, ONLY_GRAPHCUT])
        assert_array_equal(desk.layers["difference"].data, expected)
        assert (ours != theirs).any()
    desk.draw(scene.on_second)
    comparison.follow()
    assert "difference" not in desk.layers
    assert desk.space.segmentation.visible


def test_compare_honours_a_box_and_says_what_the_command_does(desk, scene):
    desk.open(scene.image)
    desk.do(prompts.start_from, desk.viewer.add_shapes([[[19, 25], [36, 44]]]))
    comparison = ComparisonState(desk.session)
    comparison.set_open(True)
    comparison.start()
    desk.wait()
    assert_array_equal(comparison.chosen["coopcut"].mask, desk.mask)
    assert scene.matches(comparison.difference, scene.second)
    assert comparison.summary().startswith(" ".join(answers(comparison.outcome.trade)))
