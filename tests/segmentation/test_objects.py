import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

import coopcut
from coopcut.measure import split_objects

CENTERS = [(30, 30), (30, 52), (70, 40), (72, 62), (40, 100), (90, 100), (3, 75)]


@pytest.fixture(scope="module")
def cells():
    """Two touching pairs, a cell with a hole, a plain one, and one that the edge cuts off."""
    y, x = np.mgrid[:110, :125]
    distances = np.array([np.hypot(y - row, x - column) for row, column in CENTERS])
    truth = (distances.argmin(axis=0) + 1) * (distances.min(axis=0) < 13)
    bright = (truth > 0) & (distances[4] > 4)
    image = 40 + 150 * bright + np.random.default_rng(0).normal(0, 5, truth.shape)
    strokes = np.zeros(truth.shape, np.uint8)
    strokes[102:105, 5:70], strokes[50:53, 5:110] = 1, 1
    strokes[truth > 0] = 0
    strokes[28:32, 24:36] = 2
    return image, strokes, truth


def at_centers(labels):
    return [int(labels[row, column + 7]) for row, column in CENTERS]


def test_split_numbers_touching_objects(cells):
    image, strokes, _ = cells
    assert ndimage.label(coopcut.segment(image, strokes, find="alike"))[1] == 5
    labels = coopcut.segment(image, strokes, find="alike", split=True)
    assert sorted(at_centers(labels)) == [1, 2, 3, 4, 5, 6, 7]


def test_the_clean_up_settings(cells):
    image, strokes, truth = cells
    segmenter = coopcut.Segmenter(image, spacing=(2, 2), preset="paper", smoothness=1, split=True)
    assert not segmenter.update(strokes)[40, 100]
    segmenter.configure(fill_holes=True, drop_border=True)
    labels = segmenter.update(strokes)
    assert labels[40, 100]
    assert sorted(at_centers(labels)) == [0, 1, 2, 3, 4, 5, 6]
    segmenter.configure(drop_border=False, split=False, min_size=4 * 700)
    assert at_centers(segmenter.update(strokes)) == [2, 2, 2, 2, 0, 0, 0]

    segmenter.configure(min_size=None)
    marked = strokes.copy()
    marked[40, 100] = 1
    assert segmenter.update(marked)[truth == 5].mean() < 1.9


def test_dabs_keep_their_labels(cells):
    image, strokes, _ = cells
    dabs = np.where(strokes == 1, 1, 0)
    for label, (row, column) in enumerate(CENTERS, 10):
        dabs[row - 1 : row + 2, column + 5 : column + 9] = label
    assert at_centers(coopcut.segment(image, dabs, split=True)) == list(range(10, 17))


def test_a_model_of_numbered_masks_splits_by_default():
    y, x = np.mgrid[:130, :180]
    rows, columns = np.meshgrid(range(15, 125, 25), [15, 32, 75, 92, 135, 152])
    distances = np.hypot(y[..., None] - rows.ravel(), x[..., None] - columns.ravel())
    truth = (distances.argmin(axis=-1) + 1) * (distances.min(axis=-1) < 10)
    image = 40 + 150 * (truth > 0) + np.random.default_rng(0).normal(0, 5, truth.shape)
    model = coopcut.Model.from_bytes(coopcut.train([image], masks=[truth]).to_bytes())
    assert coopcut.segment(image, model=model).max() == 30
    assert coopcut.segment(image, model=model, split=False).max() == 2
    assert not coopcut.train([image], masks=[truth > 0]).settings.split


def painted(truth, stroked, brightness=150, **settings):
    """Return a segmenter of a noisy picture of a mask, and strokes on some (row, column)."""
    image = 50 + brightness * (truth > 0) + np.random.default_rng(0).normal(0, 5, truth.shape)
    strokes = (ndimage.distance_transform_edt(truth == 0) > 6) * np.uint8(1)
    strokes[np.arange(len(strokes)) % 40 > 2] = 0
    for row, column in stroked:
        strokes[row - 1 : row + 2, column - 1 : column + 2] = 2
    return coopcut.Segmenter(image, find="alike", split=True, **settings), strokes


@pytest.mark.parametrize("radius", [6, 25, 70, 140])
def test_a_plain_round_object_is_never_divided(radius):
    disc = np.hypot(*np.ogrid[-170:170, -170:170]) < radius
    disc[4:12, 4:12] = disc[4:12, 20:28] = True
    segmenter, strokes = painted(disc, [(170, 170), (8, 8)], split_level=0.8)
    assert len(np.unique(segmenter.update(strokes)[170])) == 2


