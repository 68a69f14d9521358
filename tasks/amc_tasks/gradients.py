"""The loss gradient that every attack starts from.

Frames are complex tensors (N, length), logits are (N, classes), and labels are (N,).
"""

from collections.abc import Callable

import torch
from torch import Tensor

__all__ = ["error_margin", "log_odds_of_error", "loss_gradient", "norms", "signs", "unit"]

Differentiable = Callable[[Tensor], Tensor]  # frames to logits


def log_odds_of_error(logits: Tensor, labels: Tensor) -> Tensor:
    """log((1 − p) / p) for the true class's probability p.

    Cross-entropy is softplus of this, so their gradients point the same way. That of cross-entropy
    is scaled by 1 − p, which underflows for a confident model; this one is not.

    >>> log_odds_of_error(torch.tensor([[500.0, 0.0]]), torch.tensor([0]))
    tensor([-500.])
    """
    truth = labels[:, None]
    return logits.scatter(1, truth, -torch.inf).logsumexp(1) - logits.gather(1, truth)[:, 0]


def error_margin(logits: Tensor, labels: Tensor) -> Tensor:
    """By how much the best wrong class leads the true one, (N,). Above 0, the frame is misclassified.

    >>> error_margin(torch.tensor([[3.0, 1.0, 2.5]]), torch.tensor([0]))
    tensor([-0.5000])
    """
    truth = labels[:, None]
    return logits.scatter(1, truth, -torch.inf).amax(1) - logits.gather(1, truth)[:, 0]


def loss_gradient(model: Differentiable, frames: Tensor, labels: Tensor) -> Tensor:
    """For each frame, ∂/∂I + j·∂/∂Q of `log_odds_of_error`: the direction that harms it most, (N, length)."""
    frames = frames.detach().requires_grad_()
    with torch.enable_grad():
        return torch.autograd.grad(log_odds_of_error(model(frames), labels).sum(), frames)[0]


def norms(frames: Tensor) -> Tensor:
    """Each frame's L2 norm √Σ|x|², (N, 1). In float64, where tiny gradients can be squared."""
    return torch.view_as_real(frames).double().square().sum((1, 2)).sqrt()[:, None]


def unit(frames: Tensor) -> Tensor:
    """Each frame scaled to an L2 norm of 1. One of zeros stays so.

    >>> unit(torch.tensor([[3 + 4j, 0]]))
    tensor([[0.6000+0.8000j, 0.0000+0.0000j]])
    """
    return (frames / norms(frames).clamp_min(1e-300)).to(frames.dtype)


def signs(frames: Tensor) -> Tensor:
    """sign(I) + j·sign(Q) for each sample."""
    return torch.view_as_complex(torch.view_as_real(frames).sign())
