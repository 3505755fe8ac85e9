import numpy as np
import pytest
from scipy import ndimage
from skimage.draw import disk

from coopcut import InputError
from coopcut.io import Geometry, Image
from coopcut.measure import Classes, MeasureOptions, measure_image
from coopcut.measure.leading import main_columns
from coopcut.measure.options import MeasureValues

FLAT = Geometry("YX")


def discs(shape, *circles):
    """Draw (row, column, radius, label), each over those before it."""
    labels = np.zeros(shape, int)
    for row, column, radius, label in circles:
        labels[disk((row, column), radius, shape=shape)] = label
    return labels


@pytest.fixture
def fibres():
    """Two fibres whose sheaths touch, one that the edge cuts, and a bare axon."""
    sheaths = (40, 40, 30, 1), (40, 94, 25, 1), (110, 40, 25, 1)
    axons = (40, 40, 21, 2), (40, 94, 15, 2), (110, 40, 9, 2), (100, 110, 10, 2)
    return discs((125, 130), *sheaths, *axons)


def test_myelin_for_each_axon(fibres):
    halved = Geometry("YX", (0.5, 0.5), "µm")
    found = measure_image(fibres, halved, per="Axon", class_names="1=myelin,2=axon")
    table = found.objects
    assert table["g_ratio_myelin"][:2] == pytest.approx([21 / 30, 15 / 25], abs=0.01)
    assert table["thickness_myelin"][:2] == pytest.approx([4.5, 5], abs=0.1)
    assert (table["area_myelin"][2], table["pieces_myelin"][2]) == (0, 0)
    assert np.isnan(table["g_ratio_myelin"][2])
    assert table["touches_border_y_myelin"].tolist() == [False, False, False, True]
    assert table["pixels_myelin"].sum() == np.count_nonzero(fibres == 1)
    assert found.frames[0].rows[40, [15, 40, 115]].tolist() == [1, 1, 2]
    assert main_columns(table)[0] == "g_ratio_myelin"

    whole = measure_image(fibres, halved, per=2, drop_border=True)
    assert whole.objects["piece"].tolist() == [1, 2, 3]
    assert whole.summary["median_g_ratio_1"] == pytest.approx(0.65, abs=0.01)


def test_the_same_rows_from_a_numbered_mask(fibres):
    numbered = np.where(fibres == 1, 9, 0) + discs(fibres.shape, (40, 40, 21, 4), (40, 94, 15, 6))
    classes = Classes({4: 3, 6: 3, 9: 2}, {2: "myelin", 3: "axon", 4: "debris"})
    table = measure_image(numbered, FLAT, classes=classes, per="axon").objects
    assert table["label"].tolist() == [4, 6]
    assert table["g_ratio_myelin"] == pytest.approx([0.7, 0.6], abs=0.01)
    assert table["pieces_debris"].tolist() == [0, 0]


def test_a_sheath_round_a_fibre_in_a_volume():
    section = discs((40, 40), (20, 20, 15, 1), (20, 20, 9, 2))
    table = measure_image(np.repeat(section[None], 90, 0), Geometry("ZYX"), per=2).objects
    assert table["g_ratio_1"] == pytest.approx([0.6], abs=0.015)
    assert table["thickness_1"] == pytest.approx([6], abs=0.3)


@pytest.mark.parametrize("rim", [0, 2])
def test_neurites_for_each_cell_body(tubes, rim):
    fork = [[(60, 50), (60, 110)], [(60, 110), (20, 150)], [(60, 110), (60, 150)]]
    left, right = [*fork, [(60, 50), (115, 50)]], [[(60, 250), (60, 150)]]
    labels = 3 * tubes((130, 300), left + right, 4)
    labels[discs(labels.shape, (60, 50, 15 + rim, 1), (60, 250, 15, 1)) > 0] = 3
    labels[discs(labels.shape, (60, 50, 15, 1), (60, 250, 15, 1)) > 0] = 2
    found = measure_image(labels, FLAT, per=2, sholl_step=25)
    table = found.objects
    assert table["skeleton_length_3"] == pytest.approx([45 + 56.6 + 40 + 40, 85], rel=0.04)
    assert (table["tips_3"].tolist(), table["branch_points_3"].tolist()) == ([3, 1], [1, 0])
    first = found.sholl["piece"] == 1
    assert found.sholl["radius"][first][:3].tolist() == [25, 50, 75]
    assert found.sholl["crossings"][first][:3].tolist() == [2, 2, 2]
    assert found.sholl["crossings"][~first][:3].tolist() == [1, 1, 1]


def test_neurites_that_cross_or_touch_keep_their_own_cells(tubes):
    # The far end of the first is nearer to the second body, and the third ends on the first.
    lines = [[(100, 20), (100, 280)], [(60, 190), (190, 170)], [(20, 270), (99, 250)]]
    labels = 3 * tubes((200, 300), lines, 4)
    labels[discs(labels.shape, *((*line[0], 12, 1) for line in lines)) > 0] = 2
    table = measure_image(labels, FLAT, per=2).objects
    assert table["skeleton_length_3"] == pytest.approx([69.5, 119.5, 248], rel=0.06)


def test_stray_myelin_beyond_a_bare_axon_belongs_to_no_fibre():
    labels = discs((60, 120), (30, 95, 20, 1), (30, 64, 14, 3), (30, 30, 25, 1), (30, 30, 15, 2))
    labels[:31, 64] = 3  # Nor is the fibre cut off because that axon is.
    found = measure_image(labels, FLAT, per=2, drop_border=True)
    assert found.objects["g_ratio_1"] == pytest.approx([0.6], abs=0.01)
    assert found.summary["unassigned_area_1"] > 1000


