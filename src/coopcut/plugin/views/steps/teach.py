"""The second step: a model from the painted images, shown at once on others."""

from functools import partial

import PIL.Image
from qtpy.QtCore import QSize
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QMessageBox

from coopcut.learning.report import TrainingReport
from coopcut.plugin.state.actions import exporting, folder, teaching, trials
from coopcut.plugin.state.actions.gallery import Thumbnails
from coopcut.plugin.state.project.file import SUFFIX
from coopcut.plugin.state.session import PAINT, Session
from coopcut.plugin.views import parts
from coopcut.plugin.views.file_panels import FILES, ask_for_images
from coopcut.plugin.views.gallery_view import GalleryView
from coopcut.plugin.views.settings_form import TEACHING, SettingsForm

THUMBNAIL = QSize(84, 84)
LEGEND = "Green was found, magenta was missed, and orange was added wrongly."


class HeldBack:
    """How well the model did on the parts that training held back: a sentence and a picture."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._report: TrainingReport | None = None
        self._picture = QPixmap()
        self.text = parts.Paragraph()
        self.text.native.setStyleSheet("font-size: 8pt")
        self.enlarge = parts.button(session, "", f"{LEGEND} Click to enlarge.", self._enlarge)
        self.enlarge.native.setIconSize(THUMBNAIL)
        self.enlarge.native.setFixedSize(THUMBNAIL + QSize(4, 4))
        self.widget = parts.row(self.enlarge, self.text)
        self.widget.native.layout().setStretch(1, 1)

    def _enlarge(self) -> None:
        dialog = QMessageBox(self.widget.native)
        dialog.setIconPixmap(self._picture)
        dialog.setText(f"These are the parts that training held back. {LEGEND}")
        dialog.show()

    def refresh(self) -> None:
        model = self._session.study.model
        report = model.report if model else None
        if report is not None and report is not self._report:
            self._report, self.text.value = report, report.sentence
            self._picture = PIL.Image.fromarray(report.picture).toqpixmap()
            self.enlarge.native.setIcon(QIcon(self._picture))
        parts.show(self.widget, report is not None)


class TeachStep:
    def __init__(self, session: Session, thumbnails: Thumbnails) -> None:
        self._session, button = session, partial(parts.button, session)
        self.folder = button(
            "",
            "Choose the folder that holds all the images of this study.",
            partial(ask_for_images, session),
        )
        self.teach = button(
            "Teach",
            "Learn from every painted, corrected or accepted image, and try the model on others. "
            "Those images keep their masks.",
            partial(trials.teach_and_try, session),
        )
        self.next = button(
            "Paint the next", "Open the image that would teach the model most.", self._paint_next
        )
        self.effort = SettingsForm(session, TEACHING)
        self.report = HeldBack(session)
        self.gallery = GalleryView(session, thumbnails)
        self.masks = button(
            "Folder for the masks…",
            "By default it lies beside the images' folder.",
            self._choose_masks,
        )
        self.save = button(
            "Save model…", "Teach, and save the model for other studies.", self._save
        )
        self.load = button(
            "Load model…", "Segment with a model. Strokes then correct it.", self._load
        )
        self.shapes = button(
            "Learn shapes…",
            "Choose a folder of five or more masks. The mask is then pulled towards their shapes.",
            self._learn_shapes,
        )
        self.forget = button(
            "Unload model",
            "Go back to segmenting from strokes alone.",
            partial(teaching.use_model, session, None),
        )
        self.more = parts.Fold(
            session,
            "More",
            "Models as files, shapes, and where the masks go.",
            parts.row(self.save, self.load),
            parts.row(self.shapes, self.forget),
            self.masks,
        )
        self.widget = parts.page(
            self.folder,
            parts.row(self.teach, self.next),
            self.effort.widget,
            self.report.widget,
            self.gallery,
            self.more,
            growing=self.gallery,
        )

    def _paint_next(self) -> None:
        if (result := trials.best_to_paint(self._session)) is not None:
            folder.show(self._session, result)
            self._session.go_to(PAINT)

    def _choose_masks(self) -> None:
        images = folder.need_folder(self._session).images
        if masks := parts.ask_for_folder(self._session, "A folder for the masks"):
            folder.choose(self._session, images, masks)

    def _save(self) -> None:
        if path := parts.ask_to_save(self._session, "Save model", f"-model{SUFFIX}", FILES):
            exporting.check_not_an_input(self._session, path)
            teaching.save_model(self._session, path)

    def _load(self) -> None:
        if path := parts.ask_to_open(self._session, "Load model", FILES):
            teaching.load_model(self._session, path)

    def _learn_shapes(self) -> None:
        if masks := parts.ask_for_folder(self._session, "The folder of masks"):
            teaching.learn_shapes(self._session, masks)

    def refresh(self) -> None:
        session, chosen = self._session, self._session.study.review
        self.folder.text = (
            f"Folder: {parts.short(chosen.images.name)}" if chosen else "Choose the folder…"
        )
        best = trials.best_to_paint(session)
        self.next.text = f"Paint {parts.short(best.image, 16)}" if best else "Paint the next"
        self.next.enabled, self.masks.enabled = best is not None, chosen is not None
        self.teach.enabled = not session.tasks.is_busy
        self.forget.enabled = session.study.model is not None
        self.report.refresh()
        self.effort.refresh()
        self.gallery.refresh()
