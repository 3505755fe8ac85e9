import csv

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

import coopcut
from coopcut import io
from coopcut.plugin.state.actions import projects, review, teaching


@pytest.fixture
def folder(desk, scene, tmp_path):
    """Four images. The one called odd also has a dark square, which is wanted too."""
    (images := tmp_path / "images").mkdir()
    for name in ("a", "b", "c", "odd"):
        image = scene.image.copy()
        if name == "odd":
            image[scene.second] = 5
        tifffile.imwrite(images / f"{name}.tif", image)
    desk.open_file(images / "a.tif")
    desk.draw(scene.strokes)
    return images, tmp_path / "masks"


def test_a_folder_is_reviewed_corrected_and_rerun(desk, new_desk, scene, folder, tmp_path):
    desk.do(review.run_folder, *folder)
    assert review.in_view(desk.session).image == "odd.tif"
    assert scene.matches(desk.mask, scene.first)
    desk.draw(scene.on_second)
    corrected = desk.mask.copy()
    assert scene.matches(corrected, scene.first | scene.second)
    desk.do(review.accept)
    assert "odd" not in desk.layers
    assert_array_equal(io.read_mask(folder[1] / "odd.png"), corrected)
    second = folder[1] / review.in_view(desk.session).mask
    desk.do(review.accept)
    desk.do(projects.save_project, tmp_path / "a.coopcut")

    later, written = new_desk(), second.stat().st_mtime_ns
    later.do(projects.open_project, tmp_path / "a.coopcut")
    later.do(review.rerun)
    assert "Taught on 2 images" in later.status
    odd = tifffile.imread(folder[0] / "odd.tif")
    assert coopcut.segment(odd, model=later.session.study.folder_model)[scene.second].mean() > 1.5
    assert second.stat().st_mtime_ns == written
    assert review.summary(later.session).startswith("2 of 4 accepted")
    for _ in range(2):
        later.do(review.accept)
    assert "All 4 are accepted" in later.status
    with (folder[1] / "summary.csv").open(encoding="utf-8-sig") as file:
        rows = {row["image"]: row for row in csv.DictReader(file)}
    assert int(rows["odd.tif"]["pixels"]) == np.count_nonzero(corrected)


def test_a_correction_of_a_loaded_model_teaches_the_next_run(desk, new_desk, scene, folder):
    desk.do(teaching.save_model, folder[0].parent / "model")
    later = new_desk()
    later.open_file(folder[0] / "odd.tif")
    later.do(teaching.load_model, folder[0].parent / "model")
    later.do(review.run_folder, *folder)
    assert not io.read_mask(folder[1] / "odd.png")[scene.second].any()
    later.draw(scene.on_second)
    later.do(review.rerun)
    assert scene.matches(io.read_mask(folder[1] / "odd.png"), scene.first | scene.second)
