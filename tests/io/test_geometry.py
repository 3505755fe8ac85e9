import gzip
import tracemalloc
from dataclasses import replace
from pathlib import Path

import nibabel
import numpy as np
import PIL.Image
import PIL.ImageCms
import pytest
import SimpleITK as sitk
import tifffile

from coopcut import InputError, io

pytestmark = pytest.mark.usefixtures("here")
VOLUME = np.random.default_rng(0).integers(0, 3, (5, 6, 7), np.uint8)


def scan(array=VOLUME, spacing=(0.5, 0.7, 2), origin=(10, -20, 30)):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    image.SetDirection(sitk.VersorTransform((1, 2, 3), 0.7).GetMatrix())
    return image


@pytest.mark.parametrize("name", ["a.nii.gz", "a.nrrd", "a.mha", "a.mhd"])
def test_itk_finds_our_mask_where_its_image_is(name):
    sitk.WriteImage(scan(), name)
    image = io.read_image(name)
    np.testing.assert_array_equal(image.data, VOLUME)
    assert image.spacing == pytest.approx((2, 0.7, 0.5))
    assert image.geometry.origin == pytest.approx((30, -20, 10))
    assert io.mask_suffix(VOLUME, image) == ".nii.gz"
    io.write_mask("m.nii.gz", VOLUME, image)
    mask = sitk.ReadImage("m.nii.gz")
    np.testing.assert_array_equal(sitk.GetArrayFromImage(mask), VOLUME)
    for read in (sitk.Image.GetSpacing, sitk.Image.GetOrigin, sitk.Image.GetDirection):
        assert read(mask) == pytest.approx(read(scan()), abs=1e-5)
    np.testing.assert_array_equal(io.read_case(name, "m.nii.gz", spacing=[9]).scribbles, VOLUME)


def test_nifti_lines_up_with_other_formats():
    square = VOLUME[0, :, :6]
    PIL.Image.fromarray(square).save("a.png")
    sitk.WriteImage(sitk.ReadImage("a.png"), "s.nii.gz")
    np.testing.assert_array_equal(io.read_case("a.png", "s.nii.gz").scribbles, square)
    geometry = io.Geometry("TZYX", (2, 0.7, 0.5), "µm", frame_interval=30)
    io.write_mask("m.nii.gz", np.stack([VOLUME] * 2), geometry)
    mask = sitk.ReadImage("m.nii.gz")
    assert mask.GetSize() == (7, 6, 5, 2)
    assert mask.GetSpacing() == pytest.approx((0.0005, 0.0007, 0.002, 30))


@pytest.mark.parametrize(
    "other",
    [scan(origin=(11, -20, 30)), scan(spacing=(1, 1, 1)), scan()[::-1], scan()[:, :, ::-1]],
    ids=["shifted", "rescaled", "mirrored", "upside down"],
)
def test_strokes_on_another_grid_are_refused(other):
    sitk.WriteImage(scan(), "a.nii.gz")
    for name in ("s.nii.gz", "s.nrrd"):
        sitk.WriteImage(other, name)
        with pytest.raises(InputError, match="not on the grid"):
            io.read_case("a.nii.gz", name)
        with pytest.raises(InputError, match="not on the grid"):
            io.read_strokes(name, io.open_image("a.nii.gz"))


def test_a_nifti_with_no_orientation_takes_any_strokes():
    nibabel.Nifti1Image(VOLUME, None).to_filename("a.nii")
    nibabel.Nifti1Image(VOLUME, np.diag([-1, -1, 1, 1])).to_filename("s.nii")
    np.testing.assert_array_equal(io.read_case("a.nii", "s.nii").scribbles, VOLUME.T)


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz"])
def test_a_header_that_claims_too_much_fills_no_memory(name):
    header = nibabel.Nifti1Header()
    header.set_data_shape((300, 300, 300))
    header["vox_offset"] = 352
    content = header.binaryblock + bytes(100)
    Path(name).write_bytes(gzip.compress(content) if name.endswith("gz") else content)
    tracemalloc.start()
    with pytest.raises(InputError, match="header claims"):
        io.read_image(name)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        ({"unit": "\\u03BCm", "zunit": "nm", "spacing": 200}, (0.2, 0.5, 0.5), "µm"),
        ({"unit": "nm", "yunit": "\\u212B", "zunit": "microns"}, (1000, 0.05, 0.5), "nm"),
        ({"unit": "inch", "spacing": 3}, (3, 0.5, 0.5), "inch"),
        ({"unit": "pixel", "spacing": 3}, (3, 0.5, 0.5), None),
    ],
)
def test_imagejs_units(options, spacing, unit):
    metadata = {"axes": "ZYX", **options}
    tifffile.imwrite("a.tif", VOLUME, imagej=True, resolution=(2, 2), metadata=metadata)
    image = io.read_image("a.tif")
    assert (image.spacing, image.unit) == (pytest.approx(spacing), unit)


