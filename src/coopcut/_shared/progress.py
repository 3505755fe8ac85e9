"""Progress reports and cancellation for long work."""

from collections.abc import Callable

from coopcut._shared.errors import Cancelled


class Monitor:
    """Receives progress from long work, and lets any thread stop it.

    Parameters
    ----------
    on_progress
        Called on the working thread with a step's name and the fraction of the work done.
    """

    def __init__(self, on_progress: Callable[[str, float], None] | None = None) -> None:
        self._on_progress = on_progress
        self.cancelled = False

    def cancel(self) -> None:
        """Make the work raise `Cancelled` at its next check."""
        self.cancelled = True

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def part(self, start: float, stop: float, name: str = "") -> "Monitor":
        """Return a monitor for the work between these fractions. It stops when this one does.

        With a `name`, all its steps are reported under that name.

        Parameters
        ----------
        start, stop
            From 0 to 1.
        name

        Returns
        -------
        Monitor
        """
        part = Monitor(lambda step, done: self.report(name or step, start + done * (stop - start)))
        part.check = self.check  # type: ignore[method-assign]
        return part

    def report(self, step: str, fraction: float) -> None:
        """Pass progress on, or raise `Cancelled` if the work has been stopped.

        Parameters
        ----------
        step
            What is being done, in users' words.
        fraction
            Of the whole work, from 0 to 1.
        """
        self.check()
        if self._on_progress is not None:
            self._on_progress(step, fraction)
