"""Accuracy as a mean over classes, with its interval and its confusion matrix."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from amc_tasks.core.frames import Frames

Rows = NDArray[np.intp] | slice

_Z_95 = 1.959963984540054
_UNASKED = -2
_FIRST_LOOK = 64  # frames a class
_GROWTH = 1.25


def score(decide: Callable[[Rows], NDArray[np.intp]], frames: Frames, half_width: float | None) -> dict[str, Any]:
    """Classify the frames, or with `half_width` only as many as make the interval that tight."""
    classes, answers = len(frames.classes), np.full(len(frames), _UNASKED)
    for rows in _instalments(frames) if half_width else [slice(None)]:
        answers[rows] = decide(rows)
        asked = answers != _UNASKED
        labels, given = frames.labels[asked], answers[asked]
        inflation = 1.0 if frames.clusters is None else design_effect(given == labels, labels, frames.clusters[asked])
        summary = summarise(confusion_of(labels, given, classes), inflation)
        if half_width and summary["accuracy_high"] - summary["accuracy_low"] <= 2 * half_width:
            break
    return summary


def confusion_of(labels: NDArray[np.intp], answers: NDArray[np.intp], classes: int) -> NDArray[np.float64]:
    """Counts by true class and answer. An answer of -1 is a uniform guess, shared among all classes.

    A model may know more classes than are tested. Each of those that it answers adds a column.

    >>> confusion_of(np.array([0, 1]), np.array([1, -1]), 2).tolist()
    [[0.0, 1.0], [0.5, 0.5]]
    """
    width = 1 + max(classes, int(answers.max()) + 1)
    counts = np.bincount(labels * width + answers + 1, minlength=classes * width).reshape(classes, -1)
    return np.asarray(counts[:, 1:] + counts[:, :1] / classes * (np.arange(width - 1) < classes))


def summarise(confusion: NDArray[np.float64], inflation: float = 1.0) -> dict[str, Any]:
    """`inflation` is by how much the accuracy's variance exceeds that of independent frames."""
    counts = confusion.sum(1).round()
    accuracy = np.mean(confusion.diagonal() / counts)
    # With unequal classes, a mean over classes is as uncertain as this many frames of equal ones.
    low, high = wilson(accuracy, len(counts) ** 2 / np.sum(1 / counts) / inflation)
    return {
        "accuracy": accuracy,
        "accuracy_low": low,
        "accuracy_high": high,
        "count": counts.sum(),
        "confusion": confusion[:, : len(counts)],
        "information_bits": information_bits(confusion),
    }


def design_effect(is_right: NDArray[np.bool_], labels: NDArray[np.intp], clusters: NDArray[np.intp]) -> float:
    """Kish's 1 + (m − 1)·ρ, for clusters of m frames whose outcomes have the correlation ρ.

    ρ is from an analysis of variance within the classes. Where that cannot tell, it is 1: a cluster counts as a frame.
    """
    _, first, cluster_of, sizes = np.unique(clusters, return_index=True, return_inverse=True, return_counts=True)
    if len(sizes) == len(clusters):
        return 1.0
    class_sizes = np.bincount(labels)
    means, class_means = np.bincount(cluster_of, is_right) / sizes, np.bincount(labels, is_right) / class_sizes
    usual_size, freedom = float(np.sum(sizes**2) / len(clusters)), len(sizes) - len(class_sizes)
    between = np.sum(sizes * (means - class_means[labels[first]]) ** 2) / max(freedom, 1)
    within = np.sum((is_right - means[cluster_of]) ** 2) / (len(clusters) - len(sizes))
    if not freedom or not between + within:
        return usual_size
    size = (len(clusters) - np.sum(sizes**2 / class_sizes[labels[first]])) / freedom
    correlation = max(0.0, (between - within) / (between + (size - 1) * within))
    return float(min(usual_size, (1 + (usual_size - 1) * correlation) * (stdtrit(freedom, 0.975) / _Z_95) ** 2))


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
