import numpy as np
from numpy.testing import assert_array_equal

import coopcut
from coopcut.plugin.state.actions import painting
from coopcut.plugin.state.layers import regions


def test_clicks_become_a_stroke_that_grows_to_the_part_and_no_further(desk):
    truth = np.zeros((50, 80), bool)
    truth[19:24] = truth[:, 60:65] = True
    image = truth + np.random.default_rng(0).normal(0, 0.1, truth.shape)
    desk.open(image, scale=(2, 2))
    desk.do(painting.toggle_tool, "trace")
    tracing, points = desk.session.tracing, [(21, 5), (21, 25), (21, 45)]
    tracing.click(points[0])
    tracing.hover(points[1])
    desk.wait()
    assert_array_equal(desk.layers["trace"].data, coopcut.trace(image, points[:2]).path)
    assert not desk.strokes.any()
    tracing.click(points[1])
    tracing.click(points[2])
    desk.wait()
    traced = coopcut.trace(image, points)
    assert (desk.strokes[tuple(traced.path.T)] == 2).all()
    assert_array_equal(desk.mask, 2 * traced.mask)
    assert desk.mask[19:24, 5:46].mean() > 1.9
    desk.do(painting.paint_object)
    assert "trace" not in desk.layers
    for _ in range(2):
        desk.space.work.history.undo()
    desk.wait()
    assert (desk.mask.any(), desk.strokes.any(), desk.space.work.locked) == (False, False, set())


def test_a_click_in_the_3d_view_lands_on_what_shows(desk):
    volume = np.zeros((12, 20, 30))
    volume[8, 5, 7] = 1
    desk.open(volume, scale=(3, 1, 1))
    way = np.array([0.6, 0, 0.8])
    position = np.array([24, 5, 7]) - 50 * way
    assert regions.pixel_under(desk.space.source, position, way) == (8, 5, 7)
    assert regions.pixel_under(desk.space.source, (24, 500, 7), way) is None
