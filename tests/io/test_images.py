import gc
import struct
import time
import zlib

import imagecodecs
import nibabel
import numpy as np
import PIL.Image
import psutil
import pytest
import tifffile
import zarr

from coopcut import InputError, io

RNG = np.random.default_rng(0)
RGB = RNG.integers(0, 256, (20, 30, 3), np.uint8)
DEEP = RNG.integers(0, 2**16, (20, 30, 3), np.uint16)
STACK = RNG.integers(0, 2**16, (6, 2, 20, 30), np.uint16)
OPAQUE = np.dstack([RGB, np.full((20, 30), 255, np.uint8)])


def pillow(array, mode=None):
    return lambda path: PIL.Image.fromarray(array).convert(mode).save(path)


def tiff(array, **options):
    return lambda path: tifffile.imwrite(path, array, **options)


def appended(path):
    for plane in STACK[:, 0]:
        tifffile.imwrite(path, plane, append=True)


@pytest.mark.parametrize(
    ("name", "write", "expected", "axes"),
    [
        ("é b.PNG", pillow(RGB), RGB, "YXC"),
        ("a.bmp", pillow(RGB), RGB, "YXC"),
        ("a.png", pillow(OPAQUE), RGB, "YXC"),
        ("a.png", pillow(RGB[..., 0], "LA"), RGB[..., 0], "YX"),
        ("a.png", pillow(RGB[..., 0], "P"), RGB[..., 0], "YX"),
        ("a.png", pillow(RGB[..., 0] > 99), RGB[..., 0] > 99, "YX"),
        ("a.png", lambda path: path.write_bytes(imagecodecs.png_encode(DEEP)), DEEP, "YXC"),
        ("a.tif", pillow(RGB, "CMYK"), RGB, "YXC"),
        ("a.tif", pillow(RGB[..., 0], "P"), RGB[..., 0], "YX"),
        ("a.tif", tiff(OPAQUE), RGB, "YXC"),
        ("a.tif", tiff(RGB[..., [0, 1, 2, 0]]), RGB[..., [0, 1, 2, 0]], "YXC"),
        ("a.tif", tiff(DEEP, byteorder=">", tile=(16, 16), compression="lzw"), DEEP, "YXC"),
        ("a.tif", tiff(~RGB[..., 0], photometric="miniswhite"), RGB[..., 0], "YX"),
        ("a.tif", tiff(STACK), np.moveaxis(STACK, 1, -1), "ZYXC"),
        ("a.tif", tiff(STACK, imagej=True, metadata={"axes": "TZYX"}), STACK, "TZYX"),
        ("a.tif", appended, STACK[:, 0], "ZYX"),
        ("a.npy", lambda path: np.save(path, DEEP / 7), DEEP / 7, "YXC"),
        ("a.zarr", lambda path: zarr.save_array(path, STACK[:, 0]), STACK[:, 0], "ZYX"),
    ],
)
def test_pixels_are_exact_whether_read_or_opened(tmp_path, name, write, expected, axes):
    write(tmp_path / name)
    for image in (io.read_image(tmp_path / name), io.open_image(tmp_path / name)):
        assert image.axes == axes
        np.testing.assert_array_equal(np.asarray(image.data), expected, strict=True)


def test_an_opened_tiff_is_closed_with_its_last_use(tmp_path):
    def is_open():
        return any(file.path.endswith("opened.tif") for file in psutil.Process().open_files())

    tifffile.imwrite(tmp_path / "opened.tif", np.ones((40, 50), np.uint8))
    image = io.open_image(tmp_path / "opened.tif")
    assert np.asarray(image.data).all()
    assert is_open()
    gc.disable()  # A collection would close it too, but at any later time.
    try:
        del image
        # The threads that read it let go of it in their own time.
        deadline = time.monotonic() + 60
        while is_open():
            assert time.monotonic() < deadline
            time.sleep(0.02)
    finally:
        gc.enable()


@pytest.mark.parametrize("version", [2, 3])
def test_ome_zarr_gives_axes_and_spacing_and_reads_only_what_is_sliced(tmp_path, version):
    group = zarr.open_group(tmp_path / "a.ome.zarr", zarr_format=version)
    array = group.create_array(
        "0", shape=(1, 2, 6, 10**6, 10**6), chunks=(1, 1, 6, 10**4, 10**4), dtype="u1"
    )
    scale = {"type": "scale", "scale": [1, 1, 2000, 0.5, 0.5]}
    units = [None, None, "nanometer", "micrometer", "micrometer"]
    pyramid = {
        "axes": [{"name": name, "unit": unit} for name, unit in zip("tczyx", units, strict=True)],
        "datasets": [{"path": "0", "coordinateTransformations": [scale]}],
    }
    group.attrs.update(
        {"multiscales": [pyramid]} if version == 2 else {"ome": {"multiscales": [pyramid]}}
    )
    image = io.open_image(tmp_path / "a.ome.zarr")
    assert (image.axes, image.spacing, image.unit) == ("ZYXC", (2, 0.5, 0.5), "µm")
    assert image.data.shape == (*array.shape[2:], 2)
    with pytest.raises(InputError, match="past the limit"):
        io.read_image(tmp_path / "a.ome.zarr")


