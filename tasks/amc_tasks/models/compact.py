"""A small network that cannot see the carrier's phase, and so has far less to learn. It takes frames of any length."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models.layers import Conv, Dense, Logits, as_image, as_sequence

_FILTERS, _TAPS, _STRIDE = 16, 24, 4
_MAPS, _UNITS = 48, 64
_FIRST_BANDWIDTH = 0.2  # cycles a sample: the filters start where oversampled signals are
_FIRST_NORM = 0.67
_SOFTENING = 1e-3  # keeps the gradient of a magnitude finite at zero


class Envelopes(nn.Module):
    """|h ∗ x| − 1 for a bank of complex filters h, at every fourth sample. A phase that is common to x drops out."""

    def __init__(self) -> None:
        super().__init__()
        lags = torch.arange(_TAPS)[:, None] - torch.arange(_TAPS)
        smooth = torch.sinc(_FIRST_BANDWIDTH * lags) @ torch.randn(_FILTERS, _TAPS, 2)
        self.taps = nn.Parameter(_FIRST_NORM * smooth / smooth.norm(dim=(1, 2), keepdim=True))

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[1] < _TAPS:
            x = functional.pad(x, (0, 0, 0, _TAPS - x.shape[1]))
        # Four samples side by side are eight channels, which suits the kernels better than a stride.
        steps = as_image(x[:, : x.shape[1] // _STRIDE * _STRIDE].reshape(x.shape[0], -1, 2 * _STRIDE))
        quadrature = torch.stack([-self.taps[..., 1], self.taps[..., 0]], dim=-1)
        real, imaginary = (
            as_sequence(functional.conv2d(steps, as_image(taps.view(_FILTERS, -1, 2 * _STRIDE))))
            for taps in (self.taps, quadrature)
        )
        return torch.addcmul(real * real, imaginary, imaginary).add_(_SOFTENING).sqrt() - 1


class MeanOverTime(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.mean(1)


def build(length: int, classes: int, dropout: float) -> nn.Module:
    near, wide = Conv(_FILTERS, _MAPS, 3, same=True), Conv(_MAPS, _MAPS, 3, same=True, dilation=3)
    wide.weight.data[:, :, 0, 1] += torch.eye(_MAPS)  # it starts as a residual block would, and costs less
    return nn.Sequential(
        Envelopes(), near, wide, MeanOverTime(), Dense(_MAPS, _UNITS, dropout), Logits(_UNITS, classes)
    )
