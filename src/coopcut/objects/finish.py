"""From the cut's labels to the user's objects: fill, split, drop and number.

Whole images and tiles both finish here. Each only says how its pixels are reached, as a `Mask`.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import prod
from typing import Generic, Protocol, Self, TypeVar

import numpy as np

from coopcut._numerics.grid import Grid, Window
from coopcut._shared.label_values import starts_run
from coopcut._shared.wording import counted
from coopcut.inputs.prompts import Prompts
from coopcut.inputs.seeds import BACKGROUND
from coopcut.measure.border import border_axes
from coopcut.measure.splitting.specks import are_crumbs, are_specks
from coopcut.objects.finished import Finished
from coopcut.settings import Settings

AnyMask = TypeVar("AnyMask", bound="Mask")


@dataclass(frozen=True, eq=False)
class Parts(Generic[AnyMask]):
    """A mask's pieces or objects. Each array has a row for each, after one for the background.

    Attributes
    ----------
    pixels, labels
        Each part's size, and its value in the mask.
    is_stroked, is_clear
        Whether an object's stroke lies on it, and whether any networks see it clearly.
    touches : (part, axis) booleans
        Whether it reaches an end of each of the grid's three axes.
    painted
        Gives the mask in which each part has its value in a table.
    """

    pixels: np.ndarray
    labels: np.ndarray
    is_stroked: np.ndarray
    is_clear: np.ndarray | None
    touches: np.ndarray
    painted: Callable[[np.ndarray], AnyMask]

    @classmethod
    def of(
        cls, facts: np.ndarray, has_networks: bool, painted: Callable[[np.ndarray], AnyMask]
    ) -> Self:
        """Take the rows of `describe_parts`."""
        is_clear = facts[:, 3] > 0 if has_networks else None
        return cls(facts[:, 0], facts[:, 1], facts[:, 2] > 0, is_clear, facts[:, 4:] > 0, painted)


def describe_parts(
    numbers: np.ndarray,
    labels: np.ndarray,
    seeds: np.ndarray,
    levels: np.ndarray | None,
    window: Window,
    grid: Grid,
) -> np.ndarray:
    """Return a row for each number in a window of the grid, with the fields of `Parts` in order.

    Where a part lies in several windows, its size is their sum and the rest is their greatest.
    """
    pixels = np.bincount(numbers.reshape(-1))
    facts = np.zeros((len(pixels), 7), np.int64)
    firsts = np.flatnonzero(starts_run(numbers.reshape(-1)))
    facts[:, 0], facts[numbers.take(firsts), 1] = pixels, labels.take(firsts)
    facts[numbers[seeds > BACKGROUND], 2] = 1
    if levels is not None:
        facts[:, 3] = np.bincount(numbers[levels[-1] > 0], minlength=len(pixels)) > 0
    for axis, (span, side) in enumerate(zip(window, grid.shape, strict=True)):
        ends = [0] * (span.start == 0) + [-1] * (span.stop == side)
        facts[numbers.take(ends, axis), 4 + axis] = side > 1
    return facts


class Mask(Protocol):
    def filled(self) -> Self:
        """Return the mask with what one label encloses filled, but for background strokes."""

    def pieces(self) -> Parts[Self]:
        """Return the connected pieces of each label."""

    def split(self, level: float) -> Parts[Self]:
        """Return the objects within each label, touching ones apart."""


def finish(mask: AnyMask, grid: Grid, prompts: Prompts, settings: Settings) -> Finished[AnyMask]:
    """Change a mask of the prompts' labels as the settings ask."""
    plain, are_instances = Finished.of(mask, prompts), prompts.meaning.are_instances
    classes, notes = plain.classes, list[str]()
    if settings.fill_holes:  # First, since a hole would be taken for a gap between objects.
        mask = mask.filled()
    # With a dab on each object and nothing else sought, a loose piece belongs to the nearest.
    if settings.split and not (are_instances and settings.find == "scribbled"):
        last_dab = max(prompts.labels) if are_instances else 0
        parts = _split(mask, last_dab, settings.split_level)
        is_new = parts.labels > last_dab
        numbers = np.where(is_new, last_dab + np.cumsum(is_new), parts.labels)
        is_kept, notes = _kept(parts, numbers, is_new, grid, settings)
        numbers = np.where(is_new, last_dab + np.cumsum(is_new & is_kept), numbers) * is_kept
        if classes:
            of_label = zip(numbers[is_kept].tolist(), parts.labels[is_kept].tolist(), strict=True)
            classes = replace(classes, of_label=dict(of_label))
        mask = parts.painted(_narrow(numbers))
    elif settings.min_size or settings.drop_border:
        parts = mask.pieces()
        numbers = np.arange(len(parts.labels))
        is_kept, notes = _kept(parts, numbers, np.zeros(len(numbers), bool), grid, settings)
        mask = parts.painted(_narrow(parts.labels * is_kept))
    return Finished(mask, classes, (*plain.notes, *notes))


def _split(mask: AnyMask, last_dab: int, level: float) -> Parts[AnyMask]:
    """Split a mask. Where labels are dabs, the pieces with none first get a label above them."""
    if last_dab:
        pieces = mask.pieces()
        labels = np.where(pieces.is_stroked, pieces.labels, last_dab + 1) * (pieces.labels > 0)
        mask = pieces.painted(_narrow(labels))
    return mask.split(level)


def _kept(
    parts: Parts, objects: np.ndarray, may_be_speck: np.ndarray, grid: Grid, settings: Settings
) -> tuple[np.ndarray, list[str]]:
    """Return which parts stay, given the object that each belongs to, and a count of the rest."""
    pixels, is_kept, notes = np.bincount(objects, parts.pixels)[objects], objects > 0, []

    def drop(goes: np.ndarray, noun: str, reason: str) -> None:
        if count := np.unique(objects[goes & is_kept]).size:
            notes.append(f"Dropped {counted(count, noun)}{reason}.")
        is_kept[goes] = False

    if settings.min_size is None:
        drop(_specks(parts, may_be_speck), "speck", ". To keep all, give --min-size 0")
    else:
        sizes = pixels * prod(grid.spacing[-grid.ndim :])
        drop(sizes < settings.min_size, "object", " under the smallest size")
    if settings.drop_border:
        axes = border_axes(parts.touches[is_kept], parts.pixels[is_kept], grid.shape)
        drop(np.isin(objects, objects[parts.touches @ axes]), "object", " at the edge")
    return is_kept, notes


def _specks(parts: Parts, may_be_speck: np.ndarray) -> np.ndarray:
    """Return the specks of each class. What the image's edge cuts off may be any size."""
    is_speck = np.zeros_like(may_be_speck)
    for label in np.unique(parts.labels[may_be_speck]):
        own = may_be_speck & (parts.labels == label)
        if parts.is_clear is None:
            is_speck[own] = are_crumbs(parts.pixels[own])
        else:
            is_speck[own] = (
                are_specks(parts.pixels[own], parts.is_stroked[own]) & ~parts.is_clear[own]
            )
    return is_speck & ~parts.is_stroked & ~parts.touches.any(axis=1)


def _narrow(table: np.ndarray) -> np.ndarray:
    return table.astype(np.min_scalar_type(table.max()))
