"""Zhang et al.'s adaptive wavelet network, with one level. Its layers are named as in the authors' state_dicts."""

import torch
from torch import Tensor, nn

_MAPS, _UNITS, _SQUEEZED = 64, 320, 32


def _operator() -> nn.Module:
    """Keeps the length: it pads for both of its convolutions at once."""
    first, second = nn.Conv1d(_MAPS, _MAPS, 3), nn.Conv1d(_MAPS, _MAPS, 3)
    layers = nn.Sequential(nn.ReflectionPad1d(2), first, nn.LeakyReLU(), nn.Identity(), second, nn.Tanh())
    return nn.ModuleDict({"operator": layers})


class _Lifting(nn.Module):
    """A learnt wavelet step: update the even samples from the odd ones, and then predict the odd ones."""

    def __init__(self) -> None:
        super().__init__()
        self.wavelet = nn.ModuleDict({"P": _operator(), "U": _operator()})

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        update, predict = (self.get_submodule(f"wavelet.{name}.operator") for name in "UP")
        even, odd = x[..., : x.shape[-1] // 2 * 2 : 2], x[..., 1::2]
        approximation = even + update(odd)
        return approximation, odd - predict(approximation)


class _AdaptiveWavelets(nn.Module):
    def __init__(self, classes: int, dropout: float) -> None:
        super().__init__()
        across = nn.Conv2d(1, _MAPS, (2, 7), bias=False)
        self.conv1 = nn.Sequential(nn.ZeroPad2d((3, 3, 0, 0)), across, nn.BatchNorm2d(_MAPS), nn.LeakyReLU())
        self.conv2 = nn.Sequential(
            nn.Conv1d(_MAPS, _MAPS, 5, padding=2, bias=False), nn.BatchNorm1d(_MAPS), nn.LeakyReLU()
        )
        self.levels = nn.ModuleDict({"level_0": _Lifting()})
        squeeze, excite = nn.Linear(2 * _MAPS, _SQUEEZED, bias=False), nn.Linear(_SQUEEZED, 2 * _MAPS, bias=False)
        self.SE_attention_score = nn.Sequential(squeeze, nn.Dropout(dropout), nn.ReLU(), excite, nn.Sigmoid())
        self.fc = nn.Sequential(nn.Linear(2 * _MAPS, _UNITS), nn.LeakyReLU(), nn.Linear(_UNITS, classes))

    def forward(self, x: Tensor) -> Tensor:
        maps = self.conv2(self.conv1(x.transpose(1, 2)[:, None])[:, :, 0])
        approximation, detail = self.levels["level_0"](maps)
        pooled = torch.cat([detail.mean(2), approximation.mean(2)], dim=1)
        logits: Tensor = self.fc(self.SE_attention_score(pooled) * pooled)
        return logits


def build(length: int, classes: int, dropout: float) -> nn.Module:
    return _AdaptiveWavelets(classes, dropout)
