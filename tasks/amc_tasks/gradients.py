"""The loss gradient that every attack starts from."""

from collections.abc import Callable

import torch
from torch import Tensor

Model = Callable[[Tensor], Tensor]  # complex frames to logits, differentiable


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
    """By how much the best wrong class leads the true one. Above 0, the frame is misclassified."""
    truth = labels[:, None]
    return logits.scatter(1, truth, -torch.inf).amax(1) - logits.gather(1, truth)[:, 0]


def loss_gradient(model: Model, frames: Tensor, labels: Tensor) -> Tensor:
    """For each frame, ∂/∂I + j·∂/∂Q of `log_odds_of_error`."""
    frames = frames.detach().requires_grad_()
    with torch.enable_grad():
        return torch.autograd.grad(log_odds_of_error(model(frames), labels).sum(), frames)[0]


def norms(frames: Tensor) -> Tensor:
    """Each frame's L2 norm, as a column. In float64, where tiny gradients can be squared."""
    return torch.view_as_real(frames).double().square().sum((1, 2)).sqrt()[:, None]


def unit(frames: Tensor) -> Tensor:
    """Each frame scaled to an L2 norm of 1. One of zeros stays so."""
    return (frames / norms(frames).clamp_min(1e-300)).to(frames.dtype)


def signs(frames: Tensor) -> Tensor:
    """The signs of I and Q."""
    return torch.view_as_complex(torch.view_as_real(frames).sign())
