"""Small pieces that the widgets share."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from magicgui import widgets
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QComboBox, QFileDialog, QSizePolicy, QToolButton

from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.session import Session

GAP = 4
LABEL_WIDTH = 100


def stack(
    *parts: widgets.Widget, labels: bool = False, layout: str = "vertical"
) -> widgets.Container:
    box = widgets.Container(widgets=parts, labels=labels, layout=layout)
    box.margins = 0, 0, 0, 0
    box.native.layout().setSpacing(GAP)
    if labels:
        box.native.setStyleSheet(f"QLabel {{ min-width: {LABEL_WIDTH}px }}")
    return box


def row(*parts: widgets.Widget, label: str = "") -> widgets.Container:
    box = stack(*parts, layout="horizontal")
    box.label = label
    return box


def acting(session: Session, action: Callable[..., object]) -> Callable[..., None]:
    """Return a slot that reports the action's errors, and then has the widgets refreshed."""

    def slot(*arguments: Any) -> None:
        session.attempt(action, *arguments)
        session.poke()

    return slot


def button(
    session: Session, text: str, tooltip: str, action: Callable[[], object]
) -> widgets.PushButton:
    made = widgets.PushButton(text=text, tooltip=tooltip)
    slot = acting(session, action)
    made.changed.connect(lambda: slot())
    return made


def paragraph(text: str = "") -> widgets.Label:
    """Return wrapped text, in which a layer's name is never taken for markup."""
    label = widgets.Label(value=text)
    label.native.setTextFormat(Qt.TextFormat.PlainText)
    label.native.setWordWrap(True)
    label.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
    label.native.setAlignment(Qt.AlignmentFlag.AlignTop)
    return label


def show(widget: widgets.Widget, is_visible: bool) -> None:
    if widget.native.isHidden() == is_visible:
        widget.visible = is_visible


def set_quietly(widget: Any, value: Any) -> None:
    if widget.value != value:
        with widget.changed.blocked():
            widget.value = value


class Choice(widgets.ComboBox):
    """A menu whose entries come from the session, and that long names do not widen."""

    def __init__(self, label: str, tooltip: str, on_change: Callable[[Any], None]) -> None:
        self._entries: list[tuple[str, Any]] = []
        super().__init__(label=label, tooltip=tooltip, choices=[])
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)
        self.native.setMinimumContentsLength(8)
        self.changed.connect(lambda index: on_change(self._entries[index][1]))

    def offer(self, entries: Sequence[tuple[str, Any]], chosen: Any) -> None:
        with self.changed.blocked():
            if list(entries) != self._entries:
                self._entries = list(entries)
                self.choices = []
                self.choices = [(text, index) for index, (text, _) in enumerate(entries)]
            values = [value for _, value in entries]
            self.native.setCurrentIndex(values.index(chosen) if chosen in values else -1)

    def reset_choices(self, *_: Any) -> None:
        """napari calls this when layers change, but `offer` does the work."""

    def choose(self, value: Any) -> None:
        self.value = [entry for _, entry in self._entries].index(value)

    @property
    def chosen(self) -> Any:
        index = self.native.currentIndex()
        return self._entries[index][1] if index >= 0 else None


class Fold(widgets.Container):
    """A heading that opens and closes its body."""

    def __init__(self, title: str, tooltip: str, body: Any) -> None:
        super().__init__(widgets=[body], labels=False)
        self.margins, self.body = (0, 0, 0, 0), body
        self.native.layout().setSpacing(GAP)
        body.margins = 12, 0, 0, GAP
        self.heading = QToolButton()
        self.heading.setToolTip(tooltip)
        self.heading.setCheckable(True)
        self.heading.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.heading.setStyleSheet("background: transparent; font-weight: bold; border: none")
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setText(title)
        self.heading.toggled.connect(self._toggle)
        self.native.layout().insertWidget(0, self.heading)
        self._toggle(False)

    @property
    def is_open(self) -> bool:
        return bool(self.heading.isChecked())

    def open(self, is_open: bool = True) -> None:
        self.heading.setChecked(is_open)

    def _toggle(self, is_open: bool) -> None:
        self.heading.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
        self.body.visible = is_open


def _beside_image(session: Session, ending: str) -> str:
    if (source := session.images.source) is None:
        return ""
    path = origin.path_of(source.image)
    name = path.name.partition(".")[0] if path else source.image.name
    return str((path.parent if path else Path()) / (name + ending if ending else ""))


def ask_to_save(session: Session, title: str, ending: str, kinds: str) -> Path | None:
    """Ask for a file name. The dialog adds the extension, and asks before replacing a file."""
    dialog = QFileDialog(None, title, _beside_image(session, ending), kinds)
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(ending.rpartition(".")[2])

    def follow_kind(kind: str) -> None:
        if extension := re.search(r"\*\.([\w.]+)", kind):
            dialog.setDefaultSuffix(extension[1])

    dialog.filterSelected.connect(follow_kind)
    return Path(dialog.selectedFiles()[0]) if dialog.exec() else None


def ask_to_open(session: Session, title: str, kinds: str = "", folder: str = "") -> Path | None:
    name, _ = QFileDialog.getOpenFileName(None, title, folder or _beside_image(session, ""), kinds)
    return Path(name) if name else None


def ask_for_folder(session: Session, title: str) -> Path | None:
    name = QFileDialog.getExistingDirectory(None, title, _beside_image(session, ""))
    return Path(name) if name else None
