"""Runs a session from Qt's event loop, and tells a widget when it has been closed."""

from collections.abc import Callable
from typing import Any

from napari.components import ViewerModel
from qtpy.QtCore import QEvent, QObject, Qt, QTimer, Signal
from qtpy.QtWidgets import QApplication, QWidget

from coopcut.plugin.state.jobs import compilation
from coopcut.plugin.state.session import Session

TICK_MILLISECONDS, SOON_MILLISECONDS = 100, 2


class _Driver(QObject):
    woken = Signal()

    def __init__(self, session: Session) -> None:
        application: Any = QApplication.instance()
        super().__init__(application)
        self._session = session
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._tick)
        self._timer.start(TICK_MILLISECONDS)
        # Queued, because a paint event comes before its pixels, and workers wake it too.
        self.woken.connect(self._tick_soon, Qt.ConnectionType.QueuedConnection)
        application.aboutToQuit.connect(self._quit)

    def wake(self) -> None:
        self.woken.emit()

    def _tick_soon(self) -> None:
        """Let input and drawing go first, so that their time does not add to the tick's."""
        if self._timer.interval() != SOON_MILLISECONDS:
            self._timer.start(SOON_MILLISECONDS)

    def _tick(self) -> None:
        self._timer.start(TICK_MILLISECONDS)
        if self._session.is_closed:
            self._timer.stop()
            self.deleteLater()
        else:
            self._session.tick()

    def _quit(self) -> None:
        self._session.recovery.flush()


def driven_session(viewer: ViewerModel) -> Session:
    """Return the viewer's session, running. It goes on when its widgets are closed."""
    session = Session.of(viewer)
    if not isinstance(getattr(session.wake, "__self__", None), _Driver):
        session.wake = _Driver(session).wake
        compilation.start()
    return session


class DockWatcher(QObject):
    """Calls back when a widget enters or leaves its dock, since napari sends no close event."""

    def __init__(self, widget: QWidget, on_docked: Callable[[bool], None]) -> None:
        super().__init__(widget)
        self._on_docked = on_docked
        widget.installEventFilter(self)

    def eventFilter(self, watched: Any, event: Any) -> bool:
        if event.type() == QEvent.Type.ParentChange:
            self._on_docked(watched.parent() is not None)
        return False
