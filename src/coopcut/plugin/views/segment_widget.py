"""The Segment widget: four steps, under the line that says what to do next."""

from collections.abc import Callable, Iterator
from functools import partial

from napari.components import ViewerModel
from napari.layers import Layer
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QStackedWidget, QTabBar

from coopcut.plugin.state import status
from coopcut.plugin.state.actions.gallery import Thumbnails
from coopcut.plugin.state.session import MEASURE, STEPS
from coopcut.plugin.views import parts
from coopcut.plugin.views.docked import Docked
from coopcut.plugin.views.file_panels import ProjectMenu, RecoveryOffer
from coopcut.plugin.views.steps.measure import MeasureStep
from coopcut.plugin.views.steps.paint import PaintStep
from coopcut.plugin.views.steps.review import ReviewStep, accept
from coopcut.plugin.views.steps.teach import TeachStep
from coopcut.plugin.views.tool_buttons import TOOLS

STATUS_LINES = 4
PROBLEM_COLOR = "#ff6b60"
TABS_STYLE = """
QTabBar::tab { padding: 4px 2px; min-width: 0; border: none; border-bottom: 3px solid transparent }
QTabBar::tab:selected { border-bottom-color: #4aa3ff; font-weight: bold }
"""


class SegmentWidget(Docked):
    """Paint a few strokes, and get masks that keep their thin parts, and a table."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        session = self.session
        self._keyed: list[Layer] = []
        thumbnails = Thumbnails(session)
        self.paint, self.measure = PaintStep(session), MeasureStep(session)
        self.teach, self.review = TeachStep(session, thumbnails), ReviewStep(session, thumbnails)
        self.steps = self.paint, self.teach, self.review, self.measure
        self.tabs, self._pages = QTabBar(), QStackedWidget()
        for index, name in enumerate(STEPS):
            self.tabs.addTab(f"{index + 1} {name}")
            self._pages.addWidget(self.steps[index].widget)
        self.tabs.setStyleSheet(TABS_STYLE)
        self.tabs.setUsesScrollButtons(False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.tabs.currentChanged.connect(parts.acting(session, lambda at: session.go_to(STEPS[at])))

        self.status, self.offer = parts.Paragraph(lines=STATUS_LINES), RecoveryOffer(session)
        self.stop = parts.button(
            session, "Stop", "Stop the running work. Strokes stay.", session.stop
        )
        self.update_now = parts.button(session, "Update", "Segment now.", session.refresh)
        self.undo = parts.button(
            session,
            "Undo",
            "Undo the last stroke or edit (Ctrl+Z). Ctrl+Shift+Z redoes.",
            lambda: session.need_space().undo(),
        )
        self.project = ProjectMenu(session)
        self.outlines = parts.tick(
            session,
            "Outlines",
            "Show only the mask's outlines. Hold H to hide the mask.",
            lambda is_on: session.need_space().show_outlines(is_on),
        )
        self.lay_out(
            [self.tabs, self.status],
            self._pages,
            [
                self.offer.widget,
                self.bar,
                parts.row(
                    self.project.widget, self.undo, self.outlines, self.update_now, self.stop
                ),
            ],
        )

    def set_open(self, is_open: bool) -> None:
        self.session.set_open(is_open)
        if not is_open:
            self._bind_keys([])

    def _hide_mask(self, _: Layer) -> Iterator[None]:
        """napari goes on from the `yield` when the key is let go."""
        space = self.session.space
        hidden = [layer for layer in (space.own.values() if space else ()) if layer.opacity]
        opacities = [layer.opacity for layer in hidden]
        for layer in hidden:
            layer.opacity = 0
        yield
        for layer, opacity in zip(hidden, opacities, strict=True):
            layer.opacity = opacity

    def _bind_keys(self, layers: list[Layer]) -> None:
        if layers == self._keyed:
            return
        actions = {tool.key: tool.act for tool in TOOLS.values()} | {"A": accept}
        keys: dict[str, Callable[[Layer], object]] = {"H": self._hide_mask}
        for key, action in actions.items():
            keys[key] = parts.acting(
                self.session, partial(lambda act, _: act(self.session), action)
            )
        for key, slot in keys.items():
            for layer in self._keyed:
                layer.bind_key(key, None, overwrite=True)
            for layer in layers:
                layer.bind_key(key, slot, overwrite=True)
        self._keyed = layers

    def refresh(self) -> None:
        session, space, pointer = self.session, self.session.space, self.session.tools.pointer
        layers = [*space.own.values(), *space.source.layers, space.start] if space else []
        layers.append(pointer and pointer.layer)
        self._bind_keys([layer for layer in layers if layer is not None])
        self.status.say(status.status(session))
        is_problem = session.problem or session.images.refusal
        parts.restyle(self.status, f"color: {PROBLEM_COLOR}" if is_problem else "")
        self.show_progress(progress := status.progress(session))
        parts.show(self.update_now, progress is None)
        parts.show(self.stop, progress is not None)
        self.undo.enabled = self.update_now.enabled = self.outlines.enabled = space is not None
        parts.set_quietly(self.outlines, bool(space and space.segmentation.contour))
        self.offer.refresh()
        at = STEPS.index(session.step)
        self.tabs.setCurrentIndex(at)
        self._pages.setCurrentIndex(at)
        if session.step != MEASURE:
            self.measure.leave()
        self.steps[at].refresh()
