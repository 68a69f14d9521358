"""Puts one cell's frames to a classifier, and gives the accuracy and the grid's metrics."""

from collections.abc import Callable, Sequence
from typing import Any, SupportsFloat

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from amc_sweep import InputError
from amc_tasks.core.frames import Frames, Samples
from amc_tasks.learning.classifier import Decider
from amc_tasks.learning.hardware import repeatable_arithmetic
from amc_tasks.metrics.scores import Rows, score

Hear = Callable[[Rows], Samples]  # what is heard for some answers: (N, length), or (N, K, length) with K frames each
Judge = Callable[[Hear, Frames], dict[str, Any]]  # `judge`, as a stage receives it
MetricFunction = Callable[[Tensor, Tensor, Tensor], SupportsFloat]


def judge(
    hear: Hear,
    truth: Frames,
    *,
    classifier: Decider,
    half_width: float | None,
    metrics: Sequence[tuple[str, MetricFunction]],
) -> dict[str, Any]:
    """`truth` has a label for each answer. Metrics, by their fields' names, see the frames that were classified."""
    heard: list[tuple[Samples, NDArray[np.intp]]] = []

    def decide(rows: Rows) -> NDArray[np.intp]:
        heard.append((hear(rows), truth.labels[rows]))
        return classifier.decide(heard[-1][0])

    summary = score(decide, truth, half_width)
    if not metrics:
        return summary
    samples, labels = (classifier.tensor(np.concatenate(parts)) for parts in zip(*heard, strict=True))
    frames = samples.flatten(0, -2).to(torch.complex64)
    with torch.no_grad(), repeatable_arithmetic():
        seen = frames, labels.repeat_interleave(len(frames) // len(labels)), classifier.logits(frames, "fp32")
        return summary | {
            field: _one_number(field, metric(*(own.clone() for own in seen))) for field, metric in metrics
        }


def _one_number(field: str, value: SupportsFloat) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"the {field} must return one number, such as a mean over the frames") from None
