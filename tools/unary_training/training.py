"""The training loop, which makes scenes as it goes and can be stopped and resumed."""

import copy
import json
from collections import deque
from concurrent.futures import ProcessPoolExecutor
from functools import lru_cache
from multiprocessing import get_context

import numpy as np
import onnx
import torch
from torch.nn import functional

from coopcut.unary.network.planes import COARSE_PLANES, FINE_PLANES, SUMMARY_SIZE
from coopcut.unary.network.runtime import Networks
from unary_training.fingerprint import fingerprint
from unary_training.integer_graph import integer_model
from unary_training.networks import CoarseNetwork, FineNetwork
from unary_training.samples import (
    APPEARANCE_MODELS,
    COARSE_SIDE,
    CROP,
    FORMATS,
    KINDS,
    make_samples,
)
from unary_training.studio import PHOTOS

RECIPE = {
    "coarse_batch": 16,
    "fine_batch": 32,
    "kept_coarse": 7000,
    "kept_fine": 16_000,
    "muon_rate": 0.012,
    "adam_rate": 0.003,
    "weight_decay": 0.015,
    "averaging": 0.997,
    "scenes": {kind.__name__: share for kind, (share, _) in KINDS.items()},
    "formats": {str(format_): share for format_, share in FORMATS.items()},
    "appearance_models": APPEARANCE_MODELS,
    "photos": PHOTOS,
}
ROUND = 200  # Steps between checkpoints. Each step makes one scene.
WARM_UP, DECAYING = 100, 0.55  # The rate rises for so many steps, and falls for this share.
AHEAD = 20
CALIBRATION_SAMPLES = 256


class Memory:
    """The latest samples, in files, each with the place of the other slice of its volume."""

    def __init__(self, path, capacity, planes, side):
        row = [
            ("planes", "f2", (side, side, planes)),
            ("summary", "f4", SUMMARY_SIZE),
            ("targets", "f2", (2, side, side)),
            ("partner", "i8"),
        ]
        mode = "r+" if path.exists() else "w+"
        self.rows, self.count = np.lib.format.open_memmap(path, mode, np.dtype(row), (capacity,)), 0

    def add(self, slices, summary, targets):
        places = (self.count + np.arange(len(slices))) % len(self.rows)
        for place, planes, target, partner in zip(
            places, slices, targets, places[::-1], strict=True
        ):
            self.rows[place] = np.moveaxis(planes, 0, -1), summary, target, partner
        self.count += len(slices)

    def batch(self, rng, size):
        """Return turned and mirrored planes, their summaries and targets, and which go together."""
        drawn = rng.integers(np.clip(self.count, 1, len(self.rows)), size=size)
        places = list(dict.fromkeys(np.c_[drawn, self.rows["partner"][drawn]].ravel()))[:size]
        places = np.resize(places, size)
        planes, summary, targets, partners = (
            torch.from_numpy(self.rows[name][places]) for name in self.rows.dtype.names
        )
        planes = planes.permute(0, 3, 1, 2)
        mirrored = [axis for axis in (2, 3) if rng.random() < 0.5]
        planes, targets = planes.flip(mirrored), targets.flip(mirrored)
        if rng.random() < 0.5:
            planes, targets = planes.transpose(2, 3), targets.transpose(2, 3)
        together = torch.eye(size) + (partners[:, None] == torch.from_numpy(places))
        planes = planes.to(torch.bfloat16, memory_format=torch.channels_last)
        return planes, summary, targets.float(), together.clamp(max=1)


class Muon(torch.optim.Optimizer):
    """Momentum, orthogonalised by Newton-Schulz steps (Jordan et al. 2024), for convolutions."""

    def __init__(self, parameters):
        super().__init__(parameters, {"lr": RECIPE["muon_rate"]})

    @torch.no_grad()
    def step(self):
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.08)
            update = weight.grad.lerp(momentum, 0.92).reshape(len(weight), -1).bfloat16()
            update /= update.norm() + 1e-7
            for _ in range(4):
                gram = update @ update.T
                update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
            weight.mul_(1 - group["lr"] * RECIPE["weight_decay"])
            weight.add_(update.reshape(weight.shape), alpha=-group["lr"])


def soft_iou(likely, truth):
    both = torch.minimum(likely, truth).sum((1, 2))
    return (both + 3) / (likely.sum((1, 2)) + truth.sum((1, 2)) - both + 3)


def coarse_loss(logits, targets):
    overlap = soft_iou(logits[:, 0].sigmoid(), targets[:, 0]).mean()
    share, near = functional.binary_cross_entropy_with_logits(
        logits, targets, reduction="none"
    ).mean((0, 2, 3))
    return 2 * share + 0.7 * near + 1 - overlap, overlap