def test_a_tile_is_read_without_the_damaged_one_beside_it(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", DEEP, tile=(16, 16), compression="zlib")
    (tmp_path / "a.tif").write_bytes((tmp_path / "a.tif").read_bytes()[:-40] + bytes(40))
    np.testing.assert_array_equal(io.open_image(tmp_path / "a.tif").data[:16, :16], DEEP[:16, :16])
    with pytest.raises(InputError, match="damaged"):
        io.read_image(tmp_path / "a.tif")


@pytest.mark.parametrize("suffix", [".tif", ".ome.tif", ".nii.gz"])
@pytest.mark.parametrize("top", [2, 70_000])
def test_a_mask_keeps_its_labels_and_its_images_pixel_size(tmp_path, suffix, top):
    metadata = {"axes": "ZCYX", "unit": "micron", "spacing": 2}
    tifffile.imwrite(tmp_path / "a.tif", STACK, imagej=True, resolution=(4, 2), metadata=metadata)
    image = io.read_image(tmp_path / "a.tif")
    assert (image.spacing, image.unit) == ((2, 0.5, 0.25), "µm")
    labels = (STACK[:, 0] > 30_000) * top
    io.write_mask(tmp_path / f"m{suffix}", labels, image)
    mask = io.read_image(tmp_path / f"m{suffix}")
    np.testing.assert_array_equal(mask.data, labels)
    assert np.multiply(mask.spacing, {"µm": 1, "mm": 1000}[mask.unit]) == pytest.approx(
        image.spacing
    )


def test_png_keeps_a_pixel_size_but_a_cameras_dpi_is_not_one(tmp_path):
    PIL.Image.fromarray(RGB).save(tmp_path / "photo.jpg", dpi=(300, 300))
    tifffile.imwrite(
        tmp_path / "scope.tif", RGB, resolution=(40_000, 20_000), resolutionunit="centimeter"
    )
    for name, spacing, dpi in [("photo.jpg", None, 300), ("scope.tif", (0.5, 0.25), 101_600)]:
        io.write_mask(tmp_path / "m.png", RGB[..., 0], io.read_image(tmp_path / name))
        mask = io.read_image(tmp_path / "m.png")
        assert mask.spacing == (spacing and pytest.approx(spacing))
        assert mask.geometry.dpi[0] == pytest.approx(dpi, rel=1e-3)


@pytest.mark.parametrize("shape", [(5, 6, 7), (5, 6, 1), (5, 6, 7, 2)])
def test_nifti_keeps_its_affine_and_shape(tmp_path, shape):
    affine = np.array([[0, -2, 0, 9], [0.5, 0, 0, -4], [0, 0, 3, 1], [0, 0, 0, 1]])
    values = RNG.normal(size=shape)
    nibabel.Nifti1Image(values, affine, dtype="int16").to_filename(tmp_path / "a.NII.GZ")
    image = io.read_image(tmp_path / "a.NII.GZ")
    assert image.spacing == ((2, 0.5) if shape[2] == 1 else (3, 2, 0.5))
    io.write_mask(tmp_path / "m.nii.gz", 2 * (image.data > 0.5), image)
    mask = nibabel.load(tmp_path / "m.nii.gz")
    np.testing.assert_array_equal(mask.affine, affine)
    np.testing.assert_array_equal(mask.get_fdata(), 2 * (values > 0.5))


def test_a_short_unnamed_axis_is_settled_by_the_strokes_or_asked_about(tmp_path):
    np.save(tmp_path / "a.npy", np.moveaxis(RGB, -1, 0))
    with pytest.raises(InputError, match="--channel-axis 0 or --channel-axis none"):
        io.read_case(tmp_path / "a.npy")
    assert io.read_case(tmp_path / "a.npy", channel_axis=0).image.axes == "YXC"
    assert io.read_case(tmp_path / "a.npy", channel_axis=None).image.axes == "ZYX"
    for shape, axes, spacing in [((20, 30), "YXC", (1, 2)), ((3, 20, 30), "ZYX", (3, 1, 2))]:
        strokes = RNG.integers(0, 3, shape, np.uint8)
        # Three planes saved as colours, as many writers do.
        options = {"photometric": "rgb", "planarconfig": "separate"} if axes == "ZYX" else {}
        tifffile.imwrite(tmp_path / "s.tif", strokes, **options)
        case = io.read_case(tmp_path / "a.npy", tmp_path / "s.tif", spacing=spacing)
        assert (case.image.axes, case.image.spacing) == (axes, spacing)
        np.testing.assert_array_equal(case.scribbles, strokes)


def claims_too_much(path):
    pillow(RGB)(path)
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)


def two_sizes(path):
    tifffile.imwrite(path, RGB)
    tifffile.imwrite(path, RGB[:9], append=True)


def cut_short(write):
    def write_half(path):
        write(path)
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])

    return write_half


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.png", claims_too_much, "past the limit"),
        ("a.png", lambda path: path.write_text("not a picture"), "damaged"),
        ("a.jpg", cut_short(pillow(RGB)), "damaged"),
        ("a.tif", cut_short(tiff(STACK, imagej=True)), "lacks some|damaged"),
        ("a.tif", cut_short(tiff(STACK, compression="zlib")), "lacks some|damaged"),
        ("a.tif", two_sizes, "2 separate images"),
        ("a.npy", lambda path: np.save(path, np.array([[{}]])), "damaged"),
        ("a.npy", lambda path: np.save(path, RGB * 1j), "real numbers"),
        ("a.npy", lambda path: np.save(path, np.zeros((5, 5, 5, 5))), "not one image"),
        ("a.oib", lambda path: path.touch(), "Use PNG"),
        ("a.png", lambda path: None, "no file"),
    ],
)
def test_what_is_not_one_image_says_why(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(InputError, match=message):
        io.read_image(tmp_path / name)
