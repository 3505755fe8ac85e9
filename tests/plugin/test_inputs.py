"""Images as they reach napari: axes, transforms, lazy data, depth of bits, and files."""

import dask.array as da
import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_allclose, assert_array_equal

import coopcut
from coopcut._shared.errors import InputError
from coopcut.plugin.state.actions import extent, painting, prompts
from coopcut.plugin.state.layers import opening
from coopcut.plugin.state.layers.stroke_import import OrientationNeeded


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


def test_a_box_on_an_unscaled_layer_is_read_in_world_coordinates(desk, scene):
    desk.open(scene.image, scale=(0.5, 0.5), translate=(100, 10))
    shapes = desk.viewer.add_shapes([[[109.5, 22.5], [118, 32]]], shape_type="rectangle")
    desk.do(prompts.start_from, shapes)
    assert_array_equal(desk.mask, coopcut.segment(scene.image, box=np.s_[19:37, 25:45]))
    assert scene.matches(desk.mask, scene.second)


def test_a_box_in_a_volume_spans_all_slices_or_those_between_two_boxes(desk, scene):
    desk.session.live.is_on = False
    desk.open(np.stack([scene.image] * 8), scale=(2, 1, 1))
    box = prompts.draw_box(desk.session)
    for depth, span in ((2, np.s_[0:8]), (5, np.s_[2:6])):
        box.add_rectangles([[depth, y, x] for y, x in ((4, 3), (4, 24), (23, 24), (23, 3))])
        assert desk.session.request().box == (span, slice(4, 24), slice(3, 25))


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
    assert (desk.session.request().spacing, desk.space.source.unit) == ((3, 2, 2), "nm")
    for text in ("1, 2", "1, -1, 1", "wide", "1, nan, 1 m"):
        with pytest.raises(InputError, match="3 positive numbers"):
            extent.set_spacing(desk.session, text)


def test_mixed_units_are_brought_to_one(desk):
    desk.open(np.zeros((6, 8, 8)), scale=(2, 500, 500), units=("µm", "nm", "nm"))
    assert (desk.space.source.spacing, desk.space.source.unit) == ((2000, 500, 500), "nm")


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


def test_strokes_one_row_short_are_named_and_left_alone(desk, scene, notices):
    short = desk.viewer.add_labels(scene.strokes[1:].copy(), name="scribbles")
    desk.open(scene.image)
    notice = notices.pop()
    assert "(39, 48)" in notice
    assert "(40, 48)" in notice
    assert_array_equal(short.data, scene.strokes[1:])


def test_a_stack_of_one_slice(desk, scene):
    desk.open(scene.image[None], scene.strokes[None])
    assert_array_equal(desk.mask[0], coopcut.segment(scene.image, scene.strokes))


def test_too_large_a_volume_is_refused_before_any_layer_is_made(desk):
    desk.open(np.broadcast_to(np.uint8(0), (2000, 2000, 2000)))
    assert len(desk.layers) == 1
    assert "GB" in desk.status
    assert "Crop" in desk.status
    desk.do(extent.use_view)
    assert desk.space.scribbles.data.shape == (4, 2000, 2000)


@pytest.mark.parametrize("name", ["8.tif", "16.tif", "32.tif", "palette.png"])
def test_strokes_reopened_by_napari_keep_their_labels(desk, scene, tmp_path, name):
    path = tmp_path / f"scribbles-{name}"
    if name == "palette.png":
        picture = PIL.Image.fromarray(scene.strokes)
        picture.putpalette([0, 0, 0, 10, 200, 30, 90, 90, 200])
        picture.save(path)
    else:
        tifffile.imwrite(path, scene.strokes.astype(f"uint{path.stem.partition('-')[2]}"))
    desk.open(scene.image)
    desk.viewer.open(path, plugin="napari")
    desk.wait()
    assert_array_equal(desk.strokes, scene.strokes)
    assert scene.matches(desk.mask, scene.first)


@pytest.mark.parametrize(("tag", "turns"), [(6, -1), (3, 2)])
def test_strokes_on_a_rotated_photo_land_where_they_were_painted(desk, scene, tmp_path, tag, turns):
    exif = PIL.Image.Exif()
    exif[0x0112] = tag
    PIL.Image.fromarray(scene.image).save(tmp_path / "a.jpg", exif=exif, quality=95)
    PIL.Image.fromarray(np.rot90(scene.strokes, turns)).save(tmp_path / "upright.png")
    opening.add(desk.viewer, opening.file_layers(tmp_path / "a.jpg"))
    desk.wait()
    if tag == 3:
        with pytest.raises(OrientationNeeded):
            prompts.import_strokes(desk.session, tmp_path / "upright.png")
    desk.do(prompts.import_strokes, tmp_path / "upright.png", "upright" if tag == 3 else None)
    assert_array_equal(desk.strokes, scene.strokes)


def test_a_file_opens_with_its_channels_axes_and_units(desk, tmp_path):
    stack = np.random.default_rng(0).integers(0, 4000, (3, 4, 2, 20, 24), np.uint16)
    metadata = {"axes": "TZCYX", "spacing": 2, "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, resolution=(2, 2), metadata=metadata)
    opening.add(desk.viewer, opening.file_layers(tmp_path / "a.tif"))
    desk.wait()
    source = desk.space.source
    assert (source.axes, source.spacing, source.unit) == ("TZYX", (2, 0.5, 0.5), "µm")
    assert_array_equal(source.reader(1)(), np.moveaxis(stack[1], 1, -1))


@pytest.fixture
def film(desk, scene):
    """The scene drifts down a pixel a frame, and has strokes on frame 1, which is in view."""
    frames = np.stack([np.roll(scene.image, time - 1, axis=0) for time in range(5)])
    desk.open(frames, axis_labels=("t", "y", "x"))
    desk.viewer.dims.set_point(0, 1)
    strokes = np.zeros(frames.shape, np.uint8)
    strokes[1] = scene.strokes + 3 * (scene.on_second > 0)
    desk.draw(strokes)
    return frames


def test_frames_are_segmented_one_by_one_and_keep_their_masks(desk, film):
    mask = desk.mask.copy()
    assert_array_equal(mask[1], coopcut.segment(film[1], desk.strokes[1]))
    assert not mask[[0, 2, 3, 4]].any()
    desk.viewer.dims.set_point(0, 3)
    desk.wait()
    assert_array_equal(desk.mask, mask)


def test_objects_are_carried_through_time_with_corrections(desk, scene, film):
    desk.space.scribbles.paint((3, 12, 8), 1)
    desk.session.live.carry()
    desk.wait()
    for time in range(5):
        assert scene.matches(desk.mask[time] == 2, np.roll(scene.first, time - 1, axis=0))
        assert scene.matches(desk.mask[time] == 3, np.roll(scene.second, time - 1, axis=0))
    assert_array_equal(
        desk.mask[3], coopcut.segment(film[3], desk.strokes[3], initial=desk.mask[2])
    )
    carried = desk.mask.copy()
    desk.viewer.dims.set_point(0, 3)
    desk.wait()
    assert_array_equal(desk.mask, carried)
    desk.do(painting.keep_and_next)
    assert_array_equal(desk.layers["objects"].data, carried - (carried > 0))
    desk.space.history.undo()
    desk.wait()
    assert_array_equal(desk.mask, carried)
