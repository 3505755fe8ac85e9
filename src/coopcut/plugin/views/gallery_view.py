"""A grid of the folder's images, each with its mask, state, count and doubt."""

from pathlib import PurePosixPath
from typing import Any

from qtpy.QtCore import QAbstractListModel, QModelIndex, QSize, Qt
from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QListView, QStyledItemDelegate

from coopcut.plugin.state.actions import folder, gallery
from coopcut.plugin.state.actions.gallery import ACCEPTED, DOUBTFUL, OWN, Entry, Thumbnails
from coopcut.plugin.state.session import Session
from coopcut.plugin.state.wording import in_window_words
from coopcut.plugin.views import parts

PICTURE = QSize(160, 130)  # at the most
COLUMNS, GAP = 3, 10
STATE_COLORS = {ACCEPTED: "#5fe08a", OWN: "#8cc8ff", DOUBTFUL: "#ffa040"}
ROLE = Qt.ItemDataRole


class _Entries(QAbstractListModel):
    def __init__(self, thumbnails: Thumbnails) -> None:
        super().__init__()
        self.entries: list[Entry] = []
        self._thumbnails = thumbnails
        self._icons: dict[str, tuple[bytes, QIcon]] = {}

    def rowCount(self, parent: Any = None) -> int:
        return len(self.entries)

    def data(self, index: QModelIndex, role: int = ROLE.DisplayRole) -> Any:
        entry = self.entries[index.row()]
        count = "" if entry.objects is None else f"{entry.objects:,}"
        doubt = "" if entry.doubt is None else f"doubt {entry.doubt:.2g}"
        if role == ROLE.DisplayRole:
            state = entry.state if entry.state in (ACCEPTED, OWN) else doubt
            path = PurePosixPath(entry.image)
            lines = [*path.parts[:-1], path.stem, " · ".join(filter(None, [count, state]))]
            return "\n".join(lines)
        if role == ROLE.ToolTipRole:
            lines = [
                entry.image,
                count and f"objects: {count}",
                doubt,
                in_window_words(entry.check),
            ]
            return parts.as_tooltip("\n".join(filter(None, lines)))
        if role == ROLE.ForegroundRole and entry.state:
            return QColor(STATE_COLORS[entry.state])
        return self._icon(entry.image) if role == ROLE.DecorationRole else None

    def _icon(self, image: str) -> QIcon:
        content = self._thumbnails.of(image)
        if image not in self._icons or self._icons[image][0] is not content:
            picture = QPixmap()
            if not picture.loadFromData(content):
                picture = QPixmap(PICTURE)
                picture.fill(QColor("black"))
            smooth = Qt.TransformationMode.SmoothTransformation
            picture = picture.scaled(PICTURE, Qt.AspectRatioMode.KeepAspectRatio, smooth)
            icon = QIcon(picture)
            icon.addPixmap(picture, QIcon.Mode.Selected)
            self._icons[image] = content, icon
        return self._icons[image][1]


class _Cells(QStyledItemDelegate):
    """Every cell has the grid's size, so that only the pictures in view are asked for."""

    def sizeHint(self, option: Any, _: QModelIndex) -> QSize:
        return option.widget.gridSize()


class GalleryView(QListView):
    def __init__(self, session: Session, thumbnails: Thumbnails) -> None:
        super().__init__()
        self._session, self._thumbnails = session, thumbnails
        self.listed = _Entries(thumbnails)
        self._drawn = -1
        self._shown: object = None
        self.setAutoScroll(False)
        self.setModel(self.listed)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setItemDelegate(_Cells(self))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # The keys stay with the canvas.
        self.setMinimumHeight(PICTURE.height())
        self.setStyleSheet("QListView { font-size: 8pt }")
        self.clicked.connect(parts.acting(session, self._open))

    def resizeEvent(self, event: Any) -> None:
        self._fit_cells()
        super().resizeEvent(event)

    def _fit_cells(self) -> None:
        """A caption has a line for each subfolder, the name and the count."""
        width = min((self.width() - parts.SCROLL_BAR) // COLUMNS, PICTURE.width())
        lines = 2 + max((entry.image.count("/") for entry in self.listed.entries), default=0)
        caption = lines * self.fontMetrics().lineSpacing() + GAP
        self.setIconSize(QSize(width - 6, width * PICTURE.height() // PICTURE.width()))
        self.setGridSize(QSize(width, self.iconSize().height() + caption))

    def _open(self, index: QModelIndex) -> None:
        folder.show_named(self._session, self.listed.entries[index.row()].image)

    def refresh(self) -> None:
        self._thumbnails.draw_next()
        if (entries := gallery.entries(self._session)) != self.listed.entries:
            self.listed.layoutAboutToBeChanged.emit()
            self.listed.entries = entries
            self.listed.layoutChanged.emit()
            self._fit_cells()
        in_view, names = folder.in_view(self._session), [entry.image for entry in entries]
        row = names.index(in_view.image) if in_view else -1
        if row != self.currentIndex().row():
            self.setCurrentIndex(self.listed.index(row))
        if (shown := (in_view and in_view.image, bool(self._session.trials))) != self._shown:
            is_new_trial = self._session.trials and self._shown == (shown[0], False)
            self._shown = shown
            self.scrollTo(self.listed.index(0 if is_new_trial else row))
        if self._drawn != self._thumbnails.version:
            self._drawn = self._thumbnails.version
            self.update()
