"""One undo history across several layers, so that one step can change them all."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

from napari.layers import Labels

MOST_STEPS = 100  # as many as napari keeps


@dataclass(frozen=True)
class Step:
    undo: Callable[[], object]
    redo: Callable[[], object]

    @classmethod
    def of(cls, *steps: Self) -> Self:
        def undo() -> None:
            for step in reversed(steps):
                step.undo()

        def redo() -> None:
            for step in steps:
                step.redo()

        return cls(undo, redo)


class History:
    """Orders napari's own paint steps among ours. Undo on any layer that it serves goes here."""

    def __init__(self, before: Callable[[], None], after: Callable[[], None]) -> None:
        self._before, self._after = before, after
        # Each of the user's steps, and then what came of it.
        self._done: deque[list[Step]] = deque(maxlen=MOST_STEPS)
        self._undone: list[Step] = []

    def serve(self, layer: Labels) -> None:
        # napari has no undo event, and its keys call these methods.
        layer.undo, layer.redo = self.undo, self.redo

    def release(self, layer: Labels) -> None:
        del layer.undo, layer.redo

    def add(self, *steps: Step) -> None:
        """Record changes that have been made, as one step."""
        self._done.append([Step.of(*steps)])
        self._undone.clear()
        self._after()

    def amend(self, step: Step) -> None:
        """Record a change that came of the newest step. Undo reverses both; redo leaves it."""
        if self._done:
            self._done[-1].append(step)

    def add_paint(self, layer: Labels) -> None:
        self.add(_paint_step(layer))

    def inherit(self, layer: Labels) -> None:
        """Start afresh, with whatever napari can still undo on this layer."""
        self.clear()
        self._done.extend([_paint_step(layer)] for _ in range(MOST_STEPS))

    def clear(self) -> None:
        self._done.clear()
        self._undone.clear()

    def undo(self) -> None:
        self._before()
        if self._done:
            steps = self._done.pop()
            self._undone.append(steps[0])
            Step.of(*steps).undo()
            self._after()

    def redo(self) -> None:
        self._before()
        if self._undone:
            self._done.append([self._undone.pop()])
            self._done[-1][0].redo()
            self._after()


def _paint_step(layer: Labels) -> Step:
    return Step(partial(Labels.undo, layer), partial(Labels.redo, layer))
