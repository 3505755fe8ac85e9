"""Files that say where and when their pixels lie, or that hold several images."""

import numpy as np
import tifffile

from coopcut import io


def test_a_series_lies_at_its_origin_and_is_exported_there(desk, scene, tmp_path):
    from coopcut.plugin.state.actions import exporting

    geometry = io.Geometry("TYX", (0.5, 0.5), "µm", origin=(0, 10, 20), frame_interval=3.0)
    io.write_mask(tmp_path / "a.tif", np.stack([scene.image] * 2), geometry)
    desk.open_file(tmp_path / "a.tif")
    np.testing.assert_allclose(desk.layers[0].scale, [3, 0.5, 0.5])
    np.testing.assert_allclose(desk.layers[0].translate, [0, 10, 20])
    desk.viewer.dims.set_current_step(0, 1)
    desk.draw(np.stack([0 * scene.strokes, scene.strokes]))
    desk.do(exporting.export, tmp_path / "mask.tif")
    mask = io.read_image(tmp_path / "mask.tif")
    assert scene.matches(mask.data[1], scene.first)
    assert (mask.geometry.origin, mask.geometry.frame_interval) == ((0, 10, 20), 3)


def test_each_image_of_a_file_becomes_a_layer(scene, tmp_path):
    from coopcut.plugin.files import get_reader

    path = str(tmp_path / "wells.ome.tif")
    with tifffile.TiffWriter(path) as file:
        for rows in (30, 40):
            file.write(np.random.default_rng(0).integers(9, 999, (rows, 50), "u2"))
    layers = get_reader(path)(path)
    assert [(data.shape, kind) for data, _, kind in layers] == [
        ((30, 50), "image"),
        ((40, 50), "image"),
    ]
    assert layers[0][1]["name"] != layers[1][1]["name"]
