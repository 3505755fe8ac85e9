"""Checks of the estimators' samples and parameters."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from coopcut._shared.errors import InputError
from coopcut._shared.wording import counted

# Squares of larger values overflow.
LARGEST_VALUE = 1e100


def as_samples(
    estimator: BaseEstimator, X: ArrayLike, *, reset: bool = False, missing: bool = False
) -> np.ndarray:
    """Return X as a table of finite numbers, uncopied. With `missing`, NaN is allowed.

    With `reset` the estimator takes note of the features, and otherwise they must be those.
    """
    finite = "allow-nan" if missing else True
    try:
        samples = validate_data(
            estimator, X, reset=reset, ensure_all_finite=finite, ensure_min_samples=0
        )
    except ValueError as error:
        raise InputError(str(error)) from None
    ends = (extreme.reduce(samples, axis=None, initial=0) for extreme in (np.fmin, np.fmax))
    if any(abs(float(end)) > LARGEST_VALUE for end in ends):
        raise InputError(
            f"The samples contain values beyond {LARGEST_VALUE:g}. "
            "Remove those rows, or rescale them."
        )
    return samples


def training_samples(
    samples: np.ndarray, fewest: int, most: int, rng: np.random.Generator
) -> np.ndarray:
    """Return at most `most` of the rows, in random order, as floats."""
    count = min(len(samples), most)
    if count < fewest:
        advice = "Give more samples." if len(samples) < fewest else "Raise max_samples."
        raise InputError(
            f"Too few samples: fitting needs {fewest}, and has {counted(count, 'sample')}. {advice}"
        )
    chosen = samples[rng.choice(len(samples), count, replace=False)].astype(float, order="C")
    if constant_columns(chosen).size == chosen.shape[1]:
        raise InputError("Every feature is constant. Give samples that differ from one another.")
    return chosen


def constant_columns(samples: np.ndarray) -> np.ndarray:
    """Return the indices of the columns that vary by no more than rounding."""
    rounding = 1e-14 * np.abs(samples).max(axis=0) + 1 / LARGEST_VALUE
    return np.flatnonzero(np.ptp(samples, axis=0) <= rounding)


def check_count(name: str, value: Any, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or value < least or (most and int(value) > most):
        allowed = f"from {least} to {most:,}" if most else f"of at least {least}"
        raise InputError(f"{name} must be a whole number {allowed}, not {value!r}.")


def check_positive(name: str, value: Any) -> None:
    if not isinstance(value, Real) or not 1 / LARGEST_VALUE < float(value) < LARGEST_VALUE:
        raise InputError(f"{name} must be a positive number, not {value!r}.")


def check_choice(name: str, value: Any, *choices: str) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")


def generator(random_state: Any) -> np.random.Generator:
    if random_state is not None:
        check_count("random_state", random_state, 0)
    return np.random.default_rng(random_state)
