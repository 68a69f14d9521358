"""Several classifiers, whose probabilities are averaged."""

from collections.abc import Sequence

import torch
from torch import Tensor

from amc_tasks.learning.classifier import Decider


class Ensemble(Decider):
    def __init__(self, members: Sequence[Decider]) -> None:
        self.members = members
        self.device, self.batch_size, self.precisions = members[0].device, members[0].batch_size, members[0].precisions

    def __call__(self, frames: Tensor) -> Tensor:
        return pooled([member(frames) for member in self.members])

    def logits(self, frames: Tensor, precision: str) -> Tensor:
        return pooled([member.logits(frames, precision) for member in self.members])


def pooled(logits: Sequence[Tensor]) -> Tensor:
    """The log of the summed probabilities, in a form whose gradient survives a saturated softmax."""
    return torch.stack(list(logits)).log_softmax(-1).logsumexp(0)
