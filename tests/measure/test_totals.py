import numpy as np
import pytest
from scipy import ndimage

from coopcut.io import Geometry, Image
from coopcut.measure import Classes, measure_image, read_classes, write_classes
from coopcut.measure.leading import main_columns

RADIUS = np.hypot(*np.ogrid[-150:150, -160:160])


@pytest.fixture
def retina():
    """Return a lit disc on black, and a mask of three vessels and of the disc's rim."""
    light = ndimage.gaussian_filter((RADIUS < 140) * (200 - RADIUS / 1.5), 1)
    image = np.random.default_rng(0).normal(8 + light, 2).clip(0).astype(np.uint8)
    vessels = np.zeros(RADIUS.shape, bool)
    vessels[100:104, 70:250] = vessels[148:156, 70:250] = vessels[200:204, 70:250] = True
    return Image(image, Geometry("YX"), "eye.png"), vessels | (np.abs(RADIUS - 140) < 2)


def test_densities_are_of_the_lit_field_without_its_rim(retina):
    image, mask = retina
    assert measure_image(mask, image, region="whole").summary["skeleton_length"] > 1300
    found = measure_image(mask, image, diameter_classes=[6])
    row = found.summary
    assert (row["region"], row["objects"], row["tips"]) == ("lit field", 3, 6)
    assert row["region_area"] == pytest.approx(np.pi * 137**2, rel=0.02)
    assert row["coverage"] == 16 * 180 / row["region_area"]
    assert row["length_density"] == pytest.approx(524 / row["region_area"], rel=0.01)
    assert row["length_at_diameter_over_6"] == pytest.approx(172, rel=0.01)
    assert row["mean_diameter"] == pytest.approx(5.3, rel=0.02)
    assert main_columns(found.objects)[0] == "skeleton_length"


def test_a_round_object_on_black_is_no_lit_field(retina):
    image, _ = retina
    found = measure_image(RADIUS < 140, image)
    assert (found.summary["region"], found.region) == ("whole image", None)
    assert main_columns(found.objects)[:2] == ["area", "circularity"]


def test_a_lit_field_of_another_shape_is_found_when_asked_for():
    pixels = np.pad(np.full((100, 200), 90), 20, constant_values=3)
    image, mask = Image(pixels, Geometry("YX"), "well.png"), np.eye(140, 240, dtype=int)
    assert measure_image(mask, image).region is None
    assert measure_image(mask, image, region="lit").region.sum() == pytest.approx(19_000, rel=0.03)


def test_one_plane_of_region_serves_a_thin_stack_whose_sides_alone_drop_objects():
    labels, region = np.zeros((4, 30, 60), int), np.zeros((30, 60), bool)
    for number, column in enumerate((0, 10, 20, 36, 50), 1):
        labels[:, 5:12, column : column + 7] = number
    region[:, :40] = True
    stack = Geometry("ZYX", (2.0, 1.0, 1.0), "µm")
    found = measure_image(labels, stack, region=region)
    assert found.objects["touches_region_edge"].tolist() == [False, False, False, True]
    assert found.objects["touches_border_x"].tolist() == [True, False, False, False]
    assert found.objects["touches_border_z"].all()
    row = measure_image(labels, stack, region=region, drop_border=True).summary
    assert (row["objects"], row["volume"], row["object_density"]) == (2, 784, 2 / 9600)

    deep = np.pad(labels[:, :, 5:], ((0, 8), (0, 0), (0, 0)))
    deep[6:10, 15:28, 5:50] = 9
    assert measure_image(deep, stack, drop_border=True).objects["label"].tolist() == [9]


def test_each_class_is_named_counted_and_stored(tmp_path):
    labels = np.repeat([[1, 0, 2, 0, 3, 0, 4]], 3, axis=0)
    classes = Classes({1: 2, 2: 3, 3: 2}, {2: 'a "live" cell µ', 3: "", 4: "dead"})
    write_classes(tmp_path / "a.ome.tif", classes)
    assert read_classes(tmp_path / "a.ome.tif") == classes
    assert read_classes(tmp_path / "b.png") is None
    found = measure_image(labels, Geometry("YX"), classes=classes, class_names={2: "live"})
    assert found.objects["class"].tolist() == ["live", "3", "live", "unclassified"]
    assert [found.summary[f"objects_{name}"] for name in ("live", "3", "dead")] == [2, 1, 0]
