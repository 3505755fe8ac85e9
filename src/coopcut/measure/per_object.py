"""A row for each object of one class, with the parts of the other classes that belong to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from coopcut.measure.belonging import Territories
from coopcut.measure.border import is_cut_off
from coopcut.measure.masks import Mask, find_class
from coopcut.measure.neighbors import changes
from coopcut.measure.numbered import Numbered, renumbering
from coopcut.measure.options import MeasureOptions
from coopcut.measure.regions import Channels, Columns, Regions, ratio, size_column
from coopcut.measure.skeleton.arbors import rooted, sholl_crossings
from coopcut.measure.skeleton.centerlines import join_skeletons
from coopcut.measure.skeleton.gaps import find_bridges
from coopcut.measure.spreadsheet import is_additive, stacked
from coopcut.measure.table import Measurements, measure_numbered

SHEATHED = 0.5  # A part that covers this share of an object's outline is a sheath.


@dataclass(frozen=True, eq=False)
class PerObject:
    """The tables, and for each other class its pixels that belong to no object."""

    measurements: Measurements
    sholl: Columns
    unassigned: dict[str, int]


def measure_per_object(
    masks: Sequence[Mask],
    spacing: np.ndarray,
    channels: Channels,
    region: np.ndarray | None,
    options: MeasureOptions,
) -> PerObject:
    """Measure one frame. The branches and the skeleton are those of the parts."""
    home, own_name = find_class(masks, str(options.per))
    each_piece = not home.is_numbered if options.each_piece is None else options.each_piece
    objects = Numbered.of(home.only(own_name), each_piece)
    objects = objects.with_names({"class": np.full(len(objects), own_name, object)})
    is_marked = np.any([mask.labels != 0 for mask in masks], axis=0)
    territories = Territories.of(objects.numbers, is_marked, spacing)

    others = {name: mask for mask in masks for name in mask.class_names if name != own_name}
    labels = {name: mask.only(name) for name, mask in others.items()}
    whole = [name for name, mask in others.items() if mask is not home and mask.is_numbered]
    bridges = {
        name: lines & ~is_marked
        for name in others
        if name not in whole
        and (lines := find_bridges(labels[name] != 0, territories.distances, spacing)).any()
    }
    if bridges:
        everything = np.any([is_marked, *bridges.values()], axis=0)
        territories = Territories.of(objects.numbers, everything, spacing)
    owners = {
        name: territories.assign(
            (labels[name] != 0) | bridges[name] if name in bridges else labels[name], name in whole
        )
        for name in others
    }
    unassigned = {name: int(np.count_nonzero(labels[name][owners[name] == 0])) for name in others}
    wholes = _with_parts(objects, owners, territories.distances <= territories.step)
    if options.drop_border:
        is_kept = ~is_cut_off(wholes, len(objects), region)
        objects, wholes = objects.select(is_kept), renumbering(is_kept)[wholes]
        owners = {name: renumbering(is_kept)[parts] for name, parts in owners.items()}

    measure = partial(
        measure_numbered,
        spacing=spacing,
        channels=channels,
        diameter_classes=options.diameter_classes,
        region=region,
    )
    found = measure(objects)
    table, branches, skeletons, profiles = dict(found.objects), [], [], []
    for name, bridged in owners.items():
        owner, spans = bridged * (labels[name] != 0), None
        parts = Numbered.of(owner)
        if name in bridges:  # A gap counts in a neurite's length, but not in its area.
            has_part = np.isin(1 + np.arange(len(objects)), parts.names["label"])
            spans = renumbering(has_part)[bridged - owner]
        if others[name].is_numbered:  # Objects that touch still count apart.
            parts = replace(parts, pieces=_count_labels(parts, labels[name]))
        with_roots = partial(rooted, distances=territories.distances, slack=territories.step)
        part = measure(parts, adjust=with_roots, bridges=spans)
        columns = _for_each_object(part.objects, len(objects))
        columns = _sheath(found.objects, objects.numbers, owner) | columns
        table |= {f"{column}_{name}": values for column, values in columns.items()}
        if others[name] is not home:
            outside = _outside(owner * (owner != objects.numbers), len(objects), spacing, channels)
            table |= {f"{column}_{name}_outside": values for column, values in outside.items()}

        branches.append(part.branches | _names(objects, part.branches["label"] - 1, name))
        labelled = objects.names["label"][part.skeleton.labels - 1]
        skeletons.append(replace(part.skeleton, labels=labelled))
        if options.sholl_step:
            centers = np.column_stack(
                [table[f"centroid_{axis}"] for axis in "zyx"[-len(spacing) :]]
            )
            crossings = sholl_crossings(part.skeleton, centers, options.sholl_step)
            rows, circles = np.indices(crossings.shape).reshape(2, -1)
            profile = {"radius": (circles + 1) * options.sholl_step, "crossings": crossings.ravel()}
            profiles.append(_names(objects, rows, name) | profile)

    measurements = Measurements(
        table,
        stacked([_names(objects, np.zeros(0, int), ""), *branches]) if owners else found.branches,
        join_skeletons(skeletons or [found.skeleton]),
        (wholes * is_marked).astype(found.rows.dtype),
    )
    return PerObject(measurements, stacked(profiles), unassigned)


def _with_parts(
    objects: Numbered, owners: dict[str, np.ndarray], is_beside: np.ndarray
) -> np.ndarray:
    """Return each object with the classes that adjoin it: a fibre, but no bare axon beyond it."""
    numbers = objects.numbers
    for parts in owners.values():
        adjoins = np.bincount(parts[is_beside], minlength=len(objects) + 1) > 0
        numbers = np.where(numbers != 0, numbers, parts * adjoins[parts])
    return numbers


def _names(objects: Numbered, rows: np.ndarray, part_class: str) -> Columns:
    """Return the columns that say whose parts some rows are of."""
    names = {name: column[rows] for name, column in objects.names.items()}
    return names | {"class": np.full(len(rows), part_class, object)}


def _count_labels(parts: Numbered, labels: np.ndarray) -> np.ndarray:
    inside, base = parts.numbers != 0, int(labels.max(initial=0)) + 1
    pairs = np.unique(parts.numbers[inside].astype(np.int64) * base + labels[inside].astype(int))
    return np.bincount(pairs // base, minlength=len(parts) + 1)[1:]


def _for_each_object(parts: Columns, count: int) -> Columns:
    """Spread rows whose label is their object's number. With no part, amounts are 0."""
    spread = {}
    for name, column in parts.items():
        is_amount = is_additive(name) or column.dtype == bool
        spread[name] = np.zeros(count, column.dtype) if is_amount else np.full(count, np.nan)
        spread[name][parts["label"] - 1] = column
    del spread["label"]
    return spread


