"""The installed plugin, in a real window."""

import numpy as np
import PIL.Image
import tifffile
from numpy.testing import assert_array_equal
from qtpy.QtCore import QPoint, Qt, QTimer
from qtpy.QtWidgets import (
    QAbstractItemView,
    QInputDialog,
    QToolButton,
)

import coopcut
from coopcut.plugin.state.actions import folder
from coopcut.plugin.views import parts
from coopcut.plugin.views.compare_widget import CompareWidget
from coopcut.plugin.views.segment_widget import SegmentWidget
from coopcut.plugin.views.table_view import TableView
from coopcut.settings import Settings

PLUGIN = "napari-coopcut"
PATIENCE = 300_000


def dock(viewer, name="Segment"):
    return viewer.window.add_plugin_dock_widget(PLUGIN, name)


def test_painting_with_the_mouse_gives_a_mask(viewer, qtbot, drag, settle, scene, tmp_path):
    viewer.add_image(scene.image)
    _, widget = dock(viewer)
    qtbot.wait(100)
    canvas = viewer.window._qt_viewer.canvas.native
    drag((14, 10), (14, 16))
    qtbot.keyClick(canvas, Qt.Key.Key_B)
    drag((3, 4), (3, 44))
    settle(widget)
    strokes, mask = viewer.layers["scribbles"].data, viewer.layers["segmentation"].data
    assert (strokes[14, 13], strokes[3, 24]) == (2, 1)
    assert scene.matches(mask, scene.first)
    assert_array_equal(mask, coopcut.segment(scene.image, strokes))
    assert viewer.screenshot(tmp_path / "window.png", canvas_only=False, flash=False).std() > 0

    qtbot.keyClick(canvas, Qt.Key.Key_K)
    settle(widget)
    assert scene.matches(viewer.layers["objects"].data, scene.first)
    qtbot.keyClick(canvas, Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier)
    settle(widget)
    assert not viewer.layers["objects"].data.any()
    assert scene.matches(mask, scene.first)

    widget.paint.start.draw_box.native.click()
    drag((5, 3), (16, 23))
    settle(widget)
    assert mask[15, 12]
    assert not mask[18:].any()


def test_closing_mid_solve_and_reopening_is_safe(viewer, qtbot, settle, scene, gate):
    viewer.add_image(scene.image)
    viewer.add_labels(scene.strokes.copy(), name="scribbles")
    docked, widget = dock(viewer)
    qtbot.waitUntil(lambda: gate.reached.is_set() and len(viewer.layers) == 3, timeout=PATIENCE)
    viewer.window.remove_dock_widget(docked)
    assert not widget.session.is_busy
    viewer.layers["segmentation"].paint((28, 35), 2)
    gate.open()
    _, widget = dock(viewer)
    settle(widget)
    assert len(viewer.layers) == 3
    assert scene.matches(viewer.layers["segmentation"].data, scene.first | scene.second)


def test_the_window_runs_during_a_solve_and_cancel_stops_it(model, show, qtbot, gate):
    rng = np.random.default_rng(0)
    strokes = np.zeros((700, 700), np.uint8)
    strokes[100, 100:600], strokes[600, 100:600] = 1, 2
    model.add_image(rng.random((700, 700)))
    model.add_labels(strokes, name="scribbles")
    widget = show(SegmentWidget)
    qtbot.waitUntil(gate.reached.is_set, timeout=PATIENCE)
    beats, timer = [], QTimer()
    timer.timeout.connect(lambda: beats.append(widget.session.is_busy))
    timer.start(10)
    qtbot.waitUntil(lambda: len(beats) >= 5 and widget.stop.visible)
    timer.stop()
    assert all(beats)
    widget.stop.native.click()
    widget.session.live.runner.join()
    qtbot.waitUntil(lambda: "Press Update" in widget.status.value)