@pytest.mark.parametrize("name", ["m.tif", "m.ome.tif"])
@pytest.mark.parametrize("unit", ["µm", "Å", "inch", None])
def test_a_tiff_keeps_the_whole_geometry(name, unit):
    written = io.Geometry("TZYX", (2, 0.5, 0.25), unit, (4, -5, 6), frame_interval=90)
    io.write_mask(name, np.stack([VOLUME] * 2), written)
    read = io.read_image(name).geometry
    assert (read.axes, read.unit, read.frame_interval) == ("TZYX", unit, 90)
    assert (*read.spacing, *read.origin) == pytest.approx((2, 0.5, 0.25, 4, -5, 6))
    if (name, unit) == ("m.ome.tif", "inch"):
        assert 'PhysicalSizeXUnit="in"' in tifffile.tiffcomment(name)


def test_an_unknown_depth_is_told_and_not_written_down():
    sizes = {"axes": "ZYX", "PhysicalSizeX": 0.1, "PhysicalSizeY": 0.1}
    tifffile.imwrite("a.ome.tif", VOLUME, metadata=sizes)
    case = io.read_case("a.ome.tif")
    assert "no step between planes" in case.notes[0]
    for name in ("m.tif", "m.ome.tif"):
        io.write_mask(name, VOLUME, case.image)
        assert io.read_image(name).geometry.sizes == {"Y": 0.1, "X": 0.1}


@pytest.mark.parametrize(
    ("given", "spacing", "unit"),
    [
        (None, (0.5, 0.5), "µm"),
        ((2, 3), (2, 3), "µm"),
        ("0.08,0.09 mm", (0.08, 0.09), "mm"),
        ("1um, 500 nm", (1000, 500), "nm"),
        ("1e-2mm", (0.01, 0.01), "mm"),
        ("nm", (0.5, 0.5), "nm"),
    ],
)
def test_a_given_spacing_may_have_a_unit(given, spacing, unit):
    tifffile.imwrite("a.tif", VOLUME[0], resolution=(2, 2), resolutionunit="micrometer")
    image = io.read_image("a.tif", spacing=given)
    assert (image.spacing, image.unit) == (spacing, unit)


@pytest.mark.parametrize("given", ["1,2 kg", "1,2,3", "0 mm", "1;2", "1 mm,2", "wide", ""])
def test_a_wrong_spacing(given):
    np.save("a.npy", VOLUME[0])
    with pytest.raises(InputError, match="spacing cannot be"):
        io.read_image("a.npy", spacing=given)


@pytest.mark.parametrize("value", [-1, 0.5, np.nan, 2**40])
def test_a_mask_is_never_written_with_other_values(value):
    with pytest.raises(InputError, match="whole numbers from 0"):
        io.write_mask("m.tif", np.array([[0, 1], [2, value]]))


@pytest.mark.parametrize(
    ("name", "dtype"), [("b.png", "u1"), ("b.png", "u2"), ("b.jpg", "u1"), ("b.tif", "u2")]
)
def test_a_picture_keeps_its_profile_pixel_size_and_turn(name, dtype):
    profile = PIL.ImageCms.ImageCmsProfile(PIL.ImageCms.createProfile("sRGB")).tobytes()
    PIL.Image.new("RGB", (9, 8), (9, 99, 199)).save("a.png", icc_profile=profile, dpi=(2540, 2540))
    image = io.read_image("a.png")
    turned = replace(image.geometry, orientation=6)
    io.write_image(name, replace(image, data=image.data.astype(dtype), geometry=turned))
    copy = io.read_image(name)
    assert (copy.icc_profile, copy.orientation, copy.data.dtype) == (profile, 6, dtype)
    assert (copy.spacing, copy.unit) == (pytest.approx((10, 10)), "µm")
