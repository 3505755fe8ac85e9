import csv
import shutil
from functools import partial
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
import zarr
from scipy import ndimage

import coopcut
from coopcut import io
from coopcut._numerics.grid import Grid, windows_of
from coopcut._shared import limits
from coopcut._shared.cache import Cache
from coopcut.cli import main
from coopcut.evaluate import Truth
from coopcut.inputs import prepared_image
from coopcut.inputs.layout import Layout
from coopcut.inputs.prompts import Prompts
from coopcut.objects.finish import finish
from coopcut.objects.view import View
from coopcut.objects.whole import WholeMask
from coopcut.runs.runner import has_room
from coopcut.runs.tiles import measuring, output, tiled_run
from coopcut.runs.tiles.components import drop_unseeded
from coopcut.runs.tiles.objects import TiledMask
from coopcut.runs.tiles.passes import Passes
from coopcut.runs.tiles.planes import StoredPlane, held, save_tile, tile_path
from coopcut.runs.tiles.tiling import corner_of, tile_windows
from coopcut.samples import beetle, vessel
from coopcut.segmentation.components import bridging_reach, drop_unseeded_components


class ThisProcess:
    """A pool with no workers to start, which counts its tasks."""

    def __init__(self):
        self.waiting, self.done = [], 0

    def start(self, task):
        if has_room(task, self.waiting, 1, np.inf):
            self.waiting.append(task)
        return task in self.waiting

    def collect(self, seconds):
        task = self.waiting.pop()
        self.done += 1
        return [(task, task.call(*task.shared))]

    def close(self):
        self.waiting.clear()


@pytest.fixture
def pool(monkeypatch):
    pool = ThisProcess()
    monkeypatch.setattr("coopcut.runs.resources.LocalPool", lambda *_: pool)
    return pool


@pytest.fixture(scope="module")
def sample():
    return beetle()


@pytest.fixture
def files(tmp_path, sample):
    tifffile.imwrite(tmp_path / "image.tif", sample.image, tile=(64, 64))
    zarr.create_array(tmp_path / "strokes.zarr", data=sample.scribbles)
    return tmp_path / "image.tif", tmp_path / "strokes.zarr", tmp_path / "mask.zarr"


def small_tiles(grid, folder):
    windows = tile_windows(grid, 9, (1, 1, 1))
    return Passes(grid, windows, ThisProcess(), 0, folder, coopcut.Monitor())


def assert_agree(path, whole):
    tiled = io.read_image(path).data
    assert whole.any()
    assert (tiled == whole).mean() >= 0.999
    assert ((tiled > 0) & (whole > 0)).sum() >= 0.99 * ((tiled > 0) | (whole > 0)).sum()


def test_tiles_agree_with_the_whole(pool, files, sample, monkeypatch):
    monkeypatch.setitem(prepared_image.MAX_POOLED_CELLS, 2, 50_000)
    image, strokes, out = files
    result = coopcut.segment_large(image, out, scribbles=strokes, tile=170)
    assert result.tiles == 9
    assert_agree(out, coopcut.segment(sample.image, sample.scribbles))


@pytest.fixture(scope="module")
def small(sample):
    """Two small beetles side by side, with strokes on the first, and a model of it."""
    image, strokes = sample.image[::4, ::4], sample.scribbles[::4, ::4]
    model = coopcut.train([image], [strokes], effort=0)
    return np.hstack([image, image]), np.hstack([strokes, 0 * strokes]), model


def split_in_two(strokes):
    rows = np.nonzero(strokes == 2)[0]
    lower = np.arange(len(strokes))[:, None] > rows.mean()
    return np.where(lower & (strokes == 2), 5, strokes).astype(np.uint8)


# The strokes, and whether there is a model.
PROMPTS = {
    "strokes": (lambda strokes: strokes, False),
    "two objects": (split_in_two, False),
    "model": (np.zeros_like, True),
    "model and strokes": (lambda strokes: strokes, True),
    "model and background": (lambda strokes: strokes * (strokes == 1), True),
}
SETTINGS = [
    {"find": "scribbled"},
    {"method": "graphcut"},
    {"discount": "square-root"},
]
MATRIX = [
    *((prompt, settings) for prompt in PROMPTS for settings in SETTINGS),
    ("strokes", {"preset": "paper", "method": "graphcut"}),
    ("two objects", {"background": None}),
    ("strokes", {"search": "flips"}),
    ("strokes", {"shading": True}),
    ("model", {"shading": True}),
    ("two objects", {"fill_holes": True, "min_size": 30, "drop_border": True, "find": "alike"}),
    ("strokes", {"unary": "histogram", "reference": np.arange(300.0).reshape(10, 10, 3)}),
]


