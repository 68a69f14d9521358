"""Trains a key's parameters against the frozen classifier, with all restarts in one batch."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from amc_tasks.eavesdropper.crafting import Design
from amc_tasks.gradients import log_odds_of_error
from amc_tasks.randomness import complex_normal

Transmit = Callable[[Tensor, Tensor], Tensor]  # parameters (R, P) and frame numbers (B,) to frames (R, B, length)

_FRAMES_PER_STEP = 48
_STEP_SIZE = 0.1
_SOFTNESS = 4.0

# What to raise, from each frame's log-odds of a wrong answer.
_GAINS: dict[str, Callable[[Tensor], Tensor]] = {
    "cross_entropy": functional.softplus,
    "error_rate": lambda log_odds: torch.sigmoid(log_odds / _SOFTNESS),
}


@dataclass(frozen=True)
class Ascent:
    key_steps: int
    key_restarts: int
    key_objective: str

    def best(self, design: Design, size: int, transmit: Transmit) -> Tensor:
        """The `size` complex parameters of the restart that leaves the most training frames misclassified."""
        start = complex_normal(design.stream, self.key_restarts, size).astype(complex)
        parameters = design.classifier.tensor(start).requires_grad_()
        optimiser = torch.optim.Adam([parameters], maximize=True)
        for step in range(self.key_steps):
            optimiser.param_groups[0]["lr"] = _STEP_SIZE * (1 + math.cos(math.pi * step / self.key_steps)) / 2
            rows = design.classifier.tensor(design.stream.integers(len(design.frames), size=_FRAMES_PER_STEP))
            received = design.received(transmit(parameters, rows), design.noise(len(rows)))
            logits = design.classifier(received.flatten(0, 1))
            gains = _GAINS[self.key_objective](log_odds_of_error(logits, design.labels[rows].repeat(len(received))))
            gains.sum().backward()
            optimiser.step()
            optimiser.zero_grad()
        everything, noise = torch.arange(len(design.frames)).to(design.labels), design.noise(len(design.frames))

        def errors(candidate: Tensor) -> int:
            logits = design.logits(design.received(transmit(candidate[None], everything)[0], noise))
            return int((logits.argmax(1) != design.labels).sum())

        return max(parameters.detach().unbind(), key=errors)
