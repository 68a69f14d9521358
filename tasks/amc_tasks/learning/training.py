"""The one training loop: a checkpoint after each epoch, and the best validation epoch kept."""

import math
import random
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from amc_sweep import Arrays, InputError, current_task
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import rng
from amc_tasks.learning.hardware import Arithmetic, assigned_device, repeatable_arithmetic
from amc_tasks.learning.pieces import in_pieces
from amc_tasks.learning.updates import Gradients, Updates
from amc_tasks.models.layers import dropout_draws
from amc_tasks.models.network import Network, from_arrays, to_arrays, with_weights

Present = Callable[[Frames, np.random.Generator], Samples]  # some of the frames, as one epoch sees them
Rounds = Iterable[tuple[Tensor, Tensor]]  # samples and labels, a few whole batches at a time
Harden = Callable[[Network, Tensor, Tensor, float], Tensor]  # a batch's frames, given labels and the share done

_CURVES = ("train_accuracy", "validation_accuracy", "validation_loss", "epoch_seconds")
_ROUND_SAMPLES = 2**20  # presented at once, so that an epoch never holds a second copy of its frames
_PROBES = 16
_WARM_UP = 0.03
_ABOVE_CHANCE = 0.02
_FEWEST_TO_JUDGE_BY = 30  # validation frames; with fewer, a live network is often at chance by bad luck


