"""The metrics that `metrics` can name. A plugin adds its own to METRICS."""

from dataclasses import dataclass

from amc_sweep import Option

__all__ = ["METRICS", "Metric"]


@dataclass(frozen=True, eq=False)
class Metric(Option):
    """One number for each cell, which becomes a variable of the result. `help` is its long name.

    Its function is `(frames, labels, logits, **parameters) -> float`. It gets PyTorch tensors: the complex frames
    (N, length) as the classifier heard them, before its input scaling; their true classes (N,); and the fp32 logits
    (N, classes), which are NaN for a frame that overflowed.

    Attributes:
        units: "1" for none.
    """

    units: str = "1"


METRICS: dict[str, Option] = {
    "cross_entropy": Metric("amc_tasks.metrics.probabilities:cross_entropy", "cross-entropy", units="nat"),
    "confidence": Metric("amc_tasks.metrics.probabilities:confidence", "mean probability of the answer given"),
}
