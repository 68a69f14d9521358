"""A classifier that was made for frames at another scale than those that it is given."""

from torch import Tensor

from amc_sweep import Arrays
from amc_tasks.learning.classifier import Decider


class Rescaled(Decider):
    """It sees frames times `test_scale` to the power `exponent`."""

    def __init__(self, inner: Decider, scale: Arrays, exponent: int) -> None:
        self._inner, self._factor = inner, float(scale["test_scale"]) ** exponent
        self.device, self.batch_size, self.precisions = inner.device, inner.batch_size, inner.precisions

    def __call__(self, frames: Tensor) -> Tensor:
        return self._inner(self._factor * frames)

    def logits(self, frames: Tensor, precision: str) -> Tensor:
        return self._inner.logits(self._factor * frames, precision)
