import numpy as np
import pytest
from skimage.transform import estimate_transform, warp

from coopcut import InputError
from coopcut.color import Chart, fit_chart, fit_patches


def test_a_chart_under_a_warm_lamp_is_corrected_invertibly(chart_photo):
    fit = fit_chart(*chart_photo)
    before, after = fit.errors
    assert before.mean() > 10
    assert after.mean() < 0.5
    assert "to 24 patches" in fit.summary
    colors = np.random.default_rng(0).uniform(-1, 2, (2000, 3))
    back = fit.color_map.inverse_transform(fit.color_map.transform(colors))
    assert np.abs(back - colors).max() < 1e-9


@pytest.mark.parametrize(
    "seen_at",
    [
        [(170, 150), (165, 20), (60, 30), (75, 140)],
        [(20, 130), (170, 140), (160, 30), (30, 45)],
        [(40, 160), (30, 20), (130, 25), (125, 150)],
    ],
    ids=["upside down", "on its side", "mirrored"],
)
def test_any_turn_perspective_and_order_of_corners(chart_photo, seen_at):
    photo, corners = chart_photo
    view = estimate_transform("projective", np.fliplr(seen_at), np.fliplr(corners))
    turned = warp(photo, view, output_shape=(190, 190))
    colors, _ = Chart.named().read(turned, np.array(seen_at)[[2, 0, 1, 3]])
    assert colors == pytest.approx(Chart.named().read(photo, corners)[0], abs=0.01)


@pytest.mark.parametrize("outward", [-10, 8], ids=["patch centres", "the card's edge"])
def test_corners_may_be_marked_loosely(chart_photo, outward):
    photo, corners = chart_photo
    loose = corners + outward * np.sign(corners - np.mean(corners, axis=0))
    assert fit_chart(photo, loose).errors[1].mean() < 0.5


def test_against_another_photo(chart_photo):
    photo, corners = chart_photo
    other = np.rint(photo[::-1] * [0.7, 1, 1.2]).astype(np.uint8)
    chart = Chart.from_photo(other, [(129 - row, column) for row, column in corners])
    corrected = fit_chart(photo, corners, chart).color_map.apply(photo)
    assert np.abs(corrected - other[::-1].astype(int))[photo.any(axis=-1)].mean() < 1.5


def test_an_overexposed_patch_is_left_out():
    wanted = Chart.named().colors.clip(0)
    fitted = fit_patches((1.1 * wanted).clip(0, 1), wanted)
    assert "left out: 2" in fitted.summary_
    assert fitted.transform([0.55] * 3) == pytest.approx([0.5] * 3, abs=0.01)


def test_mistakes(chart_photo):
    photo, corners = chart_photo
    classic = Chart.named().colors
    shuffled = Chart.of(np.random.default_rng(0).permutation(classic))
    mistakes = {
        "x=175, y=20 is off the image": lambda: fit_chart(photo, np.add(corners, [0, 30])),
        "four corners of the chart, not 3": lambda: fit_chart(photo, corners[:3]),
        "do not enclose": lambda: fit_chart(photo, [corners[0], *corners[:3]]),
        "do not match a 4 × 6": lambda: fit_chart(photo, corners, shuffled),
        "do not match a 10 × 14": lambda: fit_chart(photo, corners, "sg"),
        "needs 24 RGB colours": lambda: Chart.of(classic[:20]),
        "2-D RGB photo": lambda: fit_chart(photo[..., 0], corners),
        "6 patches are too few": lambda: fit_patches(classic[:6], classic[:6]),
        "collinear": lambda: fit_patches(classic[:, [1, 1, 1]], classic),
    }
    for message, mistake in mistakes.items():
        with pytest.raises(InputError, match=message):
            mistake()


def test_a_shadow_across_the_chart_is_named(chart_photo):
    photo, corners = chart_photo
    shadowed = photo.copy()
    shadowed[:, :85] //= 2
    with pytest.raises(InputError, match="light on it is uneven"):
        fit_chart(shadowed, corners)
