from pathlib import Path

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from coopcut import InputError
from coopcut._shared import archive
from coopcut.plugin.state.actions import exporting, projects, prompts

AFFINE = np.array([[0, -2, 0, 9], [0.5, 0, 0, -4], [0, 0, 3, 1], [0, 0, 0, 1]])


def scan(scene, path, depth):
    """Write a NIfTI, and return its strokes with x first."""
    nibabel.Nifti1Image(scene.image[..., None].repeat(depth, -1), AFFINE).to_filename(path)
    return scene.strokes[..., None].repeat(depth, -1).astype(np.uint8)


@pytest.mark.parametrize("depth", [1, 5])
def test_work_that_showed_a_nifti_with_x_first_still_lies_on_it(desk, scene, tmp_path, depth):
    strokes = scan(scene, tmp_path / "a.nii", depth)
    meta, _ = archive.load(Path(__file__).with_name("work-version-1.coopcut"), "saved work")
    meta |= {"name": "a", "path": str(tmp_path / "a.nii"), "channels": ["a"], "axes": "ZYX"}
    meta |= {"shape": strokes.shape, "region": [(0, it) for it in strokes.shape], "boxes": []}
    meta |= {"spacing": {"Z": 0.5, "Y": 2, "X": 3}, "unit": "px"}
    archive.save(tmp_path / "a.coopcut", "saved work", meta, {"scribbles": strokes})
    desk.do(projects.open_project, tmp_path / "a.coopcut")
    assert_array_equal(desk.strokes, strokes.T.squeeze())
    assert desk.space.source.spacing[-2:] == (2, 0.5)
    desk.do(exporting.export, tmp_path / "m.nii")
    mask = nibabel.load(tmp_path / "m.nii")
    assert_array_equal(mask.affine, AFFINE)
    assert_array_equal(mask.get_fdata()[strokes > 0] > 0, strokes[strokes > 0] > 1)


def test_imported_strokes_must_be_on_the_images_grid(desk, scene, tmp_path):
    strokes = scan(scene, tmp_path / "a.nii", 5)
    desk.open_file(tmp_path / "a.nii")
    nibabel.Nifti1Image(strokes, np.eye(4)).to_filename(tmp_path / "s.nii")
    with pytest.raises(InputError, match="not on the grid"):
        prompts.import_strokes(desk.session, tmp_path / "s.nii")
    nibabel.Nifti1Image(strokes, AFFINE).to_filename(tmp_path / "s.nii")
    desk.do(prompts.import_strokes, tmp_path / "s.nii")
    assert_array_equal(desk.strokes, strokes.T)
