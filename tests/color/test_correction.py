import subprocess
import sys

import numpy as np
import pytest
from skimage import data
from skimage.exposure import match_histograms

from coopcut import InputError
from coopcut.color import Correction, Cube, PiecewiseLinearMap, fit_reference

COLORS = np.random.default_rng(0).random((200, 3))


def cast(image):
    return np.rint(255 * (image / 255 * [0.7, 0.9, 1]) ** [1.4, 1.2, 0.8]).astype(np.uint8)


@pytest.mark.parametrize("radius", [10, 25, 48])
def test_matching_ignores_how_much_of_the_frame_the_cell_fills(cell, radius):
    reference, image = cell(18, seed=1), cell(radius)
    inside = image[..., 0] < 200
    by_histogram = match_histograms(cast(image) * 1.0, reference * 1.0, channel_axis=-1)
    corrected = Correction(reference=reference).apply(cast(image))
    assert np.abs(by_histogram - image)[inside].mean() > 6
    assert np.abs(corrected - image)[inside].mean() < 2


def test_a_recoloured_photo_comes_back():
    photo = data.astronaut()[::4, ::4]
    fitted = fit_reference(cast(photo), photo)
    assert np.abs(fitted.apply(cast(photo)) - photo.astype(float)).mean() < 2
    assert fitted.inverse_transform(fitted.transform(3 * COLORS - 1)) == pytest.approx(
        3 * COLORS - 1
    )


def test_the_reference_itself_is_unchanged_and_sets_the_units(cell):
    correction = Correction(reference=cell(20))
    for same in (cell(20), cell(20) / 255, cell(20).astype(np.int32) * 16 + 32768):
        assert np.abs(correction.apply(same) - cell(20)).max() < 0.01


@pytest.mark.parametrize("noisy", [True, False])
def test_an_empty_field_is_not_stretched_into_a_specimen(cell, noisy):
    empty = cast(cell(0)) if noisy else np.full((9, 9, 3), 120)
    assert np.abs(Correction(reference=cell(20)).apply(empty) - [235, 230, 200]).max() < 25


def test_faint_debris_is_not_darkened_into_a_specimen(cell):
    field = cell(0).astype(float)
    field[10:18, 10:22] *= 0.85
    corrected = Correction(reference=cell(20)).apply(0.8 * field)
    assert np.abs(corrected - field).max() < 8


@pytest.mark.parametrize("channels", [1, 8])
def test_volumes_with_any_channels(cell, channels):
    volume = np.stack([cell(10), cell(30)]).repeat(3, axis=-1)[..., :channels].astype(float)
    volume[..., 7:] = 0
    assert np.abs(Correction(reference=volume).apply(volume / 2) - volume).max() < 0.01


@pytest.mark.parametrize("kind", ["map", "cube"])
def test_tiles_and_a_stored_copy_agree_with_the_whole(cell, kind):
    cube = Cube(np.linspace([0, 0, 0], [1, 1, 1], 9) ** 2, np.array([[0, 0, 0], [1, 1, 1.0]]))
    color_map = cube if kind == "cube" else PiecewiseLinearMap(3).fit(COLORS, COLORS**2)
    correction, image = Correction(color_map, cell(20)), cast(cell(30))
    whole = correction.apply(image)
    assert np.array_equal(correction.fitted_to(image.reshape(-1, 3))(image[:9, 5:]), whole[:9, 5:])
    assert np.array_equal(Correction.from_arrays(correction.to_arrays()).apply(image), whole)
    assert Correction(color_map).apply(np.uint8([[255, 255, 255]]))[0] == pytest.approx(255, abs=25)


def test_mistakes(cell):
    with pytest.raises(InputError, match=r"reference has 3 channels.*\(5, 5, 1\)"):
        Correction(reference=cell(20)).apply(np.ones((5, 5, 1)))
    with pytest.raises(InputError, match="colour map has 3 channels"):
        Correction(PiecewiseLinearMap(2).fit(COLORS, COLORS)).apply(np.ones((5, 5, 2)))
    with pytest.raises(InputError, match="reference image is blank"):
        Correction(reference=np.ones((5, 5, 3)))


def test_segmenting_needs_neither_heavy_library():
    code = (
        "import sys; from coopcut.color import Correction, load_map, remove_shading;"
        "assert not {'colour', 'sklearn'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_matching_to_a_grey_stain_makes_no_new_hues():
    stained = data.immunohistochemistry()[::4, ::4]
    grey = stained.mean(axis=-1, keepdims=True).repeat(3, axis=-1)
    by_channel = match_histograms(stained * 1.0, grey, channel_axis=-1)
    matched = Correction(reference=grey).apply(stained)
    assert np.ptp(matched, axis=-1).mean() < np.ptp(by_channel, axis=-1).mean() / 2
