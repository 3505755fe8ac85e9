"""The Colour widget."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from magicgui import widgets
from napari.components import ViewerModel
from napari.layers import Labels

from coopcut._shared.errors import InputError
from coopcut.plugin.state.actions import color
from coopcut.plugin.state.actions.color import ColorResult
from coopcut.plugin.views import parts
from coopcut.plugin.views.color_views import PatchTable, Pictures
from coopcut.plugin.views.docked import Docked

MAPS = "Exact map (*.colormap);;Lookup table (*.cube)"
TABLE_HEIGHT = 200


class ColorWidget(Docked):
    """Correct an image's colours or its shading, and see what changed."""

    def __init__(self, napari_viewer: ViewerModel) -> None:
        super().__init__(napari_viewer)
        self.state = state = color.ColorState(self.session)
        self._shown: ColorResult | None = None
        choice = partial(parts.Choice, self.session)
        self.image = choice("Image", "The image to correct.")
        self.method = choice("Correct by", "What says how the image should look.")
        self.chart = choice("Chart", "Where the patches' true colours come from.")
        self.reference = choice("Reference", "The image whose colours to match.")
        self.strokes = choice(
            "Strokes", "Optional. 1 is background, and 2 and up are objects, which are kept."
        )
        charts = [*color.CHART_TITLES, color.VALUES, color.PHOTO]
        self.method.offer([(name, name) for name in color.METHODS], color.CHART)
        self.chart.offer([(name, name) for name in charts], charts[0])
        self.file = widgets.FileEdit(label="File", tooltip="The table or the map.")
        self.rows = widgets.SpinBox(label="Rows", value=4, min=2, max=50)
        self.columns = widgets.SpinBox(label="Columns", value=6, min=2, max=50)
        self.mark = self._button(
            "Mark its corners",
            "Click the chart's four outer corners.",
            lambda: state.mark_corners(self.image.chosen),
        )
        self.mark_reference = self._button(
            "Mark them in the reference",
            "Click the same chart's corners in the other photo.",
            lambda: state.mark_corners(self.reference.chosen),
        )
        self.run = self._button(
            "Correct", "Fit the correction, and show it.", lambda: state.start(self._request())
        )
        self.cancel = self._button("Cancel", "Stop fitting.", state.stop)
        self.save = self._button("Save the map…", "Write it as .colormap or .cube.", self._save)
        self.use = self._button(
            "Use in Segment",
            "Correct each image like this before it is segmented. The strokes stay.",
            state.use_in_segment,
        )
        self.status = parts.Paragraph()
        self.pictures, self.patches = Pictures(), PatchTable()
        self.patches.setMinimumHeight(TABLE_HEIGHT)
        self._result = parts.stack()
        for part in (self.pictures, self.patches):
            self._result.native.layout().addWidget(part)
        menus = self.image, self.method, self.chart, self.reference, self.strokes
        self.lay_out(
            [
                parts.stack(*menus, self.file, self.rows, self.columns, labels=True),
                self.mark,
                self.mark_reference,
                parts.row(self.run, self.bar, self.cancel),
            ],
            parts.page(self.status, parts.row(self.use, self.save), self._result),
        )

    def _button(self, text: str, tooltip: str, action: Callable[[], None]) -> widgets.PushButton:
        """Return a button whose refusals show in this widget's status, and not in Segment's."""

        def act() -> None:
            try:
                action()
            except (InputError, OSError) as error:
                self.state.fail(error)

        return parts.button(self.session, text, tooltip, act)

    def _request(self) -> color.ColorRequest:
        return color.ColorRequest(
            image=self.image.chosen,
            method=self.method.chosen,
            chart=self.chart.chosen,
            reference=self.reference.chosen,
            strokes=self.strokes.chosen,
            file=Path(str(self.file.value)),
            grid=(self.rows.value, self.columns.value),
        )

    def _save(self) -> None:
        if path := parts.ask_to_save(self.session, "Save the map", ".colormap", MAPS):
            self.state.save(path)

    def set_open(self, is_open: bool) -> None:
        if not is_open:
            self.state.runner.cancel()

    def refresh(self) -> None:
        self._offer_layers()
        self._show_controls()
        state, result = self.state, self.state.result
        self.show_progress(state.runner.progress if state.runner.is_busy else None)
        self.cancel.enabled = state.runner.is_busy
        self.status.value = state.status
        parts.show(self.use, result is not None)
        parts.show(self._result, result is not None)
        parts.show(self.save, result is not None and result.color_map is not None)
        if result is not None and result is not self._shown:
            self._shown = result
            self.pictures.show_result(result, state.contrast_limits)
            self.patches.setVisible(result.fit is not None)
            if result.fit is not None:
                self.patches.show_fit(result.fit)

    def _offer_layers(self) -> None:
        pictures, source = self.session.images.pictures, self.session.images.source
        usual = source.image if source else next(iter(pictures), None)
        for menu in (self.image, self.reference):
            menu.offer_layers(pictures, menu.chosen if menu.chosen in pictures else usual)
        labels = [layer for layer in self.session.viewer.layers if isinstance(layer, Labels)]
        chosen = self.strokes.chosen if self.strokes.chosen in labels else None
        self.strokes.offer_layers(labels, chosen, "none")

    def _show_controls(self) -> None:
        request = self._request()
        is_chart = request.method == color.CHART
        parts.show(self.chart, is_chart)
        parts.show(self.mark, is_chart)
        parts.show(self.reference, request.needs_reference)
        parts.show(self.strokes, request.method == color.SHADING)
        parts.show(self.file, request.needs_file)
        for side in (self.rows, self.columns):
            parts.show(side, is_chart and request.chart not in color.CHART_TITLES)
        parts.show(self.mark_reference, is_chart and request.needs_reference)