def fine_loss(logits, targets):
    """Cross-entropy and soft IoU. A pixel of a thin part counts more, as it does to users."""
    truth = targets[:, 0]
    is_thin = truth * (functional.avg_pool2d(targets[:, :1], 7, 1, 3, False, False)[:, 0] < 0.4)
    errors = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    objects = (errors[:, 0] * (1 + 0.7 * is_thin)).mean()
    borders = (errors[:, 1] * (1 + 2 * targets[:, 1])).mean()
    overlap = soft_iou(logits[:, 0].sigmoid(), truth).mean()
    return 3 * objects + 2 * borders + 0.7 * (1 - overlap), overlap


class Learner:
    """One network with its optimisers, its samples, and the running mean of its weights."""

    def __init__(self, name, network, loss, memory):
        self.name, self.loss, self.memory, self.overlap = name, loss, memory, 0.0
        self.network = network.to(memory_format=torch.channels_last)
        self.averaged = copy.deepcopy(network).eval()
        kernels = [it for it in network.parameters() if it.shape[2:] == (3, 3)]
        others = [it for it in network.parameters() if it.shape[2:] != (3, 3)]
        adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
        self.optimisers = {"muon": Muon(kernels), "adam": adam}

    @property
    def _parts(self):
        return {"network": self.network, "averaged": self.averaged} | self.optimisers

    def state(self):
        states = {name: part.state_dict() for name, part in self._parts.items()}
        return states | {"count": self.memory.count}

    def restore(self, state):
        self.memory.count = state["count"]
        for name, part in self._parts.items():
            part.load_state_dict(state[name])

    def learn(self, rng, step, pace):
        planes, summary, targets, together = self.memory.batch(rng, RECIPE[f"{self.name}_batch"])
        with torch.autocast("cpu", torch.bfloat16):
            logits = self.network(planes, summary, together)
        loss, overlap = self.loss(logits.float(), targets)
        self.network.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2)
        for name, optimiser in self.optimisers.items():
            optimiser.param_groups[0]["lr"] = pace * RECIPE[f"{name}_rate"]
            optimiser.step()
        share = max(1 - RECIPE["averaging"], 8 / (step + 8))
        pairs = self.averaged.state_dict().values(), self.network.state_dict().values()
        for mean, value in zip(*pairs, strict=True):
            if mean.is_floating_point():
                mean.lerp_(value, share)
        self.overlap += overlap.item() / ROUND

    def export(self, folder, recipe):
        rng, draft = np.random.default_rng(0), folder / "draft.onnx"
        planes, summaries, _, together = self.memory.batch(rng, CALIBRATION_SAMPLES)
        model = integer_model(self.averaged, planes.float(), summaries, together)
        notes = {"recipe": recipe, "fingerprint": fingerprint()}
        onnx.helper.set_model_props(model, {name: json.dumps(it) for name, it in notes.items()})
        onnx.save(model, draft)
        draft.replace(folder / f"{self.name}.onnx")


@lru_cache(1)
def _networks(folder, _round):
    return Networks(folder)


def _samples_for(step, folder):
    samples = make_samples(step, _networks(folder, (step - AHEAD) // ROUND))
    fine = [(planes[None], summary, targets[None]) for planes, summary, targets in samples.fine]
    return samples.coarse, fine


def train(folder, steps):
    """Train up to a number of steps, from the checkpoint in a folder if there is one."""
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    folder.mkdir(parents=True, exist_ok=True)
    memories = (
        Memory(folder / "coarse.npy", RECIPE["kept_coarse"], COARSE_PLANES, COARSE_SIDE),
        Memory(folder / "fine.npy", RECIPE["kept_fine"], FINE_PLANES, CROP),
    )
    learners = [
        Learner("coarse", CoarseNetwork(COARSE_PLANES, SUMMARY_SIZE), coarse_loss, memories[0]),
        Learner("fine", FineNetwork(FINE_PLANES, SUMMARY_SIZE), fine_loss, memories[1]),
    ]
    checkpoint, first = folder / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        first = saved["step"]
        for learner in learners:
            learner.restore(saved[learner.name])

    def save(step):
        for learner in learners:
            learner.export(folder, RECIPE | {"steps": step, "planned_steps": steps})
        torch.save({it.name: it.state() for it in learners} | {"step": step}, folder / "draft.pt")
        (folder / "draft.pt").replace(checkpoint)

    save(first)
    with ProcessPoolExecutor(1, get_context("spawn")) as maker:
        coming = deque(maker.submit(_samples_for, first + it, folder) for it in range(AHEAD))
        for step in range(first, steps):
            coming.append(maker.submit(_samples_for, step + AHEAD, folder))
            pace = min((step + 1) / WARM_UP, 1, (1 - step / steps) / DECAYING)
            for learner, samples in zip(learners, coming.popleft().result(), strict=True):
                for sample in samples:
                    learner.memory.add(*sample)
                learner.learn(np.random.default_rng(step), step, pace)
            if (step + 1) % ROUND == 0 or step + 1 == steps:
                save(step + 1)
                print(step + 1, *(f"{it.name} IoU {it.overlap:.3f}" for it in learners), flush=True)
                for learner in learners:
                    learner.overlap = 0.0
