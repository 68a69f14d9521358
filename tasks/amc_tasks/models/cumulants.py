"""The classical control: a linear rule on the magnitudes of cumulants, which no carrier phase changes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from amc_tasks.models.layers import Logits
from amc_tasks.signals.pulses import SAMPLES_PER_SYMBOL, matched_filter

_SOFTENING = 1e-4  # keeps the gradient of a magnitude finite at zero
_SCALES = (4.0, 4.0, 4.0, 4.0, 1.0, 1.0, 1.0, 1.0)  # so that each cumulant varies by about 1 among the classes


def cumulants(x: Tensor) -> Tensor:
    """C20, C40, C41, C42, C60, C61, C62 and C63 of complex rows (N, samples) of zero mean, at unit power."""
    square, power = x * x, x.real**2 + x.imag**2
    mean_power = power.mean(1, keepdim=True) + 1e-30
    square, power = square / mean_power, power / mean_power
    m20, m40, m41, m42, m60, m61, m62, m63 = (
        term.mean(1) + 0j
        for term in (
            square,
            square * square,
            square * power,
            power**2,
            square * square * square,
            square * square * power,
            square * power**2,
            power**3,
        )
    )
    m22, m43 = m20.conj(), m41.conj()
    return torch.stack(
        [
            m20,
            m40 - 3 * m20 * m20,
            m41 - 3 * m20,
            m42 - m20 * m22 - 2,
            m60 - 15 * m20 * m40 + 30 * m20 * m20 * m20,
            m61 - 5 * m40 - 10 * m20 * m41 + 30 * m20 * m20,
            m62 - 6 * m20 * m42 - 8 * m41 - m22 * m40 + 6 * m20 * m20 * m22 + 24 * m20,
            m63 - 9 * m42 + 12 - 3 * m20 * m43 - 3 * m22 * m41 + 18 * m20 * m22,
        ],
        dim=1,
    )


class Cumulants(nn.Module):
    """After the matched filter: the cumulants' magnitudes, and the correlation at lags of ½ and 1 symbol.

    The correlations stand for the bandwidth, without which no frequency-shift class could be told from another.
    """

    taps: Tensor
    scales: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("taps", torch.tensor(matched_filter(), dtype=torch.float32)[None, None], persistent=False)
        self.register_buffer("scales", torch.tensor(_SCALES), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            parts = (functional.conv1d(part[:, None].float(), self.taps, padding="same")[:, 0] for part in x.unbind(2))
            matched = torch.complex(*parts)
            power = (matched.real**2 + matched.imag**2).mean(1) + 1e-30
            lags = (SAMPLES_PER_SYMBOL // 2, SAMPLES_PER_SYMBOL)
            correlations = torch.stack([(matched[:, k:] * matched[:, :-k].conj()).mean(1) / power for k in lags], dim=1)
            return torch.cat(
                [self.scales * _magnitude(cumulants(matched)) - 2, 8 * _magnitude(correlations) - 4], dim=1
            )


def _magnitude(values: Tensor) -> Tensor:
    return (values.real**2 + values.imag**2 + _SOFTENING).sqrt()


def build(length: int, classes: int) -> nn.Module:
    return nn.Sequential(Cumulants(), Logits(len(_SCALES) + 2, classes))
