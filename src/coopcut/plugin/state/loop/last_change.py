"""Shows for a moment what a stroke did to a locked mask."""

import time

import numpy as np

from coopcut.plugin.state.jobs.request import ADDED, REMOVED, Change
from coopcut.plugin.state.layers.overlays import Overlays
from coopcut.plugin.state.layers.workspace import Workspace

NAME = "last change"
SECONDS = 1.5
# For no change, ADDED and REMOVED. Given a dict, napari would stall to compile its lookup.
COLORS = ["transparent", "yellow", "cyan"]


class LastChange:
    """Its layer stays, hidden, so that the user can look again."""

    def __init__(self) -> None:
        self._overlays = Overlays()
        self._hide_at: float | None = None
        self._words: dict[tuple[Workspace, int], str] = {}

    def show(self, space: Workspace, frame: int, change: Change) -> None:
        style = {"colormap": COLORS, "opacity": 0.8}
        self._overlays.show(space, frame, NAME, change.kinds, change.window, **style)
        self._overlays.layers[NAME].visible = True
        self._hide_at = time.monotonic() + SECONDS
        counts = np.bincount(change.kinds.ravel(), minlength=3)
        verbs = {ADDED: "added", REMOVED: "removed"}
        done = " and ".join(
            f"{verb} {counts[kind]:,}" for kind, verb in verbs.items() if counts[kind]
        )
        self._words = {(space, space.work.revision): f"That {done} px."}

    def words(self, space: Workspace) -> str:
        """Return what the last edit changed, if that is known."""
        return self._words.get((space, space.work.revision), "")

    def tick(self) -> None:
        if self._hide_at is not None and time.monotonic() > self._hide_at:
            self._hide_at = None
            for layer in self._overlays.layers.values():
                layer.visible = False

    def clear(self) -> None:
        self._overlays.clear()
        self._words = {}
