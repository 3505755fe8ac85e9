"""The Gibbs model's two learning steps: finding a direction, and matching histograms."""

import numpy as np

from coopcut._numerics.kernels import kernel
from coopcut.density.field import Field, bin_at

# The inner bins span the samples' projections, but at most this many deviations each way.
WIDEST_BINS = 4.0
# Added to each bin's count before taking ratios.
PSEUDO_COUNT = 0.5
# The penalty on squared potentials, times the number of samples: 5e-5 for 3,000 samples.
RIDGE = 0.15
IMAGINED_CHAINS = 6.0
# The penalty on squared second differences, likewise. It matters only in sparse bins.
STIFFNESS = 5.0
TURNS = np.radians([-40, -15, -5, 5, 15, 40])


def propose(
    observed: np.ndarray, chains: np.ndarray, n_bins: int, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return directions along which the samples and the model differ most, the best first.

    The first is refined by line searches. The second is not, and so overfits less.
    """

    def gains(directions: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [
                _divergences(part @ observed.T, part @ chains.T, n_bins)
                for part in np.split(directions, range(32, len(directions), 32))
            ]
        )

    candidates = _candidates(observed, chains, count, rng)
    scores = gains(candidates)
    ranked = candidates[np.argsort(-scores, kind="stable")]
    if observed.shape[1] <= 2:
        return [ranked[0]]
    best, best_score = ranked[0], scores.max()
    for runner_up in ranked[1 : 1 + count // 4]:
        across = runner_up - (runner_up @ best) * best
        if (length := np.linalg.norm(across)) < 1e-6:
            continue
        turned = np.outer(np.cos(TURNS), best) + np.outer(np.sin(TURNS), across / length)
        scores = _divergences(turned @ observed.T, turned @ chains.T, n_bins)
        if scores.max() > best_score:
            best, best_score = turned[scores.argmax()], scores.max()
    return [best, ranked[0]]


def _candidates(
    observed: np.ndarray, chains: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    dimensions = observed.shape[1]
    if dimensions == 1:
        return np.ones((1, 1))
    if dimensions == 2:
        angles = np.linspace(0, np.pi, count, endpoint=False)
        return np.column_stack([np.cos(angles), np.sin(angles)])
    # In many dimensions random directions all look Gaussian. Those in which the second moments
    # differ, and those that point at samples, do not.
    moments = observed.T @ observed / len(observed) - chains.T @ chains / len(chains)
    random = rng.standard_normal((count, dimensions))
    random[::2] = 0.01 * random[::2] + observed[rng.integers(len(observed), size=len(random[::2]))]
    random /= np.linalg.norm(random, axis=1, keepdims=True)
    return np.vstack([np.eye(dimensions), np.linalg.eigh(moments)[1].T, random])


def with_direction(field: Field, direction: np.ndarray, observed: np.ndarray) -> Field:
    """Return the field with a new feature, whose potential is still 0."""
    scale, shift = _binning(observed @ direction, field.tables.shape[1])
    return field.with_feature(scale * direction, shift)


def held_out_gain(
    field: Field, observed: np.ndarray, held_out: np.ndarray, chains: np.ndarray
) -> float:
    """Return the nats a held-out sample gains if the last feature's histogram is matched."""
    n_bins = field.tables.shape[1]
    seen, unseen, modelled = (
        np.bincount(field.bins(points)[-1], minlength=n_bins) / len(points)
        for points in (observed, held_out, chains)
    )
    floor = PSEUDO_COUNT / min(len(observed), len(chains))
    ratios = (seen + floor) / (modelled + floor)
    return float(unseen @ np.log(ratios) - np.log(modelled @ ratios))


def histograms(field: Field, points: np.ndarray) -> np.ndarray:
    """Return the share of the points in each bin (columns) of each feature (rows)."""
    counts = [np.bincount(row, minlength=field.tables.shape[1]) for row in field.bins(points)]
    return np.reshape(counts, field.tables.shape) / len(points)


def match(field: Field, observed: np.ndarray, chains: np.ndarray, *, new: bool) -> np.ndarray:
    """Refit all the potentials in place, and return the chains' importance weights.

    A potential moves by at most 1, beyond which the chains say little; a `new` last one by 4.
    """
    limits = np.ones(len(field.tables))
    limits[-1] = 4.0 if new else 1.0
    targets = histograms(field, observed)
    identity = np.eye(field.tables.shape[1])
    bends = np.diff(identity, 2, axis=0)
    prior = 2 * (RIDGE * identity + STIFFNESS * bends.T @ bends) / len(observed)
    return _scale_iteratively(field.tables, field.bins(chains), targets, limits, prior)


@kernel
def _binning(projections: np.ndarray, n_bins: int) -> tuple[float, float]:
    """Return the scale and shift that spread the projections over the inner bins."""
    low = high = projections[0]
    total = squares = 0.0
    for index in range(len(projections)):
        value = projections[index]
        low, high = min(low, value), max(high, value)
        total += value
        squares += value * value
    mean = total / len(projections)
    reach = WIDEST_BINS * np.sqrt(max(squares / len(projections) - mean * mean, 0.0))
    low, high = max(low, mean - reach), min(high, mean + reach)
    margin = max(0.01 * (high - low), 1e-6)
    scale = (n_bins - 2) / (high - low + 2 * margin)
    return scale, 1 - (low - margin) * scale


@kernel
def _divergences(observed: np.ndarray, modelled: np.ndarray, n_bins: int) -> np.ndarray:
    """Return KL(observed ‖ modelled) between the histograms of each row of projections."""
    divergences = np.zeros(len(observed))
    floor = PSEUDO_COUNT / min(observed.shape[1], modelled.shape[1])
    for row in range(len(observed)):
        scale, shift = _binning(observed[row], n_bins)
        counts = np.zeros((2, n_bins), np.int32)
        for point in range(observed.shape[1]):
            counts[0, bin_at(observed[row, point] * scale + shift, n_bins)] += 1
        for point in range(modelled.shape[1]):
            counts[1, bin_at(modelled[row, point] * scale + shift, n_bins)] += 1
        for slot in range(n_bins):
            seen = counts[0, slot] / observed.shape[1] + floor
            divergences[row] += seen * np.log(seen / (counts[1, slot] / modelled.shape[1] + floor))
    return divergences


@kernel
def _scale_iteratively(
    tables: np.ndarray, bins: np.ndarray, targets: np.ndarray, limits: np.ndarray, prior: np.ndarray
) -> np.ndarray:
    """Minimise Σₖ Δₖ·Hₖ + log Σₛ exp(−Σₖ Δₖ[binₖₛ]) + ½ Σₖ λₖᵀ prior λₖ, a feature at a time."""
    features, n_bins = tables.shape
    before = tables.copy()
    weights = np.ones(bins.shape[1])
    factors = np.empty(n_bins)
    # Imagined chains in every bin. Without them, each feature would dig its own pit under samples
    # that no chain has reached, and the pits would add up.
    floor = IMAGINED_CHAINS / len(weights)
    for _ in range(6):
        for k in range(features - 1, -1, -1):
            masses = np.zeros(n_bins)
            for chain in range(len(weights)):
                masses[bins[k, chain]] += weights[chain]
            total = masses.sum()
            for slot in range(n_bins):
                old = value = tables[k, slot]
                target = targets[k, slot] + floor
                own = prior[slot, slot]
                others = -own * old
                for near in range(max(slot - 2, 0), min(slot + 3, n_bins)):
                    others += prior[slot, near] * tables[k, near]
                for _newton in range(4):
                    share = masses[slot] / total * np.exp(old - value)
                    share += floor * np.exp(before[k, slot] - value)
                    # The larger share, as the curvature, keeps the step from overshooting.
                    value -= (target - share + own * value + others) / (max(share, target) + own)
                value = min(max(value, before[k, slot] - limits[k]), before[k, slot] + limits[k])
                tables[k, slot] = value
                factors[slot] = np.exp(old - value) / total
            for chain in range(len(weights)):
                weights[chain] *= factors[bins[k, chain]]
    return weights
