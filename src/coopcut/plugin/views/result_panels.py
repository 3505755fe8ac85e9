"""The folded panels for a mask: its measures and exports, and the layers that explain it."""

from functools import partial
from pathlib import Path

from magicgui import widgets

from coopcut.measure.regions import Columns
from coopcut.plugin.state.actions import exporting
from coopcut.plugin.state.actions.table import ObjectTable
from coopcut.plugin.state.jobs.explanations import EXPLANATIONS
from coopcut.plugin.state.session import Session
from coopcut.plugin.views import parts
from coopcut.plugin.views.settings_form import TIDYING, SettingsForm
from coopcut.plugin.views.table_view import TableView

MASKS = "TIFF (*.tif);;PNG (*.png);;NIfTI (*.nii.gz);;NumPy (*.npy)"


class MeasurePanel:
    """Follows the viewed frame while it is open."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.objects = ObjectTable(session)
        self.tidying = SettingsForm(session, TIDYING)
        self.table = TableView(parts.acting(session, self.objects.go_to))
        self._shown: Columns | None = None
        self.count = parts.paragraph()
        self.skeleton = widgets.CheckBox(
            text="Show skeleton", tooltip="The centre lines that lengths and tips come from."
        )
        self.skeleton.changed.connect(parts.acting(session, self.objects.show_skeleton))
        self.each_piece = widgets.CheckBox(
            text="Row per piece", tooltip="Measure the separate pieces of a label one by one."
        )
        self.each_piece.changed.connect(
            parts.acting(session, partial(setattr, self.objects, "each_piece"))
        )
        self.kind = parts.Choice("", "What to export.", lambda _: None)
        self.kind.offer([(title, kind) for kind, title in exporting.TITLES.items()], exporting.MASK)
        self.export = parts.button(
            session, "Export…", "Write it for the whole image and every frame.", self._export
        )
        holder = parts.stack()
        holder.native.layout().addWidget(self.table)
        self.widget = parts.stack(
            self.count,
            holder,
            parts.row(self.skeleton, self.each_piece),
            parts.row(self.kind, self.export),
            self.tidying.widget,
        )

    def _export(self) -> None:
        session, kind = self._session, self.kind.chosen
        ending = exporting.usual_ending(session, kind)
        patterns = MASKS if kind == exporting.MASK else f"*{Path(ending).suffix}"
        if path := parts.ask_to_save(session, exporting.TITLES[kind], ending, patterns):
            exporting.export(session, path, kind, self.objects.each_piece)

    def refresh(self) -> None:
        self.tidying.refresh()
        self.objects.follow()
        if (columns := self.objects.columns) is not self._shown:
            self._shown = columns
            self.table.show_columns(columns)
            self.count.value = self.objects.summary()


class ExplainPanel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.boxes = {
            name: widgets.CheckBox(text=explanation.title, tooltip=explanation.tooltip)
            for name, explanation in EXPLANATIONS.items()
        }
        for name, box in self.boxes.items():
            box.changed.connect(parts.acting(session, partial(session.live.explain, name)))
        self.widget = parts.stack(*self.boxes.values())

    def refresh(self) -> None:
        for name, box in self.boxes.items():
            parts.set_quietly(box, name in self._session.live.explained)
