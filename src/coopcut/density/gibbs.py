"""The inhomogeneous Gibbs model: the flattest density that has the samples' histograms."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax

from coopcut._shared.errors import InputError
from coopcut._shared.progress import Monitor
from coopcut.density import checks, pursuit
from coopcut.density.base import PotentialEstimator
from coopcut.density.domain import checked_box, padded_box, whitened
from coopcut.density.field import GRID_DIMENSIONS, Field, efficiency, resample

FEWEST_SAMPLES = 10
HELD_OUT = 0.2
# The samples kept as starting points for recall.
KEPT_SAMPLES = 1000


class GibbsModel(PotentialEstimator):
    """A normalised density, learned from histograms along a few telling directions.

    Parameters
    ----------
    max_features
        The most linear features (directions) to learn.
    min_gain
        Stop when the next feature would gain under this many nats on a held-out fifth of the
        samples. None learns `max_features` of them.
    n_bins : int or "auto"
        Bins in each histogram. "auto" takes 24, or fewer for under about 2,000 samples.
    reference : "auto", "uniform" or "gaussian"
        The density before any feature. "auto" is uniform up to three dimensions or with `bounds`.
    bounds : (low, high), each a number or (n_features,)
        The box of a uniform reference. By default, the whitened samples' padded range.
    n_chains
        The sampler's chains. More give better potentials and a more exact normalisation.
    n_rounds
        Rounds of refitting and sampling after each new feature.
    n_directions
        Directions tried for each feature.
    max_samples
        Larger inputs are subsampled to this many rows.
    random_state
        The seed. None differs on every run.

    Attributes
    ----------
    directions_ : (n_learned, n_features)
        Unit vectors, in the coordinates of X.
    bin_edges_ : (n_learned, n_bins - 1)
        Edges of the bins of `X @ directions_.T`. The two outer bins are unbounded.
    potentials_ : (n_learned, n_bins)
    gains_ : (n_learned,)
        Each feature's information gain in nats when it was chosen.

    Notes
    -----
    p(x) = reference(x) exp(−Σₖ λₖ[bin(wₖ·x)]) / Z. Above three dimensions, Z is estimated by
    annealed importance sampling, which can miss narrow clusters: raise `n_chains` and `n_rounds`.
    With a few hundred samples in tens of dimensions, the model often stays a Gaussian. Add noise
    as large as the rounding to coarsely quantised data, such as 8-bit colours.

    References
    ----------
    Liu, Shum and Zhu, ICCV 2001.

    Examples
    --------
    >>> from coopcut.density.toys import ring
    >>> model = GibbsModel().fit(ring(3000))
    >>> on_ring, at_centre = model.score_samples([[1, 0], [0, 0]])
    >>> bool(on_ring > at_centre + 3)
    True
    """

    _fitted_axes: ClassVar[dict[str, str]] = {
        "samples_": "nd",
        "mean_": "d",
        "scale_": "d",
        "whitening_": "dd",
        "low_": "d",
        "high_": "d",
        "precision_": "",
        "slopes_": "kd",
        "shifts_": "k",
        "potentials_": "kb",
        "gains_": "k",
        "log_partition_": "",
    }

    def __init__(
        self,
        max_features: int = 50,
        *,
        min_gain: float | None = 0.01,
        n_bins: int | str = "auto",
        reference: str = "auto",
        bounds: tuple[ArrayLike, ArrayLike] | None = None,
        n_chains: int = 5000,
        n_rounds: int = 3,
        n_directions: int = 120,
        max_samples: int = 20_000,
        random_state: int | None = 0,
    ) -> None:
        self.max_features = max_features
        self.min_gain = min_gain
        self.n_bins = n_bins
        self.reference = reference
        self.bounds = bounds
        self.n_chains = n_chains
        self.n_rounds = n_rounds
        self.n_directions = n_directions
        self.max_samples = max_samples
        self.random_state = random_state

    def _check_parameters(self) -> None:
        checks.check_count("max_features", self.max_features, 0)
        if self.min_gain is not None:
            checks.check_positive("min_gain, unless None,", self.min_gain)
        if not (isinstance(self.n_bins, str) and self.n_bins == "auto"):
            checks.check_count('n_bins, unless "auto",', self.n_bins, 4, 256)
        checks.check_choice("reference", self.reference, "auto", "uniform", "gaussian")
        if self.bounds is not None and self.reference == "gaussian":
            raise InputError("A Gaussian reference has no bounds. Leave out one or the other.")
        checks.check_count("n_chains", self.n_chains, 100, 1_000_000)
        checks.check_count("n_rounds", self.n_rounds, 1)
        checks.check_count("n_directions", self.n_directions, 2, 100_000)
        checks.check_count("max_samples", self.max_samples, FEWEST_SAMPLES)

    def _fit(self, samples: np.ndarray, monitor: Monitor) -> None:
        rng = checks.generator(self.random_state)
        dimensions = samples.shape[1]
        box = None if self.bounds is None else checked_box(self.bounds, samples)
        fewest = max(FEWEST_SAMPLES, dimensions + 2)
        samples = checks.training_samples(samples, fewest, self.max_samples, rng)
        if (constant := checks.constant_columns(samples)).size:
            raise InputError(
                f"A constant feature has no density (column {', '.join(map(str, constant))}). "
                "Remove it, or add noise as large as the measurements' rounding."
            )
        mean, scale = samples.mean(axis=0), samples.std(axis=0)
        points = (samples - mean) / scale
        if box is None:
            points, whitening = whitened(points, rng)
            field = self._reference_field(points, None)
        else:
            whitening = np.eye(dimensions)
            field = self._reference_field(points, (box - mean) / scale)

        field, gains = self._learn(field, points, rng, monitor)
        monitor.report("Normalising", 0.9)
        log_z = field.log_partition(self.n_chains, self.n_rounds, rng, monitor)
        monitor.report("Fitted", 1)

        self.samples_ = samples[:KEPT_SAMPLES].copy()
        self.mean_, self.scale_, self.whitening_ = mean, scale, whitening
        self.low_, self.high_ = field.box
        self.precision_, self.slopes_, self.shifts_ = field.precision, field.slopes, field.shifts
        self.potentials_, self.gains_ = field.tables, np.array(gains)
        # Whitening changes volumes, and the density is per unit volume of X.
        self.log_partition_ = float(log_z + np.log(scale).sum() - np.linalg.slogdet(whitening)[1])

    def _reference_field(self, points: np.ndarray, box: np.ndarray | None) -> Field:
        count, dimensions = points.shape
        gaussian = self.reference == "gaussian" or (
            self.reference == "auto" and box is None and dimensions > GRID_DIMENSIONS
        )
        if box is None:
            box = padded_box(points, gaussian)
        n_bins = min(24, round(2 * count ** (1 / 3))) if self.n_bins == "auto" else int(self.n_bins)
        nothing = np.empty((0, dimensions)), np.empty(0), np.empty((0, n_bins))
        return Field(box, float(gaussian), *nothing)

    def _learn(
        self, field: Field, points: np.ndarray, rng: np.random.Generator, monitor: Monitor
    ) -> tuple[Field, list[float]]:
        """Add features until they gain too little. The points are in random order."""
        held_out = observed = points
        if self.min_gain is not None:
            held_out, observed = np.split(points, [round(HELD_OUT * len(points))])
        chains = field.draw_reference(self.n_chains, rng)
        gains: list[float] = []
        # A line has only one direction.
        most = self.max_features if points.shape[1] > 1 else min(self.max_features, 1)
        for index in range(most):
            monitor.report("Learning features", 0.85 * index / most)
            n_bins = field.tables.shape[1]
            for direction in pursuit.propose(observed, chains, n_bins, self.n_directions, rng):
                grown = pursuit.with_direction(field, direction, observed)
                gain = pursuit.held_out_gain(grown, observed, held_out, chains)
                if self.min_gain is None or gain >= self.min_gain:
                    break
            else:
                break
            field = grown
            gains.append(gain)
            chains = self._refit(field, observed, chains, rng, monitor)
        if gains:
            # The last fit sees every sample, and more chains, whose noise stays in the result.
            for _ in range(self.n_rounds):
                chains = np.tile(chains, (self.n_rounds, 1))
                monitor.check()
                field.sweep(chains, 2, rng)
                weights = pursuit.match(field, points, chains, new=False)
                chains = chains[resample(weights, self.n_chains, rng)]
        return field, gains

    def _refit(
        self,
        field: Field,
        observed: np.ndarray,
        chains: np.ndarray,
        rng: np.random.Generator,
        monitor: Monitor,
    ) -> np.ndarray:
        """Match the field's histograms in place, and return chains that follow it."""
        for done in range(1, self.n_rounds + 4):
            monitor.check()
            weights = pursuit.match(field, observed, chains, new=done == 1)
            chains = chains[resample(weights, len(chains), rng)]
            field.sweep(chains, 1, rng)
            if done >= self.n_rounds and efficiency(weights) > 0.5:
                break
        return chains

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """Return the log of the normalised density at each row.

        Parameters
        ----------
        X : (n_samples, n_features)

        Returns
        -------
        (n_samples,)
        """
        return -self.potential(X)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """Return the mean log-density of the rows.

        Parameters
        ----------
        X : (n_samples, n_features)
        y
            Ignored.

        Returns
        -------
        float
        """
        scores = self.score_samples(X)
        if not len(scores):
            raise InputError("There are no samples to score. Give at least one row.")
        return float(scores.mean())

    def potential(self, X: ArrayLike) -> np.ndarray:
        """Return minus the log-density at each row, in nats.

        Parameters
        ----------
        X : (n_samples, n_features)

        Returns
        -------
        (n_samples,)
        """
        field = self._field()
        energies = self._in_chunks(
            lambda chunk: field.energy(self._whiten(chunk)), X, len(field.tables)
        )
        return np.add(energies, self.log_partition_, out=energies)

    def gradient(self, X: ArrayLike) -> np.ndarray:
        """Return the potential's gradient at each row, with the bins' steps smoothed.

        Parameters
        ----------
        X : (n_samples, n_features)

        Returns
        -------
        (n_samples, n_features)
        """
        return self._in_chunks(
            lambda chunk: self.smooth_energy(chunk)[1], X, len(self._field().tables)
        )

    def histograms(self, X: ArrayLike) -> np.ndarray:
        """Return the share of the rows in each bin, shaped like `potentials_`.

        Parameters
        ----------
        X : (n_samples, n_features)

        Returns
        -------
        (n_learned, n_bins)
        """
        samples = self._checked(X)
        if not len(samples):
            raise InputError("There are no samples to count. Give at least one row.")
        field = self._field()
        parts = np.array_split(samples, len(samples) // 4096 + 1)
        counts = (len(part) * pursuit.histograms(field, self._whiten(part)) for part in parts)
        return sum(counts, np.zeros_like(field.tables)) / len(samples)

    def sample(
        self,
        n_samples: int = 1,
        *,
        method: str = "auto",
        random_state: int | None = None,
        monitor: Monitor | None = None,
    ) -> np.ndarray:
        """Draw from the density.

        Parameters
        ----------
        n_samples
        method : "auto", "grid" or "gibbs"
            The grid is exact, and "auto" uses it up to its limit of three dimensions.
        random_state
            Another seed than the model's, for other samples.
        monitor
            Can cancel.

        Returns
        -------
        (n_samples, n_features)
        """
        field = self._field()
        checks.check_count("n_samples", n_samples, 1)
        checks.check_choice("method", method, "auto", "grid", "gibbs")
        rng = checks.generator(self.random_state if random_state is None else random_state)
        if method != "gibbs" and self.n_features_in_ <= GRID_DIMENSIONS:
            cells, log_masses = field.grid(self.n_chains, rng)
            points = cells[rng.choice(len(cells), n_samples, p=softmax(log_masses))]
            # A sweep keeps the distribution, and parts the draws that share a cell.
            field.sweep(points, 1, rng)
        elif method == "grid":
            raise InputError(
                f"A grid covers at most {GRID_DIMENSIONS} dimensions, and this model has "
                f'{self.n_features_in_}. Use method="gibbs".'
            )
        else:
            count = max(n_samples, self.n_chains)
            chains, _ = field.anneal(count, self.n_rounds, rng, monitor or Monitor())
            points = rng.permutation(chains)[:n_samples]
        return points @ np.linalg.inv(self.whitening_) * self.scale_ + self.mean_

    @property
    def directions_(self) -> np.ndarray:
        slopes = self._slopes_in_x()
        return slopes / np.linalg.norm(slopes, axis=1, keepdims=True)

    @property
    def bin_edges_(self) -> np.ndarray:
        slopes = self._slopes_in_x()
        edges = (
            np.arange(1, self.potentials_.shape[1]) + (slopes @ self.mean_ - self.shifts_)[:, None]
        )
        return edges / np.linalg.norm(slopes, axis=1, keepdims=True)

    def _slopes_in_x(self) -> np.ndarray:
        return self._field().slopes @ self.whitening_.T / self.scale_

    def _field(self) -> Field:
        self._check_fitted()
        box = np.array([self.low_, self.high_])
        return Field(box, self.precision_, self.slopes_, self.shifts_, self.potentials_)

    def _whiten(self, points: np.ndarray) -> np.ndarray:
        return (points - self.mean_) @ (self.whitening_ / self.scale_[:, None])

    def _units(self) -> np.ndarray:
        return self.scale_

    def smooth_energy(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        energies, slope = self._field().smooth_energy(self._whiten(points))
        return energies, slope @ self.whitening_.T / self.scale_
