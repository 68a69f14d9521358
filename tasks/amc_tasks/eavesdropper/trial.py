"""Tries an Eve's classifier on validation frames, and tunes how it adds up the evidence of several."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from amc_tasks.core.frames import Frames, Samples
from amc_tasks.core.randomness import rng
from amc_tasks.learning.classifier import Decider
from amc_tasks.learning.hardware import repeatable_arithmetic

_ANSWERS = 500  # of each class, where an answer takes several frames
_RIDGE = 1e-4  # of the logits' mean variance


class Discriminant(Decider):
    """Fisher's linear discriminant on a classifier's logits, fitted to some of each class.

    In a sum over many frames, a network's slight lean towards one class would drown a slight leak. This has none.
    """

    def __init__(self, classifier: Decider, by_class: list[NDArray[Any]]) -> None:
        self.device, self.batch_size, self.precisions = classifier.device, classifier.batch_size, classifier.precisions
        means = np.array([own.mean(0) for own in by_class])
        within = np.mean([np.cov(own.T, bias=True) for own in by_class], axis=0)
        self._classifier, self._centre = classifier, means.mean(0)
        ridge = _RIDGE * (np.trace(within) / len(within) or 1) * np.eye(len(within))
        self._weights = np.linalg.solve(within + ridge, (means - self._centre).T)
        self._bias = -np.einsum("cl,lc->c", means - self._centre, self._weights) / 2

    def __call__(self, frames: Tensor) -> Tensor:
        return self.of(self._classifier(frames))

    def logits(self, frames: Tensor, precision: str) -> Tensor:
        return self.of(self._classifier.logits(frames, precision))

    def of(self, logits: Tensor) -> Tensor:
        centre, weights, bias = (torch.tensor(own).to(logits) for own in (self._centre, self._weights, self._bias))
        return (logits - centre) @ weights + bias


def trial(
    classifier: Decider, seen: Samples, frames: Frames, frames_per_answer: int, may_tune: bool
) -> tuple[float, Decider]:
    """The accuracy on validation `frames`, and the classifier that has it: this one, or its `Discriminant`."""
    with torch.inference_mode(), repeatable_arithmetic():
        logits = classifier.logits(classifier.tensor(seen), classifier.precisions[0]).cpu().double()
    by_class = logits.split(frames.counts.tolist())
    plain = _accuracy([own.numpy() for own in by_class], frames_per_answer)
    if may_tune and frames_per_answer > 1 and logits.isfinite().all():
        tuned = Discriminant(classifier, [own.numpy() for own in by_class])
        if (accuracy := _accuracy([tuned.of(own).numpy() for own in by_class], frames_per_answer)) > plain:
            return accuracy, tuned
    return plain, classifier


def _accuracy(by_class: list[NDArray[Any]], frames_per_answer: int) -> float:
    """Here a frame may serve many answers: a few disjoint ones would choose an Eve by luck."""
    stream, shares = rng(0, "trial answers"), []
    for label, logits in enumerate(by_class):
        if frames_per_answer > 1:
            logits = logits[stream.integers(len(logits), size=(_ANSWERS, frames_per_answer))].sum(1)
        shares.append(np.mean(logits.argmax(1) == label))
    return float(np.mean(shares))
