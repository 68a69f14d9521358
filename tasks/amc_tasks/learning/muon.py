"""Muon (Jordan et al., 2024): momentum, with each step turned into a nearly orthogonal matrix."""

import torch
from torch import Tensor

_MOMENTUM = 0.9
_ITERATIONS, _LINEAR, _CUBIC, _QUINTIC = 5, 3.4445, -4.775, 2.0315  # Newton-Schulz, with Muon's own coefficients


class Muon:
    """Changes `weights`, a layer's matrix of outputs by inputs, in place."""

    def __init__(self, weights: Tensor) -> None:
        self.weights = weights.detach()
        self.state = {"mean": torch.zeros_like(self.weights)}

    def step(self, gradient: Tensor, rate: float) -> None:
        heading = gradient.lerp(self.state["mean"].lerp_(gradient, 1 - _MOMENTUM), _MOMENTUM)
        outputs, inputs = heading.shape
        step = _orthogonal(heading.T).T if outputs > inputs else _orthogonal(heading)
        self.weights.sub_(step, alpha=rate * max(1, outputs / inputs) ** 0.5)


def _orthogonal(wide: Tensor) -> Tensor:
    """The same singular vectors, with all singular values brought near 1."""
    wide = wide / wide.norm().clamp_min(1e-12)
    for _ in range(_ITERATIONS):
        gram = wide @ wide.T
        wide = torch.addmm(wide, torch.addmm(gram, gram, gram, beta=_CUBIC, alpha=_QUINTIC), wide, beta=_LINEAR)
    return wide