def test_the_controls(viewer, qtbot, settle, controls, scene, tmp_path, monkeypatch):
    viewer.add_image(np.stack([scene.image] * 2), name="<b>cells</b> " * 20)
    viewer.add_labels(scene.strokes.copy(), name="scribbles")
    _, widget = dock(viewer)
    settle(widget)
    paint, measure = widget.paint, widget.measure
    assert paint.picture.axes.native.currentText() == "channels, y, x"
    forms = paint.main, paint.shaping, paint.advanced, widget.teach.effort
    shown = [name for form in forms for name in form.controls]
    assert sorted(shown) == sorted(Settings.model_fields.keys() - {"solver"})
    for number, step in enumerate(widget.steps):
        widget.tabs.setCurrentIndex(number)
        settle(widget)
        assert 2 < len(controls(step.widget)) <= 12
        for heading in step.widget.findChildren(QToolButton):
            heading.setChecked(True)
        settle(widget)
        qtbot.wait(20)
        assert step.widget.horizontalScrollBar().maximum() == 0
        for control in controls(step.widget):
            is_listing = isinstance(control, QAbstractItemView)
            assert is_listing or control.toolTip() or control.parent().toolTip(), control
    names = measure.column.native.view()
    assert names.minimumWidth() > names.sizeHintForColumn(0) > 0
    assert widget.native.minimumSizeHint().height() < 400
    assert widget.native.minimumSizeHint().width() < 400
    assert measure.table.rows.index(0, 1).data() == str(np.count_nonzero(viewer.layers[1].data))

    monkeypatch.setattr(parts, "ask_to_save", lambda _, title, *__: tmp_path / f"{title}.tif")
    for menu, entry in ((widget.project.widget, "Save project"), (measure.export, "Mask…")):
        next(action for action in menu.native.menu().actions() if action.text() == entry).trigger()
        settle(widget)
    assert len(list(tmp_path.glob("*.tif"))) == 2

    widget.tabs.setCurrentIndex(0)
    settle(widget)
    assert not paint.advanced.controls["groups"].visible
    paint.shaping.controls["smoothness"].value = 3
    paint.advanced.controls["preset"].value = "paper"
    settle(widget)
    assert widget.session.settings == Settings.of(preset="paper")
    assert paint.advanced.controls["groups"].visible
    assert paint.shaping.controls["smoothness"].value == Settings.of(preset="paper").smoothness
    paint.advanced.controls["background"].value = 0
    settle(widget)
    assert "--background=none" in paint.recipe.command.value
    paint.picture.axes.choose("ZYX")
    settle(widget)
    assert widget.session.space.segmentation.data.shape == (2, 40, 48)


def test_no_button_moves_as_the_message_grows_and_h_hides_the_mask(viewer, qtbot, settle, scene):
    viewer.add_image(scene.image)
    _, widget = dock(viewer)
    widget.tabs.setCurrentIndex(2)
    places = set()
    for news in ("Short.", "A very long message. " * 30):
        widget.session.tell(news)
        settle(widget)
        qtbot.wait(20)
        places.add(widget.review.accept.native.mapTo(widget.native, QPoint()).y())
    assert len(places) == 1
    canvas, mask = viewer.window._qt_viewer.canvas.native, viewer.layers["segmentation"]
    qtbot.keyPress(canvas, Qt.Key.Key_H)
    assert mask.opacity == 0
    qtbot.keyRelease(canvas, Qt.Key.Key_H)
    assert mask.opacity > 0
    widget.outlines.native.click()
    assert mask.contour == 1
    assert [dock(viewer, name)[1].session for name in ("Compare", "Colour")] == [widget.session] * 2


def test_compare_plots_errors_against_a_truth(model, show, settle, scene):
    model.add_image(scene.image)
    truth = model.add_labels(scene.first.astype(int), name="truth")
    model.add_labels(scene.strokes.copy(), name="scribbles")
    widget = show(CompareWidget)
    widget.truth.choose(truth)
    widget.compare.native.click()
    settle(widget)
    *masks, sweep = widget.plot.figure.axes
    assert [it.get_title().partition(",")[0] for it in masks] == ["Graph cut", "Cooperative cut"]
    assert sweep.get_ylabel() == "Centreline kept (%)"
    assert "Graph cut, when as clean" in widget.summary.value
    widget.score.choose("error")
    settle(widget)
    curve, best = widget.plot.figure.axes[-1].lines[:2]
    errors = [trial.scores["error"] for trial in widget.comparison.outcome.sweep.of("graphcut")]
    assert list(curve.get_ydata()) == errors
    assert best.get_ydata() == min(errors) == widget.comparison.chosen["graphcut"].scores["error"]
    assert scene.matches(model.layers["difference"].data, scene.first)
    widget.adopt.native.click()
    assert widget.session.settings.smoothness == widget.comparison.chosen["coopcut"].smoothness


