"""Rajendran et al.'s two LSTMs, which read amplitude and phase."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models.layers import Logits, Lstm


class _Polar(nn.Module):
    """Amplitudes with an RMS of 1 over the frame, and phases from −1 to 1.

    The authors' amplitudes have an L2 norm of 1. That differs by a constant, which the first weights can absorb.
    """

    def forward(self, x: Tensor) -> Tensor:
        samples = torch.complex(x[..., 0], x[..., 1])
        amplitudes = functional.normalize(samples.abs(), dim=1) * x.shape[1] ** 0.5
        return torch.stack([amplitudes, samples.angle() / torch.pi], dim=2)


def build(length: int, classes: int) -> nn.Module:
    return nn.Sequential(_Polar(), Lstm(2, 128, sequence=True), Lstm(128, 128), Logits(128, classes))
