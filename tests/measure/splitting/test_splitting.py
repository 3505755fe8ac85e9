import numpy as np
import pytest
from scipy import ndimage

from coopcut.measure import clean_objects, divide_objects, label_colors, split_objects


def balls(shape, centers, radii, spacing=1):
    """Return numbered balls. Where they overlap, each pixel goes to the one it is deepest in."""
    places = np.moveaxis(np.indices(shape), 0, -1) * spacing
    depth = np.stack([np.linalg.norm(places - center, axis=-1) for center in centers], -1) - radii
    return (depth.argmin(axis=-1) + 1) * (depth.min(axis=-1) < 0)


def assert_same_objects(found, truth, least=0.85):
    assert len(np.unique(found)) == len(np.unique(truth))
    for label in range(1, truth.max() + 1):
        own = truth == label
        match = found == np.bincount(found[own]).argmax()
        assert (own & match).sum() / (own | match).sum() > least


@pytest.mark.parametrize("radius", [5, 12, 40])
def test_touching_discs_of_any_size(radius):
    centers = radius * np.array([(1.5, 1.5), (1.6, 3.1), (3.1, 3.8), (5.5, 1.5), (3.3, 5.5)])
    truth = balls((7 * radius,) * 2, centers, radius)
    assert ndimage.label(truth)[1] == 2
    assert_same_objects(split_objects(truth > 0), truth)


def test_balls_stacked_in_an_anisotropic_volume():
    spacing = (3, 1, 1)
    truth = balls((22, 40, 56), [(16, 20, 18), (37, 20, 18), (38, 21, 39)], 13, spacing)
    assert_same_objects(split_objects(truth > 0, spacing=spacing), truth)


def test_long_and_bent_objects_stay_whole(tubes):
    x = np.linspace(10, 150, 30)
    worm = tubes((110, 160), [np.column_stack([25 + 12 * np.sin(x / 15), x])], 9)
    y, x = np.indices(worm.shape)
    truth = worm + 2 * (np.hypot((y - 80) / 14, (x - 80) / 40) < 1)
    assert_same_objects(split_objects(truth > 0), truth, 0.99)


@pytest.mark.parametrize("inner", [0.6, 0.85])
def test_rings_are_whole_and_apart(inner):
    centers, radii = [(35, 35), (35, 85), (82, 44), (90, 100)], np.array([30, 22, 20, 26])
    discs = balls((120, 130), centers, radii)
    rings = discs * (balls(discs.shape, centers, inner * radii) == 0)
    assert ndimage.label(rings)[1] == 2
    assert_same_objects(split_objects(rings > 0), rings)


def test_cells_round_a_lumen_are_no_ring():
    angles = np.arange(10) * np.pi / 5
    truth = balls((90, 90), 45 + 28 * np.column_stack([np.sin(angles), np.cos(angles)]), 10)
    assert_same_objects(split_objects(truth > 0), truth)


def test_a_tangle_of_worms_is_no_net():
    y, x = np.mgrid[:260, :260]
    starts = [(row, column) for row in range(10, 250, 80) for column in range(10, 251, 80)]
    truth = np.zeros(y.shape, int)
    for number, (row, column) in enumerate(starts):
        truth[np.hypot((y - row - 40) / 42, (x - column) / 4.5) < 1] = 2 * number + 1
        truth[np.hypot((x - row - 40) / 42, (y - column) / 4.5) < 1] = 2 * number + 2
    assert ndimage.label(truth)[1] == 1
    assert_same_objects(split_objects(truth > 0), truth, 0.8)


@pytest.fixture
def wall():
    """Bricks with no neck between them, and the lines where they meet."""
    truth = np.pad(np.kron(np.arange(1, 13).reshape(4, 3), np.ones((14, 26), int)), 8)
    lines = (ndimage.maximum_filter(truth, 2) != ndimage.minimum_filter(truth, 2)) & (truth > 0)
    return truth, lines


@pytest.mark.parametrize("sign", [1, -1])
def test_lines_in_the_image_part_what_shape_cannot(wall, sign):
    truth, lines = wall
    image = sign * ((truth > 0) & ~lines) + np.random.default_rng(0).normal(0, 0.1, truth.shape)
    assert split_objects(truth > 0).max() == 1
    assert_same_objects(split_objects(truth > 0, image), truth, 0.75)


