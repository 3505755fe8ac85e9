"""Giving an object one number in all frames of a time series."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import count

import networkx as nx
import numpy as np
from laptrack import LapTrack
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from coopcut.inputs.prompts import whole_numbers
from coopcut.measure.classes import Classes
from coopcut.measure.neighbors import pixel_size

MAX_MISSED_FRAMES = 2
MAX_DAUGHTER_SHARE = 0.75  # Of her mother's size. An object that keeps more has not divided.

Sighting = tuple[int, int]  # A frame, and an object's place among that frame's numbers.


@dataclass(frozen=True, eq=False)
class Tracks:
    """A time series in which each object has one number.

    Attributes
    ----------
    labels : (time, [planes,] rows, columns) unsigned integers
    classes
        The class of each number, where there are several.
    mothers
        For each daughter's number, that of the object which divided.
    """

    labels: np.ndarray
    classes: Classes | None
    mothers: dict[int, int]


def track_objects(
    labels: ArrayLike,
    classes: Sequence[Classes | None] | None = None,
    *,
    spacing: Sequence[float] | None = None,
    keep: Mapping[int, Collection[int]] | None = None,
) -> Tracks:
    """Renumber the objects of each frame, so that each keeps its number and a daughter gets one.

    Parameters
    ----------
    labels : (time, [planes,] rows, columns) integers
        Each frame's objects, numbered in any way.
    classes
        Each frame's classes. An object never changes its class, and takes it from another frame
        where its own has none.
    spacing
        The size of a pixel along each axis of a frame.
    keep
        For some frames, the numbers that stay as they are and spread along their tracks. By default
        those of the first frame. Other objects get higher numbers.

    Returns
    -------
    Tracks

    Notes
    -----
    LapTrack links objects by their centroids and diameters, with the method of Jaqaman and others
    (2008). From one frame to the next an object may move by one and a half diameters, or by the
    usual distance between neighbours if that is more. It may be missing for two frames.

    Examples
    --------
    >>> track_objects([[[1, 1, 0, 0, 0, 2, 2, 0]], [[0, 2, 2, 0, 0, 0, 1, 1]]]).labels[1]
    array([[0, 1, 1, 0, 0, 0, 2, 2]], dtype=uint8)
    """
    labels = whole_numbers("labels", labels)
    steps = pixel_size(labels.shape[1:], spacing)
    frames = [
        _Frame.of(frame, own, steps)
        for frame, own in zip(labels, classes or [None] * len(labels), strict=True)
    ]
    links = _link(frames)
    births = _end_tracks_at_divisions(links, frames)
    number_of = _number_tracks(
        links, frames, {0: frames[0].numbers.tolist()} if keep is None else keep
    )

    tracked = np.zeros(labels.shape, np.min_scalar_type(max(number_of.values(), default=0)))
    for time, frame in enumerate(frames):
        table = np.array([0, *(number_of[time, place] for place in range(len(frame.numbers)))])
        tracked[time] = table[np.searchsorted(np.append(0, frame.numbers), labels[time])]
    seen = ((number, frames[time].classes[place]) for (time, place), number in number_of.items())
    of_label = {number: value for number, value in seen if value}
    known = next(filter(None, classes or ()), None)
    mothers = {number_of[daughter]: number_of[mother] for mother, daughter in births}
    return Tracks(tracked, known and Classes(of_label, known.names), mothers)


@dataclass(frozen=True, eq=False)
class _Frame:
    """The objects of one frame. Centroids are (object, axis), in the spacing's unit."""

    numbers: np.ndarray
    classes: list[int]
    sizes: np.ndarray
    centroids: np.ndarray
    diameters: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray, classes: Classes | None, steps: np.ndarray) -> "_Frame":
        places = np.nonzero(labels)
        numbers, which, sizes = np.unique(labels[places], return_inverse=True, return_counts=True)
        centroids = np.transpose([np.bincount(which, along) / sizes for along in places]) * steps
        values = classes.values_of(numbers) if classes else [0] * len(numbers)
        return cls(numbers, values, sizes, centroids, (sizes * steps.prod()) ** (1 / len(steps)))