@pytest.mark.parametrize("width", [3, 8])
def test_a_connected_net_stays_one_object(width):
    y, x = np.mgrid[:220, :220] + 15
    net = ((y + 5 * np.sin(x / 17)) % 45 < width) | ((x + 5 * np.sin(y / 13)) % 45 < width)
    segmenter, strokes = painted(net, np.argwhere(ndimage.binary_erosion(net))[100::900])
    assert segmenter.update(strokes).max() == split_objects(net).max() == 1


def test_a_tree_of_a_few_branches_stays_one_object():
    lines = np.zeros((220, 220), bool)
    for start, ends in {
        (210, 110): [(145, 108)],
        (145, 108): [(85, 68), (88, 152)],
        (85, 68): [(40, 20), (20, 85)],
        (88, 152): [(22, 140), (45, 205)],
    }.items():
        for end in ends:
            lines[draw.line(*start, *end)] = True
    tree = ndimage.distance_transform_edt(~lines) < 3
    segmenter, strokes = painted(tree, np.argwhere(lines)[30::90])
    assert segmenter.update(strokes).max() == 1


def test_each_axon_gets_one_whole_sheath():
    y, x = np.mgrid[:120, :170]
    fibres = [(38, 36, 30), (36, 86, 22), (84, 46, 18), (84, 120, 30), (25, 140, 14)]
    distance = np.min(
        [np.hypot(y - row, x - column) / size for row, column, size in fibres], axis=0
    )
    image = np.select([distance < 0.7, distance < 1], [205, 55], 145)
    image = ndimage.gaussian_filter(image + np.random.default_rng(0).normal(0, 15, y.shape), 0.8)
    strokes = np.select([distance < 0.3, abs(distance - 0.85) < 0.05, distance > 1.4], [3, 2, 1])
    found = coopcut.segment(image, strokes * (x < 110), find="alike", split=True)
    assert found.max() == 10
    for row, column, size in fibres:
        assert len(np.unique(found[abs(np.hypot(y - row, x - column) / size - 0.8) < 0.04])) == 1


@pytest.mark.parametrize("stroked", [[(100, 90)], [(100, 90), (20, 200)]])
def test_small_objects_beside_a_giant_are_parted_and_kept(stroked):
    y, x = np.mgrid[:200, :270]
    centers = [(row, column) for row in range(20, 200, 40) for column in (200, 213, 250)]
    small = np.min([np.hypot(y - row, x - column) for row, column in centers], axis=0) < 7.5
    segmenter, strokes = painted(small | (np.hypot(y - 100, x - 90) < 70), stroked)
    assert segmenter.update(strokes).max() == 16


def test_fewer_to_more_needs_no_new_cut(cells, monkeypatch):
    image, strokes, _ = cells
    segmenter, counts = coopcut.Segmenter(image, find="alike"), []
    segmenter.update(strokes)
    monkeypatch.setattr("coopcut.segmentation.segmenter.run_pipeline", None)
    for level in np.linspace(0, 1, 5):
        segmenter.configure(split=True, split_level=level)
        counts.append(segmenter.update(strokes).max())
    assert counts == sorted(counts)
    assert counts[0] < counts[2] == 7


def test_what_is_dropped_is_counted(cells):
    image, strokes, _ = cells
    segmenter = coopcut.Segmenter(image, find="alike", split=True, drop_border=True)
    assert segmenter.update(strokes).max() == 6
    assert segmenter.notes == ("Dropped 1 object at the edge.",)


def test_one_stroke_on_each_of_two_classes_separates_the_objects_of_both():
    y, x = np.mgrid[:160, :160]
    away = np.hypot(y % 40 - 20, x % 40 - 20)
    image = np.select([away < 9, away < 15], [220, 30], 120)
    strokes = np.select([away < 4, abs(away - 12) < 1], [3, 2]) * (np.maximum(y, x) < 40)
    strokes[39:42] = 1
    noise = np.random.default_rng(0).normal(0, 5, y.shape)
    segmenter = coopcut.Segmenter(image + noise, find="alike", split=True)
    labels = segmenter.update(strokes)
    assert "for classes" in segmenter.notes[0]
    for rows, value in ((np.s_[20::40], 3), (np.s_[8::40], 2)):
        numbers = np.unique(labels[rows, 20::40])
        assert segmenter.classes.values_of(numbers) == [value] * 16
    assert labels.max() == 32
