import nibabel
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from scipy import ndimage
from skimage import data

from coopcut import InputError, io

PHOTO = data.astronaut()[:240:2, 100:420:2]
STROKES = np.zeros(PHOTO.shape[:2], np.uint8)
STROKES[10:15, 10:150], STROKES[12:70, 70:75], STROKES[100:105, 90:150] = 1, 2, 3
PURE = {1: (0, 0, 255), 2: (255, 0, 0), 3: (0, 255, 0), 9: (0, 0, 0)}
MUTED = {1: (63, 72, 204), 2: (237, 28, 36), 3: (34, 177, 76)}
BACKDROPS = {
    "white": PIL.Image.new("RGBA", (160, 120), "white"),
    "black": PIL.Image.new("RGBA", (160, 120), "black"),
    "clear": PIL.Image.new("RGBA", (160, 120)),
    "photo": PIL.Image.fromarray(PHOTO).convert("RGBA"),
    "gray": PIL.Image.fromarray(PHOTO).convert("L").convert("RGBA"),
}


def painted(backdrop, strokes=STROKES, inks=PURE, softness=0):
    picture = BACKDROPS[backdrop]
    for label in np.unique(strokes)[1:]:
        alpha = ndimage.gaussian_filter(255.0 * (strokes == label), softness)
        layer = np.dstack([np.broadcast_to(inks[label], PHOTO.shape), alpha]).astype(np.uint8)
        picture = PIL.Image.alpha_composite(picture, PIL.Image.fromarray(layer))
    return picture if backdrop == "clear" else picture.convert("RGB")


@pytest.fixture
def read(tmp_path):
    def save_and_read(picture, name="s.png", reader=io.read_strokes, **options):
        PIL.Image.fromarray(PHOTO).save(tmp_path / "photo.png")
        picture.save(tmp_path / name, **options)
        return reader(tmp_path / name, io.read_image(tmp_path / "photo.png"))

    return save_and_read


def indexed(values, colors):
    picture = PIL.Image.fromarray(values)
    picture.putpalette(np.ravel(colors).tolist())
    return picture


@pytest.mark.parametrize("backdrop", BACKDROPS)
def test_hard_strokes_are_exact(read, backdrop):
    np.testing.assert_array_equal(read(painted(backdrop)), STROKES)


@pytest.mark.parametrize("backdrop", BACKDROPS)
@pytest.mark.parametrize("name", ["soft.png", "hard.jpg"])
def test_soft_edges_and_jpeg_invent_no_labels(read, backdrop, name):
    backdrop = "white" if (backdrop, name) == ("clear", "hard.jpg") else backdrop
    found = read(painted(backdrop, inks=MUTED, softness=1.2 * (name == "soft.png")), name)
    assert set(np.unique(found)) == {0, 1, 2, 3}
    for label in (1, 2, 3):
        assert np.mean(found[label == STROKES] == label) > 0.7
        assert ndimage.maximum_filter(label == STROKES, 5)[found == label].all()


@pytest.mark.parametrize("inks", [MUTED | {4: (255, 242, 0)}, PURE])
def test_thin_strokes_keep_their_colours_in_a_jpeg_of_a_colour_photo(read, inks):
    strokes = np.zeros_like(STROKES)
    for row, label in enumerate(inks):
        strokes[15 + 28 * row : 17 + 28 * row, 10:150] = label
    found = read(painted("photo", strokes, inks), "s.jpg")
    assert set(np.unique(found)) == {0, *inks}
    for label in inks:
        assert np.mean(strokes[found == label] == label) > 0.5


@pytest.mark.parametrize("backdrop", ["white", "clear"])
@pytest.mark.parametrize("labels", [(0, 9, 2, 3), (0, 1, 0, 3), (0, 0, 9, 0)])
def test_a_colour_has_its_label_whatever_else_is_in_the_file(read, backdrop, labels):
    strokes = np.array(labels)[STROKES]
    np.testing.assert_array_equal(read(painted(backdrop, strokes)), strokes)


def test_a_flood_filled_background_is_not_the_paper(read):
    strokes = STROKES.copy()
    strokes[:, :65] = strokes[75:98] = strokes[107:] = 1
    assert np.mean(strokes == 1) > 0.6
    for backdrop in ("white", "photo"):
        assert np.mean(read(painted(backdrop, strokes)) == strokes) > 0.999


def test_strokes_over_a_dark_16_bit_image_exported_at_another_contrast(tmp_path):
    spots = ndimage.gaussian_filter(
        1.0 * (np.random.default_rng(0).random(STROKES.shape) > 0.999), 2
    )
    tifffile.imwrite(tmp_path / "a.tif", (100 + 20_000 * spots).astype(np.uint16))
    shown = np.clip(spots * 9000, 0, 255).astype(np.uint8)[..., None].repeat(3, axis=2)
    for name, tint in [("gray.png", 1), ("green.png", np.uint8([0, 1, 0]))]:
        copy = shown * tint
        for label in (1, 2, 3):
            copy[label == STROKES] = PURE[label]
        PIL.Image.fromarray(copy).save(tmp_path / name)
    case = io.read_case(tmp_path / "a.tif", tmp_path / "gray.png")
    np.testing.assert_array_equal(case.scribbles, STROKES)
    with pytest.raises(InputError, match="strokes alone"):
        io.read_case(tmp_path / "a.tif", tmp_path / "green.png")


