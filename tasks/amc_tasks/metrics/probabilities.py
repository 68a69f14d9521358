"""Metrics of how sure a classifier is. Each is a mean over frames."""

from torch import Tensor
from torch.nn import functional


def cross_entropy(frames: Tensor, labels: Tensor, logits: Tensor) -> Tensor:
    return functional.cross_entropy(logits, labels)


def confidence(frames: Tensor, labels: Tensor, logits: Tensor) -> Tensor:
    return logits.softmax(1).amax(1).mean()
