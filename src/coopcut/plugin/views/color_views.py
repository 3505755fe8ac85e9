"""What the Colour widget shows: small before and after pictures, and the error of each patch."""

import numpy as np
from PIL import Image, ImageOps
from qtpy.QtCore import Qt
from qtpy.QtGui import QColor, QPixmap
from qtpy.QtWidgets import QGridLayout, QHeaderView, QLabel, QTableWidget, QTableWidgetItem, QWidget

from coopcut.color import ColorFit
from coopcut.io.preview import preview
from coopcut.plugin.state.actions.color import ColorResult

_SIDE = 130
_MAX_ROWS = 200


class Pictures(QWidget):
    """Before and after, side by side, above the shading field if there is one."""

    def __init__(self) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        self._titles = [QLabel(title) for title in ("Before", "After", "Light")]
        self._frames = [QLabel() for _ in self._titles]
        for index, labels in enumerate(zip(self._titles, self._frames, strict=True)):
            for row, label in enumerate(labels, 2 * (index // 2)):
                grid.addWidget(label, row, index % 2, Qt.AlignmentFlag.AlignCenter)

    def show_result(self, result: ColorResult, limits: tuple[float, float]) -> None:
        self._frames[0].setPixmap(_thumbnail(result.before, limits))
        self._frames[1].setPixmap(_thumbnail(result.after, limits))
        if result.field is not None:
            self._frames[2].setPixmap(_thumbnail(result.field[..., None], (0, 1)))
        for label in (self._titles[2], self._frames[2]):
            label.setVisible(result.field is not None)
        self.show()


def _thumbnail(image: np.ndarray, limits: tuple[float, float]) -> QPixmap:
    """Return a small picture of a channels-last image. A volume shows its middle plane."""
    plane = image[tuple(length // 2 for length in image.shape[:-3])]
    step = max(1, max(plane.shape[:2]) // (4 * _SIDE))
    rgb = preview(plane[::step, ::step], plane.shape[-1] == 3, limits)
    return ImageOps.contain(Image.fromarray(rgb), (_SIDE, _SIDE)).toqpixmap()


class PatchTable(QTableWidget):
    """Each patch's error before and after, written on the colour that it then has."""

    def __init__(self) -> None:
        super().__init__(0, 3)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        columns, rows = self.horizontalHeader(), self.verticalHeader()
        assert columns is not None
        assert rows is not None
        columns.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        rows.setDefaultSectionSize(20)
        rows.hide()

    def show_fit(self, fit: ColorFit) -> None:
        """List every patch, or the worst of a long table."""
        (before, after), corrected = fit.errors, fit.corrected
        patches = np.arange(len(after))
        if len(after) > _MAX_ROWS:
            patches = np.argsort(-after)[:_MAX_ROWS]
        self.setHorizontalHeaderLabels(["Wanted", "ΔE before", "ΔE after"])
        self.setRowCount(len(patches))
        for row, patch in enumerate(patches):
            self.setItem(row, 0, _swatch(fit.names[patch], fit.wanted[patch]))
            self.setItem(row, 1, _swatch(f"{before[patch]:.1f}", fit.seen[patch]))
            self.setItem(row, 2, _swatch(f"{after[patch]:.1f}", corrected[patch]))


def _swatch(text: str, color: np.ndarray) -> QTableWidgetItem:
    red, green, blue = np.resize(color.clip(0, 1), 3)
    item = QTableWidgetItem(text)
    item.setToolTip(text)
    item.setTextAlignment(Qt.AlignmentFlag.AlignCenter)
    item.setBackground(QColor.fromRgbF(red, green, blue))
    item.setForeground(QColor("black" if 0.3 * red + 0.6 * green + 0.1 * blue > 0.5 else "white"))
    return item
