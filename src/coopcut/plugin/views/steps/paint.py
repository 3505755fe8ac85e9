"""The first step: strokes on an image, and the settings that shape its mask."""

from functools import partial

from coopcut.plugin.state.actions import painting
from coopcut.plugin.state.jobs.explanations import EXPLANATIONS
from coopcut.plugin.state.session import Session
from coopcut.plugin.views import parts
from coopcut.plugin.views.file_panels import RecipePanel
from coopcut.plugin.views.image_panel import ImagePanel, PixelSize, StartPanel
from coopcut.plugin.views.settings_form import ADVANCED, PAINTING, SHAPING, SettingsForm
from coopcut.plugin.views.tool_buttons import ToolButtons


class PaintStep:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.tools = ToolButtons(session, "object", "background", "new", "lock", "keep")
        self.picture, self.start = ImagePanel(session), StartPanel(session)
        self.spacing, self.recipe = PixelSize(session), RecipePanel(session)
        self.main, self.shaping, self.advanced = (
            SettingsForm(session, names) for names in (PAINTING, SHAPING, ADVANCED)
        )
        self.carry = parts.button(
            session,
            "Carry through all frames",
            "Segment every frame. The painted and corrected ones teach the others.",
            partial(painting.carry, session),
        )
        self.clear = parts.button(
            session,
            "Clear",
            "Clear this frame's strokes and lock. Undo reverses it.",
            partial(painting.clear, session),
        )
        tick, tooltip = partial(parts.tick, session), "Segment after each stroke, with no Update."
        self.live = tick("Live update", tooltip, partial(setattr, session.live, "is_on"))
        self.advanced.widget.insert(0, self.live)
        self.explain = {
            name: tick(layer.title, layer.tooltip, partial(session.live.explain, name))
            for name, layer in EXPLANATIONS.items()
        }
        fold = partial(parts.Fold, session)
        self._recipe = fold(
            "Command line and Python", "Get this mask without napari.", self.recipe.widget
        )
        self.more = fold(
            "More",
            "Other ways to begin, and settings that seldom need changing.",
            parts.row(self.tools["keep"], self.clear),
            parts.stack(self.spacing, labels=True),
            self.shaping.widget,
            fold(
                "Start from a box or layer",
                "Begin with a box, a mask or other strokes.",
                self.start.widget,
            ),
            fold("Advanced", "The method's own settings.", self.advanced.widget),
            fold(
                "Explain the mask",
                "Layers that show why the mask is as it is.",
                *self.explain.values(),
            ),
            self._recipe,
        )
        self.widget = parts.page(
            self.tools.row("object", "background"),
            self.tools.row("new", "lock"),
            self.picture.widget,
            self.carry,
            self.main.widget,
            self.more,
        )

    def refresh(self) -> None:
        session = self._session
        parts.show(self.carry, session.space is not None and session.space.source.frames > 1)
        for part in (self.tools, self.picture, self.main):
            part.refresh()
        if self.more.is_open:
            parts.set_quietly(self.live, session.live.is_on)
            for name, box in self.explain.items():
                parts.set_quietly(box, name in session.live.explained)
            for rare in (self.spacing, self.shaping, self.start, self.advanced):
                rare.refresh()
            if self._recipe.is_open:
                self.recipe.refresh()
