"""The panels for the project's file and for the same job outside napari, and the recovery offer."""

from datetime import datetime
from functools import partial

from magicgui import widgets
from qtpy.QtGui import QFontDatabase
from qtpy.QtWidgets import QMessageBox

from coopcut.plugin.state.actions import projects, recipe
from coopcut.plugin.state.loop import recovery
from coopcut.plugin.state.project.file import SUFFIX
from coopcut.plugin.state.session import Session
from coopcut.plugin.views import parts
from coopcut.plugin.views.parts import button

FILES = f"CoopCut files (*{SUFFIX});;All files (*)"


class RecoveryOffer:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.text = parts.paragraph()
        self.recover = button(
            session, "Recover", "Open that work. Present strokes are put aside.", self._recover
        )
        self.discard = button(session, "Discard", "Delete that unsaved work.", self._discard)
        self.widget = parts.stack(self.text, parts.row(self.recover, self.discard))

    def _recover(self) -> None:
        if (path := self._session.recovery.offer) is not None:
            projects.open_project(self._session, path)

    def _discard(self) -> None:
        answer = QMessageBox.question(None, "Discard", "Delete that unsaved work for good?")
        if answer == QMessageBox.StandardButton.Yes:
            self._session.recovery.discard_offer()

    def refresh(self) -> None:
        path = self._session.recovery.offer
        is_offered = path is not None and path.exists()
        if path is not None and is_offered:
            when = datetime.fromtimestamp(path.stat().st_mtime)
            self.text.value = f"This image has unsaved work from {when:%d %b, %H:%M}."
        parts.show(self.widget, is_offered)


class ProjectPanel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.text = parts.paragraph()
        self.save = button(
            session,
            "Save project",
            "Save the strokes, locks and objects of every image, with the settings and model.",
            self._save,
        )
        self.save_as = button(session, "Save as…", "Save it under another name.", self._save_as)
        self.open = button(
            session, "Open…", "Open a project. Strokes that it replaces are put aside.", self._open
        )
        self.recover = button(
            session,
            "Recover…",
            "Choose among the copies that are kept of all unsaved work.",
            partial(self._open, str(recovery.folder())),
        )
        self.close = button(
            session,
            "New",
            "Put this project away, and start another. Recover… finds what was not saved.",
            partial(projects.close_project, session),
        )
        self.widget = parts.stack(
            self.text,
            parts.row(self.save, self.save_as),
            parts.row(self.open, self.recover, self.close),
        )

    def _save(self) -> None:
        if (path := self._session.study.path) is None:
            self._save_as()
        else:
            projects.save_project(self._session, path)

    def _save_as(self) -> None:
        if path := parts.ask_to_save(self._session, "Save the project", SUFFIX, FILES):
            projects.save_project(self._session, path)

    def _open(self, folder: str = "") -> None:
        if path := parts.ask_to_open(self._session, "Open a project", FILES, folder):
            projects.open_project(self._session, path)

    def refresh(self) -> None:
        study = self._session.study
        self.text.value = study.path.name if study.path else ""
        parts.show(self.text, study.path is not None)
        self.save.enabled = study.is_begun or self._session.space is not None
        self.save_as.enabled, self.close.enabled = study.path is not None, study.is_begun


class RecipePanel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.command = _code(
            "This gives the viewed mask, in the folder of the exported inputs.", 70
        )
        self.python = _code("The same, from Python.", 120)
        self.export = button(
            session,
            "Export inputs…",
            "Write the files that these name into a folder.",
            self._export,
        )
        self.widget = parts.stack(self.command, self.python, self.export)

    def _export(self) -> None:
        self._session.need_space()
        if folder := parts.ask_for_folder(self._session, "A folder for the inputs"):
            recipe.export_inputs(self._session, folder)

    def refresh(self) -> None:
        made = recipe.recipe(self._session) if self._session.space else None
        parts.set_quietly(self.command, made.command if made else "")
        parts.set_quietly(self.python, made.python if made else "")


def _code(tooltip: str, height: int) -> widgets.TextEdit:
    text = widgets.TextEdit(tooltip=tooltip)
    text.read_only = True
    text.native.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    text.native.setFixedHeight(height)
    return text
