"""O'Shea, Corgan and Clancy's VT-CNN2. Its first kernel runs over I and Q apart, and its second spans both."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models.layers import Conv, Dense, Logits

_PADDING = (0, 0, 2, 2)  # in time, before each convolution


class _EachRow(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.shared = Conv(1, 256, 3, dropout)

    def forward(self, x: Tensor) -> Tensor:
        rows = [self.shared(row) for row in functional.pad(x, _PADDING).split(1, dim=2)]
        return functional.pad(torch.cat(rows, dim=2), _PADDING)


def build(length: int, classes: int, dropout: float) -> nn.Module:
    convolutions = _EachRow(dropout), Conv(2 * 256, 80, 3, dropout)
    return nn.Sequential(*convolutions, Dense(80 * (length + 4), 256, dropout), Logits(256, classes))
