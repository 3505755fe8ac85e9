import numpy as np
import pytest

PATIENCE = 300_000


@pytest.fixture
def viewer(make_napari_viewer, notices):
    yield make_napari_viewer(show=True)
    assert notices == []


@pytest.fixture
def model(notices, plugins):
    """A viewer with no window, which is quicker where a test needs no canvas."""
    from napari.components import ViewerModel

    yield ViewerModel()
    assert notices == []


@pytest.fixture
def show(model, qtbot):
    """Shows a widget of the `model` by itself."""

    def shown(kind):
        widget = kind(model)
        qtbot.addWidget(widget.native)
        widget.native.show()
        return widget

    return shown


@pytest.fixture
def settle(qtbot):
    return lambda widget: qtbot.waitUntil(lambda: widget.session.is_idle, timeout=PATIENCE)


@pytest.fixture
def drag(qtbot, viewer):
    """Drags the mouse from one (row, column) of the world to another."""
    from qtpy.QtCore import QPoint, Qt

    def move(start, stop):
        canvas, camera = viewer.window._qt_viewer.canvas.native, viewer.scene.camera
        middle = np.array([canvas.height(), canvas.width()]) / 2
        places = middle + (np.linspace(start, stop, 4) - camera.center[-2:]) * camera.zoom
        points = [QPoint(round(x), round(y)) for y, x in places]
        qtbot.mousePress(canvas, Qt.MouseButton.LeftButton, pos=points[0])
        for point in points[1:]:
            qtbot.mouseMove(canvas, point)
            qtbot.wait(20)
        qtbot.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=points[-1])

    return move


@pytest.fixture
def controls():
    """Gives the controls that a page shows."""
    from qtpy.QtWidgets import (
        QAbstractButton,
        QAbstractItemView,
        QAbstractSpinBox,
        QComboBox,
        QLineEdit,
        QSlider,
    )

    def shown(page):
        kinds = QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QSlider, QAbstractItemView
        found = [control for control in page.findChildren(kinds) if control.isVisible()]
        # A slider's number belongs to it, as a table's headings do.
        inner = [part for control in found for part in control.findChildren(kinds)]
        inner += [
            part
            for slider in page.findChildren(QSlider)
            for part in slider.parent().children()
            if part is not slider
        ]
        return [control for control in found if control not in inner]

    return shown
