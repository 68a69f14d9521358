"""Several classifiers, whose probabilities are averaged."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from amc_tasks.learning.classifier import Decider


class Ensemble(Decider):
    def __init__(self, members: Sequence[Decider]) -> None:
        self.members = members
        self.device, self.batch_size, self.precisions = members[0].device, members[0].batch_size, members[0].precisions

    def __call__(self, frames: Tensor) -> Tensor:
        pool: Callable[[Tensor], Tensor] = _PooledForAttack.apply
        return pool(torch.stack([member(frames) for member in self.members]))

    def logits(self, frames: Tensor, precision: str) -> Tensor:
        return pooled([member.logits(frames, precision) for member in self.members])


class _PooledForAttack(torch.autograd.Function):
    """The ensemble's own logits, with a gradient that does not stall.

    The true one does once a member is fooled, since a member that is sure of itself adds nothing to it. Here each
    member is pushed as far as it believes in the ensemble's answer.
    """

    @staticmethod
    def forward(ctx: Any, logits: Tensor) -> Tensor:
        ctx.save_for_backward(logits)
        return pooled(logits.unbind())

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        [logits], [gradient] = ctx.saved_tensors, gradients
        beliefs: Tensor = logits.log_softmax(-1)[:, torch.arange(len(gradient)), pooled(logits.unbind()).argmax(1)]
        return beliefs.softmax(0)[..., None] * gradient


def pooled(logits: Sequence[Tensor]) -> Tensor:
    """The log of the summed probabilities, in a form whose gradient survives a saturated softmax."""
    return torch.stack(list(logits)).log_softmax(-1).logsumexp(0)
