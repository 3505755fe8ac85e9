import json
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import roifile
import SimpleITK as sitk
import tifffile
from scipy import ndimage

from coopcut import InputError, io


def save(array, name="m.png", **options):
    PIL.Image.fromarray(np.asarray(array, np.uint8)).save(name, **options)
    return name


def read(name, role="mask", **options):
    case = io.read_case("a.png", **{role: name}, **options)
    return getattr(case, "mask" if role == "training" else role), " ".join(case.notes)


@pytest.mark.parametrize("role", ["mask", "training", "initial"])
def test_classes_counted_from_one(disc, role):
    labels, note = read(save(disc + 1), role)
    np.testing.assert_array_equal(labels, 2 * disc)
    assert "1 is taken as background" in note
    with pytest.raises(InputError, match="--object-is 1 or --object-is 2"):
        read(save(2 - disc), role)
    np.testing.assert_array_equal(read("m.png", role, object_is=1)[0], disc)
    np.testing.assert_array_equal(read("m.png", role, object_is="all")[0], 2 - disc)
    with pytest.raises(InputError, match="all object or else empty"):
        read(save(np.ones(disc.shape)), role)
    assert not read("m.png", role, object_is=2)[0].any()


@pytest.mark.parametrize("layout", ["alpha", "planes", "8 bits"])
def test_a_channel_for_each_class(disc, layout):
    def write(first):
        both = np.dstack([first, 1 - first]).astype(np.float32)
        if layout == "planes":
            tifffile.imwrite("p.tif", np.moveaxis(both, -1, 0), imagej=True)
        else:
            both = (255 * both).round().astype(np.uint8) if layout == "8 bits" else both
            options = {"extrasamples": ["unassalpha"], "metadata": None}
            tifffile.imwrite("p.tif", both, photometric="minisblack", **options)
        return "p.tif"

    cell = np.where(disc, 0.9, 0.1)
    probability, note = read(write(1 - cell), "initial")
    assert probability == pytest.approx(cell, abs=0.01)
    assert "class 2 as object" in note
    np.testing.assert_array_equal(read("p.tif")[0], disc)
    with pytest.raises(InputError, match=r"2 classes.*--object-is 1"):
        read(write(cell), "initial")
    assert read("p.tif", "initial", object_is=1)[0] == pytest.approx(cell, abs=0.01)


@pytest.mark.parametrize("form", ["m.png", "m.jpg", "rgb.png", "soft.png", "bit.png", "p.tif"])
def test_black_on_white_is_asked_about(disc, form):
    white = ndimage.gaussian_filter(1.0 * ~disc, 1.5 if form in ("soft.png", "p.tif") else 0)
    picture = PIL.Image.fromarray((255 * white).astype(np.uint8))
    picture = picture.convert({"rgb.png": "RGB", "bit.png": "1"}.get(form, "L"))
    (PIL.Image.fromarray(white.astype(np.float32)) if form == "p.tif" else picture).save(form)
    for role in ("mask", "initial"):
        with pytest.raises(InputError, match=r"inverted.*--object-is black"):
            read(form, role)
    assert np.mean((read(form, object_is="black")[0] > 0) == disc) > 0.995
    assert np.mean((read(form, object_is="white")[0] > 0) != disc) > 0.995


def test_a_trimaps_grey_is_no_object_of_its_own(disc):
    band = ndimage.binary_dilation(disc, iterations=2) & ~ndimage.binary_erosion(disc, iterations=2)
    name = save(np.where(band, 128, 255 * disc))
    labels, note = read(name, "training")
    assert "trimap" in note
    np.testing.assert_array_equal(labels == 128, band)
    np.testing.assert_array_equal(read(name, object_is="white")[0], disc & ~band)
    np.testing.assert_array_equal(read(name, "initial")[0], np.where(band, 0.5, disc))
    np.testing.assert_array_equal(read(name, "scribbles")[0], np.where(band, 0, disc + 1))
    np.testing.assert_array_equal(read(name)[0] == 128, band)  # A truth leaves it unscored.


def test_grey_that_is_no_thin_band_may_be_a_class(disc):
    apart = 255 * disc + 128 * np.roll(disc, 26, axis=1)
    np.testing.assert_array_equal(read(save(apart), "initial")[0], apart)
    nested = np.where(ndimage.binary_erosion(disc, iterations=6), 255, 128 * disc)
    with pytest.raises(InputError, match="--object-is white or --object-is 128,255"):
        read(save(nested), "training")
    np.testing.assert_array_equal(
        read("m.png", "training", object_is="128,255")[0], nested - (nested == 128)
    )


def test_strokes_whose_background_has_another_label(disc):
    strokes = np.zeros(disc.shape, np.uint8)
    strokes[18:22, 20:30], strokes[42:45, 5:60] = 2, 1
    green_is_object = save(np.array([(255, 255, 255), (255, 0, 0), (0, 255, 0)])[strokes])
    np.testing.assert_array_equal(
        read(green_is_object, "scribbles", object_is="green")[0] > 1, strokes > 1
    )
    swapped = save(np.array([0, 2, 1])[strokes])
    np.testing.assert_array_equal(read(swapped, "scribbles", object_is=1)[0], strokes)
    with pytest.raises(InputError, match="cannot be 'cells'"):
        read(swapped, "scribbles", object_is="cells")


