import numpy as np
import PIL.Image

from coopcut import io


def test_two_classes_whose_colours_share_a_name_stay_apart(tmp_path):
    colours = np.array(
        [[0, 0, 0], [128, 128, 128], [128, 68, 128], [0, 128, 0], [64, 128, 0]], "u1"
    )
    classes = np.array([0, 0, 1, 2, 3, 4]).repeat(5) * np.ones((8, 1), int)
    PIL.Image.fromarray(colours[classes]).save(tmp_path / "truth.bmp")
    mask = io.read_mask(tmp_path / "truth.bmp")
    assert len(np.unique(mask)) == len(set(zip(classes.flat, mask.flat, strict=True))) == 5
    assert not mask[classes == 0].any()
