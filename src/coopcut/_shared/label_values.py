"""Which values an array of whole numbers holds, and whether they are labels or grey levels."""

import numpy as np

MAX_KINDS = 16  # A mask with more values than this numbers the objects of one kind.
MIN_LEVELS = 5
MIN_WHITE = 100  # A few grey levels reach at least this: percent, 8 bits or 16.
MAX_BAND_WIDTH = 2  # In pixels, of one grey level across a soft outline.


def starts_run(flat: np.ndarray) -> np.ndarray:
    """Return where a value differs from the one before it, or is the first."""
    is_start = np.ones(flat.size, bool)
    np.not_equal(flat[1:], flat[:-1], out=is_start[1:])
    return is_start


def labels_in(values: np.ndarray) -> list[int]:
    """Return the values above 0, in order. Labels lie in runs, so only changes are sorted."""
    flat = values.reshape(-1)
    starts = flat[starts_run(flat)]
    return np.unique(starts[starts > 0]).tolist()


def is_soft_mask(values: np.ndarray) -> bool:
    """Return whether whole numbers are grey levels of one object, and not labels.

    Labels fill regions. The levels of a probability map, or of a blurred or compressed outline,
    lie in narrow bands against each other, or else rise one level at a time.

    Parameters
    ----------
    values : (..., rows, columns) whole numbers from 0 up

    Examples
    --------
    >>> is_soft_mask(np.array([[0, 0, 40, 90, 150, 210, 255, 255]] * 3))
    True
    >>> is_soft_mask(np.arange(0, 256, 51)[[0, 3, 1, 4, 2, 5]].repeat(4)[None])
    False
    """
    levels = labels_in(values)
    if len(levels) < MIN_LEVELS or (len(levels) <= MAX_KINDS and levels[-1] < MIN_WHITE):
        return False
    narrow = between = single_steps = steps = 0
    for lines in (values, np.swapaxes(values, -1, -2)):
        flat = lines.reshape(-1)
        starts = np.flatnonzero(starts_run(flat))
        ranks, lengths = np.searchsorted([0, *levels], flat[starts]), np.diff(starts)
        is_between = (ranks[1:-1] > 0) & (ranks[1:-1] < len(levels))
        touches_level = (ranks[:-2] > 0) | (ranks[2:] > 0)
        narrow += int((is_between & touches_level & (lengths[1:] <= MAX_BAND_WIDTH)).sum())
        between += int(is_between.sum())
        single_steps += int((np.abs(np.diff(ranks)) == 1).sum())
        steps += len(ranks) - 1
    return narrow > 0.5 * between or single_steps > 0.9 * steps
