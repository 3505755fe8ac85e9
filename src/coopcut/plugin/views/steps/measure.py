"""The last step: the table of the image or the folder, its histogram, and the exports."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from magicgui import widgets
from napari.layers import Image, Labels
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices

from coopcut import io
from coopcut.measure.options import MeasureOptions
from coopcut.measure.regions import Columns
from coopcut.plugin.state.actions import exporting, folder, measuring, painting, review
from coopcut.plugin.state.actions.table import ObjectTable
from coopcut.plugin.state.layers import origin
from coopcut.plugin.state.session import Session
from coopcut.plugin.views import parts
from coopcut.plugin.views.histogram import Histogram
from coopcut.plugin.views.image_panel import PixelSize
from coopcut.plugin.views.table_view import TableView

MASKS = "TIFF (*.tif);;PNG (*.png);;NIfTI (*.nii.gz);;NumPy (*.npy)"
REGIONS = {"Automatic": "auto", "The whole image": "whole", "The lit field": "lit"}
FOLDER = "folder"  # The rows are the folder's images.
A_FILE, A_FOLDER = "A file…", "A folder of masks…"
ROWS = {"object": None, "label": False, "piece": True}
TYPED = "diameter_classes", "sholl_step"


class OtherFiles(parts.Choice):
    """Shows the files of a kind that are measured with the mask, and offers more."""

    def __init__(self, session: Session, label: str, tooltip: str, kind: type) -> None:
        tooltip += " If its folder has a file named after each image, every image gets its own."
        super().__init__(session, label, tooltip, self._take)
        self._kind, self._is_mask = kind, kind is Labels

    def _take(self, choice: Image | Labels | str | None) -> None:
        session, path = self._session, None
        if choice is None:
            measuring.drop_files(session, self._is_mask)
        elif isinstance(choice, str):
            path = parts.ask_to_open(session, self.label) if choice == A_FILE else None
        elif (path := measuring.file_of(choice)) is None:
            title = f"Save {choice.name}, so that the project can keep it"
            if path := parts.ask_to_save(session, title, f"-{choice.name}.tif", MASKS):
                exporting.check_not_an_input(session, path)
                io.write_mask(path, np.asarray(choice.data))
        if path:
            measuring.add_file(session, path, self._is_mask)

    def refresh(self) -> None:
        session, source = self._session, self._session.images.source
        others = measuring.others_in_view(session)
        used = ", ".join(other.name for other in others if other.is_mask == self._is_mask)
        layers = origin.users_layers(session.viewer.layers, self._kind)
        if not self._is_mask:  # One with no file is a channel, and is measured already.
            own = None, source and origin.path_of(source.image)
            layers = [layer for layer in layers if origin.path_of(layer) not in own]
        entries = [("None", None), *((layer.name, layer) for layer in layers), (A_FILE, A_FILE)]
        self.offer([(used, used), *entries] if used else entries, used or None)


class MeasureStep:
    def __init__(self, session: Session) -> None:
        self._session, acting = session, partial(parts.acting, session)
        self.objects = objects = ObjectTable(session)
        self._is_of_folder = False
        self._shown: object = None
        self._folder_rows: Columns = {}
        self._tables_state: object = None
        choice = partial(parts.Choice, session)
        self.rows = choice("A row for each", "What the table lists.", self._choose_rows)
        self.region = choice(
            "Region",
            "Where to measure, in every image. Automatic leaves out a photo's black corners.",
            self._choose_region,
        )
        self.spacing, self.count = PixelSize(session), parts.Paragraph(lines=2)
        self.table = TableView(acting(self._go_to))
        self.column = choice("", "The measure to plot, and to colour by.", objects.plot)
        self.colors = self._tick("Colour", "Colour each object by this measure.", "shows_colors")
        self.drop = parts.button(
            session, "Delete", "Delete the selected objects, shown in white.", objects.drop_selected
        )
        self.histogram = Histogram(acting(objects.select))
        self.plot = parts.stack(parts.row(self.column, self.colors, self.drop))
        self.plot.native.layout().addWidget(self.histogram)
        self.column.native.parent().layout().setStretch(0, 1)
        kinds = sorted(exporting.TITLES, key=lambda kind: kind != "objects")
        exports = {f"{exporting.TITLES[kind]}…": partial(self._export, kind) for kind in kinds}
        self.export = parts.menu(session, "Export", "Write this image's table or mask.", exports)
        self.report = parts.button(
            session, "Open the report", "Plots, methods and every mask.", partial(self._open, True)
        )
        self.files = parts.button(
            session,
            "Open the tables",
            "The folder with objects.csv and summary.csv.",
            partial(self._open, False),
        )
        self.skeleton = self._tick(
            "Show skeleton", "The centre lines that lengths and tips come from.", "shows_skeleton"
        )
        self.typed = {name: self._line(name) for name in TYPED}
        self.intensities = OtherFiles(session, "Intensities", "An image to measure too.", Image)
        self.second_mask = OtherFiles(
            session, "Second mask", "A mask of a further class, such as puncta.", Labels
        )
        self.more = parts.Fold(
            session,
            "More",
            "The skeleton, other files, diameter classes and Sholl profiles.",
            self.skeleton,
            parts.stack(self.intensities, self.second_mask, *self.typed.values(), labels=True),
        )
        self.widget = parts.page(
            parts.stack(self.rows, self.region, self.spacing, labels=True),
            self.count,
            self.table,
            self.plot,
            parts.row(self.export, self.report, self.files),
            self.more,
            growing=self.table,
        )

    def _tick(self, text: str, tooltip: str, name: str) -> widgets.CheckBox:
        def change(is_ticked: bool) -> None:
            setattr(self.objects, name, is_ticked)
            self.objects.draw()

        return parts.tick(self._session, text, tooltip, change)

    def _line(self, name: str) -> parts.Line:
        field = MeasureOptions.model_fields[name]

        def change(text: str) -> None:
            measuring.configure(self._session, **{name: text.strip() or field.default})

        return parts.Line(self._session, field.title or "", field.description or "", change)

    def _choose_rows(self, rows: tuple[str, Any]) -> None:
        name, value = rows
        self._is_of_folder = name == FOLDER
        if not self._is_of_folder:
            measuring.configure(self._session, **{"per": None, "each_piece": None, name: value})

    def _choose_region(self, region: str | Path) -> None:
        if region == measuring.DRAWN:
            measuring.draw_region(self._session)
        elif region != A_FOLDER:
            measuring.set_region(self._session, region)
        elif masks := parts.ask_for_folder(self._session, "The masks, each named after its image"):
            measuring.set_region(self._session, masks.absolute())

    def _go_to(self, row: int) -> None:
        if self._is_of_folder:
            folder.show_named(self._session, str(self._folder_rows["image"][row]))
        else:
            self.objects.go_to(row)

    def _export(self, kind: str) -> None:
        ending = exporting.usual_ending(self._session, kind)
        patterns = MASKS if kind == exporting.MASK else f"*{Path(ending).suffix}"
        if path := parts.ask_to_save(self._session, exporting.TITLES[kind], ending, patterns):
            exporting.export(self._session, path, kind)

    def _open(self, is_report: bool) -> None:
        if (run := self._session.tables) is not None:
            QDesktopServices.openUrl(
                QUrl.fromLocalFile(str(run.sheet if is_report else run.sheet.parent))
            )

    def leave(self) -> None:
        self.objects.follow(is_in_view=False)
        self._tables_state = None

    def refresh(self) -> None:
        session, objects = self._session, self.objects
        has_run = self._follow_folder()
        self._is_of_folder &= has_run
        self.intensities.refresh()
        self.second_mask.refresh()
        self._refresh_choices(has_run)
        objects.follow(is_in_view=not self._is_of_folder)
        if (shown := session.tables if self._is_of_folder else objects.columns) is not self._shown:
            self._shown = shown
            self._folder_rows = measuring.folder_table(session.tables) if session.tables else {}
            self.table.show_columns(self._folder_rows if self._is_of_folder else objects.columns)
        self.count.say(objects.summary())
        for part in (self.count, self.plot, self.export):
            parts.show(part, not self._is_of_folder)
        for button in (self.report, self.files):
            parts.show(button, self._is_of_folder)
        self.column.offer(
            [(name.replace("_", " "), name) for name in objects.measures], objects.column
        )
        self.histogram.show_values(objects.columns.get(objects.column, np.zeros(0)), objects.span)
        self.drop.enabled = objects.span is not None

    def _follow_folder(self) -> bool:
        """Keep the folder's tables up to date. Return whether there are any."""
        session, study = self._session, self._session.study
        if not (study.review and study.review.masked):
            return False
        revisions = {work: work.revision for work in study.works if work.revision}
        state = measuring.choices(study), study.review.spacing, revisions
        if state != self._tables_state and not (session.tasks.is_busy or session.live.is_busy):
            self._is_of_folder |= self._tables_state is None
            self._tables_state = state
            review.update_tables(session)
        return True

    def _refresh_choices(self, has_run: bool) -> None:
        session, options = self._session, self._session.study.measuring
        classes = painting.class_names(session)
        rows: list[tuple[str, Any]] = [("image of the folder", (FOLDER, None))] if has_run else []
        rows += [(text, ("each_piece", each_piece)) for text, each_piece in ROWS.items()]
        others, space = measuring.others_in_view(session), session.space
        per = measuring.rows_per(session.study, others)
        wholes = {other.name: other.name for other in others if other.is_mask}
        if wholes and space and not measuring.classes_of(session.study, space.work):
            wholes[measuring.OWN_MASK] = "object"
        elif len(classes) > 1 or wholes or per:
            wholes |= {str(label): name for label, name in classes.items()}
        rows += [(f"{name}, with its parts", ("per", whole)) for whole, name in wholes.items()]
        chosen = ("per", per) if per else ("each_piece", options.each_piece)
        self.rows.offer(rows, (FOLDER, None) if self._is_of_folder else chosen)
        region = session.study.region
        regions: list[tuple[str, str | Path]] = [*REGIONS.items(), ("Drawn…", measuring.DRAWN)]
        regions.append((A_FOLDER, A_FOLDER))
        regions += [(f"The masks in {region.name}", region)] if isinstance(region, Path) else []
        self.region.offer(regions, measuring.DRAWN if isinstance(region, np.ndarray) else region)
        self.spacing.refresh()
        self.typed["diameter_classes"].offer(
            ", ".join(f"{size:g}" for size in options.diameter_classes)
        )
        self.typed["sholl_step"].offer(f"{options.sholl_step:g}" if options.sholl_step else "")
        parts.show(self.typed["sholl_step"], per is not None)
