import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal

from coopcut.plugin.state.actions import prompts
from coopcut.plugin.state.layers import opening
from coopcut.plugin.state.layers.stroke_import import OrientationNeeded


def test_strokes_one_row_short_are_named_and_left_alone(desk, scene, notices):
    short = desk.viewer.add_labels(scene.strokes[1:].copy(), name="scribbles")
    desk.open(scene.image)
    notice = notices.pop()
    assert "(39, 48)" in notice
    assert "(40, 48)" in notice
    assert_array_equal(short.data, scene.strokes[1:])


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
