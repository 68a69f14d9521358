"""Rounds a layer's weights to 8-bit integers, so that its outputs change as little as they can."""

from dataclasses import dataclass

import torch
from torch import Tensor

_DAMPING = 0.01


@dataclass(frozen=True)
class Rounded:
    """weights ≈ values × scales, with a scale for each output."""

    values: Tensor
    scales: Tensor

    @property
    def zero_points(self) -> Tensor:
        return torch.zeros(len(self.scales), dtype=torch.long)


def round_against(weights: Tensor, inputs: Tensor, largest: int) -> Rounded:
    """Round (outputs, inputs) a column at a time, and let the later columns make up for each error.

    Maps of one signal are nearly linear in one another, so little error is left. `inputs` has examples of them as
    rows. This is GPTQ (Frantar et al., 2022).
    """
    scales, gram = _scales(weights, largest), (inputs.T @ inputs).double()
    gram.diagonal().add_(_DAMPING * gram.diagonal().mean() + 1e-30)
    shares = torch.linalg.cholesky(torch.linalg.inv(gram), upper=True)
    shares = (shares / shares.diagonal()[:, None]).float().numpy()
    columns, errors = (weights / scales[:, None]).T.contiguous().numpy(), 0 * weights.T.contiguous().numpy()
    for number in range(len(columns)):
        wanted = columns[number] - shares[:number, number] @ errors[:number]
        columns[number] = wanted.round().clip(-largest, largest)
        errors[number] = wanted - columns[number]
    return Rounded(torch.from_numpy(columns).T.to(torch.int8).contiguous(), scales)


def round_along_time(weights: Tensor, largest: int) -> Rounded:
    """Round (outputs, time, maps), carrying each error on to the next sample, where the input is much the same."""
    scales = _scales(weights, largest - 1)
    totals = (weights / scales[:, None, None]).cumsum(1).round()
    return Rounded(totals.diff(dim=1, prepend=0 * totals[:, :1]).flatten(1).to(torch.int8), scales)


def _scales(weights: Tensor, largest: int) -> Tensor:
    return weights.flatten(1).abs().amax(1).clamp_min(1e-30) / largest
