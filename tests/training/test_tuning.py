"""Tuning learns a lab's conventions, which no default can know."""

from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import ndimage
from skimage import draw

import coopcut
from coopcut.inputs.seeds import BACKGROUND, FIRST_OBJECT, UNSEEDED
from coopcut.training import fit
from coopcut.training.descent import Descent
from coopcut.training.examples import Course, Example
from coopcut.training.masks import TrainingMask
from coopcut.training.quantization import dequantized
from coopcut.unary.network.architecture import FINE
from coopcut.unary.network.planes import SUMMARY_SIZE
from coopcut.unary.network.runtime import shipped_networks


def rings_and_discs(seed):
    """Return an image in which only shape tells the wanted rings from discs, and their mask."""
    rng, rings, discs = np.random.default_rng(seed), *np.zeros((2, 144, 144), bool)
    for number, centre in enumerate(
        rng.permutation(np.mgrid[18:144:36, 18:144:36].reshape(2, -1).T)
    ):
        centre, radius = centre + rng.integers(-4, 5, 2), rng.uniform(8, 12)
        (rings if number % 2 else discs)[draw.disk(centre, radius)] = True
        rings[draw.disk(centre, radius - 4)] = False
    image = 60 + 90 * ndimage.gaussian_filter(1.0 * (rings | discs), 0.8)
    return image + rng.normal(0, 8, image.shape), ndimage.binary_fill_holes(rings)


def iou(model, seed=9):
    image, truth = rings_and_discs(seed)
    found = coopcut.segment(image, model=model) > 0
    return (found & truth).sum() / (found | truth).sum()


IMAGES, MASKS = zip(*map(rings_and_discs, range(3)), strict=True)


@pytest.fixture(scope="module")
def model():
    return coopcut.train(IMAGES, masks=MASKS, effort=0.3)


def test_tuning_learns_what_the_statistics_cannot(model):
    assert iou(coopcut.train(IMAGES, masks=MASKS, effort=0)) < 0.92
    assert iou(model) > 0.95


def test_the_report_tells_of_the_parts_that_were_held_back(model):
    report = coopcut.Model.from_bytes(model.to_bytes()).report
    assert report.untuned_iou + 0.1 < report.iou == pytest.approx(iou(model), abs=0.08)
    assert f"overlaps your masks by {report.iou:.0%}" in report.sentence
    assert report.picture.shape[2] == 3
    assert (report.picture == (0, 200, 130)).all(axis=2).any()


def test_a_loaded_model_gives_the_tuned_mask(model):
    assert iou(coopcut.Model.from_bytes(model.to_bytes())) == iou(model)


def test_training_goes_on_from_an_earlier_model(model):
    assert iou(coopcut.train(IMAGES[:2], masks=MASKS[:2], start=model, effort=0)) > 0.88


def test_the_same_examples_give_the_same_model_on_any_number_of_threads(monkeypatch):
    first = coopcut.train(IMAGES[:1], masks=MASKS[:1], effort=0.1)
    monkeypatch.setattr("numba.config.NUMBA_NUM_THREADS", 1)
    assert coopcut.train(IMAGES[:1], masks=MASKS[:1], effort=0.1).to_bytes() == first.to_bytes()


def test_tuning_shows_progress_and_can_be_stopped():
    seen = []

    def watch(step, fraction):
        seen.append(fraction)
        if step == "Tuning the networks" and fraction > 0.15:
            monitor.cancel()

    monitor = coopcut.Monitor(watch)
    with pytest.raises(coopcut.Cancelled):
        coopcut.train(IMAGES, masks=MASKS, monitor=monitor)
    assert seen == sorted(seen)
    assert seen[-1] < 0.2


def test_easy_images_are_not_tuned_on(monkeypatch):
    monkeypatch.delattr(fit, "tune")
    image = 60 + 90 * MASKS[0] + np.random.default_rng(0).normal(0, 8, MASKS[0].shape)
    assert coopcut.train([image], masks=MASKS[:1]).report.iou > fit.GOOD_ENOUGH


def test_tuning_that_does_harm_is_undone(model, monkeypatch):
    shipped = coopcut.train(IMAGES, masks=MASKS, effort=0).term.networks
    monkeypatch.setattr(fit, "GOOD_ENOUGH", 1)

    def forget(term, *_):
        worse = replace(term, networks=shipped)
        return SimpleNamespace(term=worse, part_way=lambda share: worse)

    monkeypatch.setattr(fit, "tune", forget)
    assert coopcut.train(IMAGES, masks=MASKS, start=model).term.networks == model.term.networks