def test_palettes_go_by_index_unless_they_are_a_painting(read):
    black, white, red, blue, green = PURE[9], (255, 255, 255), PURE[2], PURE[1], PURE[3]
    np.testing.assert_array_equal(read(indexed(STROKES, [black, red, blue, white])), STROKES)
    np.testing.assert_array_equal(read(indexed(3 - STROKES, [green, red, blue, white])), STROKES)
    with pytest.raises(InputError, match="two readings"):
        read(indexed(STROKES, [white, red, blue, green]))


@pytest.mark.parametrize("dtype", ["uint16", "int32", "int64", "float32"])
def test_label_images_keep_their_values(tmp_path, dtype):
    tifffile.imwrite(tmp_path / "s.tif", STROKES.astype(dtype) ** 6)
    np.testing.assert_array_equal(io.read_strokes(tmp_path / "s.tif"), STROKES.astype(int) ** 6)


def test_labels_saved_as_rgb_keep_their_values(read):
    np.testing.assert_array_equal(read(PIL.Image.fromarray(STROKES).convert("RGB")), STROKES)


def test_what_cannot_be_strokes_says_why(read):
    with pytest.raises(InputError, match=r"\(119, 160\).*\(120, 160\)"):
        read(PIL.Image.fromarray(STROKES[1:]))
    with pytest.raises(InputError, match="neither strokes"):
        read(PIL.Image.fromarray(data.coffee()[:360:3, :480:3]))
    with pytest.raises(InputError, match="blurs label numbers"):
        read(PIL.Image.fromarray(STROKES), "s.jpg")
    with pytest.raises(InputError, match="whole numbers"):
        read(PIL.Image.fromarray(STROKES / np.float32(2)), "s.tif")


def test_masks(read):
    inside = STROKES > 0
    for picture, name in [
        (PIL.Image.fromarray(inside), "m.png"),
        (PIL.Image.fromarray(inside.astype(np.uint8)), "m.png"),
        (PIL.Image.fromarray(inside).convert("RGB"), "m.bmp"),
        (PIL.Image.fromarray(inside).convert("L"), "m.jpg"),
        (painted("white", 2 * inside), "m.png"),
    ]:
        np.testing.assert_array_equal(read(picture, name, io.read_mask) > 0, inside)
    in_color = read(painted("black"), reader=io.read_mask)
    np.testing.assert_array_equal(in_color, STROKES * (STROKES > 1))


@pytest.mark.parametrize("tag", range(2, 9))
def test_a_rotated_photo_is_turned_to_fit_the_strokes(tmp_path, tag):
    photo, strokes, exif = tmp_path / "a.jpg", tmp_path / "s.png", PIL.Image.Exif()
    exif[274] = tag
    PIL.Image.fromarray(PHOTO).save(photo, exif=exif)
    with PIL.Image.open(photo) as file:
        views = {"stored": np.array(file), "upright": np.array(PIL.ImageOps.exif_transpose(file))}
    for orientation, view in views.items():
        PIL.Image.new("L", view.shape[1::-1]).save(strokes)
        if tag < 5:
            with pytest.raises(InputError, match="--orientation"):
                io.read_case(photo, strokes)
        case = io.read_case(photo, strokes, orientation=orientation if tag < 5 else None)
        np.testing.assert_array_equal(case.image.data, view)
        assert case.image.orientation == 1

        copy = view.copy()
        copy[5:9, 5:40] = PURE[1]
        PIL.Image.fromarray(copy).save(strokes)
        assert np.count_nonzero(io.read_case(photo, strokes).scribbles) == 4 * 35

    # With no strokes the mask takes the tag, so it lines up in any viewer, and when read again.
    io.write_mask(strokes, STROKES, io.read_case(photo).image)
    case = io.read_case(photo, initial=strokes)
    np.testing.assert_array_equal(case.image.data, views["stored"])
    np.testing.assert_array_equal(case.initial, STROKES)


def test_mirrored_nifti_strokes_are_refused(tmp_path):
    for name, sign in [("a.nii", 1), ("s.nii", -1)]:
        volume = nibabel.Nifti1Image(np.ones((5, 6, 7), np.uint8), np.diag([sign, 1, 1, 1]))
        volume.to_filename(tmp_path / name)
    with pytest.raises(InputError, match="image's affine"):
        io.read_case(tmp_path / "a.nii", tmp_path / "s.nii")
