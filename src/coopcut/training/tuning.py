"""Tuning both networks on the lessons: the coarse one, and then the fine one on its answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from coopcut._numerics.kernels import in_parallel
from coopcut._shared.progress import Monitor
from coopcut.inputs.seeds import FIRST_OBJECT
from coopcut.training.descent import Descent, Schedule, descend
from coopcut.training.samples import Sample, Targets
from coopcut.training.views import varied_view, view_shape
from coopcut.unary.network.architecture import COARSE, FINE, UNet
from coopcut.unary.network.runtime import Networks
from coopcut.unary.taught import TaughtTerm, slice_factors
from coopcut.unary.teaching import Lesson

SCHEDULES = {
    COARSE: Schedule(side=64, batch=4, crops=800, rate=0.003, max_orthogonal=80_000),
    FINE: Schedule(side=64, batch=8, crops=7500, rate=0.004, max_orthogonal=80_000),
}
COARSE_SHARE = 0.33  # Of the progress bar.
USUAL_PIXELS = 1_000_000  # Three usual images. Fewer labelled pixels need fewer steps.
MAX_WORK = 2.5  # More images or classes get more steps, up to this many times as many.
VIEWS, MIN_VIEWS = 40, 6
MAX_SAMPLE_PIXELS = 22_000_000  # They take about 50 bytes each.
UNCHECKED_WEIGHT = 0.15  # A blank mask, or one that only strokes gave, is shown so much less often.
UNTUNED_GUESSES = 0.3


@dataclass(frozen=True, eq=False)
class Tuning:
    """A term with its networks tuned, and the descent that each of them made."""

    term: TaughtTerm
    descents: Sequence[Descent]

    def part_way(self, share: float) -> TaughtTerm:
        """Return the term with only a share of the change in its weights.

        Weights part of the way keep what the networks knew of unlike images, and most of what they
        have learned (Wortsman et al. 2022).
        """
        with threadpool_limits(1, "blas"):
            weights = in_parallel(lambda descent: descent.part_way(share), self.descents)
        return replace(self.term, networks=Networks(*weights))


def tune(term: TaughtTerm, lessons: Sequence[Lesson], effort: float, monitor: Monitor) -> Tuning:
    """Tune the term's networks. The same lessons give the same weights."""
    pixels = np.array([np.count_nonzero(lesson.labels) for lesson in lessons]) / term.pooling**2
    amount = pixels.sum() * len(term.prototypes) / USUAL_PIXELS
    work = effort * min(amount**0.3, 4 * amount, MAX_WORK)
    chances = np.sqrt(pixels) * [
        1 if lesson.has_checked_objects else UNCHECKED_WEIGHT for lesson in lessons
    ]
    view_pixels = max(view_shape(lesson, term.pooling, term.cell).prod() for lesson in lessons)
    room = MAX_SAMPLE_PIXELS / (view_pixels * len(term.prototypes))
    count = max(round(min(VIEWS * work, room)), MIN_VIEWS)
    places = np.searchsorted(chances.cumsum(), (np.arange(count) + 0.5) / count * chances.sum())
    shown, before, descents = [lessons[place] for place in places], term, []
    parts = {COARSE: monitor.part(0, COARSE_SHARE), FINE: monitor.part(COARSE_SHARE, 1)}
    with threadpool_limits(1, "blas"):
        for network, part in parts.items():
            samples = _samples(network, term, before, shown, part.part(0, 0.1))
            schedule = replace(SCHEDULES[network], crops=round(work * SCHEDULES[network].crops))
            weights = dict(term.networks.weights)
            descents.append(
                descend(network, weights[network], samples, schedule, part.part(0.1, 1))
            )
            weights[network] = descents[-1].part_way(1)
            term = replace(term, networks=Networks(weights[COARSE], weights[FINE]))
    return Tuning(term, descents)


def _samples(
    network: UNet, term: TaughtTerm, before: TaughtTerm, lessons: list[Lesson], monitor: Monitor
) -> list[Sample]:
    """Return a sample for each class in a view of each lesson."""

    def of_view(number: int) -> list[Sample]:
        monitor.check()
        rng = np.random.default_rng((number, network.planes))
        view = varied_view(lessons[number], term.pooling, term.cell, rng)
        factors, samples = slice_factors(view.grid, term.pooling), []
        # The tuned coarse network knows these images too well, so some guesses are its old ones.
        guessing = before if rng.random() < UNTUNED_GUESSES else term
        for label, stages in enumerate(guessing.stages(view.colors, view.grid), FIRST_OBJECT):
            targets = Targets.of(view, label)
            if network is COARSE:
                samples.append(Sample.for_coarse(stages, targets, factors))
            else:
                samples.append(
                    Sample.for_fine(stages, targets, factors, view if number % 2 else None)
                )
        return samples

    monitor.report("Varying the images", 0)
    return [sample for samples in in_parallel(of_view, range(len(lessons))) for sample in samples]
