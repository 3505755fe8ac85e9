"""From a first answer to one that has likely shapes."""

from collections.abc import Iterable

import numpy as np
from scipy import ndimage

from coopcut.numerics.elementary import sigmoid
from coopcut.numerics.grid import Grid
from coopcut.progress import Monitor
from coopcut.unary.appearance import Appearance
from coopcut.unary.shape.placing import Placer
from coopcut.unary.shape.prior import ShapePrior

GAIN = 0.75
DOUBT = 0.01  # No shape is surer of a pixel than this allows.
AGAINST = 0.6  # A first answer misses more than it invents, so its "no" counts for less.
STROKE = 3.0
# Pieces are one object, partly hidden, unless they fit this much better apart.
BETTER_APART = 0.15
POOREST_FIT = 0.3
MOST_PIECES, SMALLEST_PIECE = 32, 20


def visibility(looks: Iterable[Appearance], colours: np.ndarray) -> np.ndarray:
    """Return 1 at colours that some label has, and 0 at others, which may hide the object."""
    best = np.maximum.reduce([look.log_density(colours) for look in looks])
    return sigmoid((best - 2 * len(colours) + 8) / 2.5)


def shape_odds(
    prior: ShapePrior,
    odds: np.ndarray,
    own: np.ndarray,
    rest: np.ndarray,
    grid: Grid,
    only_marked: bool,
    monitor: Monitor,
) -> np.ndarray:
    """Return the log-odds of likely shapes placed on `odds`, given what is surely `own` or `rest`.

    With `only_marked`, pieces that touch nothing of `own` get no shape.
    """
    evidence = np.tanh(odds / 2)
    evidence[evidence < 0] *= AGAINST
    evidence[rest], evidence[own] = -STROKE, STROKE
    pieces = ndimage.label((odds > 0.5) & ~rest | own, np.ones((3, 3, 3)))[0]
    sizes = np.bincount(pieces.reshape(-1))
    if only_marked and own.any():
        sizes[np.setdiff1d(np.arange(len(sizes)), pieces[own])] = 0
    sizes[0] = 0
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= SMALLEST_PIECE)]
    if not order.size:
        return np.zeros_like(odds)

    def placed(guess: np.ndarray) -> tuple[np.ndarray, float]:
        monitor.report("Placing the shape", 0.6)
        (box,) = ndimage.find_objects(guess.view(np.uint8))
        window, _ = grid.with_margin(box, max(part.stop - part.start for part in box) // 2 + 1)
        near = Grid(guess[window].shape, grid.spacing)
        likely = np.zeros_like(odds)
        likely[window], score = Placer(prior, evidence[window], guess[window], near).place(monitor)
        return likely, score

    every = np.isin(pieces, order)
    likely, score = placed(every)
    if order.size > 1 and score < 1 - 2 * BETTER_APART:
        # A piece that gets no shape is left as it is.
        apart, total, tried = np.zeros_like(odds), 0.0, order[:MOST_PIECES]
        for piece in tried:
            one, fit = placed(pieces == piece)
            np.maximum(apart, one if fit > POOREST_FIT else (pieces == piece) / 2, out=apart)
            total += fit * sizes[piece] / sizes[tried].sum()
        if total > score + BETTER_APART:
            likely, score = np.where(np.isin(pieces, order[MOST_PIECES:]), 0.5, apart), total
    if score < POOREST_FIT:
        return np.zeros_like(odds)
    return GAIN * np.log((likely + DOUBT) / (1 - likely + DOUBT), dtype=np.float32)
