"""Randomised smoothing: the answer is the mean over noisy copies of the frame."""

import math
import zlib
from collections.abc import Sequence

import torch
from torch import Tensor

from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.learning.classifier import Decider
from amc_tasks.models.network import Network
from amc_tasks.transfer.defences.ensemble import Ensemble, pooled


def harden(network: Network, frames: Tensor, labels: Tensor, done: float, *, smoothing_noise: float) -> Tensor:
    return frames + smoothing_noise / math.sqrt(frames.shape[1]) * torch.randn_like(frames)


class Smoothed(Ensemble):
    def __init__(self, members: Sequence[Decider], smoothing_noise: float, smoothing_draws: int) -> None:
        super().__init__(members)
        self._norm, self._draws = smoothing_noise, smoothing_draws

    def __call__(self, frames: Tensor) -> Tensor:
        """For the attacker, who averages over the noise but never sees the defender's: new draws for new frames."""
        name = zlib.crc32(frames.detach().cpu().numpy().tobytes())
        return pooled([self.members[0](frames + noise) for noise in self._noise(name, *frames.shape)])

    def logits(self, frames: Tensor, precision: str) -> Tensor:
        """The defender's draws are the same for every frame, so that no answer depends on the frames beside it."""
        return pooled(
            [self.members[0].logits(frames + noise, precision) for noise in self._noise("own", 1, frames.shape[1])]
        )

    def _noise(self, name: str | int, frames: int, length: int) -> Tensor:
        draws = complex_normal(rng(0, "smoothing", name), self._draws, frames, length)
        return self._norm / math.sqrt(length) * self.tensor(draws)
