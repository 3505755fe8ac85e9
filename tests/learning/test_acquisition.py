"""A model refuses images in other units or at another magnification, and takes all others."""

from dataclasses import replace

import numpy as np
import pytest

import coopcut
from coopcut.learning.acquisition import Acquisition

TRUTH = np.hypot(*np.ogrid[-32:32, -32:32]) < 14
IMAGE = (np.where(TRUTH, 200, 40) + np.random.default_rng(0).normal(0, 6, TRUTH.shape)).astype("u1")
FORMS = {"8 bits": IMAGE, "16 bits": IMAGE * np.uint16(257), "0 to 1": IMAGE / 255}


@pytest.fixture(scope="module")
def models():
    return {
        form: coopcut.train([image], masks=[TRUTH], spacing=(0.5, 0.5))
        for form, image in FORMS.items()
    }


@pytest.mark.parametrize("is_recorded", [True, False])
@pytest.mark.parametrize(("taught", "given"), [(a, b) for a in FORMS for b in FORMS if a != b])
def test_another_bit_depth_is_refused(models, taught, given, is_recorded):
    model = coopcut.Model.from_bytes(models[taught].to_bytes())
    model = model if is_recorded else replace(model, acquisition=Acquisition())
    with pytest.raises(coopcut.InputError, match="another bit depth"):
        coopcut.segment(FORMS[given], model=model)


@pytest.mark.parametrize("dtype", ["u2", "f4", "i4"])
def test_the_same_values_in_another_type_are_taken(models, dtype):
    mask = coopcut.segment(IMAGE.astype(dtype), model=models["8 bits"])
    assert ((mask > 0) == TRUTH).mean() > 0.99


@pytest.mark.parametrize("level", [0, 40])
def test_a_blank_frame_is_empty(models, level):
    assert not coopcut.segment(np.full_like(IMAGE, level), model=models["8 bits"]).any()


def test_another_pixel_size_is_refused(models):
    model = coopcut.Model.from_bytes(models["8 bits"].to_bytes())
    with pytest.raises(coopcut.InputError, match=r"pixel size of 0\.5, but this image's is 0\.25"):
        coopcut.segment(IMAGE, model=model, spacing=(0.25, 0.25))


@pytest.mark.parametrize("spacing", [None, (0.55, 0.55), (500, 500)])
def test_an_unknown_or_like_pixel_size_is_taken_in_any_unit(models, spacing):
    assert coopcut.segment(IMAGE, model=models["8 bits"], spacing=spacing).any()
