"""Strokes as prompts for the network, and the best of its answers as log-odds."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy  # Its ndimage loads on first use.

from coopcut._numerics.elementary import sigmoid
from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.unary.appearance.base import spread_evenly
from coopcut.unary.overview import Overview, project
from coopcut.unary.sam import network

POINTS = 6
AGREEMENT, TEMPERATURE = 0.4, 0.04
SUREST = 12

_embeddings: WeakKeyDictionary[Overview, tuple[str, Any]] = WeakKeyDictionary()


def embedding_of(overview: Overview, name: str, monitor: Monitor) -> Any:
    """Encode an image, once for as long as its overview lives."""
    if overview.grid.ndim == 3:
        raise InputError(
            "SAM reads 2-D images, and this is a volume. Segment one slice, or choose another "
            "appearance model."
        )
    if overview not in _embeddings or _embeddings[overview][0] != name:
        monitor.report("Loading SAM", 0.1)
        loaded, colors = network.load_network(name), overview.colors[:, 0]
        if len(colors) != 3:
            grey = project(overview.axis, colors)
            low, high = np.quantile(grey, [0.002, 0.998])
            colors = np.array([(grey - low) / max(high - low, 1e-3)] * 3)
        monitor.report("SAM is reading the image", 0.15)
        _embeddings[overview] = name, loaded.embed(colors)
    return _embeddings[overview][1]


def far_apart(cells: np.ndarray, count: int) -> np.ndarray:
    """Return (row, column) shares of the sides: a central cell, then the farthest ones."""
    places = np.transpose(np.unravel_index(spread_evenly(np.flatnonzero(cells)), cells.shape))
    chosen = [np.square(places - places.mean(axis=0)).sum(axis=1).argmin()]
    gaps = np.full(len(places), np.inf)
    for _ in range(min(count, len(places)) - 1):
        gaps = np.minimum(gaps, np.square(places - places[chosen[-1]]).sum(axis=1))
        chosen.append(gaps.argmax())
    return (places[chosen] + 0.5) / cells.shape


def prompts(own: np.ndarray, rest: np.ndarray, first: np.ndarray) -> list[dict[int, np.ndarray]]:
    """Return several ways to ask, each as the points of each label. None is best on all images."""
    inside, outside = far_apart(own[0], POINTS), far_apart(rest[0], POINTS)
    pieces = scipy.ndimage.label((first[0] > 0) | own[0])[0]
    found = np.argwhere(np.isin(pieces, pieces[own[0]]))
    corners = np.array([found.min(axis=0), found.max(axis=0) + 1]) / pieces.shape
    box = {network.FIRST_CORNER: corners[:1], network.LAST_CORNER: corners[1:]}
    return [
        {network.INSIDE: inside},
        {network.INSIDE: inside, network.OUTSIDE: outside},
        box | {network.INSIDE: inside},
        {network.INSIDE: inside[:1]},
        {network.INSIDE: far_apart(own[0], 16)},
    ]


def resized(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    zoom = np.divide(shape, plane.shape)
    return scipy.ndimage.zoom(
        plane.astype(np.float32), zoom, order=1, mode="nearest", grid_mode=True
    )


def blended(
    logits: np.ndarray, expected: np.ndarray, own: np.ndarray, rest: np.ndarray, first: np.ndarray
) -> np.ndarray:
    """Return the mean of the answers that best suit the network, the seeds and the first answer."""
    inside = logits > 0

    def share_of(cells: np.ndarray) -> np.ndarray:
        rows, columns = (
            ((np.argwhere(cells[0]) + 0.5) / cells.shape[1:] * logits.shape[1:]).astype(int).T
        )
        return inside[:, rows, columns].mean(axis=1)

    likely = resized(sigmoid(first[0]), logits.shape[1:])
    both = (inside * likely).sum(axis=(1, 2))
    agreement = both / (inside.sum(axis=(1, 2)) + likely.sum() - both + 1)
    merits = expected + 2 * (share_of(own) - share_of(rest)) + AGREEMENT * agreement
    weights = np.exp((merits - merits.max()) / TEMPERATURE)
    mean = np.average(logits.clip(-SUREST, SUREST), axis=0, weights=weights)
    return resized(mean, first.shape[1:])[None]


def best_logits(
    overview: Overview,
    own: np.ndarray,
    rest: np.ndarray,
    first: np.ndarray,
    name: str,
    monitor: Monitor,
) -> np.ndarray:
    """Ask with every prompt, and blend the maps of logits that come back."""
    embedding, found = embedding_of(overview, name, monitor), []
    for prompt in prompts(own, rest, first):
        monitor.report("Asking SAM", 0.4)
        labels = np.repeat(list(prompt), [len(places) for places in prompt.values()])
        points = np.vstack(list(prompt.values()))
        found.append(network.load_network(name).masks(embedding, points, labels))
    logits, expected_ious = map(np.concatenate, zip(*found, strict=True))
    return blended(logits, expected_ious, own, rest, first)
