"""The report's plots: the main measures by subfolder, with a dot for each image."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import TypedDict

import numpy as np

from coopcut.measure.leading import are_thin, main_columns
from coopcut.measure.spreadsheet import Table
from coopcut.measure.totals import Summary

MAX_PLOTS, MAX_DOTS = 8, 300
OF_THIN_IMAGES = ("skeleton_length", "length_density", "coverage", "mean_diameter", "branch_points")
# The power of the unit of length in each measure.
POWERS = {"area": "²", "volume": "³", "skeleton_length": "", "mean_diameter": "", "thickness": ""}


@dataclass(frozen=True)
class Group:
    """One subfolder. Each dot is an image's name, its value, and its place from 0 to 1."""

    name: str
    count: int
    median: tuple[float, float]
    dots: list[tuple[str, float, float]]


@dataclass(frozen=True)
class Plot:
    title: str
    ticks: list[tuple[float, float]]
    groups: list[Group]


class Plottable(TypedDict):
    """An image's (column, is_median, class) that suit a plot, and each class's medians."""

    suited: list[tuple[str, bool, str]]
    medians: dict[str, dict[str, float]]


def plottable(summary: Summary, objects: Table) -> Plottable:
    """Return all that the plots need of an image's objects. The class "" is all of them."""
    classes = summary["classes"].split("; ") if "classes" in summary else []
    medians = {name: _medians(_of_class(objects, name)) for name in ["", *classes]}
    return {"suited": list(_suited(summary, objects, classes or [""])), "medians": medians}


def plan_plots(images: Sequence[tuple[Summary, Plottable]]) -> list[Plot]:
    """Return the plots of the measures that suit most images."""
    votes = Counter(
        _Measure(*suited, summary["unit"], "volume" in summary)
        for summary, objects in images
        for suited in objects["suited"]
    )
    common = dict(votes.most_common(MAX_PLOTS))
    values: dict[_Measure, dict[str, float]] = {
        measure: {} for measure in votes if 2 * common.get(measure, 0) >= max(votes.values())
    }
    for summary, objects in images:
        for measure, by_image in values.items():
            if np.isfinite(value := measure.value(summary, objects)):
                by_image[summary["image"]] = value
    return [_plot(measure.title, by_image) for measure, by_image in values.items() if by_image]


@dataclass(frozen=True)
class _Measure:
    """A column of the summary, or the median of one of the objects', for one class or all."""

    column: str
    is_median: bool
    of_class: str
    unit: str
    is_3d: bool

    def value(self, summary: Summary, objects: Plottable) -> float:
        if (summary["unit"], "volume" in summary) != (self.unit, self.is_3d):
            return math.nan
        if self.is_median:
            return objects["medians"].get(self.of_class, {}).get(self.column, math.nan)
        total = summary.get(f"{self.column}_{self.of_class}" if self.of_class else self.column)
        return math.nan if total is None else total

    @property
    def title(self) -> str:
        title = "median " * self.is_median + self.column.replace("g_ratio", "g-ratio")
        title = title[0].upper() + title[1:].replace("_", " ")
        title += f", {self.of_class}" if self.of_class else ""
        if self.column == "length_density":
            return f"{title} ({self.unit} per {self.unit}{'³' if self.is_3d else '²'})"
        powers = [power for start, power in POWERS.items() if self.column.startswith(start)]
        return f"{title} ({self.unit}{powers[0]})" if powers else title


def _medians(objects: Table) -> dict[str, float]:
    texts = ("image", "unit", "class", "per")
    columns = {name: np.asarray(objects[name], float) for name in objects if name not in texts}
    return {
        name: float(np.nanmedian(values))
        for name, values in columns.items()
        if np.isfinite(values).any()
    }


def _suited(
    summary: Summary, objects: Table, classes: list[str]
) -> Iterator[tuple[str, bool, str]]:
    for name in classes:
        own = _of_class(objects, name)
        if are_thin(own) and "per" not in summary:
            wanted = [(column, False) for column in OF_THIN_IMAGES]
        elif name and len(own["label"]) == 1:  # One row holds the whole class.
            wanted = [("coverage", False), ("objects", False)]
        else:
            wanted = [("objects", False), *((column, True) for column in main_columns(own))]
        for column, is_median in wanted[: max(2, MAX_PLOTS // len(classes))]:
            yield column, is_median, name


def _of_class(objects: Table, name: str) -> Table:
    if not name:
        return objects
    is_own = np.asarray(objects.get("class", [""] * len(objects["label"])), object) == name
    return {column: np.asarray(values)[is_own] for column, values in objects.items()}


def _plot(title: str, by_image: dict[str, float]) -> Plot:
    top = max(by_image.values())
    low = min(0, *by_image.values())
    # Steps of 1, 2 or 5 times a power of ten give at most five intervals.
    power = 10 ** math.floor(math.log10((top - low or 1) / 5))
    step = next(
        power * multiple for multiple in (1, 2, 5, 10, 20) if 5 * power * multiple >= top - low
    )
    ticks = np.arange(math.floor(low / step), max(math.ceil(top / step), 1) + 1) * step

    def placed(value: float) -> tuple[float, float]:
        return float(value), float((value - ticks[0]) / (ticks[-1] - ticks[0]))

    by_folder: dict[str, list[tuple[str, float]]] = defaultdict(list)
    for image, value in sorted(by_image.items()):
        by_folder[PurePosixPath(image).parent.as_posix()].append((image, value))
    groups = [
        Group(
            name if name != "." else "all images" if len(by_folder) == 1 else "top folder",
            len(images),
            placed(np.median([value for _, value in images]).item()),
            [(image, *placed(value)) for image, value in images[:: len(images) // MAX_DOTS + 1]],
        )
        for name, images in by_folder.items()
    ]
    return Plot(title, [placed(tick) for tick in ticks], groups)