@pytest.mark.parametrize("gaps", [[(60, 72)], [(110, 126)], [(90, 100), (150, 164)]])
@pytest.mark.parametrize("axes", ["YX", "ZYX"])
def test_a_neurite_is_followed_across_gaps(tubes, gaps, axes):
    neurite, stray = [(30, 45), (30, 220)], [(48, 120), (48, 200)]
    labels = 3 * tubes((60, 240), [neurite, stray], 5)
    for start, stop in gaps:
        labels[:40, start:stop] = 0
    labels[discs(labels.shape, (30, 45, 15, 1)) > 0] = 2
    labels = labels if axes == "YX" else np.pad([labels] * 4, [(3, 3), (0, 0), (0, 0)])
    found = measure_image(labels, Geometry(axes), per=2)
    assert found.objects["skeleton_length_3"] == pytest.approx([160], rel=0.03)
    assert found.objects["tips_3"].tolist() == [1]
    assert found.objects["pixels_3"].tolist() == [np.count_nonzero(labels[..., :40, :] == 3)]
    assert not found.frames[0].rows[labels == 0].any()


def test_each_pixel_of_ragged_lines_is_counted_once():
    for seed in range(12):
        field = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(70, 70)), 3)
        labels = np.select([field > 2 * field.std(), abs(field) < 0.2 * field.std()], [2, 3])
        found = measure_image(labels, Geometry("YX", (0.5, 3)), per=2)
        area = found.objects["area_3"].sum() + found.summary["unassigned_area_3"]
        assert area == pytest.approx(1.5 * np.count_nonzero(labels == 3))


def test_a_rod_that_points_at_a_cell_is_not_its_part(tubes):
    labels = discs((60, 120), (30, 30, 15, 2)) + 3 * tubes((60, 120), [[(30, 55), (30, 80)]], 5)
    assert measure_image(labels, FLAT, per=2).objects["pixels_3"].tolist() == [0]


def test_cytoplasm_and_puncta_for_each_nucleus():
    cells, nuclei = [(40, 40, 32, 3), (40, 100, 32, 3)], [(40, 40, 10, 2), (40, 100, 10, 2)]
    # One is in a nucleus, one lies across the cells' border, and one is in no cell.
    puncta = [(40, 40, 2, 4), (20, 40, 2, 4), (40, 69, 3, 4), (55, 110, 2, 4), (76, 5, 2, 4)]
    found = measure_image(discs((80, 140), *cells, *nuclei, *puncta), FLAT, per=2)
    assert found.objects["pieces_4"].tolist() == [3, 1]
    assert found.objects["area_3"] == pytest.approx([2870, 2870], rel=0.02)
    assert found.summary["unassigned_area_4"] == 9


def test_classes_from_masks_that_overlap_and_intensities_from_other_images():
    cells = discs((80, 140), (40, 40, 32, 5), (40, 90, 25, 3), (40, 125, 12, 8))
    nuclei = discs(cells.shape, (40, 57, 10, 1), (40, 90, 10, 2))  # The first strays into cell 3.
    puncta = discs(cells.shape, (30, 30, 2, 1), (50, 30, 2, 1), (25, 90, 2, 1)) > 0
    image = Image(np.dstack([nuclei, cells]), FLAT, "a.tif", channel_names=("DAPI", "actin"))
    masks, gfp = {"nuclei": nuclei, "cells": cells, "puncta": puncta}, 10 + 30 * (nuclei > 0)

    table = measure_image(masks, image, intensities={"GFP": gfp}, per="nuclei").objects
    assert table["area_cells"].tolist() == [np.count_nonzero(cells == it) for it in (5, 3)]
    assert (table["mean_intensity_GFP"][0], table["mean_intensity_DAPI"][1]) == (40, 2)
    assert table["mean_intensity_GFP_cells_outside"][0] == 10
    table = measure_image(masks, image, per="cells").objects
    assert table["pieces_puncta"].tolist() == [1, 2, 0]
    assert table["pieces_nuclei"].tolist() == [1, 1, 0]
    summary = measure_image(masks, image).summary
    assert [summary[f"objects_{name}"] for name in masks] == [2, 3, 3]


def test_a_series_with_an_empty_frame(fibres):
    found = measure_image(np.stack([0 * fibres, fibres]), Geometry("TYX"), per=2, sholl_step=20)
    assert found.objects["frame"].tolist() == [1] * 4
    assert set(found.sholl["frame"]) == set(found.branches["frame"]) == {1}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"per": "soma"}, "the classes are 1, 2"),
        ({"class_names": "myelin"}, "2=myelin"),
        ({"sholl_step": 5}, "--per"),
        ({"per": 2, "sholl_step": 1e-9}, "larger"),
        ({"pre": 2}, "no option 'pre'"),
        ({"region": np.ones((3, 3))}, r"\(3, 3\)"),
        ({"region": "lit"}, "--images"),
        ({"intensities": {"GFP": np.ones((3, 3))}}, r"\(3, 3\)"),
    ],
)
def test_bad_input(fibres, options, words):
    with pytest.raises(InputError, match=words):
        measure_image(fibres, FLAT, **options)


def test_the_keywords_are_the_options():
    assert MeasureValues.__annotations__.keys() == MeasureOptions.model_fields.keys()
