"""The folded panels that read and write files, and the offer to recover unsaved work."""

from datetime import datetime
from functools import partial

from magicgui import widgets
from qtpy.QtGui import QFontDatabase
from qtpy.QtWidgets import QMessageBox

from coopcut._shared.errors import InputError
from coopcut.plugin.state.actions import recipe, saving, teaching
from coopcut.plugin.state.loop import recovery
from coopcut.plugin.state.loop.work import SUFFIX
from coopcut.plugin.state.session import Session
from coopcut.plugin.views import parts
from coopcut.plugin.views.parts import button

FILES = f"CoopCut files (*{SUFFIX});;All files (*)"
MASKS = "Masks (*.tif *.png *.nii.gz *.npy)"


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
            saving.open_work(self._session, path)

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


class SavePanel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.save = button(
            session, "Save work…", "Save the strokes, kept objects and settings.", self._save
        )
        self.open = button(
            session, "Open work…", "Open saved work. Present strokes are put aside.", self._open
        )
        self.export = button(
            session,
            "Export mask…",
            "Write the mask, with any kept objects, as TIFF, PNG, NIfTI or .npy.",
            self._export,
        )
        self.recover = button(
            session,
            "Recover…",
            "Choose among the copies that are kept of all unsaved work.",
            partial(self._open, str(recovery.folder())),
        )
        self.widget = parts.stack(
            parts.row(self.save, self.open), parts.row(self.export, self.recover)
        )

    def _save(self) -> None:
        self._session.need_space()
        if path := parts.ask_to_save(self._session, "Save work", SUFFIX, FILES):
            saving.save_work(self._session, path)

    def _open(self, folder: str = "") -> None:
        if path := parts.ask_to_open(self._session, "Open work", FILES, folder):
            saving.open_work(self._session, path)

    def _export(self) -> None:
        self._session.need_space()
        if path := parts.ask_to_save(self._session, "Export the mask", "-mask.tif", MASKS):
            saving.export_mask(self._session, path)

    def refresh(self) -> None:
        self.save.enabled = self.export.enabled = self._session.space is not None


class ModelPanel:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.save = button(
            session,
            "Save model…",
            "Learn from the strokes and kept objects, to segment other images with no strokes.",
            self._save,
        )
        self.load = button(
            session, "Load model…", "Segment with a model. Strokes then correct it.", self._load
        )
        self.shapes = button(
            session,
            "Learn shapes…",
            "Choose a folder of five or more masks. The mask is then pulled towards their shapes.",
            self._learn_shapes,
        )
        self.forget = button(
            session,
            "Unload",
            "Go back to segmenting from strokes alone.",
            partial(teaching.forget_model, session),
        )
        self.run = button(
            session,
            "Run a folder…",
            "Write a mask for each image in a folder, using the loaded model or else the "
            "strokes. A cancelled run resumes.",
            self._run,
        )
        self.every_image = widgets.CheckBox(
            text="Learn from all open images",
            tooltip="Also use the strokes on other open images that have the same channels.",
        )
        self.widget = parts.stack(
            parts.row(self.save, self.load),
            parts.row(self.shapes, self.forget),
            self.run,
            self.every_image,
        )

    def _save(self) -> None:
        self._session.need_space()
        if path := parts.ask_to_save(self._session, "Save model", f"-model{SUFFIX}", FILES):
            saving.check_not_an_image(self._session, path)
            teaching.save_model(self._session, path, self.every_image.value)

    def _load(self) -> None:
        if path := parts.ask_to_open(self._session, "Load model", FILES):
            teaching.load_model(self._session, path)

    def _learn_shapes(self) -> None:
        if masks := parts.ask_for_folder(self._session, "The folder of masks"):
            teaching.learn_shapes(self._session, masks)

    def _run(self) -> None:
        session = self._session
        if not (session.model and session.model.term) and not session.need_space().has_work():
            raise InputError("Paint some strokes or load a model first.")
        images = parts.ask_for_folder(session, "The folder of images")
        if images and (out := parts.ask_for_folder(session, "A folder for the masks")):
            teaching.run_folder(session, images, out, self.every_image.value)

    def refresh(self) -> None:
        self.forget.enabled = self._session.model is not None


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
