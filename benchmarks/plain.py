"""The paper's four networks as anyone would write them in PyTorch: the baseline, and a check on ours."""

import torch
from torch import nn


class Last(nn.Module):
    def __init__(self, inputs: int, units: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(inputs, units, batch_first=True)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return self.lstm(x)[1][0][0]


class Swap(nn.Module):
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x.transpose(1, 2)


def build(name: str, length: int, classes: int, dropout: float) -> nn.Sequential:
    """Takes (batch, length, 2), and has the parameters of our network of that name, in the same order."""

    def active(layer: nn.Module, drop: bool = True) -> list[nn.Module]:
        return [layer, nn.ReLU(inplace=True), *[nn.Dropout(dropout)] * bool(drop and dropout)]

    def convolutions(maps: int) -> list[nn.Module]:
        return [Swap(), *active(nn.Conv1d(2, maps, 5)), *active(nn.Conv1d(maps, 64, 3)), Swap()]

    if name == "fcnn":
        hidden = [*active(nn.Linear(2 * length, 256)), *active(nn.Linear(256, 128)), *active(nn.Linear(128, 128))]
        return nn.Sequential(nn.Flatten(), *hidden, nn.Linear(128, classes))
    if name == "cnn":
        dense = active(nn.Linear(64 * (length - 6), 128), drop=False)
        return nn.Sequential(*convolutions(256), nn.Flatten(), *dense, nn.Linear(128, classes))
    if name == "rnn":
        return nn.Sequential(Last(2, 75), *active(nn.Linear(75, 128)), nn.Linear(128, classes))
    return nn.Sequential(*convolutions(128), Last(64, 32), nn.Linear(32, classes))


def with_weights_of(network: nn.Module, name: str, length: int, classes: int, dropout: float = 0) -> nn.Sequential:
    plain = build(name, length, classes, dropout)
    for own, other in zip(plain.parameters(), network.parameters(), strict=True):
        own.data.copy_(other.data.reshape(own.shape))
    return plain
