"""Trains a key's parameters against the frozen classifier, from several random starts."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from amc_tasks.core.randomness import complex_normal
from amc_tasks.eavesdropper.crafting import Design
from amc_tasks.eavesdropper.keys.pieces import FRAMES_PER_STEP, RESTARTS_IN_A_PIECE
from amc_tasks.gradients import log_odds_of_error
from amc_tasks.learning.adam import Adam
from amc_tasks.learning.pieces import in_pieces

Transmit = Callable[[Tensor, Tensor], Tensor]  # parameters (R, P) and frame numbers (B,) to frames (R, B, length)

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
        starts = design.classifier.tensor(complex_normal(design.stream, self.key_restarts, size).astype(complex))

        def piece(own_starts: Tensor) -> list[tuple[int, Tensor]]:
            own = replace(design, stream=deepcopy(design.stream))  # so that all restarts meet the same frames and noise
            found = self._ascend(own, own_starts, transmit)
            return list(zip(_errors(own, found, transmit), found, strict=True))

        pieces = in_pieces(piece, starts.split(RESTARTS_IN_A_PIECE))
        return max((restart for restarts in pieces for restart in restarts), key=lambda restart: restart[0])[1]

    def _ascend(self, design: Design, starts: Tensor, transmit: Transmit) -> Tensor:
        pairs = torch.view_as_real(starts).clone().requires_grad_()
        optimiser = Adam(pairs)
        for step in range(self.key_steps):
            rows = design.classifier.tensor(design.stream.integers(len(design.frames), size=FRAMES_PER_STEP))
            received = design.received(transmit(torch.view_as_complex(pairs), rows), design.noise(len(rows)))
            logits = design.classifier(received.flatten(0, 1))
            gains = _GAINS[self.key_objective](log_odds_of_error(logits, design.labels[rows].repeat(len(received))))
            [gradient] = torch.autograd.grad(gains.sum(), pairs)
            optimiser.step(-gradient, _STEP_SIZE * (1 + math.cos(math.pi * step / self.key_steps)) / 2)
        return torch.view_as_complex(pairs.detach())


def _errors(design: Design, candidates: Tensor, transmit: Transmit) -> list[int]:
    everything, noise = torch.arange(len(design.frames)).to(design.labels), design.noise(len(design.frames))
    heard = (design.received(transmit(candidate[None], everything)[0], noise) for candidate in candidates)
    return [int((design.logits(received).argmax(1) != design.labels).sum()) for received in heard]
