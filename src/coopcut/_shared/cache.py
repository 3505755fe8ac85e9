"""The last result of each step of a computation."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Value = TypeVar("Value")


class Cache:
    """Calls a function again only when its positional arguments have changed."""

    def __init__(self) -> None:
        self._entries: dict[Callable[..., Any], tuple[tuple[Any, ...], Any]] = {}

    def call(self, function: Callable[..., Value], *inputs: Any, **others: Any) -> Value:
        """Return `function(*inputs, **others)`. The result must not depend on `others`."""
        if function in self._entries and not all(map(_equal, inputs, self._entries[function][0])):
            self._forget(function)
        if function not in self._entries:
            self._entries[function] = inputs, function(*inputs, **others)
        return self._entries[function][1]

    def without(self, function: Callable[..., Any]) -> "Cache":
        """Return a cache that starts with these results, but for that of one function."""
        twin = Cache()
        twin._entries = {key: entry for key, entry in self._entries.items() if key is not function}
        return twin

    def _forget(self, function: Callable[..., Any]) -> None:
        """Free a result, and those made from it, before their successors take memory."""
        _, stale = self._entries.pop(function)
        for other, (inputs, _) in list(self._entries.items()):
            if other in self._entries and any(value is stale for value in inputs):
                self._forget(other)


def _equal(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.array_equal(first, second)
    return bool(first == second)
