"""Crafts a key on training frames, for all classes at once or for each alone."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from amc_sweep import Arrays, InputError
from amc_tasks.core.frames import Frames
from amc_tasks.core.randomness import complex_normal, rng
from amc_tasks.core.units import amplitude_of
from amc_tasks.gradients import loss_gradient
from amc_tasks.learning.classifier import Classifier
from amc_tasks.learning.hardware import repeatable_arithmetic
from amc_tasks.learning.pieces import in_pieces

__all__ = ["Design"]


@dataclass(frozen=True)
class Design:
    """What a key is crafted against. Methods take and give complex tensors (N, length), with a row for each frame.

    Attributes:
        classifier: Alice's model of Eve. Calling it gives differentiable logits, and its `tensor` moves an array to it.
        frames: Noiseless training `Frames` at unit power: of all classes or, for a key of one class, of that one.
        labels: Their true classes among the classifier's outputs, (N,).
        snr_db: The SNR at which the key should work.
        stream: The NumPy generator for all that is random about the key.
    """

    classifier: Classifier
    frames: Frames
    labels: Tensor
    snr_db: float
    stream: np.random.Generator

    def noise(self, frames: int) -> Tensor:
        """Fresh noise of variance 1 for so many frames."""
        return self.classifier.tensor(complex_normal(self.stream, frames, self.frames.length))

    def received(self, sent: Tensor, noise: Tensor) -> Tensor:
        """r = √SNR·sent + noise."""
        return float(amplitude_of(self.snr_db)) * sent + noise

    def gradients(self, received: Tensor) -> Tensor:
        """Each frame's `loss_gradient`."""
        batches = zip(*(whole.split(self.classifier.batch_size) for whole in (received, self.labels)), strict=True)
        return torch.cat([loss_gradient(self.classifier, frames, labels) for frames, labels in batches])

    def logits(self, received: Tensor) -> Tensor:
        """Quick, and not differentiable."""
        with torch.inference_mode():
            return self.classifier.logits(received, self.classifier.precisions[0])

    def loss(self, received: Tensor) -> float:
        """The mean cross-entropy."""
        return float(functional.cross_entropy(self.logits(received), self.labels))


def craft(
    propose: Callable[[Design], Arrays],
    finish: Callable[[Arrays, Frames], Arrays],
    classifier: Classifier,
    frames: Frames,
    scope: str,
    snr_db: float,
    seed: int,
) -> Arrays:
    """The key's function proposes; `finish` gets its arrays with a first axis of classes, and enforces the power."""

    def proposal(own: Frames, labels: NDArray[np.intp], name: str) -> Arrays:
        truth = classifier.tensor(labels) if classifier else torch.tensor(labels)
        key = propose(Design(classifier, own, truth, snr_db, rng(seed, "craft", name)))
        if not isinstance(key, Mapping):
            raise InputError(
                f"a key's function must return a dict such as {{'waveform': …}}, not a {type(key).__name__}"
            )
        return key

    def for_class(label: int) -> Arrays:
        own, name = frames.select(frames.labels == label), frames.classes[label]
        return proposal(Frames(own.bursts, own.labels - label, (name,), own.margin), own.labels, name)

    with repeatable_arithmetic():
        if scope == "universal":
            keys = [proposal(frames, frames.labels, "")] * len(frames.classes)
        else:
            keys = in_pieces(for_class, range(len(frames.classes)))
    finished = finish({name: np.stack([key[name] for key in keys]) for name in keys[0]}, frames)
    return {**finished, "classes": np.array(frames.classes)}
