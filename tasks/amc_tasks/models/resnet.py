"""The residual network that RadioML 2018 is usually classified with, at a depth that follows the frame length."""

from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models.layers import Conv, Dense, Logits, as_image, as_sequence

_MAPS = 32
_FINAL_LENGTH = 16


class _Unit(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = Conv(_MAPS, _MAPS, 3, same=True), nn.Conv2d(_MAPS, _MAPS, (1, 3), padding=(0, 1))

    def forward(self, x: Tensor) -> Tensor:
        return (x + as_sequence(self.second(as_image(self.first(x))))).relu()


class _Stack(nn.Module):
    """A 1 × 1 convolution, two residual units, and pooling that halves the length."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(inputs, _MAPS), _Unit(), _Unit())

    def forward(self, x: Tensor) -> Tensor:
        return as_sequence(functional.max_pool2d(as_image(self.layers(x)), (1, 2)))


def build(length: int, classes: int, dropout: float) -> nn.Module:
    depth = max(1, (length // _FINAL_LENGTH).bit_length() - 1)
    stacks = [_Stack(_MAPS if level else 2) for level in range(depth)]
    dense = Dense(_MAPS * (length >> depth), 128, dropout), Dense(128, 128, dropout)
    return nn.Sequential(*stacks, *dense, Logits(128, classes))