@pytest.mark.parametrize(("prompt", "settings"), MATRIX)
def test_tiles_agree_for_each_prompt_and_setting(pool, tmp_path, small, prompt, settings):
    (image, strokes, model), (paint, has_model) = small, PROMPTS[prompt]
    options = settings | {"model": model if has_model else None}
    tifffile.imwrite(tmp_path / "image.tif", image)
    np.save(tmp_path / "strokes.npy", paint(strokes))
    out, scribbles = tmp_path / "mask.tif", tmp_path / "strokes.npy"
    result = coopcut.segment_large(
        tmp_path / "image.tif", out, scribbles=scribbles, tile=100, **options
    )
    assert result.tiles > 2
    assert_agree(out, coopcut.segment(image, paint(strokes), **options))


@pytest.mark.parametrize(
    ("prompt", "options"),
    [
        ("box", {}),
        ("box", {"model": True}),
        ("mask", {}),
        ("soft mask", {}),
        ("probability", {"model": True}),
    ],
)
def test_tiles_take_a_box_or_a_first_mask(
    pool, tmp_path, sample, small, prompt, options, monkeypatch
):
    monkeypatch.setattr(tiled_run, "is_too_large", lambda *_: True)
    (image, _, model), truth = small, sample.truth[::4, ::4] > 0
    blurred = ndimage.gaussian_filter(np.hstack([truth, 0 * truth]).astype("f4"), 1.5)
    first = {"mask": 7 * (blurred > 0.5).view("u1"), "soft mask": np.uint8(255 * blurred)}
    initial = None if prompt == "box" else first.get(prompt, blurred)
    options = {"model": model if options else None}
    options["box"] = np.s_[10:-10, 15:110] if prompt == "box" else None
    np.save(tmp_path / "image.npy", image)
    files = {} if initial is None else {"initial": tmp_path / "initial.npy"}
    np.save(tmp_path / "initial.npy", blurred if initial is None else initial)
    out = tmp_path / "mask.tif"
    coopcut.segment_large(tmp_path / "image.npy", out, tile=100, **files, **options)
    assert_agree(out, coopcut.segment(image, initial=initial, **options))


@pytest.mark.parametrize("shape", [(1, 60, 70), (14, 22, 25)])
def test_holes_and_pieces_are_tidied_across_tiles_as_in_the_whole(shape, tmp_path):
    rng, grid = np.random.default_rng(0), Grid(shape)
    field = ndimage.gaussian_filter(rng.normal(size=shape), 1.5)
    indices = np.digitize(field / field.std(), [-0.5, 0.8]).astype(np.uint8)
    indices[rng.random(shape) < 0.1] = 0
    seeds = ((rng.random(shape) < 0.1) & (indices == 0)).astype(np.uint8)
    settings = coopcut.Settings(fill_holes=True, min_size=6, drop_border=grid.ndim == 2)
    prompts, passes = Prompts(seeds, (1, 2)), small_tiles(grid, tmp_path)
    whole = WholeMask(indices, seeds, View(grid, None, None), Cache())
    expected = finish(whole, grid, prompts, settings)
    assert (expected.mask.labels > indices).any()
    mask = TiledMask(
        held(indices), "u1", passes, partial(partial, prompts.within), None, held(field)
    )
    finished = finish(mask, grid, prompts, settings)
    assert finished.notes == expected.notes != ()
    np.testing.assert_array_equal(finished.mask.tiles(grid.whole)(), expected.mask.labels)


