"""What the masks are like."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import draw, transform

import coopcut
from coopcut.inputs import prepared_image


def lollipop(shape, noise, rng):
    """A ball with a leg two pixels wide that runs most of the way across."""
    *others, columns = np.indices(shape) - np.reshape(shape, (-1, *[1] * len(shape))) // 2
    across, body = sum(it**2 for it in others), shape[-1] // 4
    ball = across + (columns + body) ** 2 < (min(shape) / 5) ** 2
    leg = np.logical_and.reduce([(it == 0) | (it == 1) for it in others]) & ~ball
    leg &= (columns > -body) & (columns < 1.8 * body)
    strokes = np.zeros(shape, np.uint8)
    strokes[across + (columns + body) ** 2 < (min(shape) / 9) ** 2] = 2
    strokes[..., :3, :] = strokes[..., -3:, :] = 1
    return (ball | leg) + rng.normal(0, noise, shape), strokes, ball, leg


def test_the_default_keeps_feelers_that_graph_cut_loses(beetle, iou):
    feelers = beetle.truth & (np.arange(480) > 330)
    plain = coopcut.segment(beetle.image, beetle.scribbles, method="graphcut")
    mask = coopcut.segment(beetle.image, beetle.scribbles)
    assert (plain[feelers] > 0).mean() < 0.65
    assert (mask[feelers] > 0).mean() > 0.8
    assert iou(mask, beetle.truth) > 0.92


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((120, 200), {"preset": "paper", "smoothness": 400}),
        ((120, 200), {"preset": "paper", "smoothness": 150, "unary": "histogram"}),
        ((120, 200), {"smoothness": 150, "threshold": 0.0002, "search": "flips"}),
        ((120, 200), {"smoothness": 150, "threshold": 0.0002, "search": "exact"}),
        ((30, 30, 80), {"smoothness": 800, "threshold": 0.0001}),
    ],
)
def test_strong_smoothing_shrinks_a_leg_unless_it_is_discounted(shape, settings):
    image, strokes, ball, leg = lollipop(shape, 0.2, np.random.default_rng(0))
    plain = coopcut.segment(image, strokes, method="graphcut", **settings)
    mask = coopcut.segment(image, strokes, **settings)
    assert (plain[leg] > 0).mean() < 0.3
    assert (mask[leg] > 0).mean() > 0.8
    assert (mask[ball] > 0).mean() > 0.95
    assert (mask[~ball & ~leg] > 0).mean() < 0.01


@pytest.mark.parametrize("noise", [0, 0.05])
def test_a_spiral_is_followed_to_its_end(noise, iou):
    turns, truth = np.linspace(0, 6 * np.pi, 4000), np.zeros((200, 200), bool)
    truth[tuple((100 + (10 + 4 * turns) * [np.sin(turns), np.cos(turns)]).astype(int))] = True
    truth |= np.roll(truth, 1, 0) | np.roll(truth, 1, 1)
    truth[draw.disk((100, 100), 12)] = True
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[97:103, 97:103], strokes[:3] = 2, 1
    image = truth + np.random.default_rng(0).normal(0, noise, truth.shape)
    mask = coopcut.segment(image, strokes) > 0
    assert ndimage.binary_dilation(mask, np.ones((3, 3)))[truth].mean() > 0.97
    assert iou(mask, truth) > 0.85


def test_only_scribbled_objects_unless_everything_alike_is_asked_for(iou):
    discs = np.zeros((3, 128, 128), bool)
    for plane, centre in zip(discs, [(40, 40), (40, 85), (90, 90)], strict=True):
        plane[draw.disk(centre, 15)] = True
    image = discs.any(axis=0) + np.random.default_rng(0).normal(0, 0.1, (128, 128))
    strokes = np.zeros((128, 128), np.uint8)
    strokes[38:42, 35:45], strokes[120, 5:60] = 2, 1
    segmenter = coopcut.Segmenter(image)
    assert iou(segmenter.update(strokes), discs[0]) > 0.97
    assert segmenter.left_out == 2
    segmenter.configure(find="alike")
    assert iou(segmenter.update(strokes), discs.any(axis=0)) > 0.97
    assert segmenter.left_out == 0


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize(
    ("background", "values"), [(1, [0, 3, 700]), (3, [1, 0, 700]), (None, [1, 3, 700])]
)
def test_objects_keep_their_values(preset, background, values):
    thirds = np.arange(90) // 30 + np.zeros((40, 1), int)
    image = np.eye(3)[thirds] + np.random.default_rng(0).normal(0, 0.1, (40, 90, 3))
    strokes = np.zeros((40, 90), np.int32)
    strokes[5:35, [15, 45, 75]] = 1, 3, 700
    strokes[0, 0] = 700  # A stroke holds even against the image.
    mask = coopcut.segment(image, strokes, preset=preset, background=background)
    assert mask[0, 0] == 700
    assert (mask == np.array(values)[thirds]).mean() > 0.97


def test_strokes_on_one_slice_segment_an_anisotropic_tube(iou):
    z, y, _ = np.indices((16, 48, 48))
    truth = (4 * (z - 8)) ** 2 + (y - 24) ** 2 <= 49
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[8, 24, 5:12], strokes[8, 3, 5:40] = 2, 1
    image = truth + np.random.default_rng(0).normal(0, 0.2, truth.shape)
    mask = coopcut.segment(image, strokes, spacing=(4, 1, 1))
    assert iou(mask, truth) > 0.95
    np.testing.assert_array_equal(mask, coopcut.segment(image, strokes, spacing=(2e-6, 5e-7, 5e-7)))


def test_a_setting_means_the_same_at_twice_the_size(beetle, iou, monkeypatch):
    monkeypatch.setitem(prepared_image.MAX_POOLED_CELLS, 2, 200_000)
    image = transform.rescale(beetle.image, 2, channel_axis=-1, order=3)
    large = coopcut.segment(image, beetle.scribbles.repeat(2, 0).repeat(2, 1))
    small = coopcut.segment(beetle.image, beetle.scribbles)
    assert iou(large, small.repeat(2, 0).repeat(2, 1) > 0) > 0.88


def test_a_box_is_enough(beetle, iou):
    (box,) = ndimage.find_objects(beetle.truth.astype(int))
    mask = coopcut.segment(beetle.image, box=box)
    assert iou(mask, beetle.truth) > 0.8
    assert mask[box].sum() == mask.sum()


@pytest.mark.parametrize("form", [bool, np.float32, np.uint8])
def test_a_first_mask_gets_back_the_legs_that_it_lacks(beetle, iou, form):
    body = ndimage.binary_opening(beetle.truth, iterations=3)
    blurred = ndimage.gaussian_filter(body * 1.0, 3).clip(0, 1)
    initial = {bool: body, np.float32: blurred, np.uint8: 255 * blurred}[form].astype(form)
    mask = coopcut.segment(beetle.image, initial=initial)
    assert iou(body, beetle.truth) < 0.7
    assert iou(mask, beetle.truth) > 0.88
    assert mask.max() == 2


def test_a_first_label_image_keeps_its_labels(disc, iou):
    image, _, truth = disc
    rough = ndimage.binary_erosion(truth, iterations=2)
    mask = coopcut.segment(np.hstack([image, image]), initial=np.hstack([5 * rough, 300 * rough]))
    assert iou(mask[:, :64] == 5, truth) > 0.95
    assert iou(mask[:, 64:] == 300, truth) > 0.95


def test_a_model_finds_the_like_leaves_a_blank_frame_and_takes_corrections(disc, iou):
    image, strokes, truth = disc
    model = coopcut.train([image], [strokes])
    two, both = np.hstack([image, image[::-1]]), np.hstack([truth, truth[::-1]])
    assert iou(coopcut.segment(two, model=model), both) > 0.95
    assert not coopcut.segment(np.random.default_rng(1).normal(70, 8, (48, 64)), model=model).any()
    correction = np.zeros(two.shape, np.uint8)
    correction[22:26, 82:94] = 1
    mask = coopcut.segment(two, correction, model=model)
    assert iou(mask[:, :64], truth) > 0.95
    assert (mask[:, 64:] > 0).sum() < 0.5 * truth.sum()


@pytest.mark.parametrize("settings", [{}, {"preset": "paper"}, {"find": "alike"}])
def test_an_update_equals_segment_whatever_came_before(beetle, settings):
    image, strokes = beetle.image[60:300:2, 100:420:2], np.zeros((120, 160), np.uint8)
    strokes[58:62, 45:80], strokes[2:5, 5:60] = 2, 1
    more = strokes.copy()
    more[58:62, 92:100], more[110:, 100:] = 3, 1
    segmenter = coopcut.Segmenter(image, **settings)
    segmenter.update(more)
    segmenter.configure(smoothness=300, groups=3)
    segmenter.update(np.minimum(more, 2))
    segmenter.configure(**coopcut.Settings.of(**settings).model_dump())
    cancelling = coopcut.Monitor(lambda step, _: step == "Cutting" and cancelling.cancel())
    with pytest.raises(coopcut.Cancelled):
        segmenter.update(more, monitor=cancelling)
    expected = coopcut.segment(image, strokes, **settings)
    np.testing.assert_array_equal(segmenter.update(strokes), expected)


def test_the_mask_is_the_same_on_any_number_of_threads_and_either_solver(beetle, monkeypatch):
    masks = []
    for threads in (1, 5):
        monkeypatch.setattr("coopcut._numerics.kernels.thread_count", lambda count=threads: count)
        masks.append(coopcut.segment(beetle.image, beetle.scribbles))
    np.testing.assert_array_equal(*masks)
    pytest.importorskip("maxflow", reason="PyMaxflow has no wheel for this platform")
    other = coopcut.segment(beetle.image, beetle.scribbles, solver="pymaxflow")
    np.testing.assert_array_equal(other, masks[0])


def test_only_a_large_image_has_a_preview_which_is_near_the_settled_mask(beetle, iou):
    assert coopcut.Segmenter(beetle.image).preview(beetle.scribbles) is None
    image, strokes = (it.repeat(2, 0).repeat(2, 1) for it in (beetle.image, beetle.scribbles))
    segmenter = coopcut.Segmenter(image)
    assert iou(segmenter.preview(strokes), segmenter.update(strokes) > 0) > 0.85
    strokes[500:508, 600:660], strokes[320:400, 460:468] = 1, 2
    preview = segmenter.preview(strokes)
    np.testing.assert_array_equal(preview[strokes > 0], 2 * (strokes[strokes > 0] - 1))
    settled = segmenter.update(strokes)
    assert iou(preview, settled > 0) > 0.9
    np.testing.assert_array_equal(settled, coopcut.segment(image, strokes))


def test_the_explanation_shows_a_discount_only_on_the_boundary(beetle):
    segmenter = coopcut.Segmenter(beetle.image)
    mask, why = segmenter.update(beetle.scribbles) > 0, segmenter.explain()
    assert np.isnan(why.discount[ndimage.binary_erosion(mask, np.ones((3, 3)))]).all()
    assert np.nanmax(why.discount) > 0.9
    assert why.unary[mask].mean() > 0 > why.unary[~mask].mean()


def test_a_first_mask_is_kept_where_the_image_says_little_and_not_where_it_is_plain(disc, iou):
    image, _, truth = disc
    assert iou(coopcut.segment(image, initial=np.roll(truth, 5, axis=1)), truth) > 0.9
    faint = truth + np.random.default_rng(0).normal(0, 0.5, truth.shape)
    assert iou(coopcut.segment(faint, initial=truth), truth) > 0.8
