"""A comparison's results in words, for the page and the terminal."""

import math

from coopcut._shared.wording import counted
from coopcut.evaluate.scores import SCORES
from coopcut.evaluate.summary import Difference, Summary, gain, mean_score
from coopcut.evaluate.sweeps import METHODS
from coopcut.evaluate.trade import CENTRELINE_KEPT, FLAWS_LEFT, Trade

NEGLIGIBLE = 0.5  # in points


def interval(difference: Difference, digits: int = 1) -> str:
    """Return text such as "+3.2 (+1.0 to +5.4)"."""
    mean, low, high = (
        f"{value:+z.{digits}f}" for value in (difference.mean, difference.low, difference.high)
    )
    return {0: "–", 1: mean}.get(difference.count, f"{mean} ({low} to {high})")


def verdict(difference: Difference, rival: str = "graphcut") -> str:
    """Say what cooperative cut's gain over a rival shows, and no more."""
    leader = METHODS["coopcut" if difference.mean > 0 else rival]
    if abs(difference.mean) < NEGLIGIBLE:
        return "About the same"
    if difference.count == 1:
        return f"{leader} is better on this image"
    if difference.is_clear:
        return f"{leader} is better"
    return f"{leader} is ahead, but that could be chance"


def report(trades: list[Trade], published: Summary | None) -> list[tuple[str, list[str]]]:
    """Return all that was found under one shading, as headings with their sentences."""
    found = [
        (heading(trade), answers(trade) + (best_scores(trade.summary) if trade.is_scored else []))
        for trade in trades
    ]
    if published:
        images = counted(len(published.sweeps), "image")
        found.insert(1, (f"With the paper's own model, on {images}", pixel_errors(published)))
    return found


def heading(trade: Trade) -> str:
    """Say which images a trade is of."""
    truth = "a truth" if trade.is_scored else "no truth"
    return f"On {counted(len(trade.ours), 'image')} with {truth}"


def answers(trade: Trade) -> list[str]:
    """Say how the methods compare when equally clean and, with a truth, which λ work."""
    lines = [_ours(trade), _as_clean(trade, "graphcut"), _as_clean(trade, "remove-small")]
    if trade.is_scored:
        return [*lines, _ranges(trade)]
    return [*lines, "With no truth, a longer skeleton may be real or may be noise: look at both."]


def _ours(trade: Trade) -> str:
    flaws, uncut = (f"{round(trade.flaws(row), 1):,g}" for row in (trade.ours, trade.uncut))
    each = " an image" if len(trade.ours) > 1 else ""
    kind = "specks and pinholes" if trade.is_scored else "pieces and holes"
    kept = _kept(trade, trade.kept(trade.ours).mean())
    return (
        f"At smoothness {trade.smoothness:g}, cooperative cut leaves {flaws} {kind}{each} "
        f"where a threshold leaves {uncut}, and keeps {kept}."
    )


def _kept(trade: Trade, kept: float) -> str:
    return (
        f"{kept:.0f}% of the centreline" if trade.is_scored else f"{kept:,.0f} pixels of skeleton"
    )


def _as_clean(trade: Trade, rival: str) -> str:
    if (match := trade.as_clean(rival)) is None:
        return f"{METHODS[rival]} is never as clean, at any setting that was tried."
    said = f"{METHODS[rival]}, when as clean, keeps {_kept(trade, match.kept)}."
    if not trade.is_scored:
        return said
    return (
        f"{said} {verdict(match.gain, rival)}: {interval(match.gain)} points for cooperative cut."
    )


def _ranges(trade: Trade) -> str:
    def span(method: str) -> str:
        if (ends := trade.working_range(method)) is None:
            return "at no smoothness"
        low, high = ends
        return f"at {low:g} alone" if low == high else f"from {low:g} to {high:g}"

    return (
        f"Cooperative cut works {span('coopcut')}, and graph cut {span('graphcut')}: that is, it "
        f"removes {1 - FLAWS_LEFT:.0%} of the threshold's flaws and keeps "
        f"{CENTRELINE_KEPT:.0%} of its centreline."
    )


def ordering(summary: Summary) -> str:
    """Say whether the pixel errors fall from graph cut to one group to many, as in the paper."""
    if summary.ordering_holds():
        return "holds"
    errors = summary.lowest_errors()
    if errors["coopcut"] < min(errors["graphcut"], errors["one-group"]):
        return "holds in part: one group gains nothing"
    return "does not hold"


def error_gain(summary: Summary) -> Difference:
    """Return cooperative cut's pixel error less graph cut's, each at its best single λ."""
    ours, theirs = (summary.best_single(method, "error") for method in ("coopcut", "graphcut"))
    return gain(ours, theirs, "error")


def pixel_errors(summary: Summary) -> list[str]:
    """Give the paper's measure: each cut's pixel error at the one λ that gives it the least."""
    errors, change = summary.lowest_errors(), error_gain(summary)
    chance = ", which could be chance" if change.count > 1 and not change.is_clear else ""
    return [
        f"Graph cut gets {errors['graphcut']:.2f}% of the pixels wrong, cooperative cut with one "
        f"group {errors['one-group']:.2f}%, and cooperative cut {errors['coopcut']:.2f}%. The "
        f"paper's ordering {ordering(summary)}.",
        f"From graph cut to cooperative cut, the error changes by {interval(change, 2)} "
        f"points{chance}.",
        *_thin_parts_missed(summary),
    ]


def _thin_parts_missed(summary: Summary) -> list[str]:
    ours, theirs = (summary.best_single(method, "error") for method in ("coopcut", "graphcut"))
    if not (kept := gain(theirs, ours, "thin_error")).count:
        return []
    return [
        f"There graph cut misses {mean_score(theirs, 'thin_error'):.0f}% of the thin parts, and "
        f"cooperative cut {mean_score(ours, 'thin_error'):.0f}%. {verdict(kept)}: "
        f"{interval(kept)} points for cooperative cut."
    ]


def best_scores(summary: Summary) -> list[str]:
    """Give both methods' overlaps at the single λ that the truth shows to be best for each."""
    ours, theirs = summary.best_single("coopcut"), summary.best_single("graphcut")
    return [
        f"{SCORES[name]}, each at its best smoothness: graph cut {mean_score(theirs, name):.1f}, "
        f"cooperative cut {mean_score(ours, name):.1f}, difference "
        f"{interval(gain(ours, theirs, name))}. {verdict(gain(ours, theirs, name))}."
        for name in ("thin_iou", "iou")
        if not math.isnan(mean_score(ours, name))
    ]