def fit(
    network: Callable[[int, int], Network],
    frames: Frames,
    validation: Frames,
    present: Present | None,
    harden: Harden | None,
    epochs: int,
    learning_rate: float,
    schedule: str,
    optimiser: str,
    batch_size: int,
    pieces: int,
    precision: str,
    seed: int,
    replica: int,
    start: Arrays | None = None,
) -> Arrays:
    """Returns the weights, the curves and the frames used. Replicas differ in initial weights and batch order.

    Each batch is cut into `pieces`, whose gradients are summed in order, so that cores can share it.
    A training that goes on from the weights `start` may end at chance: that is then a finding, not a fault.
    """
    device = assigned_device()
    present = present or (lambda frames, stream: frames.samples)
    with torch.random.fork_rng([device] if device.type == "cuda" else []), repeatable_arithmetic():
        torch.manual_seed(rng(seed, "weights", replica).integers(2**62))
        model = network(frames.length, len(frames.classes)).to(device)
        if start:
            model.load_state_dict(from_arrays(start, "weights/"))
        model.calibrate(frames.power, frames.length)
        updates, arithmetic = Updates(model, optimiser), Arithmetic.of(device, precision)
        arithmetic.prepare(model)
        arithmetic.report()
        model.pieces = pieces if device.type == "cpu" else 1
        run = _Run(model, updates, _Rates(learning_rate, schedule, epochs), batch_size, harden)
        run.resume(current_task().restore())
        rounds = partial(_rounds, present, batch_size, device)
        held_out = list(rounds(validation, np.arange(len(validation)), rng(seed, "validation noise")))
        for epoch in range(len(run.curves), epochs):
            # Every draw of an epoch comes from its own stream, so a resumed training repeats it exactly.
            stream = rng(seed, "epoch", replica, epoch)
            torch.manual_seed(stream.integers(2**62))
            started, order = time.perf_counter(), stream.permutation(len(frames))
            accuracy = run.train_epoch(rounds(frames, order, stream), steps=math.ceil(len(frames) / batch_size))
            run.record(accuracy, *run.validate(held_out, harden), time.perf_counter() - started)
            current_task().checkpoint((epoch + 1) / epochs, run.state)
        curves = dict(zip(_CURVES, np.array(run.curves).T, strict=True))
        if not start:  # a defence that fails under attack is a result too, so it is judged on clean frames
            best = run.validate(held_out, None)[0] if harden else curves["validation_accuracy"].max()
            if len(validation) < _FEWEST_TO_JUDGE_BY:
                best = max(best, curves["train_accuracy"][-1])
            _refuse_chance(best, len(frames.classes))
        sizes = {"frame_length": np.array(frames.length), "train_count": frames.counts}
        trained = run.best | curves | sizes | {"classes": np.array(frames.classes)}
        examples = torch.cat([samples[:: -(-len(validation) // _PROBES)] for samples, _ in held_out])[:_PROBES].cpu()
        with torch.no_grad():  # by these, later code can tell whether it builds the same network
            probe = {"probe_frames": examples.numpy(), "probe_logits": with_weights(network, trained)(examples).numpy()}
    return trained | probe | {"best_epoch": np.array(run.best_epoch + 1)}


@dataclass(frozen=True)
class _Rates:
    peak: float
    schedule: str
    epochs: int

    def at(self, done: float) -> float:
        if self.schedule == "constant":
            return self.peak
        return self.peak * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)


class _Run:
    def __init__(self, model: Network, updates: Updates, rates: _Rates, batch_size: int, harden: Harden | None) -> None:
        self._model, self._updates, self._rates, self._harden = model, updates, rates, harden
        self._batch_size, self._pieces = batch_size, model.pieces
        self.curves: list[tuple[float, ...]] = []
        self.best: dict[str, Any] = {}

    @property
    def best_epoch(self) -> int:
        """By validation accuracy, and among equals by validation loss."""
        return max(range(len(self.curves)), key=lambda epoch: (self.curves[epoch][1], -self.curves[epoch][2]))

    def train_epoch(self, rounds: Rounds, steps: int) -> float:
        model, outcomes = self._model.train(), list[tuple[Tensor, Tensor]]()
        own_draws, *draws = (random.Random(seed) for seed in torch.randint(2**62, (1 + self._pieces,)).tolist())
        inputs = ((samples if self._harden else model.front_end(samples), labels) for samples, labels in rounds)
        for step, (batch, truth) in enumerate(self._batches(inputs)):
            done = (len(self.curves) + (step + 0.5) / steps) / self._rates.epochs
            dropout_draws.set(own_draws)  # for a defence that runs the network
            features = model.front_end(self._harden(model, batch, truth, done)) if self._harden else batch
            pieces = list(zip(features.chunk(self._pieces), truth.chunk(self._pieces), draws, strict=False))
            logits, gradients = zip(*in_pieces(partial(self._learn_from, len(truth)), pieces), strict=True)
            self._updates.step(gradients, self._rates.at(done))
            outcomes.append((torch.cat(logits), truth))
        return _mean_over_classes(*map(torch.cat, zip(*outcomes, strict=True)))

    def _batches(self, rounds: Rounds) -> Iterator[tuple[Tensor, Tensor]]:
        for samples, labels in rounds:
            yield from zip(samples.split(self._batch_size), labels.split(self._batch_size), strict=True)

    def _learn_from(self, batch_size: int, piece: tuple[Tensor, Tensor, random.Random]) -> tuple[Tensor, Gradients]:
        """A piece's logits, and its share of the gradient of the batch's mean loss."""
        features, truth, draws = piece
        dropout_draws.set(draws)
        logits = self._model.classify(features)
        loss = functional.cross_entropy(logits, truth, reduction="sum") / batch_size
        return logits.detach(), torch.autograd.grad(loss, self._updates.parameters, materialize_grads=True)

    def validate(self, held_out: Rounds, harden: Harden | None) -> tuple[float, float]:
        model, pairs = self._model.eval(), list(self._batches(held_out))
        # The epoch to keep is the one that holds up best under the full attack.
        batches = [harden(model, batch, truth, 1.0) if harden else batch for batch, truth in pairs]
        with torch.no_grad():
            logits = torch.cat(in_pieces(model, batches) if self._pieces > 1 else [model(b) for b in batches])
        labels = torch.cat([truth for _, truth in pairs])
        return _mean_over_classes(logits, labels), float(functional.cross_entropy(logits, labels))

    def record(self, *measures: float) -> None:
        self.curves.append(measures)
        if self.best_epoch == len(self.curves) - 1:
            self.best = to_arrays(self._weights(), "weights/")

    def state(self) -> Arrays:
        current = to_arrays(self._weights(), "current/") | to_arrays(self._updates.state(), "updates/")
        return self.best | current | {"curves": np.array(self.curves)}

    def resume(self, saved: Arrays | None) -> None:
        if saved is None:
            return
        self.curves = [tuple(row) for row in saved["curves"]]
        self.best = {name: array for name, array in saved.items() if name.startswith("weights/")}
        self._model.load_state_dict(from_arrays(saved, "current/"))
        state = self._updates.state()
        for name, tensor in from_arrays(saved, "updates/").items():
            state[name].copy_(tensor)

    def _weights(self) -> dict[str, Tensor]:
        return self._model.state_dict() | self._updates.masters()


def _rounds(
    present: Present,
    batch_size: int,
    device: torch.device,
    frames: Frames,
    order: NDArray[np.intp],
    stream: np.random.Generator,
) -> Rounds:
    size = batch_size * max(1, _ROUND_SAMPLES // (batch_size * frames.length))
    for rows in np.split(order, range(size, len(order), size)):
        by_class, positions = np.unique(rows, return_inverse=True)
        samples = present(frames.select(by_class), stream)[positions]
        yield torch.as_tensor(samples, device=device), torch.as_tensor(frames.labels[rows], device=device)


def _mean_over_classes(logits: Tensor, labels: Tensor) -> float:
    correct = ((logits.argmax(1) == labels) & logits.isfinite().all(1)).cpu().numpy()
    classes = labels.cpu().numpy()
    return float(np.mean(np.bincount(classes, correct) / np.bincount(classes)))


def _refuse_chance(accuracy: float, classes: int) -> None:
    """A dead network has no gradients, so it would look immune to every attack."""
    if accuracy < 1 / classes + _ABOVE_CHANCE:
        raise InputError(
            f"training ended at chance: the best validation accuracy was {accuracy:.3f} with {classes} classes; "
            "try more epochs or frames, a lower learning_rate, or another input_scaling"
        )
