"""MCLDNN: convolutions that see I and Q both together and apart, then two LSTMs."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models.layers import Conv, Logits, Lstm, SeluDense

_CENTRED, _CAUSAL = (0, 0, 3, 4), (0, 0, 7, 0)  # padding in time for a kernel of 8


class _Streams(nn.Module):
    """Rows of the usual two-row maps are laid side by side as channels, so that every kernel runs over time alone."""

    def __init__(self) -> None:
        super().__init__()
        self.joint = Conv(2, 50, 8)
        self.apart = nn.ModuleList([Conv(1, 50, 8), Conv(1, 50, 8)])
        self.shared = Conv(50, 50, 8)

    def forward(self, x: Tensor) -> Tensor:
        rows = [layer(functional.pad(part, _CAUSAL)) for layer, part in zip(self.apart, x.split(1, 2), strict=True)]
        rows = [self.shared(functional.pad(row, _CENTRED)) for row in rows]
        # The 2 × 8 kernel slides down too: from I and Q, to Q and a row of padding.
        pairs = functional.pad(x, _CENTRED), functional.pad(x[..., 1:], (0, 1, *_CENTRED[2:]))
        return torch.cat([*map(self.joint, pairs), *rows], dim=2)


def build(length: int, classes: int, dropout: float) -> nn.Module:
    memory = Lstm(100, 128, sequence=True), Lstm(128, 128)
    dense = SeluDense(128, 128, dropout), SeluDense(128, 128, dropout)
    return nn.Sequential(_Streams(), Conv(200, 100, 5), *memory, *dense, Logits(128, classes))
