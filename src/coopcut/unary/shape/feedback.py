"""From a first answer to one that has likely shapes."""

from typing import TYPE_CHECKING

import numpy as np
import scipy  # Its ndimage loads on first use.

from coopcut._numerics.elementary import sigmoid
from coopcut._numerics.grid import Grid
from coopcut._shared.progress import Monitor
from coopcut.unary.appearance.color_term import ColorTerm

if TYPE_CHECKING:
    from coopcut.unary.shape.prior import ShapePrior

DOUBT = 0.01  # No shape is surer of a pixel than this allows.
AGAINST = 0.45  # A first answer misses more than it invents, so its "no" counts for less.
STROKE = 6.0  # A stroke's pixel counts as this many others.
# Pieces are one object, partly hidden, unless they fit this much better apart.
BETTER_APART = 0.2
POOREST_FIT, GOOD_FIT = 0.4, 0.65
MAX_PIECES, SMALLEST_PIECE = 32, 20


def visibility(term: ColorTerm, colors: np.ndarray) -> np.ndarray:
    """Return 1 at colours that some label has, and 0 at others, which may hide the object."""
    best = np.maximum.reduce(list(term.log_densities(colors).values()))
    return sigmoid((best - 2 * len(colors) + 8) / 2.5)


def shape_odds(
    prior: "ShapePrior",
    odds: np.ndarray,
    own: np.ndarray,
    rest: np.ndarray,
    grid: Grid,
    only_seeded: bool,
    monitor: Monitor,
) -> np.ndarray:
    """Return the log-odds of likely shapes placed on `odds`, given what is surely `own` or `rest`.

    With `only_seeded`, pieces that touch nothing of `own` get no shape.
    """
    from coopcut.unary.shape.placing import Placer  # It imports scikit-learn.

    evidence = np.tanh(odds / 2)
    evidence[evidence < 0] *= AGAINST
    evidence[rest], evidence[own] = -STROKE, STROKE
    pieces = scipy.ndimage.label((odds > 0.5) & ~rest | own, np.ones((3, 3, 3)))[0]
    sizes = np.bincount(pieces.reshape(-1))
    if only_seeded and own.any():
        sizes[np.setdiff1d(np.arange(len(sizes)), pieces[own])] = 0
    sizes[0] = 0
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes >= SMALLEST_PIECE)]
    if not order.size:
        return np.zeros_like(odds)

    def placed(guess: np.ndarray) -> np.ndarray:
        monitor.report("Placing the shape", 0.6)
        (box,) = scipy.ndimage.find_objects(guess.view(np.uint8))
        window, _ = grid.with_margin(box, max(part.stop - part.start for part in box) // 2 + 1)
        near, likely = Grid(guess[window].shape, grid.spacing), np.zeros_like(odds)
        likely[window] = Placer(prior, evidence[window], guess[window], near).place(monitor)
        return likely

    def held(likely: np.ndarray, found: np.ndarray) -> float:
        """Return the evidence inside a shape, as a share of all that is in these pieces."""
        votes = evidence.clip(-1, 1)
        return float((likely * votes).sum() / max(votes[found].sum(), 1))

    every = np.isin(pieces, order)
    likely = placed(every)
    if order.size > 1 and (together := held(likely, every)) < GOOD_FIT:
        apart, waiting = np.zeros_like(odds), every.copy()
        for piece in order[:MAX_PIECES]:
            if waiting[guess := pieces == piece].any():
                one = placed(guess)
                is_covered = np.bincount(pieces.reshape(-1), one.reshape(-1)) > sizes / 2
                found = guess | waiting & is_covered[pieces]
                if held(one, found) > POOREST_FIT:
                    np.maximum(apart, one, out=apart)
                    waiting &= ~found
        if held(apart, every) > together + BETTER_APART:
            # A piece that gets no shape is left as it is.
            likely = np.where(waiting, np.float32(0.5), apart)
    if held(likely, every) < POOREST_FIT:
        return np.zeros_like(odds)
    return np.log((likely + DOUBT) / (1 - likely + DOUBT))
