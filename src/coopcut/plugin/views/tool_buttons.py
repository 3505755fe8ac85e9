"""The brushes and tools, as keys and as buttons. The button of the one in hand is filled."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from magicgui import widgets

from coopcut.plugin.state.actions import painting
from coopcut.plugin.state.loop.object_tools import ADD, CUT, DELETE, HINTS, MERGE, RECLASS, TRACE
from coopcut.plugin.state.session import Session
from coopcut.plugin.views import parts

ACTIVE_COLOR = "#ffd60a"


class Tool(NamedTuple):
    text: str
    key: str
    tooltip: str
    act: Callable[[Session], None]


def _object_tool(tool: str, key: str) -> Tool:
    return Tool(tool.title(), key, HINTS[tool], partial(painting.toggle_tool, tool=tool))


TOOLS = {
    "object": Tool(
        "Object",
        "O",
        "Paint on the object. [ and ] size the brush; E erases.",
        painting.paint_object,
    ),
    "background": Tool(
        "Background", "B", "Paint on what is not the object.", painting.paint_background
    ),
    "new": Tool(
        "New label",
        "N",
        "Paint another class, or another object, in a new colour.",
        painting.paint_new_object,
    ),
    "keep": Tool(
        "Keep and next",
        "K",
        "Move the mask into the objects layer, and clear its strokes.",
        painting.keep_and_next,
    ),
    "lock": Tool(
        "Lock",
        "L",
        "Keep this mask. A stroke then changes only the error that it touches, and no setting or "
        "model changes anything. Unlock lets all strokes teach the whole image again.",
        painting.toggle_lock,
    ),
    TRACE: _object_tool(TRACE, "T"),
    DELETE: _object_tool(DELETE, "D"),
    MERGE: _object_tool(MERGE, "M"),
    CUT: _object_tool(CUT, "X"),
    ADD: _object_tool(ADD, "I"),
    RECLASS: _object_tool(RECLASS, "C"),
}


class ToolButtons(dict[str, widgets.PushButton]):
    def __init__(self, session: Session, *names: str) -> None:
        self._session = session
        for name in names:
            text, key, tooltip, act = TOOLS[name]
            self[name] = parts.button(session, f"{text} ({key})", tooltip, partial(act, session))

    def row(self, *names: str) -> widgets.Container:
        return parts.row(*(self[name] for name in names))

    def refresh(self) -> None:
        session, space = self._session, self._session.space
        is_locked = space is not None and session.frame in space.work.locked
        fills = {"lock": ACTIVE_COLOR} if is_locked else {}
        if tool := session.tools.tool:
            fills[tool] = ACTIVE_COLOR
        elif space is not None and (label := space.scribbles.selected_label):
            brush = "background" if label == session.settings.background else "object"
            fills[brush] = space.colors[(label - 1) % len(space.colors)]
        for name, button in self.items():
            button.enabled = space is not None or name in HINTS
            style = f"QPushButton {{ background: {fills.get(name)}; color: black }}"
            parts.restyle(button, style if name in fills else "")
        if "lock" in self:
            self["lock"].text = "Unlock (L)" if is_locked else "Lock (L)"
