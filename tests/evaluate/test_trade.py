import numpy as np
import pytest

from coopcut import Settings
from coopcut.evaluate import Sweep, Trade, Trial, score
from coopcut.evaluate.findings import answers
from coopcut.evaluate.topology import count_parts, without_small_parts

GRID = [1, 2, 4, 8]


def trade(**curves):
    """Return the trade of one image, given each method's (flaws, centreline) at each λ."""

    def trial(method, smoothness, flaws, kept):
        return Trial(method, smoothness, 0, 0, {"flaws": flaws, "centreline": kept}, None)

    curves = {"remove-small": [(99, 90)] * 4} | curves
    trials = [
        trial(method, smoothness, *point)
        for method, points in curves.items()
        for smoothness, point in zip(GRID, points, strict=True)
    ]
    return Trade([Sweep(trials, Settings(smoothness=2), trial("threshold", 0, 100, 90))])


OURS = [(30, 90), (3, 88), (1, 85), (0, 60)]


def test_a_rival_is_judged_where_it_becomes_as_clean():
    found = trade(coopcut=OURS, graphcut=[(40, 85), (7, 80), (1, 60), (0, 30)])
    match = found.as_clean("graphcut")
    # 3 flaws lie halfway from 7 to 1, on the scale of log(1 + flaws).
    assert (match.smoothness, match.kept, match.gain.mean) == pytest.approx((4, 70, 18))
    ours, graphcut, removal, ranges = answers(found)
    assert "leaves 3 specks and pinholes where a threshold leaves 100" in ours
    assert "keeps 70% of the centreline. Cooperative cut is better" in graphcut
    assert "never as clean" in removal
    assert "Cooperative cut works from 2 to 4, and graph cut at no smoothness" in ranges


def test_where_graph_cut_wins_it_is_said():
    found = trade(coopcut=OURS, graphcut=[(2, 95), (1, 80), (0, 60), (0, 30)])
    assert "Graph cut is better on this image: -7.0 points" in answers(found)[1]
    assert found.working_range("graphcut") == (1, 1)


@pytest.fixture
def flawed():
    """A true ring with a tail, and a mask of it with a speck, a pinhole and a broken tail."""
    truth = np.zeros((30, 60), np.uint8)
    truth[4:26, 4:26] = truth[15, 26:56] = 255
    truth[11:19, 11:19] = 0
    mask = (truth > 0).astype(np.uint8)
    mask[2, 50:52], mask[7, 7], mask[15, 40:46] = 1, 0, 0
    return mask, truth


def test_flaws_are_what_the_truth_does_not_touch(flawed):
    mask, truth = flawed
    scores = score(mask, truth)
    assert (scores["flaws"], scores["piece_error"]) == (2, 2)
    assert 90 < scores["centreline"] < 98
    assert score(truth, truth)["centreline"] == 100
    truth[:4] = 128
    assert (score(mask, truth)["flaws"], score(mask, truth)["piece_error"]) == (1, 1)


def test_removing_small_parts_keeps_the_larger_ones(flawed):
    mask, _ = flawed
    assert [count_parts(mask)[name] for name in ("pieces", "holes")] == [3, 2]
    assert [count_parts(without_small_parts(mask, 2))[it] for it in ("pieces", "holes")] == [2, 1]
    mask[7, 7] = 5
    assert without_small_parts(mask, 2)[7, 7] == 1
