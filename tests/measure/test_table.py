import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import circle_perimeter, line

from coopcut.measure.table import measure_objects


@pytest.mark.parametrize("end", [(10, 190), (85, 190), (190, 190)])
def test_a_lines_length_is_right_at_any_angle(end):
    labels = np.zeros((200, 200), np.uint8)
    labels[line(10, 10, *end)] = 7
    (found,) = measure_objects(ndimage.maximum_filter(labels, 3), (2, 0.5))
    assert found.label == 7
    assert found.size == found.pixels
    assert found.length == pytest.approx(np.hypot(2 * (end[0] - 10), 0.5 * 180), rel=0.02)


def test_a_ring():
    labels = np.zeros((120, 120), bool)
    labels[circle_perimeter(60, 60, 50)] = True
    assert measure_objects(labels)[0].length == pytest.approx(2 * np.pi * 50, rel=0.02)


@pytest.mark.parametrize("width", [1, 2, 3, 4])
def test_a_tube_of_any_width(width):
    labels = np.zeros((110, 8, 8), np.uint8)
    labels[5:105, 2 : 2 + width, 2 : 2 + width] = 2
    (found,) = measure_objects(labels, (4, 1, 1))
    assert found.size == 400 * width**2
    assert found.length == pytest.approx(400, rel=0.05)


def test_labels_and_pieces():
    labels = np.zeros((9, 30), int)
    assert measure_objects(labels) == []
    labels[1, :11], labels[2, :21], labels[7, 5] = 300, 2, 2
    summary = [(it.label, it.pieces, it.pixels, round(it.length)) for it in measure_objects(labels)]
    assert summary == [(2, 2, 22, 20), (300, 1, 11, 10)]
    assert [it.pixels for it in measure_objects(labels, each_piece=True)] == [21, 1, 11]
