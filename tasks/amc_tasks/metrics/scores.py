"""Accuracy as a mean over classes, with its interval and its confusion matrix."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amc_tasks.core.frames import Frames

Rows = NDArray[np.intp] | slice

_Z_95 = 1.959963984540054
_FIRST_LOOK = 64  # frames a class
_GROWTH = 1.25


def score(decide: Callable[[Rows], NDArray[np.intp]], frames: Frames, half_width: float | None) -> dict[str, Any]:
    """Classify the frames, or with `half_width` only as many as make the interval that tight."""
    classes = len(frames.classes)
    confusion = np.zeros((classes, classes))
    for rows in _instalments(frames) if half_width else [slice(None)]:
        confusion += confusion_of(frames.labels[rows], decide(rows), classes)
        summary = summarise(confusion)
        if half_width and summary["accuracy_high"] - summary["accuracy_low"] <= 2 * half_width:
            break
    return summary


def confusion_of(labels: NDArray[np.intp], answers: NDArray[np.intp], classes: int) -> NDArray[np.float64]:
    """Counts by true class and answer. An answer of -1 is a uniform guess, shared among all classes.

    >>> confusion_of(np.array([0, 1]), np.array([1, -1]), 2).tolist()
    [[0.0, 1.0], [0.5, 0.5]]
    """
    counts = np.bincount(labels * (classes + 1) + answers + 1, minlength=classes * (classes + 1)).reshape(classes, -1)
    return np.asarray(counts[:, 1:] + counts[:, :1] / classes)


def summarise(confusion: NDArray[np.float64]) -> dict[str, Any]:
    counts = confusion.sum(1).round()
    accuracy = np.mean(confusion.diagonal() / counts)
    # With unequal classes, a mean over classes is as uncertain as this many frames of equal ones.
    low, high = wilson(accuracy, len(counts) ** 2 / np.sum(1 / counts))
    return {
        "accuracy": accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "count": counts.sum(),
        "confusion": confusion,
        "information_bits": information_bits(confusion),
    }


def wilson(share: float, count: float) -> tuple[float, float]:
    """The 95% Wilson score interval."""
    pull = _Z_95**2 / count
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return float(np.clip(centre - half, 0, share)), float(np.clip(centre + half, share, 1))


def information_bits(confusion: NDArray[np.float64]) -> float:
    """The mutual information between class and answer, for equally likely classes.

    >>> information_bits(np.array([[0.0, 9.0], [9.0, 0.0]]))  # always wrong, and so fully informed
    1.0
    """
    given_class = confusion / confusion.sum(1, keepdims=True)
    ratio = np.divide(given_class, given_class.mean(0), out=np.ones_like(given_class), where=given_class > 0)
    return max(0.0, float(np.sum(given_class * np.log2(ratio)) / len(confusion)))


def _instalments(frames: Frames) -> Iterator[Rows]:
    start, stop = 0, _FIRST_LOOK
    while start < frames.counts.max():
        yield np.flatnonzero((start <= frames.ranks) & (frames.ranks < stop))
        start, stop = stop, round(stop * _GROWTH)