def test_tracing_with_the_mouse_and_a_project_through_the_file_menu(
    viewer, qtbot, drag, settle, scene, tmp_path
):
    image = np.random.default_rng(0).normal(0, 0.1, (40, 48))
    image[19:22] += 1
    tifffile.imwrite(tmp_path / "a.tif", image, imagej=False)
    viewer.open(tmp_path / "a.tif")
    docked, widget = dock(viewer)
    qtbot.wait(100)
    qtbot.keyClick(viewer.window._qt_viewer.canvas.native, Qt.Key.Key_T)
    settle(widget)
    for column in (5, 40):
        drag((20, column), (20, column))
        settle(widget)
    mask = viewer.layers["segmentation"].data.copy()
    assert mask[19:22, 5:41].all()
    assert not mask[23:].any()

    viewer.layers["segmentation"].save(str(tmp_path / "mask.png"), plugin=PLUGIN)
    assert_array_equal(coopcut.io.read_mask(tmp_path / "mask.png"), mask)
    viewer.layers.save(str(tmp_path / "a.coopcut"), plugin=PLUGIN)
    widget.project.actions["New project"]()
    settle(widget)
    assert not viewer.layers["segmentation"].data.any()
    viewer.window.remove_dock_widget(docked)
    viewer.open(tmp_path / "a.coopcut", plugin=PLUGIN)
    settle(widget)
    assert_array_equal(viewer.layers["segmentation"].data, mask)


def test_strokes_that_read_two_ways_are_asked_about(
    model, show, settle, scene, tmp_path, monkeypatch
):
    colors = np.array([(255, 255, 255), (0, 255, 0), (255, 0, 0)], np.uint8)
    PIL.Image.fromarray(colors[scene.strokes]).save(path := tmp_path / "strokes.png")
    monkeypatch.setattr(parts, "ask_to_open", lambda *_: path)
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: ("red", True))
    model.add_image(scene.image)
    widget = show(SegmentWidget)
    settle(widget)
    widget.paint.start.import_strokes.native.click()
    settle(widget)
    assert_array_equal(model.layers["scribbles"].data, scene.strokes)


def test_a_table_may_empty_before_it_is_drawn(qtbot):
    qtbot.addWidget(table := TableView(print))
    table.show()
    for columns in ({"label": np.arange(3), "area": np.arange(3)}, {}):
        table.show_columns(columns)
    assert table.horizontalHeader().count() == 0


def test_other_layers_and_region_masks_are_chosen(
    model, show, settle, scene, tmp_path, monkeypatch, notices
):
    model.add_image(scene.image)
    model.add_labels(scene.strokes.copy(), name="scribbles")
    widget = show(SegmentWidget)
    settle(widget)
    spots = np.zeros(scene.image.shape, np.uint8)
    spots[*np.argwhere(scene.first).mean(axis=0).astype(int)] = 1
    puncta, small = model.add_labels(spots, name="puncta"), model.add_labels(spots[:5])
    model.add_image(np.full(spots.shape, 7.0), name="GFP")
    measure = widget.measure
    widget.tabs.setCurrentIndex(len(widget.steps) - 1)
    measure.more.heading.click()
    settle(widget)
    monkeypatch.setattr(parts, "ask_to_save", lambda _, __, ending, ___: tmp_path / ending[1:])
    for choice, value in (
        (measure.second_mask, puncta),
        (measure.rows, ("per", "mask")),
        (measure.second_mask, small),
    ):
        choice.choose(value)
        settle(widget)
    assert "shape" in notices.pop()
    assert measure.second_mask.chosen == "puncta"
    assert measure.second_mask.native.itemText(2) == "puncta"  # The layer, beside the file in use.
    assert measure.objects.columns["area_puncta"].tolist() == [1]
    assert measure.objects.columns["mean_intensity_GFP"].tolist() == [7]
    monkeypatch.setattr(parts, "ask_for_folder", lambda *_: tmp_path)
    measure.region.choose("A folder of masks…")
    settle(widget)
    assert measure.region.chosen == tmp_path
    assert "no file named after" in notices.pop()


def test_the_grid_tells_files_of_one_name_apart(model, show, settle, scene, tmp_path):
    for name in ("control", "treated"):
        (tmp_path / "images" / name).mkdir(parents=True)
        tifffile.imwrite(tmp_path / "images" / name / "a.tif", scene.image)
    widget = show(SegmentWidget)
    folder.choose(widget.session, tmp_path / "images")
    folder.show_named(widget.session, "treated/a.tif")
    widget.paint.refresh()
    assert widget.paint.picture.image.native.currentText() == "treated/a"
    widget.review.refresh()
    captions = [widget.review.gallery.listed.index(row).data().split() for row in range(2)]
    assert captions == [["control", "a"], ["treated", "a"]]
