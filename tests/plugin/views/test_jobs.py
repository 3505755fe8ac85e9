"""Whole jobs, from the first stroke to the table, with the mouse on small drawn images."""

import csv

import numpy as np
import pytest
import tifffile
from qtpy.QtCore import QPoint, Qt
from scipy import ndimage

from coopcut.plugin.views import parts

LEFT = Qt.MouseButton.LeftButton


class Person:
    def __init__(self, viewer, qtbot, drag, settle, folder, monkeypatch):
        self.viewer, self.qtbot, self.folder = viewer, qtbot, folder
        self._drag, self._settle, self._monkeypatch = drag, settle, monkeypatch
        _, self.widget = viewer.window.add_plugin_dock_widget("napari-coopcut", "Segment")
        self.widget.session.configure(effort=0)

    def open(self, *images):
        self.folder.mkdir()
        for name, image in zip("abc", images, strict=False):
            noisy = ndimage.gaussian_filter(image * 1.0, 0.6)
            noisy += np.random.default_rng(0).normal(0, 3, image.shape)
            axes = {"axes": "ZYX"[-image.ndim :]}
            pixels = noisy.clip(0, 255).astype(np.uint8)
            tifffile.imwrite(self.folder / f"{name}.tif", pixels, imagej=True, metadata=axes)
        self._monkeypatch.setattr(parts, "ask_to_open", lambda *_, **__: self.folder / "a.tif")
        self._monkeypatch.setattr(parts, "ask_for_folder", lambda *_: self.folder)
        self.widget.project.actions["Open…"]()
        self.wait()

    def wait(self):
        self.widget.session.poke()
        self._settle(self.widget)
        self.qtbot.wait(30)

    def click(self, control, at=None):
        control = getattr(control, "native", control)
        assert control.isVisible()
        self.qtbot.mouseClick(control, LEFT, pos=at or QPoint(8, control.height() // 2))
        self.wait()

    def go_to(self, step):
        self.click(self.widget.tabs, self.widget.tabs.tabRect(step - 1).center())

    def drag(self, tool, start, stop):
        self.click(tool)
        self._drag(start, stop)
        self.wait()

    def paint(self, **strokes):
        for brush, ends in strokes.items():
            self.drag(self.widget.paint.tools[brush], *ends)

    def type(self, line, text):
        self.qtbot.keyClicks(line.native, f"{text}\r")
        self.wait()

    def run_folder(self):
        self.go_to(2)
        self.click(self.widget.teach.folder)
        self.click(self.widget.teach.teach)
        assert list(self.widget.session.trials) == ["b.tif"]
        self.go_to(3)
        self.click(self.widget.review.run)

    def summary(self, column):
        path = self.folder.with_name("study-masks") / "summary.csv"
        with path.open(encoding="utf-8-sig") as file:
            return [float(row[column]) for row in csv.DictReader(file)]


@pytest.fixture
def person(viewer, qtbot, qtlog, drag, settle, tmp_path, monkeypatch):
    yield Person(viewer, qtbot, drag, settle, tmp_path / "study", monkeypatch)
    assert [line.message for line in qtlog.records if "dataChanged" in line.message] == []


def distance(shape, *centres):
    places = np.moveaxis(np.indices(shape), 0, -1)
    return np.min([np.linalg.norm(places - centre, axis=-1) for centre in centres], axis=0)


def test_cells_are_counted_and_a_correction_reaches_the_table(person):
    cells = [(16, 16), (16, 46), (44, 30), (44, 60)]
    person.open(*(40 + 150 * (distance((64, 80), *cells[:count]) < 9) for count in (3, 4)))
    person.paint(object=[(16, 12), (16, 20)], background=[(30, 4), (30, 76)])
    person.click(person.widget.paint.main.controls["split"])
    person.run_folder()
    review = person.widget.review
    assert [entry.objects for entry in review.gallery.listed.entries] == [4, 3]
    person.drag(review.tools["cut"], (4, 16), (28, 16))
    person.drag(review.tools["delete"], (44, 60), (44, 60))
    person.drag(review.tools["cut"], (4, 46), (28, 46))
    person.click(review.accept)
    assert [entry.objects for entry in review.gallery.listed.entries] == [5, 3]
    person.go_to(4)
    assert person.summary("objects") == [3, 5]
    person.go_to(3)
    person.click(review.gallery.viewport(), QPoint(30, 30))
    person.drag(review.tools["merge"], (16, 11), (16, 21))
    person.go_to(4)
    assert person.summary("objects") == [3, 4]


def test_root_length_is_given_by_diameter_class(person):
    roots = np.full((64, 110), 60)
    roots[14:17, 10:100] = roots[40:49, 10:70] = 200
    person.open(roots, roots[::-1])
    person.paint(object=[(44, 15), (44, 60)], background=[(28, 5), (28, 105)])
    person.widget.paint.main.controls["find"].value = "alike"
    person.run_folder()
    person.go_to(4)
    person.click(person.widget.measure.more.heading)
    person.type(person.widget.measure.typed["diameter_classes"], "6")
    assert person.summary("length_at_diameter_0_to_6") == pytest.approx([90, 90], rel=0.15)
    assert person.summary("length_at_diameter_over_6") == pytest.approx([56, 56], rel=0.15)


def test_vessel_density_is_taken_within_the_lit_field(person):
    is_lit, vessels = distance((120, 120), (60, 60)) < 54, np.zeros((120, 120), bool)
    vessels[58:63, 20:100] = vessels[20:100, 58:63] = True
    retina = is_lit * (170 - 70 * vessels)
    person.open(retina, retina.T)
    person.paint(object=[(60, 25), (60, 50)], background=[(4, 4), (45, 45)])
    person.run_folder()
    person.go_to(4)
    assert person.summary("coverage") == pytest.approx([vessels.sum() / is_lit.sum()] * 2, rel=0.1)


def test_each_fibre_gets_its_g_ratio(person, controls):
    radius = distance((64, 110), (32, 28), (32, 80))
    fibres = np.select([radius < 14, radius < 20], [220, 30], 120)
    person.open(fibres, fibres[:, ::-1])
    person.paint(
        object=[(15, 25), (15, 31)], new=[(32, 22), (32, 34)], background=[(59, 5), (59, 105)]
    )
    person.widget.paint.main.controls["find"].value = "alike"
    person.run_folder()
    assert len(controls(person.widget.review.widget)) == 12
    person.go_to(4)
    person.widget.measure.rows.choose(("per", "3"))
    person.wait()
    assert person.widget.measure.objects.columns["g_ratio_2"] == pytest.approx([0.7] * 2, abs=0.04)
    assert person.summary("median_g_ratio_2") == pytest.approx([0.7] * 2, abs=0.04)


def test_nuclei_in_a_stack_are_counted_pruned_by_volume_and_exported(person, monkeypatch):
    shape = 21, 48, 70
    is_nucleus = distance(shape, (10, 16, 16), (10, 16, 44)) < 8
    person.open(30 + 150 * (is_nucleus | (distance(shape, (10, 38, 58)) < 5)))
    person.paint(object=[(16, 12), (16, 20)], background=[(30, 4), (30, 45)])
    person.click(person.widget.paint.main.controls["split"])
    person.go_to(4)
    measure = person.widget.measure
    assert (measure.objects.column, measure.table.rows.rowCount()) == ("volume", 3)
    person.click(measure.histogram)
    person.click(measure.drop)
    monkeypatch.setattr(parts, "ask_to_save", lambda *_: person.folder / "nuclei.csv")
    measure.export.native.menu().actions()[0].trigger()
    person.wait()
    with (person.folder / "nuclei.csv").open(encoding="utf-8-sig") as file:
        volumes = [float(row["volume"]) for row in csv.DictReader(file)]
    assert volumes == pytest.approx([is_nucleus.sum() / 2] * 2, rel=0.15)


def test_the_length_of_a_network_is_given_for_each_stack(person):
    line = [(6, 20, column) for column in range(60)]
    stack = 30 + 150 * (distance((13, 40, 60), *line) < 3)
    person.open(stack, np.roll(stack, 5, axis=1))
    person.paint(object=[(20, 10), (20, 30)], background=[(6, 4), (6, 56)])
    person.run_folder()
    person.go_to(4)
    assert person.summary("skeleton_length") == pytest.approx([60, 60], rel=0.15)
