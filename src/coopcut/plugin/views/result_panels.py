"""The folded panels for a mask: its measurements, and the layers that explain it."""

from functools import partial
from typing import Any

from magicgui import widgets
from qtpy.QtWidgets import QHeaderView, QStyledItemDelegate

from coopcut.plugin.state.actions import table
from coopcut.plugin.state.jobs.explanations import EXPLANATIONS
from coopcut.plugin.state.session import Session
from coopcut.plugin.views import parts

MOST_ROWS_SHOWN = 200
TABLE_HEIGHT = 150


class TablePanel:
    """Follows the viewed frame while it is open."""

    def __init__(self, session: Session) -> None:
        self._session, self._measured = session, None
        self.runner = session.new_runner()
        self.table = widgets.Table(tooltip="The kept objects, and then the present mask's.")
        self.table.read_only = True
        # magicgui's own would give every number four decimals.
        self.table.native.setItemDelegate(QStyledItemDelegate(self.table.native))
        self.table.native.setFixedHeight(TABLE_HEIGHT)
        self.table.native.verticalHeader().hide()
        self.table.native.horizontalHeader().setSectionResizeMode(
            QHeaderView.ResizeMode.ResizeToContents
        )
        self.more = parts.paragraph()
        self.each_piece = widgets.CheckBox(
            text="A row for each piece",
            tooltip="Measure the separate pieces of a label one by one.",
        )
        self.each_piece.changed.connect(lambda: session.poke())
        self.export = parts.button(
            session, "Export CSV…", "Write this table, for every frame.", self._export
        )
        self.widget = parts.stack(self.table, self.more, parts.row(self.each_piece, self.export))
        parts.show(self.more, False)

    def _export(self) -> None:
        path = parts.ask_to_save(self._session, "Export the table", "-objects.csv", "CSV (*.csv)")
        if path is not None:
            table.export_table(self._session, path, self.each_piece.value)

    def refresh(self) -> None:
        session, space = self._session, self._session.space
        if space is None:
            self._measured = None
            self.table.clear()
        elif session.live.is_settled and not session.live.queue and session.live.request:
            state: Any = (
                session.live.request.key,
                space.edits,
                self.each_piece.value,
                len(space.layers),
            )
            if state != self._measured:
                self._measured = state
                work = table.measurer(space, [session.frame], self.each_piece.value)
                self.runner.start("Measuring", work, partial(self._fill, table.columns(space)))

    def _fill(self, columns: list[str], rows: list[table.Row]) -> None:
        columns = [column for column in columns if column not in ("frame", "layer")] + ["layer"]
        cells = [[_cell(row[column]) for column in columns] for row in rows[:MOST_ROWS_SHOWN]]
        self.table.value = {"data": cells, "index": range(len(cells)), "columns": columns}
        self.more.value = f"The first {MOST_ROWS_SHOWN} of {len(rows):,}. The CSV has them all."
        parts.show(self.more, len(rows) > MOST_ROWS_SHOWN)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value >= 1000 else f"{value:.4g}"
    return str(value)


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