def test_dark_bands_across_a_root_system_do_not_part_it():
    y, x = np.mgrid[:200, :260]
    taproot, laterals = np.abs(y - 100) < 4, (x % 60 > 53) & (np.abs(y - 100) < 85)
    roots = (taproot & (x > 10) & (x < 250)) | laterals
    image = roots * np.where((x + y) % 37 < 3, 0.2, 1.0)
    assert split_objects(roots, image).max() == 1


@pytest.mark.parametrize("roughness", [0.2, 0.4, 0.8])
def test_texture_is_not_taken_for_lines(roughness):
    y, x = np.mgrid[-20:100, -100:100]
    arc = (np.abs(np.hypot(y, x) - 70) < 10) & (y > 0)
    grain = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=arc.shape), 1.5)
    assert split_objects(arc, arc + roughness * grain / grain.std()).max() == 1


def test_a_crowded_colony_s_many_lines_are_no_texture():
    truth = np.pad(np.kron(np.arange(1, 41).reshape(8, 5), np.ones((9, 20), int)), 8)
    rods = ndimage.maximum_filter(truth, 3) == ndimage.minimum_filter(truth, 3)
    image = ndimage.gaussian_filter(1.0 * (rods & (truth > 0)), 1.3)
    image += np.random.default_rng(0).normal(0, 0.02, truth.shape)
    assert split_objects(truth > 0).max() == 1
    assert split_objects(truth > 0, image).max() == 40


def test_a_plane_of_borders_parts_them_too(wall):
    truth, lines = wall
    assert_same_objects(split_objects(truth > 0, borders=0.9 * lines), truth, 0.75)


def test_specks_are_dropped_unless_kept():
    mask = balls((60, 90), [(30, 20), (30, 60)], 15) > 0
    mask[3, 3] = mask[3, 80] = True
    keep = np.zeros_like(mask)
    keep[3, 3] = True
    assert [split_objects(mask, keep=it).max() for it in (False, keep, True)] == [2, 3, 4]


@pytest.mark.parametrize("fill", [False, True])
def test_an_empty_or_full_mask(fill):
    assert (split_objects(np.full((9, 9), fill), np.ones((9, 9))) == fill).all()


@pytest.mark.parametrize("columns", [11, 12, 13, 24])
def test_neighbours_differ_in_colour(columns):
    tiles = np.kron(np.arange(1, 1 + 9 * columns).reshape(9, -1), np.ones((4, 4), int))
    found = split_objects(tiles)
    assert np.unique(found).tolist() == np.unique(tiles).tolist()
    colors = label_colors(found[::4, ::4]).astype(int)
    assert all(np.abs(np.diff(colors, axis=axis)).sum(axis=-1).min() > 90 for axis in (0, 1))


def test_dabs_divide_at_the_neck_wherever_they_lie():
    truth = balls((70, 110), [(35, 35), (35, 72), (8, 100)], (30, 14, 4))
    dabs = np.zeros(truth.shape, np.uint16)
    dabs[35, 12], dabs[35, 72] = 300, 7
    found = divide_objects(truth > 0, dabs)
    assert np.mean(found == np.array([0, 300, 7, 7])[truth]) > 0.99


def test_dabs_divide_halfway_where_nothing_else_does():
    mask, dabs = np.pad(np.ones((30, 100), bool), 5), np.zeros((40, 110), int)
    dabs[20, 25], dabs[20, 85] = 2, 3
    assert np.bincount(divide_objects(mask, dabs).ravel())[2:] == pytest.approx(1500, rel=0.05)


def test_cleaning():
    labels = np.zeros((30, 40), np.uint8)
    labels[5:20, 5:20], labels[:6, 30:36], labels[25, 25] = 2, 2, 3
    labels[8:15, 8:15], labels[11, 11] = 0, 3
    assert (clean_objects(labels, drop_border=True) != labels).sum() == 36
    assert (clean_objects(labels, spacing=(2, 2), min_size=4) == labels).all()
    tidy = clean_objects(labels, spacing=(2, 2), min_size=5, fill_holes=True)
    assert np.bincount(tidy.ravel())[1:].tolist() == [0, 225 + 36]


def test_pale_cytoplasm_between_the_lobes_of_a_nucleus_is_no_border():
    y, x = np.mgrid[-60:60, -60:60]
    cell = np.hypot(y, x) < 45
    image = 1 - cell * (0.15 + 0.5 * np.exp(-(((abs(x) - 35) / 20) ** 2)))
    assert split_objects(cell, image).max() == 1
