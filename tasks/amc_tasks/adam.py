"""Adam on one flat fp32 buffer. For small networks, PyTorch's optimiser costs more than the arithmetic."""

from collections.abc import Sequence
from itertools import accumulate

import torch
from torch import Tensor


class Adam:
    """The parameters may be bf16. `masters` are their fp32 values, which small steps can still change."""

    def __init__(self, parameters: Sequence[Tensor]) -> None:
        self._parameters = list(parameters)
        *offsets, size = accumulate((parameter.numel() for parameter in parameters), initial=0)
        device = parameters[0].device
        self.state = {name: torch.zeros(size, device=device) for name in ("weights", "mean", "variance")}
        self.state["steps"], self._gradient = torch.zeros((), device=device), torch.zeros(size, device=device)
        self.masters, self._gradients = (
            [flat.as_strided(p.shape, p.stride(), offset) for p, offset in zip(parameters, offsets, strict=True)]
            for flat in (self.state["weights"], self._gradient)
        )
        torch._foreach_copy_(self.masters, [parameter.detach() for parameter in parameters])

    def step(self, loss: Tensor, rate: float) -> None:
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        weights, mean, variance, steps = ([tensor] for tensor in self.state.values())
        with torch.no_grad():
            torch._foreach_copy_(self._gradients, gradients)
            steps[0].add_(1)
            torch._fused_adam_(
                weights, [self._gradient], mean, variance, [], steps,
                lr=rate, beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0, amsgrad=False, maximize=False,
            )  # fmt: skip
            torch._foreach_copy_(self._parameters, self.masters)
