"""What an attack is given."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from amc_tasks.gradients import Differentiable, error_margin

__all__ = ["Victims"]

SURELY_FOOLED = 0.1  # a lead, in logits, that rounding in bf16 does not fake


@dataclass(frozen=True)
class Victims:
    """A batch of N frames to perturb. An attack is a function of this that returns perturbations like `frames`.

    Attributes:
        model: The source model: complex frames (N, length) to logits (N, classes), differentiable.
        frames: Complex (N, length), in the data's own units. An attack must not change them.
        labels: The true classes, (N,).
        radius: The L2 norm that each perturbation may have, (N, 1).
        noise: `noise(n)` is the n-th draw of complex Gaussian noise of variance 1, like `frames`. It is the only
            randomness that gives the same result on every run.
    """

    model: Differentiable
    frames: Tensor
    labels: Tensor
    radius: Tensor
    noise: Callable[[int], Tensor]

    def harm(self, perturbations: Tensor) -> Tensor:
        """Each perturbed frame's `error_margin`, (N, 1). Above 0, it is misclassified."""
        with torch.no_grad():
            return error_margin(self.model(self.frames + perturbations), self.labels)[:, None]
