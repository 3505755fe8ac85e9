import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import coopcut
from coopcut.plugin.state.actions import painting
from coopcut.plugin.state.layers import opening


def test_a_short_first_axis_is_guessed_to_be_channels_and_can_be_changed(desk, scene):
    image = np.stack([scene.image, scene.image[::-1], 255 - scene.image])
    desk.open(image, scene.strokes)
    assert desk.space.source.axes == "CYX"
    assert_array_equal(desk.mask, coopcut.segment(image, scene.strokes, channel_axis=0))
    desk.viewer.dims.set_point(0, 2)
    desk.session.images.change(axes="ZYX")
    desk.wait()
    assert_array_equal(desk.strokes, [0 * scene.strokes, 0 * scene.strokes, scene.strokes])
    assert_array_equal(desk.mask, coopcut.segment(image, desk.strokes))
    desk.session.images.change(axes="TYX")
    desk.wait()
    assert_array_equal(desk.mask[2], coopcut.segment(image[2], scene.strokes))
    desk.session.images.change(axes="CYX")
    assert_array_equal(desk.strokes, scene.strokes)


def test_rgba_is_color_without_its_alpha(desk, scene):
    rgb = np.dstack([scene.image, scene.image // 2, 255 - scene.image])
    desk.open(np.dstack([rgb, scene.image[::-1]]), scene.strokes)
    assert_array_equal(desk.mask, coopcut.segment(rgb, scene.strokes, channel_axis=-1))


def test_a_tiny_rgb_image_that_napari_takes_for_a_stack(desk, scene):
    image = np.dstack([scene.image[:16, :16]] * 3)
    assert not desk.open(image).rgb
    assert desk.space.source.axes == "YXC"
    desk.space.scribbles.data_setitem(tuple(np.array([[12], [10], [0]])), 2)
    desk.space.scribbles.data_setitem(tuple(np.array([[2], [9], [2]])), 1)
    desk.wait()
    assert_array_equal(desk.mask, coopcut.segment(image, desk.strokes, channel_axis=-1))


def test_paint_shows_on_every_channel_of_a_middle_channel_axis(desk, scene):
    image = np.broadcast_to(scene.image, (6, 2, 40, 48))
    desk.open(image)
    assert desk.space.source.axes == "ZCYX"
    desk.space.scribbles.paint((3, 1, 14, 12), 2)
    desk.space.scribbles.paint((3, 0, 30, 5), 1)
    desk.wait()
    assert (desk.space.scribbles.data[3, :, 14, 12] == 2).all()
    assert_array_equal(desk.mask, coopcut.segment(image, desk.strokes, channel_axis=1))


def test_split_layers_are_channels(desk, scene):
    image = np.stack([scene.image[::-1], scene.image])
    layers = desk.open(image, scene.strokes, channel_axis=0)
    assert desk.space.source.layers == tuple(layers)
    assert_array_equal(desk.mask, coopcut.segment(image, scene.strokes, channel_axis=0))
    desk.layers.remove(layers[0])
    desk.wait()
    assert_array_equal(desk.mask, coopcut.segment(scene.image, scene.strokes))


def test_new_layers_lie_on_the_image_and_follow_it(desk, scene):
    affine = np.eye(4)
    affine[1:3, 3] = 7, -2
    image = desk.open(
        np.stack([scene.image] * 6),
        scale=(2, 0.5, 0.5),
        translate=(4, 10, -3),
        rotate=20,
        shear=(0, 0, 0.2),
        affine=affine,
        units="µm",
        axis_labels="zyx",
    )
    for _ in range(2):
        for layer in desk.space.own.values():
            assert_allclose(layer.data_to_world((3, 5, 9)), image.data_to_world((3, 5, 9)))
            assert (layer.units, layer.axis_labels) == (image.units, image.axis_labels)
        image.scale = 3, 1, 1
        desk.wait()


def test_mixed_units_are_brought_to_one(desk):
    desk.open(np.zeros((6, 8, 8)), scale=(2, 500, 500), units=("µm", "nm", "nm"))
    assert (desk.space.source.spacing, desk.space.source.unit) == ((2000, 500, 500), "nm")


def test_sixteen_bits_with_a_hot_pixel_give_the_mask_of_the_rescaled_image(desk, scene):
    deep = 32768 + 16 * scene.image.astype(np.uint16)
    deep[30, 10] = 65535
    desk.open(deep, scene.strokes)
    assert_array_equal(desk.mask, coopcut.segment((deep - 32768) / 16, scene.strokes))
    assert scene.matches(desk.mask, scene.first)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_pixels_are_named(desk, scene, notices, value):
    image = scene.image.astype(np.float32)
    image[5, 5] = value
    desk.open(image, scene.strokes, contrast_limits=(0, 255))
    assert "NaN or infinity" in notices.pop()
    assert_array_equal(desk.strokes, scene.strokes)


def test_a_constant_image_gets_the_mask_of_segment(desk, scene):
    desk.open(np.ones((40, 48)), scene.strokes)
    assert_array_equal(desk.mask, coopcut.segment(np.ones((40, 48)), scene.strokes))


def test_single_pixels_are_enough_and_labels_keep_their_values(desk, scene):
    strokes = np.zeros((40, 48), np.uint16)
    strokes[2, 30], strokes[14, 12], strokes[28, 35] = 1, 3, 7
    desk.open(scene.image, strokes)
    assert set(np.unique(desk.mask)) == {0, 3, 7}
    desk.draw(1 + 255 * scene.first.astype(np.uint16))
    assert_array_equal(desk.mask, 256 * scene.first)


def test_an_adopted_byte_layer_widens_for_label_256(desk, scene):
    desk.viewer.add_labels(scene.strokes + 255 * (scene.on_second // 2), name="scribbles")
    desk.open(scene.image)
    desk.do(painting.paint_new_object)
    desk.space.scribbles.paint((30, 10), desk.space.scribbles.selected_label)
    desk.wait()
    assert desk.mask[30, 10] == 256
    assert desk.layers.index("scribbles") > desk.layers.index(desk.space.source.image)


def test_a_stack_of_one_slice(desk, scene):
    desk.open(scene.image[None], scene.strokes[None])
    assert_array_equal(desk.mask[0], coopcut.segment(scene.image, scene.strokes))


def test_a_file_opens_with_its_channels_axes_and_units(desk, tmp_path):
    stack = np.random.default_rng(0).integers(0, 4000, (3, 4, 2, 20, 24), np.uint16)
    metadata = {"axes": "TZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    opening.add(desk.viewer, opening.file_layers(tmp_path / "a.tif"))
    desk.wait()
    source = desk.space.source
    assert (source.axes, source.spacing, source.unit) == ("TZYX", (2, 0.5, 0.5), "µm")
    assert_array_equal(source.reader(1)(), np.moveaxis(stack[1], 1, -1))
