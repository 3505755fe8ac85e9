"""The Segment widget."""

from functools import partial
from typing import Any

from magicgui import widgets
from napari.components import ViewerModel

from coopcut.plugin.state import status
from coopcut.plugin.state.actions import painting
from coopcut.plugin.state.layers.roles import BACKGROUND_COLOR, OBJECT_COLORS
from coopcut.plugin.views import parts
from coopcut.plugin.views.docked import Docked
from coopcut.plugin.views.file_panels import ModelPanel, RecipePanel, RecoveryOffer, SavePanel
from coopcut.plugin.views.image_panel import ImagePanel, StartPanel
from coopcut.plugin.views.result_panels import ExplainPanel, TablePanel
from coopcut.plugin.views.settings_form import ADVANCED, SettingsForm
from coopcut.settings import MAIN_SETTINGS

STATUS_LINES = 3
PROBLEM_COLOR = "#ff6b60"


class SegmentWidget(Docked):
    """Paint a few strokes, and get a mask that keeps its thin parts."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        session = self.session
        self._keyed: list[Any] = []
        self._looks: Any = None
        self._make_buttons()
        self.status = parts.paragraph()
        self.status.native.setMinimumHeight(
            STATUS_LINES * self.status.native.fontMetrics().height()
        )
        self.live = widgets.CheckBox(
            text="Live update", tooltip="Segment after every stroke. Otherwise, press Update."
        )
        self.live.changed.connect(parts.acting(session, partial(setattr, session.live, "is_on")))

        self.offer, self.picture = RecoveryOffer(session), ImagePanel(session)
        self.main, self.advanced = (
            SettingsForm(session, MAIN_SETTINGS),
            SettingsForm(session, ADVANCED),
        )
        self.start, self.measure = StartPanel(session), TablePanel(session)
        self.files, self.models = SavePanel(session), ModelPanel(session)
        self.recipe, self.explain = RecipePanel(session), ExplainPanel(session)
        folded: list[tuple[Any, str, str]] = [
            (self.start, "Start from a box or layer", "Begin with a box, a mask or other strokes."),
            (self.measure, "Measure", "Each object's size and skeleton length."),
            (self.files, "Save and open", "Save your work, reopen it, or export the mask."),
            (self.models, "Models and folders", "Apply what you taught here to other images."),
            (self.recipe, "Command line and Python", "Get this mask without napari."),
            (self.explain, "Explain the mask", "Layers that show why the mask is as it is."),
            (self.advanced, "Advanced", "The settings that seldom need changing."),
        ]
        self.folds = {
            panel: parts.Fold(title, tooltip, panel.widget) for panel, title, tooltip in folded
        }
        for fold in self.folds.values():
            fold.heading.toggled.connect(lambda: session.poke())
        self.lay_out(
            [
                parts.row(self.object, self.background),
                self.status,
                parts.row(self.bar, self.cancel),
            ],
            [
                self.offer.widget,
                parts.row(self.keep, self.new_object),
                parts.row(self.undo, self.clear_strokes, self.update_now, self.live),
                self.carry,
                self.picture.widget,
                self.main.widget,
                *self.folds.values(),
            ],
        )

    def _make_buttons(self) -> None:
        session = self.session

        def keyed(key: str, text: str, tooltip: str) -> Any:
            action = partial(painting.KEYS[key], session)
            return parts.button(session, f"{text} ({key})", tooltip, action)

        button = partial(parts.button, session)
        self.object = keyed("O", "Object", "Paint on the object. [ and ] size the brush; E erases.")
        self.background = keyed("B", "Background", "Paint on what is not the object.")
        self.new_object = keyed(
            "N", "New object", "Paint another object in a new colour. All are solved together."
        )
        self.keep = keyed(
            "K",
            "Keep and next",
            "Move the mask into the objects layer and clear its strokes. Undo reverses it.",
        )
        self.undo = button(
            "Undo",
            "Undo the last stroke, Clear or Keep (Ctrl+Z; Ctrl+Shift+Z redoes).",
            lambda: session.need_space().history.undo(),
        )
        self.clear_strokes = button(
            "Clear",
            "Clear this frame's strokes. Undo reverses it.",
            partial(painting.clear, session),
        )
        self.update_now = button("Update", "Segment now.", session.refresh)
        self.cancel = button("Cancel", "Stop the running work. Strokes stay.", session.cancel)
        self.carry = button(
            "Carry through all frames",
            "Segment every frame, each from its neighbour's mask and any strokes of its own.",
            session.live.carry,
        )

    def set_open(self, is_open: bool) -> None:
        self.session.set_open(is_open)
        if not is_open:
            self._bind_keys([])

    def _bind_keys(self, layers: list[Any]) -> None:
        if layers == self._keyed:
            return
        for key, action in painting.KEYS.items():
            slot = parts.acting(self.session, partial(action, self.session))
            for layer in self._keyed:
                layer.bind_key(key, None, overwrite=True)
            for layer in layers:
                layer.bind_key(key, lambda _, slot=slot: slot(), overwrite=True)
        self._keyed = layers

    def refresh(self) -> None:
        session, space = self.session, self.session.space
        layers = [*space.own.values(), *space.source.layers, space.start] if space else []
        self._bind_keys([layer for layer in layers if layer is not None])
        self.status.value = status.status(session)
        progress = status.progress(session)
        self.show_progress(progress)
        self.cancel.enabled = progress is not None
        parts.set_quietly(self.live, session.live.is_on)
        parts.show(self.carry, space is not None and space.source.frames > 1)
        brushes = self.object, self.background, self.new_object
        for control in (*brushes, self.keep, self.undo, self.clear_strokes, self.update_now):
            control.enabled = space is not None
        self._color(space.scribbles.selected_label if space else 0)
        panels: list[Any] = [self.offer, self.picture, self.main]
        for panel in panels + [panel for panel, fold in self.folds.items() if fold.is_open]:
            panel.refresh()

    def _color(self, label: int) -> None:
        """Fill the button of the brush in hand with that brush's colour."""
        is_problem = bool(self.session.problem or self.session.images.refusal)
        is_background = label == self.session.settings.background
        if (looks := (label, is_background, is_problem)) == self._looks:
            return
        self._looks = looks
        color = OBJECT_COLORS[(label - 2) % len(OBJECT_COLORS)] if label > 1 else BACKGROUND_COLOR
        filled = f"QPushButton {{ background: {color}; color: black }}"
        self.object.native.setStyleSheet(filled if label and not is_background else "")
        self.background.native.setStyleSheet(filled if is_background else "")
        self.status.native.setStyleSheet(f"color: {PROBLEM_COLOR}" if is_problem else "")