def test_tuning_that_gains_nothing_keeps_half_of_its_change(monkeypatch):
    shares = []

    def idle(term, *_):
        return SimpleNamespace(term=term, part_way=lambda share: shares.append(share) or term)

    monkeypatch.setattr(fit, "tune", idle)
    coopcut.train(IMAGES, masks=MASKS)
    assert shares == [0.5]


def test_weights_part_of_the_way_lie_between_the_first_and_the_last():
    start, rng = shipped_networks().weights[FINE], np.random.default_rng(0)
    tripled = {name: 3 * array for name, array in dequantized(start).items()}
    planes, summaries = (
        rng.standard_normal(shape, "f4") for shape in ((FINE.planes, 2, 32, 32), (2, SUMMARY_SIZE))
    )
    halfway = Descent(FINE, start, tripled, planes, summaries).part_way(0.5)
    assert halfway["up1/steps"] == pytest.approx(2 * start["up1/steps"], rel=0.05)


def test_look_alikes_with_no_stroke_are_not_taught_as_background():
    image = 60 + 90 * MASKS[0] + np.random.default_rng(0).normal(0, 8, MASKS[0].shape)
    pieces = ndimage.label(MASKS[0])[0]
    seen = np.isin(pieces, [1, 2, 3])
    strokes = np.select(
        [ndimage.binary_erosion(seen, iterations=4), np.indices(seen.shape)[0] == 36], [2, 1]
    )
    example = Example(image, strokes, seen, is_inferred=True)
    course = Course.of([example], None, coopcut.Settings(), None, False, coopcut.Monitor())
    (labels,) = course.lessons[0].labels
    assert (labels[MASKS[0] & ~seen] == UNSEEDED).mean() > 0.95
    assert (labels[seen] == FIRST_OBJECT).all()
    assert (labels[~MASKS[0]] == BACKGROUND).mean() > 0.7


def test_strokes_and_masks_teach_one_class_together():
    strokes = np.select(
        [ndimage.binary_erosion(MASKS[0], iterations=3), np.indices((144, 144))[0] == 36], [5, 1]
    )
    model = coopcut.train(IMAGES[:2], [strokes, None], masks=[None, MASKS[1]], effort=0)
    assert model.objects == (5,)
    assert not model.report.is_inferred


@pytest.mark.parametrize(
    ("values", "labels", "is_known"),
    [
        ([0, 255, 128], [0, 255, 0], [1, 1, 0]),
        ([0, 3, -1], [0, 3, 0], [1, 1, 0]),
        ([0, 1, 2, 255], [0, 1, 2, 0], [1, 1, 1, 0]),
        ([0, 85, 170, 255], [0, 85, 170, 255], [1, 1, 1, 1]),
    ],
)
def test_what_a_partly_labelled_mask_leaves_unknown(values, labels, is_known):
    grid = coopcut._numerics.grid.Grid((1, 8, 8 * len(values)))
    mask = TrainingMask.of(np.tile(np.repeat(values, 8), (8, 1)), grid)
    assert (mask.labels[0, 0, ::8].tolist(), mask.is_known[0, 0, ::8].tolist()) == (
        labels,
        is_known,
    )


def test_a_volume_that_is_labelled_in_a_few_slices_teaches_only_there():
    ball = np.linalg.norm(np.indices((12, 40, 40)).T - (6, 20, 20), axis=3).T < 12
    image = 50 + 100 * ball + np.random.default_rng(0).normal(0, 5, ball.shape)
    model = coopcut.train(
        [image], masks=[ball * np.isin(np.arange(12), [3, 7])[:, None, None]], effort=0
    )
    assert (coopcut.segment(image, model=model)[ball] > 0).mean() > 0.95


def test_a_tuned_model_of_format_2_gives_its_mask_whole_and_in_tiles(tmp_path):
    stored = coopcut.Model.load(Path(__file__).with_name("model-version-2.coopcut"))
    assert (stored.acquisition.unit, stored.report.images) == ("µm", 3)
    assert iou(stored) > 0.95
    np.save(tmp_path / "image.npy", image := np.tile(IMAGES[0], (2, 2)))
    coopcut.segment_large(tmp_path / "image.npy", tmp_path / "mask.tif", model=stored, tile=150)
    tiled = coopcut.io.read_image(tmp_path / "mask.tif").data
    assert (tiled == coopcut.segment(image, model=stored)).mean() > 0.999