@pytest.mark.parametrize(
    ("dabs", "settings"),
    [
        ([2, 2, 2, 2], {"find": "alike", "drop_border": True}),
        ([2, 3, 2, 3], {}),
        ([5, 9, 0, 0], {"find": "alike", "fill_holes": True}),
        ([5, 9, 7, 4], {}),
    ],
)
def test_tiles_give_the_objects_and_classes_of_the_whole(pool, tmp_path, dabs, settings):
    y, x = np.mgrid[:120, :160]
    centers = [(30, 30), (90, 62), (30, 100), (90, 130), (36, 54), (72, 46), (3, 140), (60, 110)]
    away = np.array([np.hypot(y - row, x - column) for row, column in centers])
    image = 50 + 150 * (away.min(axis=0) < 14) + np.random.default_rng(0).normal(0, 5, y.shape)
    strokes = sum(label * (near < 4) for label, near in zip(dabs, away, strict=False))
    strokes[112:115, 5:150] = strokes[5:100, 5:8] = 1
    np.save(tmp_path / "image.npy", image)
    np.save(tmp_path / "strokes.npy", strokes)
    segmenter = coopcut.Segmenter(image, split=True, **settings)
    whole, out = segmenter.update(strokes), tmp_path / "mask.tif"
    given = {"scribbles": tmp_path / "strokes.npy", "tile": 48, "split": True} | settings
    assert coopcut.segment_large(tmp_path / "image.npy", out, **given).notes == segmenter.notes
    tiled = tifffile.imread(out)
    pairs, counts = np.unique([whole.ravel(), tiled.ravel()], axis=1, return_counts=True)
    same = pairs[:, (counts > 30) & pairs.all(axis=0)]
    assert same.shape[1] == len(np.unique(whole)) - 1 == len(np.unique(tiled)) - 1 >= 4
    if segmenter.classes:
        classes = coopcut.measure.read_classes(out)
        assert classes.values_of(same[1]) == segmenter.classes.values_of(same[0])
    if segmenter.label_meaning.are_instances:
        np.testing.assert_array_equal(tiled[strokes > 1], strokes[strokes > 1])


