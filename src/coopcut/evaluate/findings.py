"""A comparison's results in words, for the page and the terminal."""

import math

from coopcut.evaluate.summary import Difference, Summary, gain, mean_score

QUESTIONS = {"thin_iou": "Thin parts", "iou": "Whole object"}
NEGLIGIBLE = 0.5  # points of IoU


def interval(difference: Difference, digits: int = 1) -> str:
    """Return text such as "+3.2 (+1.0 to +5.4)"."""
    mean, low, high = (
        f"{it:+z.{digits}f}" for it in (difference.mean, difference.low, difference.high)
    )
    return {0: "–", 1: mean}.get(difference.count, f"{mean} ({low} to {high})")


def verdict(difference: Difference) -> str:
    """Say what cooperative cut's gain over graph cut shows, and no more."""
    leader = "Cooperative cut" if difference.mean > 0 else "Graph cut"
    if abs(difference.mean) < NEGLIGIBLE:
        return "About the same"
    if difference.count == 1:
        return f"{leader} is better on this image"
    if difference.is_clear:
        return f"{leader} is better"
    return f"{leader} is ahead, but that could be chance"


def ordering(summary: Summary) -> str:
    """Say whether the pixel errors fall from graph cut to one group to many, as in the paper."""
    if summary.ordering_holds():
        return "holds"
    errors = summary.lowest_errors()
    if errors["coopcut"] < min(errors["graphcut"], errors["one-group"]):
        return "holds in part: one group gains nothing"
    return "does not hold"


def untuned(summary: Summary, name: str) -> str:
    """Give both scores at the user's own λ, since the best ones cannot be found without a truth."""
    smoothness = summary.sweeps[0].settings.smoothness
    theirs, ours = (mean_score(summary.at(it, smoothness), name) for it in ("graphcut", "coopcut"))
    return f"Both at smoothness {smoothness:g}: graph cut {theirs:.1f}, cooperative cut {ours:.1f}."


def headlines(summary: Summary) -> list[dict]:
    """Return the answer to each question, with both methods at their best single λ."""
    ours, theirs = summary.best_single("coopcut"), summary.best_single("graphcut")
    return [
        {
            "question": question,
            "score": name,
            "verdict": verdict(gain(ours, theirs, name)),
            "gain": gain(ours, theirs, name),
            "graphcut": mean_score(theirs, name),
            "coopcut": mean_score(ours, name),
            "untuned": untuned(summary, name),
        }
        for name, question in QUESTIONS.items()
        if not math.isnan(mean_score(ours, name))
    ]
