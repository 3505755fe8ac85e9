import unicodedata

import pytest

from coopcut import InputError, io
from coopcut.io.listing import RUN_RECORD


def test_pairing(tmp_path):
    images = ["é 1.JPG", "day.2/a.b.ome.tif", "v.zarr/0/0.png", "twin.png", "twin.tif"]
    ignored = ["._é 1.JPG", ".hidden/a.png", "notes.txt", "old/a.png", f"old/{RUN_RECORD}"]
    strokes = [unicodedata.normalize("NFD", "É 1.png"), "day.2/a.b.png", "stray.png"]
    for name in [*images, *ignored, *(f"strokes/{it}" for it in strokes)]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    pairing = io.pair_folders(tmp_path, scribbles=tmp_path / "strokes")
    assert [(pair.stem, list(pair.partners)) for pair in pairing.pairs] == [
        ("day.2/a.b", ["scribbles"]),
        ("v", []),
        ("é 1", ["scribbles"]),
    ]
    problems = dict(pairing.problems)
    assert list(problems) == ["twin.png", "twin.tif", "stray.png"]
    assert "same stem" in problems["twin.png"]
    assert "No image" in problems["stray.png"]


def test_a_folder_without_images_names_the_formats(tmp_path):
    (tmp_path / "a.oib").touch()
    with pytest.raises(InputError, match=r"no images.*TIFF"):
        io.pair_folders(tmp_path)


@pytest.mark.parametrize("beside", [False, True])
@pytest.mark.parametrize(
    "name",
    [
        "a_1_masks.tif",
        "a_1_cp_masks.png",
        "A_1_Simple Segmentation.h5",
        "a_1-data_Probabilities.tiff",
        "a_1.tif_mask.png",
        "mask_a_1.png",
        "a_1.seg.nrrd",
        "a_1_RoiSet.zip",
        "a_1.json",
    ],
)
def test_other_tools_names_for_labels(tmp_path, name, beside):
    images, masks = tmp_path / "images", tmp_path / ("images" if beside else "masks")
    for path in (images / "a.tif", images / "a_1.tif", images / "b.oib", masks / name):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    pairing = io.pair_folders(images, mask=masks)
    assert [pair.partners for pair in pairing.pairs] == [{}, {"mask": masks / name}]
    assert (pairing.problems, pairing.passed_over) == ([], ["b.oib"])


def test_an_export_is_taken_in_place_of_the_instruments_file(tmp_path):
    (tmp_path / "a.czi").touch()
    (tmp_path / "a.tif").touch()
    pairing = io.pair_folders(tmp_path)
    assert ([pair.name for pair in pairing.pairs], pairing.passed_over) == (["a.tif"], ["a.czi"])
