import dask.array as da
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import coopcut
from coopcut._shared.errors import InputError
from coopcut.plugin.state.actions import extent


def test_spacing_that_napari_drops_is_read_from_the_file_and_can_be_changed(desk, scene, tmp_path):
    volume, strokes = np.stack([scene.image] * 3), np.zeros((3, 40, 48), np.uint8)
    strokes[1] = scene.strokes
    metadata = {"axes": "ZYX", "spacing": 4, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", volume, imagej=True, resolution=(1, 1), metadata=metadata)
    desk.viewer.open(tmp_path / "a.tif", plugin="napari")
    desk.wait()
    source = desk.space.source
    assert (source.axes, source.spacing, source.unit) == ("ZYX", (4, 1, 1), "µm")
    desk.draw(strokes)
    assert_array_equal(desk.mask, coopcut.segment(volume, strokes, spacing=(4, 1, 1)))
    desk.do(extent.set_spacing, "3 × 2 × 2 nm")
    assert (desk.session.request().layout["spacing"], desk.space.source.unit) == ((3, 2, 2), "nm")
    for text in ("1, 2", "1, -1, 1", "wide", "1, nan, 1 m"):
        with pytest.raises(InputError, match="3 positive numbers"):
            extent.set_spacing(desk.session, text)


class Watched:
    """A large lazy plane, with the scene at (1000, 2000), that notes how much is read."""

    shape, dtype, ndim, size = (200_000, 200_000), np.dtype(np.uint8), 2, 200_000**2

    def __init__(self, image):
        self.image, self.read = image, 0

    def __getitem__(self, index):
        rows, columns = (np.arange(*it.indices(200_000)) for it in index)
        self.read += rows.size * columns.size
        return self.image[np.ix_((rows - 1000) % 40, (columns - 2000) % 48)]


def test_a_pyramid_is_read_at_full_resolution_and_only_in_the_box(desk, scene):
    finest = Watched(scene.image)
    image = desk.open([finest, np.zeros((100, 100), np.uint8)], multiscale=True, scale=(2, 2))
    assert desk.space is None
    assert "Use view" in desk.status
    desk.viewer.add_shapes([[[2000, 4000], [2078, 4094]]], shape_type="rectangle")
    finest.read = 0
    desk.do(extent.use_box)
    desk.draw(scene.strokes)
    assert_array_equal(desk.mask, coopcut.segment(scene.image, scene.strokes))
    assert finest.read == scene.image.size
    assert desk.space.segmentation.data_to_world((0, 0)) == image.data_to_world((1000, 2000))


def test_a_dask_image_is_cut_to_the_view_and_strokes_move_with_the_region(desk, scene):
    desk.open(da.from_array(scene.image, 16), scene.strokes)
    whole = desk.space
    desk.viewer.canvas.size = 220, 240
    desk.viewer.scene.camera.zoom, desk.viewer.scene.camera.center = 10, (11.5, 14.5)
    desk.do(extent.use_view)
    view = np.s_[1:23, 3:27]
    assert_array_equal(desk.strokes, scene.strokes[view])
    assert_array_equal(desk.mask, coopcut.segment(scene.image[view], scene.strokes[view]))
    assert whole.scribbles in desk.layers
    desk.space.scribbles.data_setitem((np.array([9]), np.array([5])), 2)
    desk.do(extent.use_whole)
    assert desk.strokes[10, 8] == 2
    assert desk.strokes[37, 5] == 1


def test_too_large_a_volume_is_refused_before_any_layer_is_made(desk):
    desk.open(np.broadcast_to(np.uint8(0), (2000, 2000, 2000)))
    assert len(desk.layers) == 1
    assert "GB" in desk.status
    assert "Crop" in desk.status
    desk.do(extent.use_view)
    assert desk.space.scribbles.data.shape == (4, 2000, 2000)
