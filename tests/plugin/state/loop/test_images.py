import numpy as np
import tifffile
from numpy.testing import assert_array_equal


def test_a_segmentation_layer_that_is_not_ours_is_left_alone(desk, scene):
    theirs = desk.viewer.add_labels(scene.second * 9, name="segmentation")
    desk.open(scene.image, scene.strokes)
    assert_array_equal(theirs.data, scene.second * 9)
    assert scene.matches(desk.mask, scene.first)


def test_each_image_keeps_its_own_strokes(desk, scene):
    one = desk.open(scene.image, scene.strokes)
    two = desk.open(scene.image.T, scene.on_second.T)
    assert desk.space.source.image is two
    desk.session.images.choose(one)
    desk.wait()
    assert_array_equal(desk.strokes, scene.strokes)
    assert one.visible
    assert not two.visible
    desk.session.images.choose(two)
    assert_array_equal(desk.strokes, scene.on_second.T)


def test_new_pixels_in_the_image_layer_are_read(desk, scene):
    layer = desk.open(scene.image, scene.strokes)
    layer.data = np.roll(scene.image, 3, axis=0)
    desk.wait()
    assert scene.matches(desk.mask, np.roll(scene.first, 3, axis=0))


def test_a_flat_image_opened_after_a_volume_is_chosen_and_in_view(desk, scene):
    desk.open(np.zeros((6, 300, 300)))
    flat = desk.open(scene.image, scene.strokes)
    assert desk.space.source.image is flat
    assert desk.viewer.scene.camera.center[-2:] == (19.5, 23.5)
    assert scene.matches(desk.layers["segmentation"].data, scene.first)


def test_the_next_file_of_the_same_shape_starts_with_no_strokes(busy, scene, photo):
    strokes = busy.space.scribbles
    tifffile.imwrite(photo.with_name("next.tif"), scene.image[::-1])
    busy.open_file(photo.with_name("next.tif"))
    assert not busy.layers["scribbles"].data.any()
    assert busy.layers["scribbles of my cells"] is strokes
    assert strokes.data.any()