def _sheath(own: Columns, numbers: np.ndarray, owners: np.ndarray) -> Columns:
    """Return the g-ratio and thickness of the parts that wrap their object, if any do.

    Both come from the discs of equal area, so g = √(object / (object + sheath)). In 3-D that holds
    for a fibre's cross-section.
    """
    count, size = len(own["label"]), size_column(own)
    inner, outer = np.pad(numbers, 1, constant_values=-1), np.pad(owners * (numbers == 0), 1)
    outline, covered = np.zeros((2, count + 1))
    for pair in changes(inner):
        for here, there in (pair, pair[::-1]):
            is_seen = (inner.flat[here] > 0) & (inner.flat[there] >= 0)  # Not at the image's edge.
            number, beside = inner.flat[here[is_seen]], outer.flat[there[is_seen]]
            outline += np.bincount(number, minlength=count + 1)
            covered += np.bincount(number, number == beside, count + 1)
    is_sheathed = (covered > SHEATHED * outline)[1:]
    if not is_sheathed.any():
        return {}
    # A mask of whole fibres, unlike one of myelin, overlaps the axons.
    pixels = np.bincount(outer.reshape(-1), minlength=count + 1)[1:]
    g_ratio = np.where(is_sheathed, np.sqrt(ratio(own["pixels"], own["pixels"] + pixels)), np.nan)
    diameter = own["mean_diameter"] if size == "volume" else 2 * np.sqrt(own[size] / np.pi)
    return {"g_ratio": g_ratio, "thickness": diameter * (1 / g_ratio - 1) / 2}


def _outside(owners: np.ndarray, count: int, spacing: np.ndarray, channels: Channels) -> Columns:
    """Measure what a part from another mask has beyond its object: a cell less its nucleus."""
    parts = Numbered.of(owners)
    regions = Regions(parts.numbers, len(parts), spacing)
    size = {"area" if owners.ndim == 2 else "volume": regions.pixels * spacing.prod()}
    means = {
        name: column
        for name, column in regions.intensities(channels).items()
        if name.startswith("mean_")
    }
    return _for_each_object(parts.names | size | means, count)
