"""Runs an attack on the test frames, and holds it to its budget."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from amc_sweep import Arrays
from amc_tasks.classifier import Classifier
from amc_tasks.frames import Frames, Samples
from amc_tasks.gradients import Model, log_odds_of_error, norms
from amc_tasks.hardware import repeatable_arithmetic
from amc_tasks.randomness import BLOCK, complex_normal
from amc_tasks.transfer.budget import radii


@dataclass(frozen=True)
class Victims:
    """A batch of frames to perturb. An attack is a function of this that returns the perturbations."""

    model: Model
    frames: Tensor
    labels: Tensor
    radius: Tensor  # the L2 norm that each perturbation may have, as a column
    noise: Callable[[int], Tensor]  # the n-th Gaussian draw for these frames

    def harm(self, perturbations: Tensor) -> Tensor:
        """How wrong each frame then is, as a column. Above 0, it is surely misclassified."""
        with torch.no_grad():
            return log_odds_of_error(self.model(self.frames + perturbations), self.labels)[:, None]


def perturb(
    attack: Callable[[Victims], Tensor],
    classifier: Classifier,
    frames: Frames,
    budget: float | None,
    psr_db: float | None,
    seed: int,
) -> Arrays:
    """`direction` is in units of the budget. Without one, it serves every budget."""
    radius = np.ones((len(frames), 1), np.float32) if budget is psr_db is None else radii(frames, budget, psr_db)

    @cache
    def noise(draw: int) -> Samples:
        return frames.random(seed, f"attack {draw}", lambda stream: complex_normal(stream, BLOCK, frames.length))

    def directions(rows: slice) -> NDArray[np.complex64]:
        samples, labels, own_radius = (classifier.tensor(a[rows]) for a in (frames.samples, frames.labels, radius))
        victims = Victims(classifier, samples, labels, own_radius, lambda draw: classifier.tensor(noise(draw)[rows]))
        direction = attack(victims).detach() / victims.radius
        if not direction.isfinite().all():
            raise ValueError("the attack returned NaN or infinite samples")
        return (direction / norms(direction).clamp_min(1)).to(torch.complex64).cpu().numpy()

    step = classifier.batch_size
    with repeatable_arithmetic():
        batches = [directions(slice(start, start + step)) for start in range(0, len(frames), step)]
    return {"direction": np.concatenate(batches)}
