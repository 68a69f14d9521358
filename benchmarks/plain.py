"""The paper's four networks and `compact` as anyone would write them in PyTorch: the baseline, and a check on ours."""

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


class Envelopes(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.taps = nn.Parameter(torch.randn(16, 24, 2) / 7)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        quadrature = torch.stack([-self.taps[..., 1], self.taps[..., 0]], -1)
        parts = nn.functional.conv1d(x, torch.cat([self.taps, quadrature]).transpose(1, 2), stride=4).square()
        return (parts[:, :16] + parts[:, 16:] + 1e-3).sqrt() - 1


def build(name: str, length: int, classes: int, dropout: float) -> nn.Sequential:
    """Takes (batch, length, 2), and has the parameters of our network of that name, in the same order."""

    def active(layer: nn.Module, drop: bool = True) -> list[nn.Module]:
        return [layer, nn.ReLU(inplace=True), *[nn.Dropout(dropout)] * bool(drop and dropout)]

    def convolutions(maps: int) -> list[nn.Module]:
        return [Swap(), *active(nn.Conv1d(2, maps, 5)), *active(nn.Conv1d(maps, 64, 3)), Swap()]

    if name == "compact":
        near, wide = nn.Conv1d(16, 48, 3, padding=1), nn.Conv1d(48, 48, 3, padding=3, dilation=3)
        head = [nn.AdaptiveAvgPool1d(1), nn.Flatten(), *active(nn.Linear(48, 64)), nn.Linear(64, classes)]
        return nn.Sequential(Swap(), Envelopes(), *active(near, drop=False), *active(wide, drop=False), *head)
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
