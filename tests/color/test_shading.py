import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

from coopcut import Cancelled, InputError, Monitor
from coopcut.color import fit_shading, remove_shading

Y, X = np.indices((200, 300))
DISC = np.hypot(Y - 60, X - 70) < 30
TAIL = (np.abs(Y - 60 - 0.3 * (X - 70)) < 1) & (X > 70) & (X < 280)
NOISE = np.random.default_rng(0).normal(0, 1, Y.shape)
SLIDE = np.where(DISC | TAIL, 70.0, 200)
LIGHTS = {
    "even": np.ones(Y.shape),
    "ramp": 1 - 0.85 * X / 300,
    "vignette": (1 + (np.hypot(Y - 100, X - 150) / 220) ** 2) ** -2,
    "shadow": np.where(X + 0.4 * Y > 190, 0.4, 1),
    "soft shadow": gaussian_filter(np.where(X + 0.4 * Y > 190, 0.4, 1), 2),
    "round shadow": np.where(np.hypot(Y - 200, X - 250) < 130, 0.5, 1),
    "tiles": np.array([[1, 0.7, 0.9], [0.6, 0.8, 0.55], [0.95, 0.65, 1]])[Y * 3 // 200, X // 100],
}


def share_wrong(field, light, by=0.08):
    errors = np.log(field / light)
    return np.mean(np.abs(errors - np.median(errors)) > by)


@pytest.mark.parametrize("light", LIGHTS)
def test_the_light_on_a_plain_slide_is_recovered_and_the_object_kept(light):
    corrected, field = remove_shading((SLIDE * LIGHTS[light] + NOISE)[..., None])
    assert corrected.dtype == np.float32
    assert share_wrong(field, LIGHTS[light]) < 0.01
    assert np.mean(corrected[DISC | TAIL] < 130) > 0.99
    assert np.mean(corrected[~(DISC | TAIL)] > 130) > 0.999


@pytest.mark.parametrize("light", ["ramp", "shadow"])
def test_a_cluttered_photo_comes_out_the_same_in_any_light(light):
    photo = data.chelsea()[50:250, 80:380]
    shaded = np.rint(photo * LIGHTS[light][..., None])
    assert (
        share_wrong(fit_shading(shaded).field / fit_shading(photo).field, LIGHTS[light], 0.2) < 0.02
    )


def test_the_field_ignores_intensity_units_and_repeats():
    image = (SLIDE * LIGHTS["round shadow"] + NOISE)[..., None]
    field = remove_shading(image)[1]
    assert np.array_equal(remove_shading(image)[1], field)
    assert remove_shading(image / 255)[1] == pytest.approx(field, rel=1e-3)


@pytest.mark.parametrize(
    "shape", [X > 180, np.hypot(Y - 200, X - 250) < 130], ids=["half", "round"]
)
def test_strokes_tell_an_object_from_a_shadow(shape):
    image = (np.where(shape, 90, 200) + NOISE)[..., None]
    inside, outside = np.hypot(Y - 150, X - 250) < 8, np.hypot(Y - 50, X - 50) < 8
    assert np.ptp(remove_shading(image, outside | inside)[1]) > 0.5
    assert np.ptp(remove_shading(image, outside, object_strokes=inside)[1]) < 0.03


@pytest.mark.parametrize(
    "image",
    [
        np.where(np.abs(X - 0.2 * Y - 120) < 8, 80, 200)[..., None],
        np.where((np.abs(X - 150) < 80) & (np.abs(Y - 100) < 60), 80, 200)[..., None],
        np.where((X > 180)[..., None], [120, 30, 30], [200, 200, 200]),
    ],
    ids=["stem", "inner square", "another hue"],
)
def test_objects_are_kept_without_strokes(image):
    assert np.ptp(remove_shading(image + NOISE[..., None])[1]) < 0.03


def test_a_volume_loses_its_shadow_and_its_fading_with_depth():
    light = np.linspace(1, 0.5, 6)[:, None, None] * LIGHTS["shadow"]
    assert share_wrong(remove_shading((SLIDE * light + NOISE)[..., None])[1], light) < 0.01


@pytest.mark.parametrize(
    "image",
    [DISC * 200.0, NOISE, np.zeros((9, 9)), np.ones((1, 1)), np.ones((2, 500)), np.ones((1, 9, 9))],
    ids=["black field", "signed", "zeros", "one pixel", "strip", "one plane"],
)
def test_images_that_show_no_light_are_left_alone(image):
    corrected, _ = remove_shading(image[..., None])
    assert corrected[..., 0] == pytest.approx(image, abs=1e-5)


def test_mistakes_and_cancelling():
    with pytest.raises(InputError, match=r"\(3, 3\), but the image has \(200, 300\)"):
        remove_shading(SLIDE[..., None], np.ones((3, 3)))
    monitor = Monitor()
    monitor.cancel()
    with pytest.raises(Cancelled):
        remove_shading(SLIDE[..., None], monitor=monitor)
