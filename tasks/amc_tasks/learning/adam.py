"""Adam on one tensor. For small networks, PyTorch's optimiser classes cost more than the arithmetic."""

import torch
from torch import Tensor
from torch.optim.adam import adam


class Adam:
    """Changes `weights`, a real tensor, in place."""

    def __init__(self, weights: Tensor) -> None:
        self.weights = weights.detach()
        self.state = {name: torch.zeros_like(self.weights) for name in ("mean", "variance")}
        self.state["steps"] = torch.zeros((), device=weights.device)

    def step(self, gradient: Tensor, rate: float) -> None:
        mean, variance, steps = ([tensor] for tensor in self.state.values())
        adam(
            [self.weights], [gradient.contiguous()], mean, variance, [], steps, fused=True,
            lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
        )  # fmt: skip
