"""Small pieces that the widgets share."""

import html
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from magicgui import widgets
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QFrame,
    QMenu,
    QMessageBox,
    QScrollArea,
    QSizePolicy,
    QToolButton,
    QVBoxLayout,
    QWidget,
)

from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.session import Session

GAP = 4
LABEL_WIDTH = 100
WIDTH, SCROLL_BAR = 330, 24
Answer = TypeVar("Answer")
Action = Callable[[Any], object]  # It gets a control's new value.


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


def column(*parts: Any, growing: QWidget | None = None) -> QWidget:
    """Return magicgui's and Qt's widgets one above another. Only `growing` takes spare room."""
    holder: Any = QWidget()
    holder.parts = parts  # Qt alone would not keep magicgui's widgets alive.
    layout = QVBoxLayout(holder)
    layout.setContentsMargins(6, 2, 6, 2)
    layout.setSpacing(GAP)
    for part in parts:
        layout.addWidget(getattr(part, "native", part), int(part is growing))
    return holder


def page(*parts: Any, growing: QWidget | None = None) -> QScrollArea:
    """Return a column that scrolls, so that the window does not grow as it unfolds."""
    holder: Any = column(*parts, growing=growing)
    if growing is None:
        holder.layout().addStretch()
    scroller = QScrollArea()
    scroller.setFrameShape(QFrame.Shape.NoFrame)
    scroller.setWidgetResizable(True)
    scroller.setMinimumWidth(WIDTH)
    scroller.setWidget(holder)
    return scroller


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
    made.native.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # A click leaves the keys with the canvas.
    return made


def tick(session: Session, text: str, tooltip: str, act: Action) -> widgets.CheckBox:
    made = widgets.CheckBox(text=text, tooltip=tooltip)
    made.changed.connect(acting(session, act))
    return made


def menu(
    session: Session, text: str, tooltip: str, actions: Mapping[str, Callable[[], object]]
) -> widgets.PushButton:
    made = widgets.PushButton(text=text, tooltip=tooltip)
    entries: Any = QMenu(made.native)
    made.native.setMenu(entries)
    for name, action in actions.items():
        slot = acting(session, action)
        entries.addAction(name).triggered.connect(lambda _=False, slot=slot: slot())
    return made


class Paragraph(widgets.Label):
    """Wrapped text, in which a layer's name is never taken for markup.

    `say` keeps it so many `lines` high, so that nothing below it moves. Its tooltip has all.
    """

    def __init__(self, lines: int = 0) -> None:
        super().__init__()
        self.native.setTextFormat(Qt.TextFormat.PlainText)
        self.native.setWordWrap(True)
        self.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Minimum)
        self.native.setAlignment(Qt.AlignmentFlag.AlignTop)
        self._lines = lines

    def say(self, text: str) -> None:
        # napari's style sheet changes the font as the widget is docked.
        self.native.setFixedHeight(
            self._lines * (self.native.fontMetrics().lineSpacing() + 1) + GAP
        )
        self.value = text
        self.native.setToolTip(as_tooltip(text))


def as_tooltip(text: str) -> str:
    return f"<p style='white-space: pre-wrap'>{html.escape(text)}</p>"


def short(name: str, length: int = 22) -> str:
    """Return a name that fits on a button, where & would mark a key."""
    name = name if len(name) <= length else f"{name[: length // 3]}…{name[-2 * length // 3 + 1 :]}"
    return name.replace("&", "&&")


def number_text(value: float) -> str:
    if np.isnan(value):
        return ""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def restyle(widget: widgets.Widget, sheet: str) -> None:
    if widget.native.styleSheet() != sheet:
        widget.native.setStyleSheet(sheet)


def show(widget: widgets.Widget, is_visible: bool) -> None:
    if widget.native.isHidden() == is_visible:
        widget.visible = is_visible


def set_quietly(widget: Any, value: Any) -> None:
    if widget.value != value:
        with widget.changed.blocked():
            widget.value = value