def test_a_folder_run_cuts_its_large_images_in_tiles(pool, tmp_path, small, monkeypatch):
    image, _, model = small
    (images := tmp_path / "images").mkdir()
    tifffile.imwrite(images / "large.tif", image)
    whole = coopcut.segment(image, model=model)
    monkeypatch.setattr(io.images, "MAX_PIXELS", 10_000)
    monkeypatch.setitem(tiled_run.TILE_SIDE, 2, 128)
    for reused in (0, 1):
        run = coopcut.segment_folder(images, tmp_path / "out", model=model)
        assert (run.failed, run.reused) == ([], reused)
    assert_agree(tmp_path / "out/large.tif", whole)
    assert run.rows[0].pixels == pytest.approx(np.count_nonzero(whole), rel=0.01)
    assert not list((tmp_path / "out").glob(".coopcut-tiles*"))
    areas = [float(row["area"]) for row in rows_of(run.objects)]
    assert (len(areas), sum(areas)) == (run.rows[0].objects, run.rows[0].pixels)
    assert run.rows[0].skeleton_length > 100


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def touching_balls(shape, radius):
    """Return an image of pairs of balls that touch, and strokes on one pair and the background."""
    rng, distance = np.random.default_rng(1), np.ones(shape, bool)
    step = np.eye(len(shape), dtype=int)[-1] * round(1.8 * radius)
    for corner in product(*(range(radius, side - 3, 4 * radius + 3) for side in shape)):
        for centre in (corner, corner + step):
            distance[tuple(np.minimum(centre, np.subtract(shape, 1)))] = False
    distance = ndimage.distance_transform_edt(distance)
    strokes = np.select([distance < radius / 3, distance > 1.6 * radius], [2, 1]).astype(np.uint8)
    strokes[..., shape[-1] // 3 :] = 0
    image = 60 + 120 * (distance < radius) + rng.normal(0, 8, shape)
    return image.astype(np.uint8), strokes


@pytest.mark.parametrize(
    ("shape", "radius", "tile", "settings"),
    [
        ((150, 210), 9, 50, {}),
        ((150, 210), 9, 64, {"drop_border": True, "min_size": 100}),
        ((40, 60, 70), 6, 32, {}),
    ],
)
def test_tiles_separate_and_measure_objects_as_the_whole_does(
    pool, tmp_path, shape, radius, tile, settings
):
    image, strokes = touching_balls(shape, radius)
    options = {"model": coopcut.train([image], [strokes], effort=0), "spacing": (0.5,) * len(shape)}
    options |= settings | {"split": True, "min_size": settings.get("min_size", 0) / 4}
    np.save(tmp_path / "image.npy", image)
    out = tmp_path / "mask.tif"
    result = coopcut.segment_large(
        tmp_path / "image.npy", out, tile=tile, export="objects", **options
    )
    tiled, whole = io.read_image(out).data, coopcut.segment(image, **options)
    assert whole.max() > 1.5 * ndimage.label(whole)[1]
    assert np.unique(tiled).tolist() == list(range(whole.max() + 1))
    overlaps = np.unique([tiled[whole > 0], whole[whole > 0]], axis=1, return_counts=True)[1]
    assert np.sort(overlaps)[-int(whole.max()) :].sum() > 0.98 * np.count_nonzero(whole)

    expected = coopcut.measure.measure_objects(tiled, options["spacing"], image=image).objects
    rows = rows_of(result.exports[0])
    assert list(rows[0]) == ["image", "frame", *expected, "unit"]
    for name, column in expected.items():
        found = [float(row[name] or "nan") for row in rows]
        np.testing.assert_allclose(found, column, rtol=0.005, atol=1e-6, err_msg=name)


def test_tiles_find_the_same_lit_field_as_the_whole(pool, tmp_path, monkeypatch):
    monkeypatch.setattr("coopcut.measure.lit_field.MAX_SIDE", 140)  # Every third pixel counts.
    image, strokes = touching_balls((400, 400), 9)
    model = coopcut.train([image], [strokes], effort=0)
    dish = np.hypot(*np.mgrid[-197:203, -204:196]) < 190
    np.save(path := tmp_path / "image.npy", image * dish)
    out = tmp_path / "mask.tif"
    result = coopcut.segment_large(path, out, model=model, tile=100, export="summary")
    whole = coopcut.measure.measure_image(io.read_image(out).data, io.read_image(path)).summary
    (tiled,) = rows_of(result.exports[0])
    assert tiled["region"] == whole["region"] == "lit field"
    assert float(tiled["coverage"]) == pytest.approx(whole["coverage"], rel=1e-7)


@pytest.mark.parametrize("largest", [10**7, 100])
def test_a_piece_through_many_tiles_is_measured_whole_or_else_by_its_area(
    pool, files, sample, largest, monkeypatch
):
    monkeypatch.setattr(measuring, "MAX_BOX", largest)
    image, strokes, out = files
    result = coopcut.segment_large(image, out, scribbles=strokes, tile=128, export="objects")
    whole = coopcut.measure.measure_objects(io.read_image(out).data, each_piece=True)
    body = max(rows_of(result.exports[0]), key=lambda row: float(row["area"]))
    expected = max(whole, key=lambda piece: piece.size)
    assert float(body["area"]) == expected.size
    if largest == 100:
        assert not body.get("skeleton_length")
    else:
        assert float(body["skeleton_length"]) == pytest.approx(expected.length, rel=0.01)


def test_a_locked_mask_of_a_large_image_changes_as_a_small_one_s(pool, files, sample, monkeypatch):
    monkeypatch.setattr(tiled_run, "is_too_large", lambda *_: True)
    (image, strokes, out), locked = files, 2 * (sample.truth > 0).view(np.uint8)
    locked[:, 230:] = 0
    np.save(path := out.with_name("locked.npy"), locked)
    coopcut.segment_large(image, out, scribbles=strokes, locked=path, tile=128)
    expected = coopcut.segment(sample.image, sample.scribbles, locked=locked)
    assert (expected != locked).any()
    np.testing.assert_array_equal(io.read_image(out).data, expected)


def test_tiles_take_a_shape_prior_with_strokes(pool, tmp_path, small):
    image, strokes, _ = small
    discs = [np.hypot(*np.mgrid[-20:20, -20:20] * [[[1]], [[1 + it / 9]]]) < 15 for it in range(6)]
    model = coopcut.train(shapes=discs)
    np.save(tmp_path / "image.npy", image)
    np.save(given := tmp_path / "strokes.npy", strokes)
    out = tmp_path / "mask.tif"
    coopcut.segment_large(tmp_path / "image.npy", out, scribbles=given, model=model, tile=100)
    assert_agree(out, whole := coopcut.segment(image, strokes, model=model))
    assert (whole != coopcut.segment(image, strokes)).any()


@pytest.mark.parametrize("search", ["tangent", "flips"])
def test_groups_by_look_earn_their_discount_in_each_tile(pool, files, sample, search):
    image, strokes, out = files
    settings, legs = {"preset": "paper", "smoothness": 40}, Truth(sample.truth).thin
    plain = coopcut.segment(sample.image, sample.scribbles, method="graphcut", **settings)
    assert (plain > 0)[legs].mean() < 0.5
    coopcut.segment_large(image, out, scribbles=strokes, tile=256, search=search, **settings)
    tiled = io.read_image(out).data > 0
    assert tiled[legs].mean() > 2 * (plain > 0)[legs].mean()
    assert tiled[~sample.truth].mean() < 0.01


def test_workers_write_each_level_of_the_pyramid(pool, tmp_path, monkeypatch):
    monkeypatch.setattr(output, "SMALLEST_LEVEL", 8)
    monkeypatch.setitem(output.CHUNKS, 3, (2, 4, 4))
    monkeypatch.setitem(output.BLOCKS, 3, (4, 8, 8))
    for shape in [(5, 21, 30), (21, 1, 30)]:
        labels = np.random.default_rng(0).integers(0, 9, shape, np.uint8)
        layout, like = Layout.of(labels, None, None), SimpleNamespace(geometry=io.Geometry("ZYX"))
        levels = output.new_pyramid(tmp_path / "mask.zarr", shape, labels.dtype, like)
        tiles, passes = held(labels.reshape(layout.grid.shape)), small_tiles(layout.grid, tmp_path)
        assert output.fill_pyramid(levels, tiles, layout, passes).tolist() == list(range(9))
        np.testing.assert_array_equal(levels[0], labels)
        np.testing.assert_array_equal(levels[2], labels[:, ::4, ::4])


@pytest.mark.parametrize(
    ("shape", "sides"),
    [((1, 1300, 700), (1, 600, 550)), ((101, 90, 3), (50, 85, 3))],
)
def test_any_window_of_a_stored_plane_is_read_exactly(tmp_path, shape, sides):
    rng = np.random.default_rng(0)
    plane = rng.integers(0, 1000, (2, *shape), np.uint16)
    for window in windows_of(Grid(shape), sides):
        save_tile(tile_path(tmp_path, corner_of(window)), plane[:, *window])
    for _ in range(30):
        window = tuple(slice(*sorted(rng.choice(side + 1, 2, False).tolist())) for side in shape)
        read = StoredPlane(tmp_path, sides, {}).at(window)
        np.testing.assert_array_equal(read(), plane[:, *window], strict=True)


def test_a_worker_that_cannot_see_the_output_says_so(tmp_path):
    def work_for(window):
        shutil.rmtree(tmp_path / "staging")
        return dict

    with pytest.raises(coopcut.InputError, match="every worker can write to"):
        small_tiles(Grid((1, 9, 9)), tmp_path / "staging/key").run("Cutting", work_for)


def test_a_model_with_corrections_and_a_second_object(pool, files, sample):
    image, strokes, out = files
    model = coopcut.train([sample.image], [sample.scribbles], effort=0)
    corrections = np.zeros_like(sample.scribbles)
    corrections[178:183, 285:300] = 7
    zarr.create_array(strokes, data=corrections, overwrite=True)
    coopcut.segment_large(image, out, model=model, scribbles=strokes, tile=256)
    whole = coopcut.segment(sample.image, corrections, model=model)
    assert set(np.unique(whole)) == {0, 2, 7}
    assert_agree(out, whole)


def test_a_volume_keeps_its_voxel_size_in_a_tiled_tiff(pool, tmp_path):
    sample, image, out = vessel(), tmp_path / "volume.ome.tif", tmp_path / "mask.tif"
    sizes = dict(
        zip(("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX"), sample.spacing, strict=True)
    )
    tifffile.imwrite(image, sample.image, metadata={"axes": "ZYX", **sizes})
    np.save(tmp_path / "strokes.npy", sample.scribbles)
    coopcut.segment_large(image, out, scribbles=tmp_path / "strokes.npy", tile=48)
    assert_agree(out, coopcut.segment(sample.image, sample.scribbles, spacing=sample.spacing))
    assert io.read_image(out).spacing == sample.spacing


@pytest.mark.parametrize("shape", [(1, 150, 170), (1, 40, 37), (20, 22, 25)])
def test_pieces_join_across_tiles_as_in_the_whole(shape, tmp_path):
    rng, grid = np.random.default_rng(0), Grid(shape)
    density = 0.04 if grid.ndim == 3 or grid.side > 100 else 0.3
    indices = rng.choice(3, shape, p=[1 - 2 * density, density, density]).astype(np.uint8)
    seeds = np.where(rng.random(shape) < 0.05, indices + 1, 0).astype(np.uint8)
    expected, left_out = drop_unseeded_components(
        indices, bridging_reach(grid), Prompts(seeds, (2, 3)), coopcut.Settings()
    )
    prompts_for = partial(partial, Prompts(seeds, (2, 3)).within)
    kept, dropped = drop_unseeded(
        small_tiles(grid, tmp_path), held(indices), prompts_for, bridging_reach(grid)
    )
    np.testing.assert_array_equal(kept(grid.whole)(), expected)
    assert dropped == left_out > 0


def test_a_stopped_run_resumes_unless_its_settings_changed(pool, files):
    image, strokes, out = files

    def stop_while_cutting(**settings):
        def watch(step, fraction):
            if step == "Cutting" and fraction > 0.7:
                monitor.cancel()

        monitor = coopcut.Monitor(watch)
        with pytest.raises(coopcut.Cancelled):
            coopcut.segment_large(
                image, out, scribbles=strokes, tile=256, monitor=monitor, **settings
            )
        assert not out.exists()

    def tasks_to_finish():
        shutil.rmtree(out, ignore_errors=True)
        pool.done = 0
        coopcut.segment_large(image, out, scribbles=strokes, tile=256)
        assert sorted(it.name for it in out.parent.iterdir()) == [
            "image.tif",
            out.name,
            strokes.name,
        ]
        return pool.done, io.read_image(out).data.tobytes()

    all_tasks, mask = tasks_to_finish()
    shutil.rmtree(out)
    stop_while_cutting()
    assert tasks_to_finish() == (all_tasks - 11, mask)
    shutil.rmtree(out)
    stop_while_cutting(smoothness=1)
    assert tasks_to_finish() == (all_tasks, mask)


def test_past_the_limit_the_command_tiles_on_real_workers(files, sample, monkeypatch, capsys):
    image, strokes, out = files
    whole = coopcut.segment(sample.image, sample.scribbles)
    for module in (limits, io.images):
        monkeypatch.setattr(module, "MAX_PIXELS", 100_000)
    monkeypatch.setitem(tiled_run.TILE_SIDE, 2, 256)
    out = out.with_suffix(".tif")
    with pytest.raises(SystemExit) as ending:
        main(["segment", str(image), "--scribbles", str(strokes), "--out", str(out)])
    assert ending.value.code == 0
    assert "from 4 tiles" in capsys.readouterr().out
    assert_agree(out, whole)


def test_a_small_image_is_cut_whole_into_a_pyramid(files, sample, monkeypatch):
    image, strokes, out = files
    monkeypatch.setattr(output, "SMALLEST_LEVEL", 200)
    assert coopcut.segment_large(image, out, scribbles=strokes).tiles == 1
    group, whole = zarr.open_group(out), coopcut.segment(sample.image, sample.scribbles)
    assert [it["path"] for it in group.attrs["multiscales"][0]["datasets"]] == ["0", "1", "2"]
    np.testing.assert_array_equal(group["0"], whole)
    np.testing.assert_array_equal(group["2"], whole[::4, ::4])
    with pytest.raises(coopcut.InputError, match="already exists"):
        coopcut.segment_large(image, out, scribbles=strokes)
    with pytest.raises(coopcut.InputError, match="one of the inputs"):
        coopcut.segment_large(image, strokes, scribbles=strokes, overwrite=True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"export": "swc"}, "only objects"),
        ({"tile": 4}, "larger --tile"),
    ],
)
def test_what_tiles_cannot_do_is_refused(files, options, message):
    image, strokes, out = files
    with pytest.raises(coopcut.InputError, match=message):
        coopcut.segment_large(image, out, scribbles=strokes, **{"tile": 128} | options)


def test_a_blank_large_image_gives_an_empty_mask_and_table(pool, tmp_path, small, monkeypatch):
    image, _, model = small
    (images := tmp_path / "images").mkdir()
    tifffile.imwrite(images / "blank.tif", np.tile(image[:8, :8], (20, 20, 1)))
    monkeypatch.setattr(io.images, "MAX_PIXELS", 10_000)
    monkeypatch.setitem(tiled_run.TILE_SIDE, 2, 128)
    run = coopcut.segment_folder(images, tmp_path / "out", model=model, split=True)
    assert (run.rows[0].status, run.rows[0].objects, run.rows[0].check) == (
        "ok",
        0,
        "nothing found",
    )
    assert rows_of(run.objects) == []
