import subprocess
import sys
from importlib.util import find_spec

import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import circle_perimeter
from skimage.morphology import skeletonize

from coopcut.measure import measure_objects

THIN = ("skeleton_length", "mean_diameter", "tips", "branch_points")
ARMS = {"bar": (0, 180), "Y": (0, 150, 210), "X": (0, 70, 180, 250), "star": range(0, 360, 72)}


def check(mask, spacing, length, diameter, tips, branch_points):
    table = measure_objects(mask, spacing).objects
    found = [table[name].item() for name in THIN]
    assert found[:2] == pytest.approx([length, diameter], rel=0.05)
    assert found[2:] == [tips, branch_points]


@pytest.mark.parametrize("diameter", [4, 11])
@pytest.mark.parametrize("angle", [7, 33, 44, 100])
@pytest.mark.parametrize("shape", ARMS)
def test_drawn_shapes_at_any_angle(tubes, shape, angle, diameter):
    turns, center = np.radians(np.add(ARMS[shape], angle)), np.array([70.3, 69.6])
    lines = [[center, center + 60 * np.array([np.sin(it), np.cos(it)])] for it in turns]
    mask = tubes((140, 140), lines, diameter)
    check(mask, (0.2, 0.2), 12 * len(turns), 0.2 * diameter, len(turns), int(len(turns) > 2))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("spacing", [(2, 1, 1), (3, 0.9, 0.9)])
def test_a_branching_tube_in_an_anisotropic_volume(tubes, spacing, seed):
    turn, center = np.linalg.qr(np.random.default_rng(seed).normal(size=(3, 3)))[0], np.full(3, 43)
    lines = [[center, center + 36 * turn @ (0, np.sin(it), np.cos(it))] for it in (0, 2.3, 4)]
    check(tubes((86, 86, 86), lines, 8, spacing), spacing, 108, 8, 3, 1)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_square_tube_of_any_width(width):
    labels = np.zeros((110, 8, 8), np.uint8)
    labels[5:105, 2 : 2 + width, 2 : 2 + width] = 2
    check(labels, (4, 1, 1), 400, 2 * width / np.sqrt(np.pi), 2, 0)


def test_pinholes_and_spurs_add_nothing():
    rng, bar = np.random.default_rng(0), np.zeros((31, 220), bool)
    bar[10:21, 10:210] = True
    bar[rng.integers(11, 20, 20), rng.integers(12, 208, 20)] = False
    bar[5:10, 20:200:17] = True
    assert skeletonize(bar).sum() > 300
    check(bar, None, 189, 11, 2, 0)


def test_cavities_and_tunnels_add_nothing():
    rng, bar = np.random.default_rng(0), np.zeros((15, 15, 120), bool)
    bar[3:12, 3:12, 10:110] = True
    bar[:, rng.integers(4, 11, 8), rng.integers(12, 108, 8)] = bar[6:8, 6:8, 50:60] = False
    check(bar, None, 90, 18 / np.sqrt(np.pi), 2, 0)


@pytest.mark.parametrize(("bar", "hole"), [(10, 12), (10, 7), (4, 5)])
def test_a_dense_net_is_no_solid_disc(bar, hole):
    is_bar = np.arange(10 * (bar + hole) + bar) % (bar + hole) < bar
    table = measure_objects(np.pad(is_bar | is_bar[:, None], 2)).objects
    assert table["skeleton_length"] == pytest.approx([220 * (bar + hole)], rel=0.1)
    assert table["mean_diameter"] < 1.3 * bar


