"""Gradient descent on one network's weights, from crops of samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coopcut._numerics.kernels import in_parallel
from coopcut._shared.progress import Monitor
from coopcut.training.float_network import FloatOperations, gradient
from coopcut.training.quantization import dequantized, quantized
from coopcut.training.samples import Sample, loss
from coopcut.unary.network.architecture import OUTPUTS, UNet, Weights

f32 = np.float32
PARTS = 2  # A batch is shared among the cores in the same parts everywhere, so that sums agree.
WARM_UP, DECAYING = 0.04, 0.7  # The shares of the steps over which the rate rises, and falls.
MOMENTUM, SQUARE_MOMENTUM = 0.9, 0.99
BIAS_RATE = 0.3
CALIBRATION_CROPS = 16


@dataclass(frozen=True)
class Schedule:
    """How one network is tuned.

    Attributes
    ----------
    side, batch
        The size of a crop, and the crops in each step.
    crops
        How many crops it sees in all, at an effort of 1.
    rate
        By what share of its length a step moves each output's weights.
    max_orthogonal
        Convolutions of up to so many weights learn by Muon. Larger ones would spend longer on that
        than on their gradients, and learn by Adam.
    """

    side: int
    batch: int
    crops: int
    rate: float
    max_orthogonal: int


@dataclass(frozen=True, eq=False)
class Descent:
    """The integer weights that a network began with, and the float ones that it reached.

    `planes` and `summaries` are a batch of its inputs, for rounding the weights to suit.
    """

    network: UNet
    start: Weights
    end: Weights
    planes: np.ndarray
    summaries: np.ndarray

    def part_way(self, share: float) -> Weights:
        """Return the integer weights at this share of the straight line from start to end."""
        weights = {
            name: first + f32(share) * (self.end[name] - first)
            for name, first in dequantized(self.start).items()
        }
        return quantized(self.network, weights, self.planes, self.summaries, self.start)


def descend(
    network: UNet,
    stored: Weights,
    samples: Sequence[Sample],
    schedule: Schedule,
    monitor: Monitor,
) -> Descent:
    """Tune a network, from these integer weights."""
    rng, weights = np.random.default_rng(0), dequantized(stored)
    longest = max(max(sample.stack.shape[2:]) for sample in samples)
    # Quantizing reads the deepest features in pairs.
    side = min(schedule.side, -(-longest // (2 * network.stride)) * 2 * network.stride)
    optimizers = {
        name: _Optimizer(array, schedule.max_orthogonal) for name, array in weights.items()
    }

    def batch(size: int) -> tuple[np.ndarray, np.ndarray]:
        drawn = [samples[index] for index in rng.integers(len(samples), size=size)]
        crops = np.stack([sample.crop(side, rng) for sample in drawn], axis=1)
        return np.ascontiguousarray(crops), np.array([sample.summary for sample in drawn])

    def slope_of(part: tuple[np.ndarray, np.ndarray]) -> Weights:
        crops, summaries = part
        planes, *targets = np.split(crops, [network.planes, network.planes + OUTPUTS])

        def loss_of(weights: Weights) -> float:
            logits = network.run(FloatOperations(weights, summaries, planes[:2]), planes)
            return loss(logits, *targets)

        return gradient(loss_of, weights)

    def step(pace: float) -> None:
        slopes = in_parallel(slope_of, [batch(schedule.batch // PARTS) for _ in range(PARTS)])

        def update(name: str) -> None:
            optimizers[name].step(
                np.add.reduce([slope[name] for slope in slopes]), pace * schedule.rate
            )

        in_parallel(lambda part: list(map(update, list(weights)[part::PARTS])), range(PARTS))

    steps = max(schedule.crops // schedule.batch, 1)
    for done in range(steps):
        monitor.report("Tuning the networks", done / steps)
        step(min((done + 1) / (WARM_UP * steps + 1), 1, (1 - done / steps) / DECAYING))
    crops, summaries = batch(CALIBRATION_CROPS)
    return Descent(network, stored, weights, crops[: network.planes], summaries)


class _Optimizer:
    """Moves one array of weights in place, each output's in proportion to their first length."""

    def __init__(self, weights: np.ndarray, max_orthogonal: int) -> None:
        self._rows = weights.reshape(len(weights), -1)
        self._is_orthogonal = weights.shape[1:3] == (3, 3) and weights.size <= max_orthogonal
        self._mean, self._square = np.zeros((2, *self._rows.shape), f32)
        lengths = np.linalg.norm(self._rows, axis=1, keepdims=True)
        self._lengths = np.maximum(lengths, np.median(lengths) / 4)
        if weights.ndim == 1:
            self._lengths = np.full_like(lengths, BIAS_RATE)
        self._count = 0

    def step(self, slope: np.ndarray, rate: float) -> None:
        slope, self._count = slope.reshape(self._rows.shape), self._count + 1
        self._mean += f32(1 - MOMENTUM) * (slope - self._mean)
        if self._is_orthogonal:
            ahead = f32(MOMENTUM) * self._mean + f32(1 - MOMENTUM) * slope
            direction = _orthogonalized(ahead * self._lengths)
        else:
            # The small term keeps the mean squares off denormal numbers, which are slow.
            self._square += f32(1 - SQUARE_MOMENTUM) * (slope * slope + f32(1e-16) - self._square)
            unbiased = (1 - SQUARE_MOMENTUM**self._count) ** 0.5 / (1 - MOMENTUM**self._count)
            direction = self._mean / np.sqrt(self._square)
            rate *= unbiased / self._rows.shape[1] ** 0.5
        direction *= f32(rate) * self._lengths
        self._rows -= direction


def _orthogonalized(matrix: np.ndarray) -> np.ndarray:
    """Bring a wide matrix's singular values near 1 by Newton-Schulz (Muon, Jordan et al. 2024)."""
    matrix = matrix / (np.linalg.norm(matrix) + f32(1e-12))
    for _ in range(4):
        gram = matrix @ matrix.T
        matrix = f32(3.4445) * matrix + (f32(-4.775) * gram + f32(2.0315) * gram @ gram) @ matrix
    return matrix
