"""The "Colour" widget: correct a layer's colours or its shading, and see what changed."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import napari
import numpy as np
from magicgui.widgets import ComboBox, Container, FileEdit, PushButton, SpinBox
from napari.layers import Image, Labels, Points
from napari.qt.threading import create_worker
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QFileDialog, QLabel, QProgressBar, QPushButton, QVBoxLayout, QWidget

from coopcut._shared.errors import Cancelled, InputError
from coopcut._shared.progress import Monitor
from coopcut.color import save_map
from coopcut.plugin import color_jobs as jobs
from coopcut.plugin.color_views import PatchTable, Pictures

CHART, REFERENCE, SHADING, TABLE, SAVED = METHODS = (
    "Colour chart",
    "Reference image",
    "Remove shading",
    "Table of colour pairs",
    "Saved map or .cube",
)
VALUES, PHOTO = "Values from a file", "Another photo of it"
CHART_TITLES = {
    "ColorChecker Classic": "classic",
    "Classic, before 2015": "classic-2005",
    "ColorChecker SG": "sg",
    "SG, before 2015": "sg-2005",
}
# A layer that this widget made holds (its role, the image layer's id) under this metadata key.
ROLE = "coopcut_color"


class ColorWidget(QWidget):
    """Fits a correction to an image layer, and adds the result as a new layer."""

    _progressed = Signal(str, float)

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__()
        self.viewer = napari_viewer
        self.outcome: jobs.Outcome | None = None
        self._monitor: Monitor | None = None

        self.image = ComboBox(label="Image", choices=lambda _: self._choices(Image))
        self.method = ComboBox(label="Correct by", choices=METHODS)
        self.chart = ComboBox(label="Chart", choices=[*CHART_TITLES, VALUES, PHOTO])
        self.reference = ComboBox(label="Reference", choices=lambda _: self._choices(Image))
        self.strokes = ComboBox(
            label="Strokes",
            choices=lambda _: [("None", 0), *self._choices(Labels)],
            tooltip="Optional. 1 is background, and 2 and up are objects, which are kept.",
        )
        self.file = FileEdit(label="File")
        self.rows = SpinBox(label="Rows", value=4, min=2, max=50)
        self.columns = SpinBox(label="Columns", value=6, min=2, max=50)
        self.mark = PushButton(text="Mark its corners")
        self.mark_reference = PushButton(text="Mark them in the reference")
        first = [self.image, self.method, self.chart, self.reference, self.strokes, self.file]
        self._form = Container(
            widgets=[*first, self.rows, self.columns, self.mark, self.mark_reference]
        )
        self._form.margins = (0, 0, 0, 0)
        self.run, self.save = QPushButton("Correct"), QPushButton("Save the map…")
        self.progress, self.status = QProgressBar(), QLabel()
        self.status.setWordWrap(True)
        self.status.setTextFormat(Qt.TextFormat.PlainText)
        self.pictures, self.patches = Pictures(), PatchTable()

        layout = QVBoxLayout(self)
        for part in (self._form.native, self.run, self.progress, self.status, self.pictures):
            layout.addWidget(part)
        layout.addWidget(self.patches, stretch=100)
        layout.addWidget(self.save)
        layout.addStretch(1)
        for part in (self.progress, self.pictures, self.patches, self.save):
            part.hide()

        self.method.changed.connect(self._show_controls)
        self.chart.changed.connect(self._show_controls)
        self.mark.clicked.connect(self._mark_image)
        self.mark_reference.clicked.connect(self._mark_reference)
        self.run.clicked.connect(self._start_or_stop)
        self.save.clicked.connect(self._save)
        self._progressed.connect(self._show_progress)
        events = self.viewer.layers.events
        for event in (events.inserted, events.removed, events.renamed):
            event.connect(self.reset_choices)
        self._show_controls()

    def _choices(self, kind: type[Image | Labels]) -> list[tuple[str, Any]]:
        layers = (layer for layer in self.viewer.layers if isinstance(layer, kind))
        return [(layer.name, layer.unique_id) for layer in layers if _role(layer) != "shading"]

    def reset_choices(self, _event: Any = None) -> None:
        self._form.reset_choices()

    def _show_controls(self) -> None:
        method = self.method.value
        chart = self.chart.value if method == CHART else None
        self.chart.visible = self.mark.visible = method == CHART
        self.reference.visible = method == REFERENCE or chart == PHOTO
        self.strokes.visible = method == SHADING
        self.file.visible = method in (TABLE, SAVED) or chart == VALUES
        self.rows.visible = self.columns.visible = chart in (VALUES, PHOTO)
        self.mark_reference.visible = chart == PHOTO

    def _layer(self, choice: ComboBox) -> Any:
        return next((it for it in self.viewer.layers if it.unique_id == choice.value), None)

    def _made(self, role: str, image: Image) -> Any:
        key = (role, str(image.unique_id))
        return next((it for it in self.viewer.layers if it.metadata.get(ROLE) == key), None)

    def _mark_image(self) -> None:
        self._mark(self._layer(self.image))

    def _mark_reference(self) -> None:
        self._mark(self._layer(self.reference))

    def _mark(self, image: Image | None) -> None:
        if image is None:
            self.status.setText("Open a photo of the chart first.")
            return
        points = self._made("corners", image)
        if points is None:
            size = max(image.level_shapes[0]) / 70
            style = {"size": size, "face_color": "magenta", **_placed("corners", image)}
            points = self.viewer.add_points(ndim=image.ndim, **style)
        # Images above this one would hide its chart.
        for layer in self.viewer.layers[self.viewer.layers.index(image.name) :]:
            if isinstance(layer, Image):
                layer.visible = layer.unique_id == image.unique_id
        self.viewer.layers.selection.active = points
        points.visible, points.mode = True, "add"
        self.status.setText("Click the chart's four outer corners in any order, then Correct.")

    def _corners(self, image: Image) -> np.ndarray:
        points: Points | None = self._made("corners", image)
        if points is None:
            raise InputError(f"Mark the chart's four corners in {image.name} first.")
        return np.array([image.world_to_data(points.data_to_world(it)) for it in points.data])

    def _path(self) -> str:
        if not Path(str(self.file.value)).is_file():
            raise InputError("Choose a file first.")
        return str(self.file.value)

    def _job(self, image: Image | None) -> Callable[[Monitor], jobs.Outcome]:
        if image is None:
            raise InputError("Open an image first.")
        method, chart, pixels = self.method.value, self.chart.value, _pixels(image)
        if method == SHADING:
            strokes = self._layer(self.strokes)
            painted = None if strokes is None else _pixels(strokes)
            return partial(jobs.without_shading, pixels, painted)
        if method in (TABLE, SAVED):
            job = jobs.from_table if method == TABLE else jobs.from_file
            return partial(job, pixels, self._path())
        reference = self._layer(self.reference)
        if (method == REFERENCE or chart == PHOTO) and self.reference.value == self.image.value:
            raise InputError("Choose another image as the reference.")
        if method == REFERENCE:
            return partial(jobs.from_reference, pixels, _pixels(reference))
        wanted: str | tuple[jobs.Pixels, np.ndarray]
        if chart == PHOTO:
            wanted = _pixels(reference), self._corners(reference)
        else:
            wanted = self._path() if chart == VALUES else CHART_TITLES[chart]
        grid = self.rows.value, self.columns.value
        return partial(jobs.from_chart, pixels, self._corners(image), wanted, grid)

    @property
    def busy(self) -> bool:
        return self._monitor is not None

    def _start_or_stop(self) -> None:
        if self._monitor is not None:
            self._monitor.cancel()
            return
        image = self._layer(self.image)
        try:
            job = self._job(image)
        except InputError as error:
            self.status.setText(str(error))
            return
        self._image_id, self._monitor = image.unique_id, Monitor(self._progressed.emit)
        self.run.setText("Stop")
        self._show_progress("Fitting", 0)
        self.progress.show()
        connections = {"returned": self._show, "errored": self._failed, "finished": self._finished}
        create_worker(job, self._monitor, _connect=connections, _ignore_errors=True)

    def _show_progress(self, step: str, fraction: float) -> None:
        self.status.setText(f"{step}…")
        self.progress.setValue(round(100 * fraction))

    def _failed(self, error: Exception) -> None:
        self.status.setText("Stopped." if isinstance(error, Cancelled) else str(error))
        if not isinstance(error, Cancelled | InputError | OSError):
            raise error

    def _finished(self) -> None:
        self._monitor = None
        self.run.setText("Correct")
        self.progress.hide()

    def _show(self, outcome: jobs.Outcome) -> None:
        image = next((it for it in self.viewer.layers if it.unique_id == self._image_id), None)
        if image is None or (self._monitor and self._monitor.cancelled):
            self.status.setText("Stopped.")
            return
        self.outcome = outcome
        for role in ("corrected", "shading", "ΔE"):
            if (old := self._made(role, image)) is not None:
                self.viewer.layers.remove(old.name)
        if outcome.field is not None:
            limits = 0, float(outcome.field.max())
            style = {"colormap": "magma", "contrast_limits": limits, **_placed("shading", image)}
            self.viewer.add_image(outcome.field, rgb=False, **style)
        self.viewer.add_image(
            outcome.after if image.rgb else outcome.after[..., 0],
            rgb=image.rgb,
            colormap=image.colormap,
            contrast_limits=image.contrast_limits,
            **_placed("corrected", image),
        )
        if outcome.fit is not None and outcome.fit.centres is not None:
            errors = {"error": outcome.fit.errors[1]}
            text = {"string": "{error:.1f}", "color": "white", "size": 9}
            size = np.linalg.norm(outcome.fit.centres[1] - outcome.fit.centres[0]) / 2
            style = {"size": size, "face_color": "#000000b0", "border_width": 0, "text": text}
            self.viewer.add_points(
                outcome.fit.centres, features=errors, **style, **_placed("ΔE", image)
            )
        self.pictures.show_outcome(outcome, tuple(image.contrast_limits))
        if outcome.fit is not None:
            self.patches.show_fit(outcome.fit)
        self.patches.setVisible(outcome.fit is not None)
        self.save.setVisible(outcome.color_map is not None)
        self.status.setText(outcome.summary)

    def _save(self) -> None:
        kinds = "Exact map (*.colormap);;Lookup table (*.cube)"
        path, kind = QFileDialog.getSaveFileName(self, "Save the map", "map.colormap", kinds)
        if not path or self.outcome is None or self.outcome.color_map is None:
            return
        try:
            if not Path(path).suffix:
                path += ".cube" if "cube" in kind else ".colormap"
                if Path(path).exists():
                    raise InputError(f"{path} is already there. Choose it by name to replace it.")
            save_map(path, self.outcome.color_map)
            self.status.setText(f"Saved {path}")
        except (InputError, OSError) as error:
            self.status.setText(str(error))


def _role(layer: Any) -> str | None:
    return layer.metadata.get(ROLE, [None])[0]


def _pixels(layer: Image | Labels) -> jobs.Pixels:
    return jobs.Pixels(
        layer.data[0] if layer.multiscale else layer.data, getattr(layer, "rgb", False)
    )


def _placed(role: str, image: Image) -> dict[str, Any]:
    """Return the arguments for a new layer that lies exactly on `image`."""
    geometry = ("scale", "translate", "rotate", "shear", "affine", "units", "axis_labels")
    return {name: getattr(image, name) for name in geometry} | {
        "name": f"{image.name} {role}",
        "metadata": {ROLE: (role, str(image.unique_id))},
    }