@pytest.mark.parametrize(
    ("spacing", "blur"), [((0.2, 0.06, 0.06), (0.5, 0.11, 0.11)), ((0.1,) * 3, (0.6, 0.12, 0.12))]
)
def test_a_fork_that_is_blurred_along_z_grows_no_comb(tubes, spacing, blur):
    arms, center = np.array([(0, 0, -3.8), (0.4, 2.5, 2.5), (-0.4, -2.5, 2.5)]), (2.5, 3.2, 4.5)
    tube = tubes((5, 6.4, 8), [[center, center + arm] for arm in arms], 0.34, spacing)
    glow = ndimage.gaussian_filter(tube * 1.0, np.divide(blur, spacing))
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 0.2, tube.shape), (0, 1, 1))
    pieces = ndimage.label(glow / np.median(glow[tube]) + noise > 0.5)[0]
    mask = pieces == np.bincount(pieces[pieces > 0]).argmax()
    length = np.linalg.norm(arms, axis=1).sum()
    table = measure_objects(mask, spacing).objects
    assert table["skeleton_length"] == pytest.approx([length], rel=0.1)
    assert (table["tips"], table["branch_points"]) == (3, 1)


@pytest.mark.parametrize("seed", range(3))
def test_a_ragged_edge_adds_no_tips(root, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=root.shape), 0.7)
    near = ndimage.distance_transform_edt(~root)
    ragged = root | (near < 0.5 + np.clip(1.2 * noise / noise.std(), 0, 2.5))
    assert skeletonize(ragged).sum() > 1.2 * skeletonize(root).sum()
    table = measure_objects(ragged).objects
    assert (table["tips"], table["branch_points"]) == (5, 3)


def test_a_real_loop_stays():
    labels = np.zeros((120, 120), bool)
    labels[circle_perimeter(60, 60, 50)] = True
    found = measure_objects(labels)
    assert found[0].length == pytest.approx(2 * np.pi * 50, rel=0.02)
    assert (found.objects["tips"], found.branches["kind"].tolist()) == (0, ["loop"])


def test_objects_that_touch_keep_their_own_skeletons():
    labels = np.zeros((30, 110), int)
    labels[5:10, 5:105], labels[10:19, 5:105] = 4, 9
    table = measure_objects(labels).objects
    assert table["skeleton_length"] == pytest.approx([95, 91], abs=1)
    assert table["mean_diameter"] == pytest.approx([5, 9], rel=0.02)


def test_a_half_circles_tortuosity(tubes):
    turns = np.linspace(0, np.pi, 30)
    arc = np.column_stack([10 + 50 * np.sin(turns), 60 + 50 * np.cos(turns)])
    table = measure_objects(tubes((70, 120), [arc], 5)).objects
    assert table["tortuosity"] == pytest.approx([np.pi / 2], rel=0.03)


@pytest.fixture
def root(tubes):
    laterals = [[(y, 70), (y + 20, 70 + side * 55)] for y, side in ((40, 1), (80, -1), (120, 1))]
    return tubes((180, 140), [[(10, 70), (170, 72)]], 9) | tubes((180, 140), laterals, 3)


def test_branches_and_length_by_diameter(root):
    found = measure_objects(root, diameter_classes=[6])
    assert found.objects["length_at_diameter_over_6"] == pytest.approx([160], rel=0.05)
    assert found.objects["length_at_diameter_0_to_6"] == pytest.approx([3 * 58.5], rel=0.05)
    assert sorted(found.branches["kind"]) == ["junction to junction"] * 2 + ["junction to tip"] * 5
    assert found.branches["length"].sum() == pytest.approx(found[0].length)


def test_branches_agree_with_skan(root, tmp_path, monkeypatch):
    if find_spec("skan") is None:
        pytest.skip("skan is not installed")
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")  # Compiling skan takes far longer than running it.
    np.save(tmp_path / "lines.npy", skeletonize(root))
    code = "import numpy, skan; print(*skan.Skeleton(numpy.load('lines.npy')).path_lengths())"
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    theirs = sorted(map(float, printed.split()))
    # skan follows the pixels' staircase, which is up to 8% longer.
    assert np.sort(measure_objects(root).branches["length"]) == pytest.approx(theirs, rel=0.1)