def test_a_colour_mask_with_no_backdrop(disc):
    name = save(np.where(disc[..., None], (0, 255, 0), (255, 0, 0)))
    with pytest.raises(InputError, match="--object-is red or --object-is green"):
        read(name)
    np.testing.assert_array_equal(read(name, object_is="green")[0] > 0, disc)


def test_files_that_show_the_same_are_read_the_same(disc):
    tifffile.imwrite("m.tif", ~disc, photometric="miniswhite", metadata=None)
    np.testing.assert_array_equal(read("m.tif")[0], disc)
    labels = (disc + np.roll(disc, 5)).astype(np.uint8) + disc
    picture = PIL.Image.fromarray(np.array([2, 0, 1], np.uint8)[labels])
    picture.putpalette([1] * 3 + [2] * 3 + [0] * 3)
    picture.save("reordered.png")
    for name in ("reordered.png", save(labels, "exact.webp", lossless=True)):
        for role in ("mask", "scribbles"):
            np.testing.assert_array_equal(read(name, role)[0], labels)
    with pytest.raises(InputError, match="blurs label numbers"):
        read(save(labels, "blurred.webp"), "scribbles")


def test_strokes_with_unnamed_axes_take_their_images(here):
    for shape in [(5, 6, 16, 17), (5, 3, 16, 17), (2, 6, 16, 17)]:
        tifffile.imwrite("a.tif", np.zeros(shape, np.uint8), imagej=True, metadata={"axes": "TZYX"})
        strokes = np.random.default_rng(0).integers(0, 3, shape, np.uint8)
        planes = {"photometric": "rgb", "planarconfig": "separate"} if shape[1] == 3 else {}
        tifffile.imwrite("s.tif", strokes, **planes)
        np.testing.assert_array_equal(io.read_case("a.tif", "s.tif").scribbles, strokes)


def test_imagej_rois(disc):
    kinds, expected = roifile.ROI_TYPE, np.zeros(disc.shape, np.uint8)
    rois = [
        roifile.ImagejRoi(roitype=kinds.RECT, left=2, top=3, right=10, bottom=8, name="box"),
        roifile.ImagejRoi.frompoints([[10, 3], [20, 3], [20, 8], [10, 8]], name="beside"),
        roifile.ImagejRoi(roitype=kinds.OVAL, left=30, top=20, right=50, bottom=30, name="oval"),
    ]
    roifile.roiwrite("RoiSet.zip", rois)
    expected[3:8, 2:10], expected[3:8, 10:20] = 2, 3
    labels = read("RoiSet.zip", "initial")[0]
    np.testing.assert_array_equal(labels[:15], expected[:15])
    assert ndimage.find_objects(labels)[3] == np.s_[20:30, 30:50]
    assert (labels == 4).sum() == pytest.approx(np.pi * 50, abs=5)
    np.testing.assert_array_equal(read("RoiSet.zip", "training")[0], labels > 0)
    with pytest.raises(InputError, match="not strokes"):
        read("RoiSet.zip", "scribbles")


def test_labelme_polygons(disc):
    shapes = [
        {"label": "Leaf", "points": [[2, 3], [9, 3], [9, 7], [2, 7]], "shape_type": "polygon"},
        {"label": "pot", "points": [[40, 30], [30, 20]], "shape_type": "rectangle"},
    ]
    Path("a.json").write_text(json.dumps({"shapes": shapes, "imageHeight": 48, "imageWidth": 64}))
    expected = np.zeros(disc.shape, np.uint8)
    expected[3:8, 2:10], expected[20:31, 30:41] = 2, 3
    np.testing.assert_array_equal(io.read_mask("a.json"), expected)
    np.testing.assert_array_equal(read("a.json", object_is="leaf")[0], expected == 2)


def test_slicer_segments_that_overlap_and_are_cropped(here):
    volume = sitk.GetImageFromArray(np.zeros((6, 10, 12), np.int16))
    volume.SetSpacing((0.5, 0.5, 2))
    volume.SetOrigin((7, 8, 9))
    sitk.WriteImage(volume, "a.nrrd")
    layers = np.zeros((6, 10, 12, 2), np.uint8)
    layers[2:4, 3:7, 4:9, 0] = layers[2:4, 5:7, 4:6, 1] = 1
    segments = sitk.GetImageFromArray(layers, isVector=True)
    segments.CopyInformation(volume)
    segments = segments[4:9, 3:7, 2:4]
    for index, name in enumerate(["liver", "tumour"]):
        for key, value in {"ID": name, "Name": name, "Layer": index, "LabelValue": 1}.items():
            segments.SetMetaData(f"Segment{index}_{key}", str(value))
    sitk.WriteImage(segments, "a.seg.nrrd")
    np.testing.assert_array_equal(io.read_case("a.nrrd", mask="a.seg.nrrd").mask, layers.sum(-1))
    tumour = io.read_case("a.nrrd", mask="a.seg.nrrd", object_is="tumour").mask
    np.testing.assert_array_equal(tumour, layers[..., 1])
