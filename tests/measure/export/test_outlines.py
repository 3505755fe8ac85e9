import json

import numpy as np
import pytest
import roifile
import shapely
from shapely.geometry import shape

from coopcut.measure import measure_objects
from coopcut.measure.export.outlines import encode_geojson, encode_rois
from coopcut.measure.export.swc import encode_swc


@pytest.fixture
def labels():
    """Two frames of two planes, with holes, islands and parts that touch at a corner."""
    labels = np.random.default_rng(0).choice([0, 2, 2, 2, 500], (2, 2, 14, 17))
    labels[0, 0] = 0
    labels[0, 0, 3:6, 4:9] = 2
    return labels


def test_geojson_holds_valid_polygons_of_exactly_the_pixels(labels):
    redrawn, (y, x) = np.zeros_like(labels), np.indices(labels.shape[2:]) + 0.5
    for feature in json.loads(encode_geojson(labels))["features"]:
        polygon, plane = shape(feature["geometry"]), feature["geometry"]["plane"]
        inside = shapely.contains_xy(polygon, x, y)
        assert polygon.is_valid
        assert polygon.area == inside.sum()
        redrawn[plane["t"], plane["z"]][inside] = int(feature["properties"]["name"])
    assert (redrawn == labels).all()


def test_rois_hold_exactly_the_pixels(labels, tmp_path):
    (tmp_path / "rois.zip").write_bytes(encode_rois(labels))
    redrawn, (y, x) = np.zeros_like(labels), np.indices(labels.shape[2:]) + 0.5
    for roi in roifile.roiread(tmp_path / "rois.zip"):
        rings = roi.coordinates(multi=True)
        inside = sum(shapely.contains_xy(shapely.Polygon(ring), x, y) for ring in rings) % 2 == 1
        redrawn[roi.t_position - 1, roi.z_position - 1][inside] = int(roi.name.split("-")[0])
    assert (redrawn == labels).all()


def test_swc_has_a_tree_for_each_piece_with_its_length(tubes):
    loop = [(10, 10), (10, 50), (50, 50), (50, 10), (10, 10)]
    mask = tubes((60, 140), [loop, [(30, 50), (30, 90)], [(10, 120), (50, 125)]], 5)
    found = measure_objects(mask, (0.5, 0.5))
    table = np.loadtxt(encode_swc([found.skeleton], "µm").decode("ascii").splitlines())
    ids, parents = table[:, 0], table[:, 6].astype(int)
    assert ids.tolist() == list(range(1, len(ids) + 1))
    assert (parents < ids).all()
    assert (parents == -1).sum() == 2
    steps = (table[:, 2:5] - table[parents - 1, 2:5])[parents > 0]
    assert np.linalg.norm(steps, axis=1).sum() == pytest.approx(found[0].length)
    assert table[:, 2].max() == pytest.approx(62.5, abs=0.5)
    assert np.median(table[:, 5]) == pytest.approx(1.25, rel=0.1)