class Choice(widgets.ComboBox):
    """A menu whose entries come from the session, and that long names do not widen."""

    def __init__(
        self, session: Session, label: str, tooltip: str, act: Action | None = None
    ) -> None:
        self._session, self._entries = session, list[tuple[str, Any]]()
        super().__init__(label=label, tooltip=tooltip, choices=[])
        policy = QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon
        self.native.setSizeAdjustPolicy(policy)
        self.native.setMinimumContentsLength(8)
        self.changed.connect(acting(session, lambda _: act and act(self.chosen)))

    def offer(self, entries: Sequence[tuple[str, Any]], chosen: Any) -> None:
        with self.changed.blocked():
            if list(entries) != self._entries:
                self._entries = list(entries)
                self.native.clear()  # magicgui would make one entry of two with the same text.
                for index, (text, _) in enumerate(entries):
                    self.native.addItem(text, index)
                menu = self.native.view()  # It may be wider than its button, to show whole names.
                menu.setMinimumWidth(min(menu.sizeHintForColumn(0) + SCROLL_BAR, 2 * WIDTH))
            values = [value for _, value in entries]
            self.native.setCurrentIndex(values.index(chosen) if chosen in values else -1)

    def offer_layers(self, layers: Sequence[Layer], chosen: Any, none: str = "") -> None:
        """Offer layers by their names, after any entry for `none` of them."""
        entries = [(layer.name, layer) for layer in layers]
        self.offer([(none, None), *entries] if none else entries, chosen)

    def reset_choices(self, *_: Any) -> None:
        """napari calls this when layers change, but `offer` does the work."""

    def choose(self, value: Any) -> None:
        self.value = [entry for _, entry in self._entries].index(value)

    @property
    def chosen(self) -> Any:
        index = self.native.currentIndex()
        return self._entries[index][1] if index >= 0 else None


class Line(widgets.LineEdit):
    """Text that counts once it is entered, and that the session does not change meanwhile."""

    def __init__(self, session: Session, label: str, tooltip: str, on_enter: Action) -> None:
        super().__init__(label=label, tooltip=tooltip)

        def enter() -> None:
            if self.native.isModified():
                self.native.setModified(False)
                on_enter(self.value)

        self.native.editingFinished.connect(acting(session, enter))

    def offer(self, text: str) -> None:
        if not self.native.isModified():
            set_quietly(self, text)


class Fold(widgets.Container):
    """A heading that opens and closes its body."""

    def __init__(self, session: Session, title: str, tooltip: str, *parts: Any) -> None:
        body = stack(*parts)
        super().__init__(widgets=[body], labels=False)
        self.margins, self.body = (0, 0, 0, 0), body
        self.native.layout().setSpacing(GAP)
        body.margins = 6, 0, 0, GAP
        self.heading = QToolButton()
        self.heading.setToolTip(tooltip)
        self.heading.setCheckable(True)
        self.heading.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.heading.setStyleSheet("background: transparent; font-weight: bold; border: none")
        self.heading.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.heading.setText(title)
        self.heading.toggled.connect(acting(session, self._toggle))
        self.native.layout().insertWidget(0, self.heading)
        self._toggle(False)

    @property
    def is_open(self) -> bool:
        return bool(self.heading.isChecked())

    def _toggle(self, is_open: bool) -> None:
        self.heading.setArrowType(Qt.ArrowType.DownArrow if is_open else Qt.ArrowType.RightArrow)
        self.body.visible = is_open


def ask_to_choose(question: str, answers: Mapping[str, Answer]) -> Answer | None:
    dialog = QMessageBox()
    dialog.setTextFormat(Qt.TextFormat.PlainText)
    dialog.setText(question)
    buttons = {dialog.addButton(text, QMessageBox.ButtonRole.AcceptRole): text for text in answers}
    dialog.addButton(QMessageBox.StandardButton.Cancel)
    dialog.exec()
    return next(
        (answers[text] for made, text in buttons.items() if made is dialog.clickedButton()), None
    )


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