def _link(frames: list[_Frame]) -> nx.DiGraph:
    """Return the links from each sighting to the next, or to two where an object may divide."""
    seen = [frame for frame in frames if len(frame.numbers)]
    if not seen:
        return nx.DiGraph()
    gaps = [KDTree(frame.centroids).query(frame.centroids, [2])[0][:, 0] for frame in seen]
    diameter = np.median(np.concatenate([frame.diameters for frame in seen]))
    farthest = np.linalg.norm(np.ptp(np.concatenate([frame.centroids for frame in seen]), axis=0))
    reach = max(1.5 * diameter, min(np.median(np.concatenate(gaps)), farthest + diameter))
    has_classes = all(all(frame.classes) for frame in seen)
    # In units of the reach, so that a link costs under 1, and classes lie further apart than that.
    features = [
        np.column_stack(
            [frame.centroids / reach, frame.diameters / reach] + [frame.classes] * has_classes
        )
        for frame in frames
    ]
    tracker = LapTrack(  # type: ignore[call-arg]
        cutoff=1,
        track_start_cost=0.5,
        track_end_cost=0.5,
        gap_closing_cutoff=1,
        gap_closing_max_frame_count=MAX_MISSED_FRAMES + 1,
        splitting_cutoff=1,
        segment_start_cost=1,
        segment_end_cost=1,
        no_splitting_cost=0.001,
        no_merging_cost=0.001,
    )
    return tracker.predict(features)


def _end_tracks_at_divisions(
    links: nx.DiGraph, frames: list[_Frame]
) -> list[tuple[Sighting, Sighting]]:
    """Leave each sighting one link onward at most, and return each mother with each daughter.

    In a division both parts are clearly smaller than their mother, and neither vanishes at once.
    Otherwise the larger goes on as the same object, and the other is a newcomer.
    """

    def size(sighting: Sighting) -> int:
        return int(frames[sighting[0]].sizes[sighting[1]])

    births = []
    for mother in [sighting for sighting in links if links.out_degree(sighting) > 1]:
        parts = sorted(links.successors(mother), key=lambda part: abs(size(part) - size(mother)))
        are_small = max(map(size, parts)) <= MAX_DAUGHTER_SHARE * size(mother)
        last = all(links.out_degree(part) or part[0] == len(frames) - 1 for part in parts)
        ended = [(mother, part) for part in (parts if are_small and last else parts[1:])]
        links.remove_edges_from(ended)
        births += ended if are_small and last else []
    return births


def _number_tracks(
    links: nx.DiGraph, frames: list[_Frame], keep: Mapping[int, Collection[int]]
) -> dict[Sighting, int]:
    """Give each sighting the number kept nearest in time on its track, or else its track's own."""
    kept = {
        (time, place): int(frames[time].numbers[place])
        for time, numbers in keep.items()
        for place in np.flatnonzero(np.isin(frames[time].numbers, list(numbers))).tolist()
    }
    tracks, claims = sorted(map(sorted, nx.weakly_connected_components(links))), []
    for track in tracks:
        anchors = [sighting for sighting in track if sighting in kept]
        for time, place in track if anchors else ():
            away, anchor = min((abs(anchor[0] - time), anchor) for anchor in anchors)
            claims.append((away, time, place, kept[anchor]))
    # Where two tracks claim one number in a frame, the nearer to its own anchor has it.
    holders = {(time, number): place for _, time, place, number in sorted(claims, reverse=True)}
    number_of = {(time, place): number for (time, number), place in holders.items()}
    new = count(max(kept.values(), default=0) + 1)
    for track in tracks:
        if unnumbered := [sighting for sighting in track if sighting not in number_of]:
            number_of |= dict.fromkeys(unnumbered, next(new))
    return number_of
